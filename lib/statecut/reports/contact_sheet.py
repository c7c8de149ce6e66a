"""Rows of captioned thumbnails. As HTML, they draw at once and in any script."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
from IPython.display import HTML, display
from PIL import Image, ImageOps

from statecut.core.tables import without_mathematics

_MOST_IMAGES = 32
_SIDE = 104
_ROW_STYLE = "display: flex; flex-wrap: wrap; gap: 10px; margin: 1em 0; font: 12px sans-serif"
_CELL_STYLE = (
    f"width: {_SIDE + 16}px; text-align: center; white-space: pre-line; overflow-wrap: anywhere"
)
_MARK = "outline: 3px solid #d55e00"


def show_photographs(
    images: Any, chosen: Iterable[int], captions: Any, marked: Iterable[int] = ()
) -> None:
    """A contact sheet of the first few `chosen` images, and of all that are `marked`, in a frame.

    `images` are as `read_images` gives them, and `captions` is indexed like them. None is cut.

    Examples
    --------
    >>> show_photographs([np.eye(8)], [0], ["a diagonal"])
    <IPython.core.display.HTML object>
    """
    chosen, marked = list(chosen), set(marked)
    shown = [own for place, own in enumerate(chosen) if place < _MOST_IMAGES or own in marked]
    cells = [
        f'<img alt="{escape(str(captions[own]))}" style="{_MARK * (own in marked)}" '
        f'src="{_thumbnail(images[own])}">\n{escape(str(captions[own]))}'
        for own in shown
    ]
    if len(chosen) > len(shown):
        cells.append(f"and {len(chosen) - len(shown):,} more")
    row = "".join(f'<div style="{_CELL_STYLE}">{cell}</div>' for cell in cells)
    display(HTML(without_mathematics(f'<div style="{_ROW_STYLE}">{row}</div>')))


def _thumbnail(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:  # a 12-bit camera would leave a 16-bit file nearly black
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    file = io.BytesIO()
    ImageOps.contain(Image.fromarray(pixels), (_SIDE, _SIDE)).save(file, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
