"""Groups of animals side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from matplotlib.transforms import offset_copy

from statecut.dynamics.summaries.groups import BOUT_LENGTH, TRANSITION, USAGE, GroupComparison
from statecut.plots.names import short_names
from statecut.plots.style import axes

# Not the behaviours' palette, so that no group looks like a behaviour.
_COLOURS = ("#555555", "#BB5566", "#004488", "#997700", "#225522", "#AA4499", "#6699CC")
_MARKERS = "osD^vP"
_MOST_ROWS = {USAGE: 40, BOUT_LENGTH: 40, TRANSITION: 12}
_AXIS = {
    USAGE: "share of the time",
    BOUT_LENGTH: "mean bout length ({unit})",
    TRANSITION: "share of the first behaviour's bouts that lead to the second",
}


def plot_groups(
    measures: pd.DataFrame,
    comparison: GroupComparison,
    measure: str = USAGE,
    *,
    unit: str = "frames",
    names: Mapping[Any, object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A dot for each animal, and each group's mean with its 95% confidence interval.

    Rows whose adjusted p is 0.05 or less are shaded, and give it. Of transitions, the 12 that
    differ most clearly are drawn.

    Parameters
    ----------
    measures, comparison : from `animal_measures` and `compare_groups`.
    measure : "usage", "bout_length" or "transition".
    unit : of the bout lengths.
    names : what to call each behaviour.

    Examples
    --------
    >>> from statecut.dynamics.summaries.groups import compare_groups
    >>> measures = pd.DataFrame({"animal": range(4), "group": list("aabb"), "measure": "usage"})
    >>> measures = measures.assign(behaviour="walk", to=None, value=[0.1, 0.2, 0.4, 0.5])
    >>> plot_groups(measures, compare_groups(measures)).get_xlabel()
    'share of the time'
    """
    if measure not in _AXIS:
        raise ValueError(f"measure must be one of {list(_AXIS)}, not {measure!r}.")
    keys = ["behaviour", "to"] if measure == TRANSITION else ["behaviour"]
    tests = comparison.tests[comparison.tests.measure == measure].head(_MOST_ROWS[measure])
    tests = tests if measure == TRANSITION else tests.sort_values("behaviour")
    rows = tests[keys].assign(row=range(len(tests)))
    dots, means = (t[t.measure == measure].merge(rows) for t in (measures, comparison.means))
    groups = measures.group.unique()
    ax = axes(ax, (8, 1.3 + len(rows) * min(0.1 + 0.11 * len(groups), 0.7)))
    lane = 0.8 / len(groups)
    for number, (group, name) in enumerate(zip(groups, short_names(groups), strict=True)):
        shift, colour = lane * (number + 0.5) - 0.4, _COLOURS[number % len(_COLOURS)]
        own, mean = dots[dots.group == group], means[means.group == group]
        scatter = lane * 0.5 * ((np.arange(len(own)) // max(len(rows), 1) * 0.618) % 1 - 0.5)
        ax.scatter(own.value, own.row + shift + scatter, 9, colour, alpha=0.45, linewidths=0)
        ax.hlines(mean.row + shift, mean.low, mean.high, colour, linewidth=1.6)
        marker, label = _MARKERS[number % len(_MARKERS)], f" {name} (n = {own.animal.nunique()})"
        ax.plot(mean["mean"], mean.row + shift, marker, color=colour, mec="white", label=label)
    for row in np.flatnonzero(tests.p_adjusted <= 0.05).tolist():
        ax.axhspan(row - 0.5, row + 0.5, color="#FFF3C4", zorder=0, linewidth=0)
        text = f" p = {tests.p_adjusted.iloc[row]:.2g}"
        ax.text(1, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=9)
    ax.hlines(rows.row[1:] - 0.5, 0, 1, "#E6E6E6", transform=ax.get_yaxis_transform(), lw=0.6)
    called = [short_names([(names or {}).get(own, own) for own in rows[key]]) for key in keys]
    ax.set_yticks(rows.row, [" → ".join(parts) for parts in zip(*called, strict=True)])
    ax.set(ylim=(max(len(rows), 1) - 0.5, -0.5), xlabel=_AXIS[measure].format(unit=unit))
    ax.tick_params(axis="y", length=0)
    if measure == BOUT_LENGTH:
        ax.set(xscale="log", xlim=(dots.value.min() / 1.3, dots.value.max() * 1.3))
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    else:
        ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-32, units="points")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=3)
    return ax
