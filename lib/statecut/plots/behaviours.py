"""Behaviours, and the linear systems within them, over the signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from statecut.datasets.clock import clock_of
from statecut.dynamics.behaviours.model import BehaviourModel
from statecut.plots.segmentation import paint, plot_segmentation
from statecut.plots.time_axis import TimeAxis

_BAND = 0.07  # of the height, for the systems


def plot_levels(
    sequence: Any,
    behaviours: ArrayLike,
    systems: ArrayLike,
    *,
    window: tuple[int, int] | None = None,
    frame_rate: float | None = None,
    stacked: bool = False,
    names: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One sequence over the colours of its behaviours, with a band of its systems below.

    Both labellings are numbers from 0, one a frame. `names` name the behaviours. The other options
    are those of `plot_segmentation`.

    Examples
    --------
    >>> len(plot_levels(np.array([0, 1, 0, 5]), [0, 0, 0, 1], [0, 1, 0, 2]).images)
    3
    """
    behaviours, systems = np.asarray(behaviours), np.asarray(systems)
    if systems.shape != behaviours.shape:
        raise ValueError(
            f"Each frame needs a behaviour and a system, but their shapes are {behaviours.shape} "
            f"and {systems.shape}."
        )
    if names is None:
        names = [f"behaviour {label}" for label in range(behaviours.max(initial=0) + 1)]
    ax = plot_segmentation(
        sequence,
        behaviours,
        window=window,
        frame_rate=frame_rate,
        stacked=stacked,
        names=names,
        ax=ax,
    )
    first, end, _ = slice(*window or (None,)).indices(len(systems))
    axis = TimeAxis.of(clock_of(sequence, frame_rate).window(first, end))
    # The systems take the colours after the behaviours', so that none is read as the other.
    colours = np.where(systems < 0, -1, systems + len(names))[first:end]
    paint(ax, axis, colours, (0, _BAND), ax.transAxes)
    ax.set_ymargin(2 * _BAND)
    ax.text(1.005, _BAND / 2, "systems", transform=ax.transAxes, va="center", fontsize=9)
    return ax


def plot_behaviours(model: BehaviourModel, sequence: Any, **options: Any) -> Axes:
    """`plot_levels` of what a fitted model finds in one sequence.

    Examples
    --------
    >>> t = np.arange(300)
    >>> signal = np.r_[np.sin(t / 3), np.sin(t / 5) ** 3]
    >>> plot_behaviours(BehaviourModel().fit(signal), signal).get_title("left")
    'Behaviours, and the linear systems within them'
    """
    behaviours = pd.Index(model.classes_).get_indexer(model.predict([sequence])[0])
    if model.taught_:
        options.setdefault("names", list(model.classes_))
    ax = plot_levels(sequence, behaviours, model.hybrid_.predict([sequence])[0], **options)
    ax.set_title("Behaviours, and the linear systems within them", loc="left")
    return ax
