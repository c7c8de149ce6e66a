"""The upper layer of a hybrid system: which system follows which, and for how long."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from statecut.core.breaks import part_starts
from statecut.dynamics.summaries.bouts import bout_table
from statecut.plots.style import INK, axes, system_colour, system_name

_BEND = 0.18
_MOST_NUMBERED_ARROWS = 20
_MOST_DOTS = 300


def plot_automaton(
    transitions: ArrayLike,
    *,
    names: Sequence[object] | None = None,
    least: float = 0.1,
    ax: Axes | None = None,
) -> Axes:
    """Arrows with the chance of each next system, once an interval ends, from `least` upward.

    `transitions[i, j]` may be probabilities or counts; the diagonal is left out.

    Examples
    --------
    >>> len(plot_automaton([[8, 2, 0], [0, 5, 1], [1, 1, 9]]).patches)
    4
    """
    ax = axes(ax, (4.2, 4))
    chances = np.array(transitions, dtype=float)
    np.fill_diagonal(chances, 0)
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)
    count = len(chances)
    places = 1j * np.exp(-2j * np.pi * np.arange(count) / count)
    diameter = min(26, 200 / count)  # in points
    arrows = np.argwhere((chances >= least) & (chances > 0))
    for source, target in arrows:
        start, end, chance = places[source], places[target], chances[source, target]
        arrow = FancyArrowPatch(
            (start.real, start.imag),
            (end.real, end.imag),
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={_BEND}",
            mutation_scale=10 + 6 * chance,
            linewidth=0.5 + 3 * chance,
            shrinkA=diameter / 2,
            shrinkB=diameter / 2 + 3,
            color=system_colour(source),
        )
        ax.add_patch(arrow)
        if len(arrows) <= _MOST_NUMBERED_ARROWS:
            along = 0.36  # off the middle, where arrows cross
            spot = start + (end - start) * (along - 2j * _BEND * along * (1 - along))
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
            ax.text(
                spot.real, spot.imag, f"{chance:.2f}", ha="center", va="center", size=8, bbox=box
            )
    for label, place in enumerate(places):
        _draw_node(ax, label, place, diameter, names)
    room = 0.25 if names is None else 0.45
    ax.set(xlim=(-1 - room, 1 + room), ylim=(places.imag.min() - room, 1 + room), aspect="equal")
    ax.set_axis_off()
    return ax


def _draw_node(
    ax: Axes, label: int, place: complex, diameter: float, names: Sequence[object] | None
) -> None:
    """The system's number in a disc, and its name on the side away from the arrows."""
    colour, point = system_colour(label), (place.real, place.imag)
    ax.scatter(*point, diameter**2, color=colour, zorder=3)
    ink = INK if np.dot(colour, [0.3, 0.6, 0.1]) > 0.55 else "white"
    ax.text(
        *point,
        str(label),
        color=ink,
        size=min(11, 0.7 * diameter),
        ha="center",
        va="center_baseline",
    )
    if names is not None:
        offset, side = place * (diameter / 2 + 7), int(np.sign(round(place.real, 6)))
        ax.annotate(
            system_name(label, names),
            point,
            (offset.real, offset.imag),
            textcoords="offset points",
            ha=("center", "left", "right")[side],
            va="center",
        )


def plot_durations(
    labels: Any,
    *,
    frame_rate: float | None = None,
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A dot for each interval's duration, and a bar at each system's median.

    `labels` has one label a frame, or is a list of such arrays, or is a `bout_table`. Negative
    labels are left out.

    Examples
    --------
    >>> plot_durations([0, 0, 1, 0], frame_rate=25).get_xlabel()
    'duration (s)'
    """
    if not isinstance(labels, pd.DataFrame):
        sequences = labels if np.ndim(next(iter(labels))) else [labels]
        labels = pd.concat(bout_table(own, part_starts(own)) for own in sequences)
    spans = labels[labels.behaviour >= 0]
    system = spans.behaviour.to_numpy()
    durations = (spans.end - spans.start).to_numpy() / (frame_rate or 1)
    present = np.unique(system)
    ax = axes(ax, (4.8, max(3.2, 0.8 + 0.2 * len(present))))
    for row, label in enumerate(present):
        own = durations[system == label]
        dots = own[:: len(own) // _MOST_DOTS + 1]
        spread = 0.6 * ((np.arange(len(dots)) * 0.618 + 0.5) % 1 - 0.5)
        ax.scatter(dots, row + spread, 14, color=system_colour(label), alpha=0.7, linewidths=0)
        ax.vlines(np.median(own), row - 0.38, row + 0.38, color=INK)
    ax.set_yticks(range(len(present)), [system_name(label, names) for label in present])
    ax.set(xscale="log", xlabel=f"duration ({'s' if frame_rate else 'frames'})")
    ax.set(xlim=(durations.min() / 1.5, durations.max() * 1.5), ylim=(len(present) - 0.5, -0.5))
    wide = durations.max() > 300 * durations.min()
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return ax
