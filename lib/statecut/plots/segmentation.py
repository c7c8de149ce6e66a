"""Signals and their labels over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.transforms import Transform, blended_transform_factory
from numpy.typing import ArrayLike

from statecut.datasets.clock import clock_of
from statecut.dynamics.sequences import as_sequences
from statecut.plots.names import short_names
from statecut.plots.style import INK, axes, system_colour, system_colours, system_name
from statecut.plots.time_axis import TimeAxis

_COLUMNS = 2000  # more than a figure has pixels: longer recordings are thinned to this
_MOST_NAMED_CHANNELS = 24
_MOST_IN_LEGEND = 36
_STRIP = 0.05  # of the height, for the band of full colour


def plot_segmentation(
    sequence: Any,
    labels: ArrayLike | None = None,
    *,
    window: tuple[int, int] | None = None,
    frame_rate: float | None = None,
    stacked: bool = False,
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One sequence's channels, over the colour of each frame's system.

    `window` is the (first, past-the-last) frame to show. `stacked` gives each channel its own row
    and scale. `names` name the systems in the legend. A table from `read_sequence` is drawn
    against its file's own clock, with long breaks shortened and hatched.

    Examples
    --------
    >>> signal = pd.DataFrame({"x": [0, 1, 0, 5]}, pd.Index([60, 60.5, 61, 61.5], name="time"))
    >>> [float(end) for end in plot_segmentation(signal, [0, 0, 0, 1]).get_xlim()]
    [59.75, 61.75]
    """
    ax = axes(ax, (9, 3))
    clock = clock_of(sequence, frame_rate)
    given = as_sequences([sequence], allow_missing=True, n_channels=_width(sequence))
    frames = given.arrays[0]
    first, end, _ = slice(*window or (None,)).indices(len(frames))
    if end <= first:
        raise ValueError(f"The window {window} holds none of the {len(frames)} frames.")
    axis = TimeAxis.of(clock.window(first, end))
    rows, values = _envelope(frames[first:end])
    if stacked:
        values = in_rows(values, values)
        name_rows(ax, given.names or range(values.shape[1]))
    lines = [np.column_stack([axis.clock.times[rows], channel]) for channel in values.T]
    ax.add_collection(LineCollection(lines, colors=INK, linewidths=1.1 if len(lines) < 5 else 0.6))
    ax.autoscale_view()
    if labels is not None:
        labels = np.asarray(labels)
        if labels.shape != (len(frames),):
            raise ValueError(f"{len(frames)} frames need as many labels, not {labels.shape}.")
        paint(ax, axis, labels[first:end], (0, 1 - _STRIP), ax.transAxes, alpha=0.25)
        paint(ax, axis, labels[first:end], (1 - _STRIP, 1), ax.transAxes)
        ax.set_ymargin(2 * _STRIP)
        _add_legend(ax, np.unique(labels[first:end]), names)
    axis.draw(ax)
    return ax


def plot_labels(
    rows: Mapping[Any, ArrayLike], *, frame_rate: float | None = None, ax: Axes | None = None
) -> Axes:
    """Several labellings of one sequence, a named band for each. Negative labels stay blank.

    Labels in a Series on a recording's index are drawn against its file's own clock.

    Examples
    --------
    >>> len(plot_labels({"truth": [0, 0, 1], "found": [0, 1, 1]}).images)
    2
    """
    ax = axes(ax, (9, 0.9 + 0.25 * len(rows)))
    bands: list[Any] = list(rows.values())
    clock = clock_of(max(bands, key=len), frame_rate)
    axis = TimeAxis.of(clock)
    for row, labels in enumerate(map(np.asarray, bands)):
        padded = np.r_[labels, np.full(len(clock.times) - len(labels), -1)]
        paint(ax, axis, padded, (row + 0.42, row - 0.42), ax.transData)
    _name_bands(ax, list(rows))
    axis.draw(ax)
    return ax


