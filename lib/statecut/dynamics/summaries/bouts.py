"""What happened, counted from labels: bouts, and the transitions between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_MOST_EXCERPT_FRAMES = 300


def bout_table(
    labels: ArrayLike, breaks: Sequence[int] | np.ndarray = (), tracked: ArrayLike | None = None
) -> pd.DataFrame:
    """The run-length encoding of one recording's labels: a row for each bout.

    Parameters
    ----------
    labels : a label for each frame.
    breaks : the rows at which the recording starts again after a break. No bout spans one.
    tracked : whether each frame was seen at all. By default every frame was.

    Returns
    -------
    A table of `start` and `end` (rows, the end not included), `behaviour`, `part` (how many
    breaks came before) and `tracked` (how many of the bout's frames were seen).

    Examples
    --------
    >>> bout_table(["rest", "rest", "walk", "walk"], breaks=[3]).to_numpy().tolist()
    [[0, 2, 'rest', 0, 2], [2, 3, 'walk', 0, 1], [3, 4, 'walk', 1, 1]]
    """
    labels, breaks = np.asarray(labels), np.sort(np.asarray(breaks, dtype=np.int64))
    seen = np.ones(len(labels), bool) if tracked is None else np.asarray(tracked, dtype=bool)
    if labels.ndim != 1 or not len(labels) or seen.shape != labels.shape:
        raise ValueError(
            "A recording needs one label for each frame, and as many `tracked` values; "
            f"their shapes are {labels.shape} and {seen.shape}."
        )
    if len(breaks) and not 0 <= breaks[0] <= breaks[-1] < len(labels):
        raise ValueError(f"Breaks must be rows from 0 to {len(labels) - 1}.")
    codes = pd.factorize(labels)[0]
    starts = np.union1d(np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]]), breaks)
    return pd.DataFrame(
        {
            "start": starts,
            "end": np.r_[starts[1:], len(labels)],
            "behaviour": labels[starts],
            "part": np.searchsorted(breaks, starts, side="right"),
            "tracked": np.add.reduceat(seen.astype(np.int64), starts),
        }
    )


def followed_by(bouts: pd.DataFrame) -> pd.Series:
    """The behaviour of the next bout, for each bout that was seen to lead to another."""
    leads = (bouts.tracked > 0) & (bouts.tracked.shift(-1) > 0)
    for name in bouts.columns.intersection(["file", "part"]):
        leads &= bouts[name] == bouts[name].shift(-1)
    rows = np.flatnonzero(leads)
    return bouts.behaviour.iloc[rows + 1].set_axis(bouts.index[rows])


def transition_counts(bouts: pd.DataFrame) -> pd.DataFrame:
    """How often a bout of each behaviour (row) was followed by one of each other (column).

    `bouts` is a `bout_table`, or several with a `file` column. Nothing is counted across a break,
    from one file to the next, or for a bout in which nothing was tracked.

    Examples
    --------
    >>> transition_counts(bout_table([0, 1, 0, 1, 2], breaks=[4])).to_numpy().tolist()
    [[0, 2, 0], [1, 0, 0], [0, 0, 0]]
    """
    bouts = bouts.reset_index(drop=True)
    following = followed_by(bouts)
    names = pd.Index(bouts.behaviour.unique()).sort_values()
    counts = np.zeros((len(names), len(names)), dtype=np.int64)
    sources = names.get_indexer(bouts.behaviour[following.index])
    np.add.at(counts, (sources, names.get_indexer(following)), 1)
    return pd.DataFrame(counts, names.rename("from"), names.rename("to"))


def typical_bouts(bouts: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` bouts of each behaviour, well tracked and of its usual length, best first.

    The usual length is that of the bout in which the median frame lies, so flicker does not set it.
    No bout is under half as long.
    """
    bouts = bouts.reset_index(drop=True)
    lengths = bouts.end - bouts.start
    ordered = lengths.sort_values(kind="stable")
    by_behaviour = ordered.groupby(bouts.behaviour)
    past_half = by_behaviour.cumsum() >= by_behaviour.transform("sum") / 2
    usual = ordered.where(past_half).groupby(bouts.behaviour).transform("min").sort_index()
    missing = bouts.missing if "missing" in bouts else 1 - bouts.tracked / lengths
    misfit = (np.abs(np.log(lengths / usual)) + 3 * missing)[2 * lengths >= usual]
    return bouts.loc[misfit.sort_values(kind="stable").index].groupby("behaviour").head(count)


class Excerpt(NamedTuple):
    """A bout in a little of its context. It takes the rows `start` to `end` of `values`."""

    values: np.ndarray
    start: int
    end: int
    length: int  # of the whole bout, of which a long one shows only its middle

    @property
    def inside(self) -> np.ndarray:
        return self.values[self.start : self.end]


def excerpt(frames: pd.DataFrame, bout: Any, breaks: np.ndarray) -> Excerpt:
    """A row of a `bout_table`, cut from its recording. Context stops at a break."""
    length = bout.end - bout.start
    shown = min(length, _MOST_EXCERPT_FRAMES)
    start = bout.start + (length - shown) // 2
    margin = max(2, length // 4) * (shown == length)
    first, end = np.r_[0, breaks, len(frames)][bout.part : bout.part + 2]
    first, end = max(first, start - margin), min(end, start + shown + margin)
    values = frames.iloc[first:end].to_numpy(dtype=float, copy=True)
    return Excerpt(values, start - first, start - first + shown, length)
