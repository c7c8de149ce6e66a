"""How well the data supports each count of systems."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from statecut.plots.hierarchy import plot_errors
from statecut.plots.style import axes


def plot_evidence(
    evidence: Mapping[int, float],
    candidates: Sequence[int] = (),
    *,
    chosen: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Log evidence, relative to the best, for the counts around the candidates.

    Examples
    --------
    >>> plot_evidence({1: -90.0, 2: 0.0, 3: -12.0}, [2, 3], chosen=2).get_ylabel()
    'log evidence (nats)'
    """
    best, most = max(evidence.values()), max(10, 2 * max(*candidates, chosen or 1, 1))
    near = {count: value - best for count, value in evidence.items() if count <= most}
    ax = plot_errors(near, candidates, chosen=chosen, ax=axes(ax, (6.4, 2.8)))
    ax.autoscale(axis="y")
    if len(candidates):
        ax.legend(loc="lower right")
    ax.set(ylabel="log evidence (nats)", title="The count with most evidence lies at the peak")
    return ax
