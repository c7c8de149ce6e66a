"""The merges of a clustering, and the error that each one costs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from statecut.plots.style import ACCENT, INK, MUTED, axes, system_colour

_MOST_ON_A_LINEAR_AXIS = 25


def plot_errors(
    errors: Mapping[int, float],
    candidates: Sequence[int] = (),
    *,
    chosen: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Err(N) against N (figures 4c and 5b), with the candidates ringed and a line at `chosen`.

    Examples
    --------
    >>> ax = plot_errors({1: 8.0, 2: 4.0, 3: 0.2, 4: 0.1}, candidates=[3])
    """
    ax = axes(ax, (4.5, 3.2))
    counts = sorted(errors)
    ax.plot(counts, [errors[count] for count in counts], ".-", color=INK, linewidth=1, markersize=4)
    if len(candidates):
        ringed = [errors[count] for count in candidates]
        label = f"candidates: {', '.join(map(str, candidates))}"
        rings = ax.scatter(candidates, ringed, 110, "none", edgecolors=ACCENT, linewidths=1.6)
        rings.set(label=label, clip_on=False)
        ax.legend(loc="upper right")
    if chosen is not None:
        ax.axvline(chosen, color=MUTED, linestyle="--", linewidth=1)
    if counts[-1] > _MOST_ON_A_LINEAR_AXIS:
        ticks = np.outer(10 ** np.arange(6), [1, 2, 5] if counts[-1] < 500 else [1]).ravel()
        ax.set_xscale("log")
        ax.set_xticks(ticks[ticks <= counts[-1]])
        ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of systems N", ylabel="Err(N)", ylim=(0, 1.1 * max(errors.values()) or 1))
    return ax


def plot_dendrogram(
    linkage: np.ndarray,
    cut: int | None = None,
    *,
    branches: int = 30,
    colours: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The last merges of a SciPy linkage, down to `branches` clusters, cut into `cut` of them.

    Clusters are coloured in the order of their first leaves, which is how `labels_at` numbers them.
    `colours` gives each the colour of another label.

    Examples
    --------
    >>> ax = plot_dendrogram(np.array([[0, 1, 0.5, 2], [2, 3, 4.0, 3]]), cut=2)
    """
    leaves = len(linkage) + 1
    if cut is not None and not 1 <= cut <= leaves:
        raise ValueError(f"A hierarchy of {leaves} systems cannot be cut into {cut}.")
    ax = axes(ax, (4.5, 3.2))
    branches = min(leaves, max(branches, cut or 1))
    children = linkage[:, :2].astype(int).tolist()
    first_leaf = list(range(leaves))
    for left, right in children:
        first_leaf.append(min(first_leaf[left], first_leaf[right]))

    def clusters(count: int) -> list[int]:
        nodes = [2 * leaves - 2]
        for merge in range(leaves - 2, leaves - 1 - count, -1):
            place = nodes.index(leaves + merge)
            nodes[place : place + 1] = sorted(children[merge], key=first_leaf.__getitem__)
        return nodes

    shown = range(leaves - branches, leaves - 1)
    painted: dict[int, object] = {
        node: system_colour(label if colours is None else np.asarray(colours)[label])
        for label, node in enumerate(
            sorted(clusters(cut) if cut else [], key=first_leaf.__getitem__)
        )
    }
    for merge in reversed(shown):
        for child in children[merge]:
            painted.setdefault(child, painted.get(leaves + merge, MUTED if cut else INK))

    heights = linkage[shown, 2]
    logarithmic = len(heights) > 0 and heights[-1] > 30 * np.median(heights) > 0
    floor = max(heights[0], 1e-6 * heights[-1]) / 2 if logarithmic else min([0, *heights])
    points = {node: (float(place), floor) for place, node in enumerate(clusters(branches))}
    lines = {}
    for merge, height in zip(shown, np.maximum(heights, floor), strict=True):
        middle = sum(points[child][0] for child in children[merge]) / 2
        points[leaves + merge] = (middle, height)
        for child in children[merge]:
            lines[child] = [points[child], (points[child][0], height), (middle, height)]
    ax.add_collection(LineCollection([*lines.values()], colors=[*map(painted.get, lines)]))
    ax.set_yscale("log" if logarithmic else "linear")
    ax.autoscale_view()
    if cut and cut > 1:
        below = max(linkage[-cut, 2], floor) if cut < branches else floor
        above = max(linkage[1 - cut, 2], floor)
        level = np.sqrt(below * above) if logarithmic else (below + above) / 2
        ax.axhline(level, color=INK, linestyle="--", linewidth=1)
    grouped = f", in {branches} groups" if branches < leaves else ""
    ax.set(xticks=[], xlabel=f"initial systems ({leaves:,}{grouped})", ylabel="distance")
    ax.set(xlim=(-1, branches), ylim=(floor, None))
    return ax
