"""What was taken for what."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from statecut.plots.style import INK, axes, plain

_MOST_NAMED = 40
_MOST_WITH_COUNTS = 20
_LONGEST_NAME = 24


def plot_confusion(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Counts by true class (rows) and found class (columns), shaded by their share of the row."""
    rows, columns = counts.shape
    ax = axes(ax, (min(7.5, 2.6 + 0.5 * columns), min(6.5, 1.6 + 0.3 * rows)))
    values = counts.to_numpy()
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if max(rows, columns) <= _MOST_WITH_COUNTS:
        for row, column in np.argwhere(values):
            colour = "white" if shares[row, column] > 0.55 else INK
            ax.text(column, row, values[row, column], ha="center", va="center", color=colour)
    else:
        ax.figure.colorbar(image, ax=ax, label="share of the row", shrink=0.6)
    for axis, labels in ((ax.yaxis, counts.index), (ax.xaxis, counts.columns)):
        places = range(0, len(labels), (len(labels) - 1) // _MOST_NAMED + 1)
        axis.set_ticks(places, [plain(str(labels[k])[:_LONGEST_NAME]) for k in places], fontsize=8)
        axis.set_label_text(plain(labels.name or ""))
    if any(len(str(label)) > 3 for label in counts.columns):
        ax.tick_params(axis="x", rotation=90)
    ax.spines[:].set_visible(False)
    return ax
