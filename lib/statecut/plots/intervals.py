"""What each system's motion looks like."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statecut.dynamics.switching.decoding import interval_table
from statecut.plots.style import INK, plain, system_colour

_MOST_SYSTEMS = 16
_CHANNELS = 5
_EXAMPLES = 3
_MOST_POINTS = 600


def plot_typical_intervals(
    sequences: Sequence[pd.DataFrame], labels: Sequence[np.ndarray]
) -> Figure:
    """A panel for each of the commonest systems, on the channels that tell systems apart best."""
    joined = np.concatenate(labels)
    shares = pd.Series(joined).value_counts(normalize=True)
    systems = sorted(shares.index[:_MOST_SYSTEMS])
    rows = _telling_channels(pd.concat(sequences, ignore_index=True), joined)
    offsets = np.cumsum([0, *map(len, labels)])
    tables = (interval_table(own) + [k, k, 0] for own, k in zip(labels, offsets, strict=False))
    spans = pd.concat(tables, ignore_index=True)

    height = -(-len(systems) // 2)
    size = (9, height * (0.75 + 0.22 * rows.shape[1]))
    figure, grid = plt.subplots(height, 2, figsize=size, sharey=True, squeeze=False)
    for ax, system in zip(grid.flat, systems, strict=False):
        _draw_examples(rows, spans[spans.system == system], system, ax)
        ax.set_title(f"system {system}: {shares[system]:.0%} of the frames", fontsize=10)
    for ax in grid.flat[len(systems) :]:
        ax.remove()
    return figure


def _telling_channels(frames: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Those whose level and speed depend most on the system, scaled to a range of about 1."""
    frames = frames.loc[:, frames.max() > frames.min()]

    def explained(values: pd.DataFrame) -> pd.Series:
        return (values.groupby(labels).transform("mean").var() / values.var()).fillna(0)

    best = (explained(frames) + explained(frames.diff().abs())).nlargest(_CHANNELS).index
    frames = frames.loc[:, frames.columns.isin(best)]
    low, high = frames.quantile(0.005), frames.quantile(0.995)
    span = (high - low).where(high > low, frames.max() - frames.min())
    return ((frames - (low + high) / 2) / span).clip(-0.6, 0.6)


def _draw_examples(rows: pd.DataFrame, own: pd.DataFrame, system: int, ax: Axes) -> None:
    """The intervals of the most usual length, side by side, each in a little of its context."""
    lengths = own.end - own.start
    usual = int(np.median(np.repeat(lengths, lengths)))  # of the interval that a frame is in
    typical = own.loc[(lengths - usual).abs().nsmallest(_EXAMPLES).index.sort_values()]
    margin = max(2, usual // 4)
    places, left, ticks = np.arange(rows.shape[1]), 0, {}
    for start, end in zip(typical.start, typical.end, strict=True):
        frames = np.arange(max(0, start - margin), min(len(rows), end + margin))
        frames = frames[:: len(frames) // _MOST_POINTS + 1]
        ax.plot(left + frames - start, 0.9 * rows.iloc[frames] - places, color=INK, linewidth=0.8)
        ax.axvspan(
            left - 0.5, left + end - start - 0.5, color=system_colour(system), alpha=0.3, lw=0
        )
        ticks[left + (end - start - 1) / 2] = f"{end - start:,} frame" + "s" * (end - start > 1)
        left += end - start + 3 * margin
    ax.set_xticks(list(ticks), list(ticks.values()), fontsize=8)
    ax.set_yticks(-places, [plain(name) for name in rows], fontsize=8)
    ax.tick_params(length=0, labelsize=8)
