"""When each frame of a recording was taken, by the file's own clock."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.core.breaks import has_restarts, part_starts
from statecut.datasets.sequence_files import times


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


def clock_of(sequence: Any, frame_rate: float | None = None) -> Clock:
    """Seconds where they can be known, else the index's own values.

    An array, an index with no name and one that runs backward are counted from 0.
    """
    breaks = part_starts(sequence)
    if isinstance(sequence, pd.DataFrame | pd.Series):
        index = sequence.index
        is_dated = isinstance(index, pd.DatetimeIndex)
        if index.dtype.kind in "mM" or index.name is not None and index.dtype.kind in "iuf":
            seconds = times.seconds(sequence, frame_rate)
            own = pd.Series(index if seconds is None else seconds, dtype=float)
            values = own.interpolate(limit_direction="both").to_numpy()
            steps = np.diff(values)
            if (steps >= 0).all() and steps.any():
                label = f"time since {index.min():%Y-%m-%d %X} (s)" if is_dated else "time (s)"
                step = float(np.median(steps) or steps.mean())
                known = seconds is not None
                return Clock(values, step, known, label if known else str(index.name), breaks)
        frame_rate = frame_rate or sequence.attrs.get("frame_rate")
    step, label = (1 / frame_rate, "time (s)") if frame_rate else (1.0, "frame")
    if has_restarts(sequence):
        label = "time with the parts end to end (s)" if frame_rate else "row"
    return Clock(
        np.arange(len(sequence)) / (frame_rate or 1), step, bool(frame_rate), label, breaks
    )
