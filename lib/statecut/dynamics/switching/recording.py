"""Standard frames of several sequences, joined."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from statecut.dynamics.linear.generation import bridge_short_gaps, frame_ages

_WORK_PER_TASK = 1_500_000  # multiply-adds that repay handing a task to a thread
_HANDLING = 200  # what a frame costs besides
_MOST_TASKS = 32


@dataclass(frozen=True)
class Recording:
    frames: np.ndarray  # (frames, channels), with NaN for what is missing
    lengths: np.ndarray
    offsets: np.ndarray | None = None  # (sequences, channels), if any were taken from the frames

    @cached_property
    def ages(self) -> np.ndarray:
        return frame_ages(self.lengths)

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.r_[0, self.lengths.cumsum()]

    def spans(self, work_a_frame: int) -> list[slice]:
        """Runs of frames to share among threads. They do not depend on how many there are."""
        count = len(self.frames)
        pairs = count * (work_a_frame + _HANDLING) // _WORK_PER_TASK // 2
        tasks = min(2 * pairs, _MOST_TASKS, count) or 1
        return [slice(*ends) for ends in pairwise(i * count // tasks for i in range(tasks + 1))]

    def split(self, joined: np.ndarray) -> list[np.ndarray]:
        return np.split(joined, self.bounds[1:-1])


def interpolated(frames: np.ndarray) -> np.ndarray:
    """With straight lines across the gaps, and 0 for a channel never seen. Only a start."""
    if not np.isnan(frames).any():
        return frames
    bridged = [bridge_short_gaps(channel, len(channel)) for channel in frames.T]
    return np.nan_to_num(np.column_stack(bridged), copy=False)
