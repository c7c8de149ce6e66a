"""Contact sheets."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from statecut.lattice.alignment import Alignment
from statecut.plots.lattices import plot_alignment, plot_image
from statecut.plots.style import plain

_COLUMNS = 8
_MOST_IMAGES = 24
_LONGEST_LINE = 16


def plot_photographs(
    images: Any,
    chosen: Sequence[int] | None = None,
    captions: Any = None,
    *,
    alignments: Sequence[Alignment] | None = None,
    title: str = "",
) -> Figure:
    """The first few `chosen` images, in rows. `captions` and `alignments` are indexed as they are."""
    chosen = list(range(len(images)) if chosen is None else chosen)
    if len(chosen) > _MOST_IMAGES:
        title += f" ({_MOST_IMAGES} of {len(chosen):,})"
    chosen = chosen[:_MOST_IMAGES]
    rows = -(-len(chosen) // _COLUMNS)
    figure = plt.figure(figsize=(9, 0.4 + 1.55 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, _COLUMNS)
    for place, index in enumerate(chosen):
        ax = figure.add_subplot(grid[place])
        if alignments is None:
            plot_image(images[index], ax)
        else:
            plot_alignment(images[index], alignments[index], ax)
        if captions is not None:
            lines = (line[:_LONGEST_LINE] for line in str(captions[index]).splitlines())
            ax.set_title(plain("\n".join(lines)), loc="center", fontsize=8, pad=3)
    figure.suptitle(title, x=0.005, ha="left", fontsize=11)
    return figure
