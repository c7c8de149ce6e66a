"""Frames that have no row in the file: short gaps become missing frames, and long ones breaks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statecut.core.breaks import part_starts

LONGEST_GAP = 300  # frames
_MOST_ADDED_FOR_A_ROW = 3  # past this, the longest gaps are breaks too, to bound the memory


@dataclass(frozen=True)
class Timeline:
    index: pd.Index  # with the added rows
    places: np.ndarray  # of the file's rows in it
    breaks: list[Any]  # the index values at which a new part starts


def timeline(index: pd.Index, skipped: np.ndarray) -> Timeline:
    """One missing frame stands for each break."""
    is_break = skipped > LONGEST_GAP
    gaps = np.sort(skipped[~is_break & (skipped > 0)])
    too_many = np.cumsum(gaps) > _MOST_ADDED_FOR_A_ROW * max(len(index), LONGEST_GAP)
    if too_many.any():
        is_break = skipped >= max(gaps[too_many][0], 2)
    rows = 1 + np.r_[np.where(is_break, 1, skipped), 0].astype(np.int64)
    places = np.cumsum(rows) - rows
    before = np.repeat(np.arange(len(index)), rows)
    shares = (np.arange(len(before)) - places[before]) / (1 + np.r_[skipped, 0])[before]
    steps = index[np.minimum(before + 1, len(index) - 1)] - index[before]
    offsets = (steps * shares).where(shares > 0, (steps.dropna() * 0)[0])
    if index.dtype.kind == "i":
        offsets = pd.Index(np.rint(offsets).astype(np.int64))
    filled = (index[before] + offsets).rename(index.name)
    return Timeline(filled, places, index[1:][is_break].tolist())


def parts(signal: pd.DataFrame) -> list[pd.DataFrame]:
    """The stretches between long breaks and restarts of the clock, each a sequence of its own.

    Examples
    --------
    >>> from pathlib import Path
    >>> from statecut import read_sequence
    >>> _ = Path("paused.csv").write_text("frame,a\\n0,1.5\\n1,2.5\\n2,2\\n9000,3\\n9001,4\\n")
    >>> [part.index.tolist() for part in parts(read_sequence("paused.csv"))]
    [[0, 1, 2], [9000, 9001]]
    """
    starts = part_starts(signal)
    stands_for_break = signal.iloc[starts - 1].isna().to_numpy().all(axis=1)
    stands_for_break &= signal.index[starts] > signal.index[starts - 1]
    bare = signal.copy(deep=False)
    bare.attrs.pop("breaks", None)
    bounds = zip([0, *starts], [*(starts - stands_for_break), len(signal)], strict=True)
    return [bare.iloc[first:stop] for first, stop in bounds if stop > first]
