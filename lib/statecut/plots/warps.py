"""The local warp, drawn over an image."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from statecut.plots.lattices import plot_image
from statecut.plots.style import ACCENT

_LINES = 8


def plot_warp(
    image: ArrayLike, field: ArrayLike, ax: Axes | None = None, title: str | None = None
) -> Axes:
    """A deformation grid: where a displacement field (2, rows, columns) takes straight lines.

    The field is in cells, as `LocalWarp.displacements` gives it, and `image` is its target.

    Examples
    --------
    >>> import numpy as np
    >>> ax = plot_warp(np.eye(16), np.ones((2, 8, 8)))
    """
    field = np.asarray(field)
    if field.ndim != 3 or len(field) != 2:
        raise ValueError(f"A field must have the shape (2, rows, columns), not {field.shape}.")
    ax = plot_image(image, ax, title)
    cells = field.shape[1:]
    cell_size = np.divide(np.shape(image)[:2], cells)
    places = (np.indices(cells) + field + 0.5).transpose(1, 2, 0) * cell_size
    step = max(1, max(cells) // _LINES)
    lines = [*places[step // 2 :: step], *places.swapaxes(0, 1)[step // 2 :: step]]
    mesh = LineCollection([line[:, ::-1] for line in lines], colors=ACCENT, linewidths=0.9)
    ax.add_collection(mesh, autolim=False)
    return ax
