"""When each frame of a recording was taken, by the file's own clock."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files import times

_SECONDS_A_UNIT = np.array([1e-9, 1e-6, 1e-3, 1, 60, 3600])


class Clock(NamedTuple):
    times: np.ndarray  # of each row, never falling
    step: float
    in_seconds: bool
    label: str  # for an axis
    breaks: np.ndarray  # the rows at which the recording starts again

    def window(self, first: int, end: int) -> "Clock":
        inside = self.breaks[(self.breaks > first) & (self.breaks < end)]
        return self._replace(times=self.times[first:end], breaks=inside - first)


def own_frame_rate(signal: pd.DataFrame | pd.Series) -> float | None:
    """What the file states, or else what its times show."""
    return signal.attrs.get("frame_rate") or (
        None if signal.index.name is None else times.frame_rate(signal.index)
    )


def break_rows(sequence: Any) -> np.ndarray:
    """The rows at which a recording from `read_sequence` starts again after a long break."""
    starts = getattr(sequence, "attrs", {}).get("breaks", [])
    if not len(starts) or not isinstance(sequence, pd.DataFrame | pd.Series):
        return np.empty(0, np.int64)
    there = sequence.index.isin(starts)
    return np.flatnonzero(there[1:] & (sequence.index[1:] != sequence.index[:-1])) + 1


def clock_of(sequence: Any, frame_rate: float | None = None) -> Clock:
    """Seconds where they can be known, else the index's own values.

    An array, an index with no name and one that runs backward are counted from 0.
    """
    breaks, values, label = break_rows(sequence), np.arange(len(sequence), dtype=float), "frame"
    if isinstance(sequence, pd.DataFrame | pd.Series):
        index, rate = sequence.index, own_frame_rate(sequence)
        own = _rising(index)
        if own is not None and index.name != "frame":
            step = float(np.median(np.diff(own))) or np.ptp(own) / (len(own) - 1)
            if isinstance(index, pd.DatetimeIndex):
                return Clock(own, step, True, f"time since {index.min():%Y-%m-%d %X} (s)", breaks)
            rate = rate or frame_rate
            misfit = np.abs(np.log(step * _SECONDS_A_UNIT * (rate or np.inf)))
            if misfit.min() < 0.2:
                unit = _SECONDS_A_UNIT[misfit.argmin()]
                return Clock(own * unit, step * unit, True, "time (s)", breaks)
            return Clock(own, step, False, str(index.name), breaks)
        values, frame_rate = values if own is None else own, frame_rate or rate
    if frame_rate:
        return Clock(values / frame_rate, 1 / frame_rate, True, "time (s)", breaks)
    return Clock(values, 1.0, False, label, breaks)


def _rising(index: pd.Index) -> np.ndarray | None:
    if isinstance(index, pd.DatetimeIndex):
        index = (index - index.min()).total_seconds()
    elif index.name is None or index.dtype.kind not in "iuf":
        return None
    values = pd.Series(index, dtype=float).interpolate(limit_direction="both").to_numpy()
    return values if values[-1] > values[0] and (np.diff(values) >= 0).all() else None
