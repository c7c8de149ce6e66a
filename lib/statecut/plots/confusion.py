"""What was taken for what."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from statecut.plots.names import short_names
from statecut.plots.style import INK, axes, plain

_MOST_NAMED = 40
_MOST_WITH_COUNTS = 20
_LONGEST_NAME = 24
_SMALLEST_TYPE = 6


def plot_confusion(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Counts by true class (rows) and found class (columns), shaded by their share of the row.

    It draws a confusion matrix, and `transition_counts` too. A count of 0 stays white.

    Examples
    --------
    >>> [text.get_text() for text in plot_confusion(pd.DataFrame([[5, 0], [1, 4]])).texts]
    ['5', '1', '4']
    """
    rows, columns = counts.shape
    ax = axes(ax, (min(7.5, 2.6 + 0.5 * columns), min(6.5, 1.6 + 0.3 * rows)))
    values = counts.to_numpy()
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    seen = np.ma.masked_equal(shares, 0)
    image = ax.imshow(seen, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    # The size of type, in points, at which the longest count fits its cell.
    size = min(10, 1.3 * ax.bbox.width * 72 / ax.figure.dpi / columns / len(str(values.max())))
    if rows <= _MOST_WITH_COUNTS and size >= _SMALLEST_TYPE:
        for row, column in np.argwhere(values):
            colour = "white" if shares[row, column] > 0.55 else INK
            ax.text(column, row, values[row, column], ha="center", va="center", c=colour, size=size)
    else:
        ax.figure.colorbar(image, ax=ax, label="share of the row", shrink=0.6)
    for axis, labels in ((ax.yaxis, counts.index), (ax.xaxis, counts.columns)):
        places = range(0, len(labels), (len(labels) - 1) // _MOST_NAMED + 1)
        axis.set_ticks(places, short_names(labels[places], _LONGEST_NAME), fontsize=8)
        axis.set_label_text(plain(labels.name or ""))
    if any(len(str(label)) > 3 for label in counts.columns):
        ax.tick_params(axis="x", rotation=90)
    ax.spines[:].set_visible(False)
    return ax
