"""What the steps of a clock or a counter show: that it is one, and which frames have no row."""

from typing import Literal

import numpy as np

_LEAST_ROWS_OF_A_CLOCK = 10
_GLANCE = 1000  # rows that are enough to rule a column out
_LONGEST_BURST = 50  # rows
_JITTER = 0.35  # of a frame: how far a step may be from a whole number of frames
_LEAST_EVEN_SHARE = 0.85  # of the steps; by chance, 2 * _JITTER of them are
_WITNESSES = 4  # rows on each side of a restart


def unwrapped(values: np.ndarray, whole_bytes: bool = False) -> np.ndarray:
    """A counter that starts again whenever it reaches its top, as if it had gone on.

    With `whole_bytes`, the top must be that of a number of bytes, such as 65,535.
    """
    steps = np.diff(values)
    wraps = steps < 0
    if not wraps.any() or not (steps > 0).any() or wraps.mean() > 0.15 or np.nanmin(values) < 0:
        return values
    least, top, step = np.nanmin(values), np.nanmax(values), np.median(steps[steps > 0])
    base = 256.0 if whole_bytes else 2.0
    modulus = base ** np.ceil(np.log2(top + 1) / np.log2(base))
    if not whole_bytes and (modulus - top > 3 * step or wraps.sum() > 2):
        modulus = top + step - (least if least <= step else 0)
    if (steps[wraps] + modulus > max(modulus / 8, 4 * step)).any():
        return values
    return values + modulus * np.r_[0, np.cumsum(wraps)]


def is_counter(values: np.ndarray) -> bool:
    """Whether a column counts the rows in whole numbers, but for wraps and a few skips."""

    def counts(own: np.ndarray) -> bool:
        if (own != np.round(own)).any():
            return False
        steps = np.diff(unwrapped(own))
        return bool((steps > 0).all() and (steps == 1).mean() >= 0.8)

    opening = np.diff(values[:_GLANCE])
    return len(values) >= _LEAST_ROWS_OF_A_CLOCK and (opening == 1).any() and counts(values)


def is_clock(values: np.ndarray) -> bool:
    """Whether a column rises in steps that are equal, but for rounding and a few skips."""
    if len(values) < _LEAST_ROWS_OF_A_CLOCK or not (np.diff(values[:_GLANCE]) > 0).all():
        return False
    steps = np.diff(values)
    if not (steps > 0).all():
        return False
    period = _period_near(steps, np.quantile(steps, 0.5, method="lower"))
    frames = np.maximum(np.rint(steps / period), 1)
    slack = max(0.035 * period, min(_resolution(values), _JITTER * period))
    is_even = (np.abs(steps - frames * period) <= slack) | (frames > 5)
    return bool(is_even.all() and (frames == 1).mean() >= 0.7)


def restarts(clock: np.ndarray) -> np.ndarray:
    """The rows at which a clock starts again, as it does where trials are joined in one file.

    It runs forward on both sides, and stays back. Rows out of order and a false time do neither.
    """
    rows = np.flatnonzero(np.diff(clock) < 0) + 1
    rows = rows[(rows >= _WITNESSES) & (rows <= len(clock) - _WITNESSES)]
    swapped = clock[rows[:, None] + np.r_[0:_WITNESSES, -_WITNESSES:0]]
    steps = np.diff(swapped)
    return rows[(steps >= 0).all(axis=1) & (swapped[:, 0] < swapped[:, _WITNESSES - 1])]


def skipped_frames(
    clock: np.ndarray, kind: Literal["times", "frames", "messages"] = "times"
) -> np.ndarray:
    """How many frames have no row, between each row and the next.

    An even clock shows every one. An uneven clock shows only pauses far beyond its own scatter,
    and so does a count of messages that skips often, since not every message is a frame.
    """
    if not (known := ~np.isnan(clock)).all():
        clock = np.interp(np.arange(len(clock)), np.flatnonzero(known), clock[known])
    steps = np.diff(clock)
    rises = steps[steps > 0]
    none = np.zeros(len(steps))
    if not rises.size or rises.max() < 1.5 * rises.min() or (steps < 0).mean() > 0.1:
        return none
    # The usual step is one frame, unless most frames are lost.
    for usual in np.quantile(rises, [0.5, 0.1, 0][: 2 + (kind == "frames")], method="lower"):
        period = _period_near(rises, usual)
        frames = np.rint(steps / period)
        is_even = (np.abs(steps / period - frames) <= _JITTER) & (frames > 0)
        if is_even.mean() >= _LEAST_EVEN_SHARE or (is_even | (steps < 0)).all():
            skipped = np.clip(np.minimum(frames - 1, _lasting_delays(steps / period)), 0, None)
            if kind == "messages":
                is_habit = (skipped > 0).mean() > 0.2 or _recur(skipped == 1)
            else:
                is_coarse = period < 1 and period < 1.5 * _resolution(clock)
                is_habit = is_coarse and _recur(skipped == 1) or _recur(skipped > 5)
            if kind == "frames" or not is_habit:
                return skipped
            break
    longest_usual = np.quantile(rises, 1 - 1 / _LONGEST_BURST, method="lower")
    period = steps[(steps >= 0) & (steps <= longest_usual)].mean()
    is_pause = steps > max(3 * longest_usual, 10 * period)
    return np.where(is_pause, np.rint(steps / period) - 1, none)


def _period_near(steps: np.ndarray, usual: float) -> float:
    """Averaging undoes rounding: at 120 frames a second, steps are 8 or 9 ms."""
    return float(steps[(steps > 0.45 * usual) & (steps < 1.55 * usual)].mean())


def _resolution(values: np.ndarray) -> float:
    """The last decimal place that the values use."""
    opening = values[:_GLANCE] - np.floor(values[0])
    for places in range(7):
        if np.abs(opening - opening.round(places)).max() < 10.0 ** -(places + 3):
            return 10.0**-places
    return 0.0


def _lasting_delays(frames: np.ndarray) -> np.ndarray:
    """A row that was only stamped late is followed by rows that catch up; a lost frame is not."""
    from scipy.ndimage import median_filter

    delay = np.r_[0, np.cumsum(np.where(frames < -2, 0, frames - 1))]
    return np.rint(np.diff(median_filter(delay, 5, mode="nearest")))


def _recur(skips: np.ndarray) -> bool:
    """Skips at short, even intervals are a clock's habit, and no losses.

    Rounded to hundredths, 80 frames a second step by 1, 1, 1, 2. A radio sends rows in bursts.
    """
    intervals = np.diff(np.flatnonzero(skips))
    if len(intervals) < 4 or (usual := np.median(intervals)) > _LONGEST_BURST:
        return False
    return bool((np.abs(intervals - usual) <= 1).mean() >= 0.9)
