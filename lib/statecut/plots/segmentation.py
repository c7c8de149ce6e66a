"""Signals and their labels over time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Transform
from numpy.typing import ArrayLike

from statecut.dynamics.sequences import as_sequences
from statecut.plots.style import INK, axes, plain, system_colour, system_colours, system_name

_COLUMNS = 2000  # more than a figure has pixels: longer recordings are thinned to this
_MOST_NAMED_CHANNELS = 24
_MOST_IN_LEGEND = 12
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
    and scale. `names` name the systems in the legend.
    """
    ax = axes(ax, (9, 3))
    given = as_sequences([sequence], allow_missing=True, n_channels=_width(sequence))
    frames = given.arrays[0]
    first, end, _ = slice(*window or (None,)).indices(len(frames))
    if end <= first:
        raise ValueError(f"The window {window} holds none of the {len(frames)} frames.")
    times, values = _envelope(frames[first:end])
    if stacked:
        values = in_rows(values, values)
        name_rows(ax, given.names or range(values.shape[1]))
    step = 1 / (frame_rate or 1)
    lines = [np.column_stack([(first + times) * step, channel]) for channel in values.T]
    ax.add_collection(LineCollection(lines, colors=INK, linewidths=1.1 if len(lines) < 5 else 0.6))
    ax.autoscale_view()
    span = ((first - 0.5) * step, (end - 0.5) * step)
    if labels is not None:
        labels = np.asarray(labels)
        if labels.shape != (len(frames),):
            raise ValueError(f"{len(frames)} frames need as many labels, not {labels.shape}.")
        full_height = ax.get_xaxis_transform()
        _paint(ax, labels[first:end], (*span, 0, 1 - _STRIP), full_height, alpha=0.25)
        _paint(ax, labels[first:end], (*span, 1 - _STRIP, 1), full_height)
        ax.set_ymargin(2 * _STRIP)
        _add_legend(ax, np.unique(labels[first:end]), names)
    _time_axis(ax, span, frame_rate)
    return ax


def plot_labels(
    rows: Mapping[Any, ArrayLike], *, frame_rate: float | None = None, ax: Axes | None = None
) -> Axes:
    """Several labellings of one sequence, a named band for each. Negative labels stay blank."""
    ax = axes(ax, (9, 0.9 + 0.25 * len(rows)))
    step, longest = 1 / (frame_rate or 1), max(np.size(labels) for labels in rows.values())
    for row, labels in enumerate(map(np.asarray, rows.values())):
        extent = (-0.5 * step, (len(labels) - 0.5) * step, row + 0.42, row - 0.42)
        _paint(ax, labels, extent, ax.transData)
    ax.set_yticks(range(len(rows)), [plain(name) for name in rows])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    _time_axis(ax, (-0.5 * step, (longest - 0.5) * step), frame_rate)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return ax


def in_rows(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Channel c moved to the height -c, on the scale at which `reference` just fills a row."""
    low, high = np.array([(np.fmin.reduce(own), np.fmax.reduce(own)) for own in reference.T]).T
    scaled = 0.9 * (values - (low + high) / 2) / np.where(high > low, high - low, 1)
    return scaled - np.arange(len(low))


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the rows of `in_rows`, or some of them if there are many."""
    rows = np.arange(0, len(names), (len(names) - 1) // _MOST_NAMED_CHANNELS + 1)
    ax.set_yticks(-rows, [plain(names[row]) for row in rows.tolist()], fontsize=8)


def _add_legend(ax: Axes, labels: ArrayLike, names: Sequence[object] | None) -> None:
    """A key to the systems' colours, to the right of the axes, unless there are too many."""
    shown = [label for label in np.asarray(labels, dtype=int).tolist() if label >= 0]
    if 0 < len(shown) <= _MOST_IN_LEGEND:
        ax.legend(
            [Patch(color=system_colour(label)) for label in shown],
            [system_name(label, names) for label in shown],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            borderaxespad=0.2,
            handlelength=1,
            labelspacing=0.2,
            ncols=1 + (len(shown) > 7),
            columnspacing=0.8,
        )


def _width(sequence: Any) -> int:
    return np.shape(sequence)[1] if np.ndim(sequence) > 1 else 1


def _time_axis(ax: Axes, span: tuple[float, float], frame_rate: float | None) -> None:
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not frame_rate))
    ax.set(xlim=span, xlabel="time (s)" if frame_rate else "frame")
    ax.ticklabel_format(axis="x", style="plain", useOffset=False)


def _envelope(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value, so that thinning loses no spike."""
    if len(frames) <= 2 * _COLUMNS:
        return np.arange(len(frames)), frames
    starts = np.linspace(0, len(frames), _COLUMNS, endpoint=False).astype(int)
    extremes = np.stack([extreme.reduceat(frames, starts) for extreme in (np.fmin, np.fmax)], 1)
    return starts.repeat(2), extremes.reshape(-1, frames.shape[1])


def _paint(
    ax: Axes, labels: np.ndarray, extent: Any, transform: Transform, alpha: float = 1.0
) -> None:
    columns = min(len(labels), 4 * _COLUMNS)
    shown = labels[((np.arange(columns) + 0.5) * len(labels) / columns).astype(int)]
    colours = np.column_stack([system_colours(shown), alpha * (shown >= 0)])
    image = AxesImage(ax, extent=extent, interpolation="nearest", transform=transform, zorder=0)
    image.set_data(colours[None])
    ax.add_image(image)  # unlike imshow, this leaves the limits alone
