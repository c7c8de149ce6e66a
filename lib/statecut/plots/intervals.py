"""What each behaviour's or system's motion looks like, on the user's own channels."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statecut.core.breaks import part_starts
from statecut.dynamics.summaries.bouts import Excerpt, bout_table, excerpt, typical_bouts
from statecut.dynamics.summaries.contrasts import channel_contrasts, levels_and_steps
from statecut.plots.names import short_names
from statecut.plots.style import INK, system_colour, system_name

_MOST_PANELS = 36
_CHANNELS = 4
_EXAMPLES = 3
_SOME_EFFECT = 0.1


def plot_typical_intervals(
    sequences: Sequence[Any], labels: Sequence[np.ndarray], names: Sequence[object] | None = None
) -> Figure:
    """A panel for each label: intervals of its usual length, on the channels that tell it apart.

    Each channel is scaled to what it does in that panel's intervals, and its range there is
    written beside it. An interval's context never reaches past its own recording, or a break.

    Examples
    --------
    >>> signal = pd.DataFrame({"x": np.r_[np.sin(np.arange(50)), np.zeros(50)]})
    >>> len(plot_typical_intervals([signal], [np.repeat([0, 1], 50)]).axes)
    2
    """
    tables = [pd.DataFrame(own) for own in sequences]
    bouts = pd.concat(
        bout_table(own, part_starts(table)).assign(file=number)
        for number, (table, own) in enumerate(zip(tables, labels, strict=True))
    )
    bouts = bouts[bouts.behaviour >= 0]
    shares = bouts.groupby("behaviour").tracked.sum() / bouts.tracked.sum()
    examples = {
        label: [excerpt(tables[b.file], b, part_starts(tables[b.file])) for b in own.itertuples()]
        for label, own in typical_bouts(bouts, _EXAMPLES).groupby("behaviour")
        if label in shares.nlargest(_MOST_PANELS).index
    }
    titles = {k: f"{system_name(k, names)}: {shares[k]:.0%} of the frames" for k in examples}
    pairs = zip(tables, map(np.asarray, labels), strict=True)
    contrasts = channel_contrasts(pd.concat(levels_and_steps(*pair, len(tables)) for pair in pairs))
    return draw_excerpts(examples, contrasts, titles)


def draw_excerpts(
    examples: Mapping[int, Sequence[Excerpt]],
    contrasts: pd.DataFrame,
    titles: Mapping[int, str],
    frame_rate: float | None = None,
) -> Figure:
    """The panels of `plot_typical_intervals`, from excerpts and `channel_contrasts`."""
    height = -(-len(examples) // 2)
    size = (9, height * (0.65 + 0.3 * min(_CHANNELS, contrasts.column.nunique())))
    figure, grid = plt.subplots(height, 2, figsize=size, squeeze=False, layout="constrained")
    for ax, (label, own) in zip(grid.flat, examples.items(), strict=False):
        telling = _channels_to_show(contrasts[contrasts.behaviour == label])
        _draw_panel(ax, label, own[:_EXAMPLES], telling, frame_rate)
        ax.set_title(titles[label], fontsize=10)
    for ax in grid.flat[len(examples) :]:
        ax.remove()
    return figure


def _channels_to_show(own: pd.DataFrame) -> pd.DataFrame:
    """The most telling, but with room for two that move: a posture alone hides what is done."""
    moving = own[own.movement > _SOME_EFFECT].nlargest(2, "movement").index
    return own[own.index.isin(moving.append(own.index).unique()[:_CHANNELS])]


def _draw_panel(
    ax: Axes, label: int, examples: Sequence[Excerpt], telling: pd.DataFrame, rate: float | None
) -> None:
    """The excerpts side by side. Context that leaves a channel's scale is cut off."""
    columns, places = telling.column.to_numpy(), np.arange(len(telling))
    inside = pd.DataFrame(np.concatenate([one.inside[:, columns] for one in examples]))
    low, high = (inside.quantile(share).to_numpy() for share in (0.005, 0.995))
    left, ticks = 0.0, {}
    for one in examples:
        scaled = (one.values[:, columns] - (low + high) / 2) / np.where(high > low, high - low, 1)
        rows = np.where(np.abs(scaled) < 0.7, 0.7 * scaled, np.nan) - places
        ax.plot(left + np.arange(len(rows)), rows, color=INK, linewidth=0.8)
        span = left + one.start - 0.5, left + one.end - 0.5
        ax.axvspan(*span, color=system_colour(label), alpha=0.3, lw=0)
        shown = one.end - one.start
        text = f"{shown / rate:.3g} s" if rate else f"{shown:,} frame" + "s" * int(shown > 1)
        whole = f"{one.length / rate:.3g}" if rate else f"{one.length:,}"
        ticks[np.mean(span)] = text + f"\nof {whole}" * int(shown < one.length)
        left += 1.12 * len(rows)
    ax.set_xticks(list(ticks), list(ticks.values()))
    ranges = (
        f"{a:.3g} to {b:.3g}" if a <= b else "not seen" for a, b in zip(low, high, strict=True)
    )
    captions = zip(
        short_names(telling.channel, 24), telling.how, telling.effect, ranges, strict=True
    )
    ax.set_yticks(
        -places,
        [
            f"{name}\n{f'{how}, ' * (effect > _SOME_EFFECT)}{span}"
            for name, how, effect, span in captions
        ],
    )
    ax.set_ylim(0.45 - len(places), 0.55)
    ax.tick_params(length=0, labelsize=8)