def plot_ethograms(
    bouts: pd.DataFrame,
    *,
    xlabel: str = "time",
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A band of bouts for each recording, on one axis of time. Breaks stay blank.

    `bouts` has a `file`, a `behaviour` that counts from 0, and the times `onset` and `offset`.

    Examples
    --------
    >>> bouts = pd.DataFrame({"file": "a", "behaviour": [0, 1], "onset": [0, 9], "offset": [4, 12]})
    >>> [float(end) for end in plot_ethograms(bouts).get_xlim()]
    [0.0, 12.0]
    """
    by_file = bouts.groupby("file", sort=False, observed=True)
    ax = axes(ax, (9, 1.1 + np.clip(0.16 * by_file.ngroups, 0.6, None)))
    span = bouts.onset.min(), bouts.offset.max()
    times = span[0] + np.ptp(span) * (np.arange(_COLUMNS) + 0.5) / _COLUMNS
    for row, (_, own) in enumerate(by_file):
        under = np.searchsorted(own.onset, times, side="right") - 1
        within = (under >= 0) & (times < own.offset.to_numpy()[under])
        shown = np.where(within, own.behaviour.to_numpy()[under], -1)
        _add_image(ax, shown, (*span, row + 0.42, row - 0.42), ax.transData)
    _name_bands(ax, [file for file, _ in by_file])
    _add_legend(ax, np.unique(bouts.behaviour), names)
    ax.set(xlim=span, xlabel=xlabel)
    ax.tick_params(axis="y", labelsize=8)
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)
    return ax


def _name_bands(ax: Axes, names: Sequence[object]) -> None:
    ax.set_yticks(range(len(names)), short_names(names, 36))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def in_rows(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Channel c moved to the height -c, on the scale at which `reference` just fills a row."""
    low, high = np.array([(np.fmin.reduce(own), np.fmax.reduce(own)) for own in reference.T]).T
    scaled = 0.9 * (values - (low + high) / 2) / np.where(high > low, high - low, 1)
    return scaled - np.arange(len(low))


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the rows of `in_rows`, or some of them if there are many."""
    rows = np.arange(0, len(names), (len(names) - 1) // _MOST_NAMED_CHANNELS + 1)
    ax.set_yticks(-rows, short_names(names[row] for row in rows.tolist()), fontsize=8)


def _add_legend(ax: Axes, labels: ArrayLike, names: Sequence[object] | None) -> None:
    """A key to the systems' colours, to the right of the axes, unless there are too many."""
    shown = [label for label in np.asarray(labels, dtype=int).tolist() if label >= 0]
    lines = max(7, int(ax.bbox.height / ax.figure.dpi / 0.17))
    if 0 < len(shown) <= min(_MOST_IN_LEGEND, 2 * lines):
        ax.legend(
            [Patch(color=system_colour(label)) for label in shown],
            [system_name(label, names) for label in shown],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            borderaxespad=0.2,
            handlelength=1,
            labelspacing=0.2,
            ncols=-(-len(shown) // lines),
            columnspacing=0.8,
        )


def _width(sequence: Any) -> int:
    return np.shape(sequence)[1] if np.ndim(sequence) > 1 else 1


def _envelope(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, so that thinning loses no spike."""
    if len(frames) <= 2 * _COLUMNS:
        return np.arange(len(frames)), frames
    starts = np.linspace(0, len(frames), _COLUMNS, endpoint=False).astype(int)
    extremes = np.stack([extreme.reduceat(frames, starts) for extreme in (np.fmin, np.fmax)], 1)
    return starts.repeat(2), extremes.reshape(-1, frames.shape[1])


def paint(
    ax: Axes,
    axis: TimeAxis,
    labels: np.ndarray,
    heights: tuple[float, float],
    vertical: Transform,
    alpha: float = 1.0,
) -> None:
    """A band of each frame's colour, between two `heights` in the `vertical` coordinates."""
    even = not len(axis.clock.breaks) and np.ptp(axis.edges) < (len(labels) + 0.5) * axis.clock.step
    rows = axis.rows_across(min(len(labels), 4 * _COLUMNS) if even else 4 * _COLUMNS)
    past_the_scale = blended_transform_factory(ax.transLimits + ax.transAxes, vertical)
    extent = (*axis.places[[0, -1]], *heights)
    _add_image(ax, np.where(rows < 0, -1, labels[rows]), extent, past_the_scale, alpha)


def _add_image(
    ax: Axes, labels: np.ndarray, extent: Any, transform: Transform, alpha: float = 1.0
) -> None:
    colours = np.column_stack([system_colours(labels), alpha * (labels >= 0)])
    image = AxesImage(ax, extent=extent, interpolation="nearest", transform=transform, zorder=0)
    image.set_data(colours[None])
    ax.add_image(image)  # unlike imshow, this leaves the limits alone
