"""The generated sequence Y_gen of section 4, on frames of all the sequences, joined."""

import numpy as np
import pandas as pd

from statecut.kernels.dynamics.free_run import run_intervals


def frame_ages(lengths: np.ndarray) -> np.ndarray:
    """How many frames precede each frame in its own sequence."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


def hold_over_gaps(frames: np.ndarray) -> np.ndarray:
    """Each missing value replaced by the channel's last known one, to start free runs from."""
    if not np.isnan(frames).any():
        return frames
    return np.array(pd.DataFrame(frames).ffill().bfill().fillna(0), order="C")


def gap_lengths(values: np.ndarray) -> np.ndarray:
    """How many frames the gap lasts that each value of one channel is in: 0 if it is known."""
    known = ~np.isnan(values)
    return (np.diff(np.r_[-1, np.flatnonzero(known), len(values)]) - 1)[known.cumsum()] * ~known


def bridge_short_gaps(values: np.ndarray, longest: int = 3) -> np.ndarray:
    """One channel, with a straight line across each gap of up to `longest` frames."""
    known, frames = np.flatnonzero(~np.isnan(values)), np.arange(len(values))
    if len(known) == 0:
        return values
    return np.where(gap_lengths(values) <= longest, np.interp(frames, known, values[known]), values)


def generate_intervals(
    frames: np.ndarray,
    lengths: np.ndarray,
    labels: np.ndarray,
    maps: list[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Each interval's (F, g), run without noise from the real frame before the interval."""
    known, ages = hold_over_gaps(frames), frame_ages(lengths)
    generated = np.empty_like(frames)
    for (F, g), members in zip(maps, frames_by_label(labels), strict=True):
        generated[members] = run_intervals(known, ages, members, F.copy(), g.copy())
    return generated


def frames_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The ascending frame numbers that carry label 0, label 1, and so on."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
