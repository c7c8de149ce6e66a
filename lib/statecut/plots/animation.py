"""Short loops side by side, as one animated picture that any browser plays."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from statecut.plots.style import INK

PICTURES_A_SECOND = 15
_PAUSE = 4  # pictures, before a loop starts again
_CAPTION, _GAP = 22, 6  # pixels


class Loop(NamedTuple):
    caption: str
    colour: tuple[float, float, float]
    pictures: Sequence[Image.Image]


def shown_frames(n_frames: int, frame_rate: float) -> np.ndarray:
    """The frame to show in each picture, so that a loop plays in real time."""
    count = max(1, round(n_frames / frame_rate * PICTURES_A_SECOND))
    return (np.arange(count) * n_frames / count).astype(int)


def loops_in_a_grid(loops: Sequence[Loop | None], columns: int, kind: str = "GIF") -> bytes:
    """A GIF, or for photographs a WEBP. A bar under each loop shows where it is."""
    placed = [(divmod(place, columns), loop) for place, loop in enumerate(loops) if loop]
    side = placed[0][1].pictures[0].width
    width, height = side + _GAP, side + _CAPTION + 2 * _GAP
    blank = Image.new("RGB", (columns * width, -(-len(loops) // columns) * height), "white")
    font = ImageFont.truetype(findfont("DejaVu Sans"), 13)
    for (row, column), loop in placed:
        caption = Image.new("RGB", (side, _CAPTION), "white")
        ImageDraw.Draw(caption).text((0, 4), loop.caption, INK, font)
        blank.paste(caption, (column * width, row * height))
    pictures = []
    for tick in range(max(len(loop.pictures) for _, loop in placed) + _PAUSE):
        picture = blank.copy()
        for (row, column), loop in placed:
            at = min(tick % (len(loop.pictures) + _PAUSE), len(loop.pictures) - 1)
            left, top = column * width, row * height + _CAPTION
            picture.paste(loop.pictures[at], (left, top))
            bar = left, top + side, left + side * (at + 1) // len(loop.pictures), top + side + 4
            picture.paste(rgb(loop.colour), bar)
        pictures.append(picture)
    if kind == "GIF":
        palette = pictures[0].quantize(255, Image.Quantize.MAXCOVERAGE)
        pictures = [one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures]
    file, options = io.BytesIO(), {"optimize": True, "quality": 50, "method": 0, "loop": 0}
    duration = round(100 / PICTURES_A_SECOND) * 10
    pictures[0].save(
        file, kind, save_all=True, append_images=pictures[1:], duration=duration, **options
    )
    return file.getvalue()


def rgb(colour: Sequence[float]) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colour)
