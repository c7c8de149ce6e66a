"""Figures of recognition: rates with their intervals, ROC and rank curves, and mistakes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from statecut.lattice.canvas import check_photographs, to_canvases
from statecut.lattice.evaluation import equal_error_rate, error_tradeoff, rank_rates
from statecut.plots.style import PALETTE, axes, plain

_TILE, _CAPTION = 64, 14  # pixels


def plot_rates(rates: pd.DataFrame, ax: Axes | None = None, errors: bool = False) -> Axes:
    """A bar for each row of `recognition_rates`, or for its error, coloured by condition.

    Examples
    --------
    >>> from statecut.lattice.evaluation import rates_table
    >>> from statecut.plots.recognition import plot_rates
    >>> rates = rates_table({(1, "Gauss"): (60, 100), (3, "Gauss"): (80, 100)})
    >>> ax = plot_rates(rates)
    """
    ax = axes(ax)
    names, conditions = rates.index.unique("recogniser"), rates.index.unique("condition")
    height = 0.8 / len(conditions)
    for place, condition in enumerate(conditions):
        values, reach = _with_intervals(rates.xs(condition), errors)
        centres = np.arange(len(names)) - 0.4 + (place + 0.5) * height
        colour = PALETTE[place % len(PALETTE)]
        style: dict[str, Any] = {"color": colour, "error_kw": {"linewidth": 0.8}}
        bars = ax.barh(centres, values, height, xerr=reach, label=plain(condition), **style)
        ax.bar_label(bars, [f"{value:.1%}" for value in values], padding=3, fontsize=8)
    ax.set_yticks(range(len(names)), map(plain, names))
    ax.set(xlabel=f"{'error' if errors else 'recognition rate'}, with its 95% interval")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()
    ax.margins(x=0.1)
    if len(conditions) > 1:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def plot_error_curves(rates: pd.DataFrame, xlabel: str, ax: Axes | None = None) -> Axes:
    """Each recogniser's error and its 95% interval, against conditions that are numbers.

    Examples
    --------
    >>> from statecut.lattice.evaluation import rates_table
    >>> from statecut.plots.recognition import plot_error_curves
    >>> rates = rates_table({(1, "Gauss"): (60, 100), (3, "Gauss"): (80, 100)})
    >>> ax = plot_error_curves(rates, "training images")
    """
    ax = axes(ax)
    for name in rates.index.unique("recogniser"):
        own = rates.xs(name, level="recogniser")
        values, reach = _with_intervals(own, errors=True)
        ax.errorbar(own.index, values, reach, marker="o", linewidth=1.4, label=plain(name))
    ax.set(xlabel=xlabel, ylabel="error", xticks=rates.index.unique("condition"), ylim=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend()
    return ax


def _with_intervals(rates: pd.DataFrame, errors: bool) -> tuple[np.ndarray, np.ndarray]:
    rate, low, high = rates[["rate", "low", "high"]].to_numpy().T
    reach = np.abs([rate - low, high - rate])
    return (1 - rate, reach[::-1]) if errors else (rate, reach)


def plot_roc(trials: Mapping[str, tuple[ArrayLike, ArrayLike]], ax: Axes | None = None) -> Axes:
    """A curve for each name's genuine and impostor scores, with a dot at its equal error rate.

    Examples
    --------
    >>> from statecut.plots.recognition import plot_roc
    >>> ax = plot_roc({"ours": ([2, 3, 4], [0, 1, 2.5])})
    """
    ax = axes(ax)
    for name, scores in trials.items():
        accepted, rejected = error_tradeoff(*scores)
        equal, first = equal_error_rate(*scores), np.count_nonzero(accepted == 0) - 1
        label = f"{plain(name)}: equal error {equal:.1%}"
        (line,) = ax.plot(accepted[first:], 1 - rejected[first:], label=label)
        ax.plot(equal, 1 - equal, "o", color=line.get_color(), markersize=4, clip_on=False)
    ax.set_xscale("symlog", linthresh=1e-3, linscale=0.3)
    ax.set(xlabel="strangers accepted", ylabel="enrolled people accepted", xlim=(0, 1))
    ax.set_xticks([0, 1e-3, 1e-2, 1e-1, 1], ["0", "0.1%", "1%", "10%", "100%"])
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2))
    return ax


def plot_ranks(
    scores: Mapping[str, np.ndarray], columns: ArrayLike, ax: Axes | None = None, most: int = 10
) -> Axes:
    """How often the true class, at `columns` of each name's scores, is among the best few.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.plots.recognition import plot_ranks
    >>> ax = plot_ranks({"ours": np.array([[3, 1], [2, 0]])}, columns=[0, 1])
    """
    ax = axes(ax)
    for name, own in scores.items():
        rates = rank_rates(own, columns)[:most]
        ax.plot(np.arange(1, len(rates) + 1), rates, marker="o", markersize=4, label=plain(name))
    ax.set(xlabel="rank", ylabel="found by this rank")
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(loc="lower right")
    return ax


def plot_mistakes(
    split: Sequence[Any], predicted: ArrayLike, ax: Axes | None = None, most: int = 10
) -> Axes:
    """A column for each mistake: the test image, and a training image of both classes concerned.

    `split` is (training images, their labels, test images, their labels).

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.plots.recognition import plot_mistakes
    >>> images = [np.eye(8), np.tri(8)]
    >>> ax = plot_mistakes((images, ["a", "b"], images, ["a", "b"]), predicted=["a", "a"])
    """
    train_images, train_labels, test_images, test_labels = split
    truth, found = np.asarray(test_labels), np.asarray(predicted)
    wrong = np.flatnonzero(found != truth)
    shown = wrong[np.linspace(0, len(wrong) - 1, min(most, len(wrong))).astype(int)]
    example = dict(zip(train_labels, train_images, strict=True))
    ax, pitch = axes(ax, (9, 3.7)), _TILE + _CAPTION
    for column, i in enumerate(shown):
        trio = check_photographs([test_images[i], example[truth[i]], example[found[i]]])
        tiles = to_canvases(trio, side=_TILE)[:, 0]
        left = column * (_TILE + 4)
        for row, (tile, label) in enumerate(zip(tiles, ["", truth[i], found[i]], strict=True)):
            top = row * pitch
            ax.imshow(tile, cmap="gray", extent=(left, left + _TILE, top + _TILE, top))
            ax.text(left + _TILE / 2, top - 2, plain(label), ha="center", fontsize=8)
    if not len(wrong):
        ax.text(0.5, 0.5, "no mistakes", transform=ax.transAxes, ha="center")
    ax.set(xlim=(0, most * (_TILE + 4)), ylim=(3 * pitch - _CAPTION, -4), xticks=[], frame_on=False)
    ax.set_yticks(np.arange(3) * pitch + _TILE / 2, ["test image", "true class", "taken for"])
    ax.tick_params(length=0)
    return ax
