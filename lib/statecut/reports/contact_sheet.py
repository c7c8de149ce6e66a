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
_CELL_STYLE = f"width: {_SIDE}px; text-align: center; white-space: pre-line; overflow: hidden"


def show_photographs(images: Any, chosen: Iterable[int], captions: Any) -> None:
    """The first few `chosen` of `read_images`' images. `captions` is indexed like `images`."""
    chosen = list(chosen)
    cells = [
        f'<img alt="" src="{_thumbnail(images[index])}">\n{escape(str(captions[index]))}'
        for index in chosen[:_MOST_IMAGES]
    ]
    if len(chosen) > _MOST_IMAGES:
        cells.append(f"and {len(chosen) - _MOST_IMAGES:,} more")
    row = "".join(f'<div style="{_CELL_STYLE}">{cell}</div>' for cell in cells)
    display(HTML(without_mathematics(f'<div style="{_ROW_STYLE}">{row}</div>')))


def _thumbnail(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:  # a 12-bit camera would leave a 16-bit file nearly black
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    file = io.BytesIO()
    ImageOps.contain(Image.fromarray(pixels), (_SIDE, _SIDE)).save(file, "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
