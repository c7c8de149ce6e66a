"""Where a recording's parts start: after a long break, or where its clock starts again."""

from typing import Any

import numpy as np
import pandas as pd


def part_starts(sequence: Any) -> np.ndarray:
    """The rows that start a new part, which `attrs["breaks"]` lists by their index values."""
    if not isinstance(sequence, pd.DataFrame | pd.Series) or "breaks" not in sequence.attrs:
        return np.zeros(0, np.int64)
    later, earlier = sequence.index[1:], sequence.index[:-1]
    starts = later.isin(sequence.attrs["breaks"]) & (later != earlier)
    if (goes_back := later < earlier).any():  # so other parts pass through those values too
        steps = pd.Series(later - earlier)
        starts &= goes_back | (steps > 1.5 * steps.median()).to_numpy()
    return np.flatnonzero(starts) + 1


def has_restarts(sequence: Any) -> bool:
    """Whether the clock starts again, so that one time may stand for several frames."""
    starts = part_starts(sequence)
    return len(starts) > 0 and bool((sequence.index[starts] < sequence.index[starts - 1]).any())
