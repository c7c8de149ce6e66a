"""The initial partition into motion and stationary intervals (section 3.2).

The paper assumes complete, clean frames. Here a step, from one frame to the next, counts only where
both are complete, and frames that end no such step join an interval afterwards.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from statecut.dynamics.linear.generation import bridge_short_gaps, frame_ages
from statecut.dynamics.preprocessing.spikes import without_spikes
from statecut.dynamics.sequences import varying_channels
from statecut.kernels.dynamics.paper_clustering import motion_starts

_MOST_DONORS = 2000


class Partition(NamedTuple):
    steps: np.ndarray  # the frames that end a complete step
    starts: np.ndarray  # each interval's first entry in `steps`
    leaves: np.ndarray  # every frame's interval


def cleaned(sequences: list[np.ndarray]) -> np.ndarray:
    """All frames, joined, with tracker spikes made missing.

    Where scattered gaps spoil most frames, the short ones are bridged by straight lines.
    """
    arrays = [np.apply_along_axis(without_spikes, 0, sequence) for sequence in sequences]
    if np.mean(np.concatenate([np.isnan(array).any(axis=1) for array in arrays])) > 0.5:
        arrays = [np.apply_along_axis(bridge_short_gaps, 0, array) for array in arrays]
    return np.ascontiguousarray(np.concatenate(arrays))


def complete_steps(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The frames that are complete, and that follow a complete frame of the same sequence."""
    complete = ~np.isnan(frames).any(axis=1)
    steps = np.flatnonzero(complete & np.roll(complete, 1) & (frame_ages(lengths) > 0))
    if len(steps) == 0:
        channels = np.flatnonzero(np.isnan(frames).all(axis=0)).tolist()
        cause = f" Channels {channels} are never measured: drop them." if channels else ""
        raise ValueError(f"The paper's method needs two complete frames in a row.{cause}")
    return steps


def step_scales(frames: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each channel's usual change in a frame, which is about its noise; zero if it is constant."""
    changes = np.abs(frames[steps] - frames[steps - 1])
    varies = varying_channels(frames[np.union1d(steps, steps - 1)])
    moving = changes[changes[:, varies].any(axis=1)]
    if len(moving) == 0:
        return np.zeros(frames.shape[1])
    # The second term stands in for the noise of a signal that has none.
    return varies * (np.median(moving, axis=0) + 0.02 * np.sqrt(np.mean(moving**2, axis=0)))


def partition(
    frames: np.ndarray, lengths: np.ndarray, steps: np.ndarray, ratio: float
) -> Partition:
    """Cut where the speed crosses `ratio` times its lower quartile. `frames` have like scales."""
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    fresh = np.diff(sequence[steps], prepend=-1) > 0
    # Measured from the last step's end, so that what happened during a gap counts as motion.
    origins = np.where(fresh, steps - 1, np.roll(steps, 1))
    speeds = np.linalg.norm(frames[steps] - frames[origins], axis=1)
    starts = motion_starts(speeds, fresh, _motion_threshold(speeds, ratio))
    leaves = _label_every_frame(frames, sequence, steps, starts.cumsum() - 1)
    return Partition(steps, np.flatnonzero(starts), leaves)


def _motion_threshold(speeds: np.ndarray, ratio: float) -> float:
    frozen = np.r_[False, (speeds[1:] == 0) & (speeds[:-1] == 0)]  # a frozen stretch counts once
    slow, fast = np.quantile(speeds[~frozen], [0.25, 0.95])
    # Without noise there would be no rest; in unceasing motion, no cut.
    return float(ratio * np.clip(slow, 0.0075 * fast, 0.24 * fast))


def _label_every_frame(
    frames: np.ndarray, sequence: np.ndarray, steps: np.ndarray, intervals: np.ndarray
) -> np.ndarray:
    """A step's first frame joins it. Another frame that holds anything joins the frame most like
    it, and an empty one the frame before."""
    leaves = np.full(len(frames), np.nan)
    leaves[steps - 1] = intervals
    leaves[steps] = intervals
    strays = np.flatnonzero(np.isnan(leaves) & ~np.isnan(frames).all(axis=1))
    if len(strays):
        from sklearn.metrics import pairwise_distances_argmin  # slow to import, and seldom needed

        donors = steps[:: len(steps) // _MOST_DONORS + 1]
        nearest = pairwise_distances_argmin(frames[strays], frames[donors], metric="nan_euclidean")
        leaves[strays] = leaves[donors[nearest]]
    if np.isnan(leaves).any():
        leaves = pd.Series(leaves).groupby(sequence).ffill().bfill().ffill().to_numpy()
    return leaves.astype(np.int64)
