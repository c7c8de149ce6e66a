"""A recording's true sampling rate: frames that repeat the last, and oversampling."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from statecut.core.record import Record

_FEW_HOLDS, _SMALL_HELD_SHARE = 3, 0.1
_MOST_LOST_SHARE = 0.3  # a frame that is taken as missing costs the next one's evidence too
_LONGEST_COPYING = 12  # frames
_SLIGHT_SHARE = 0.05
_FRAMES_TO_INSPECT = 20_000
_STEPS_A_TURN = 5  # of the search, in the time that the velocity takes to lose half its direction
_FEWEST_STEPS = 500


def repeated_frames(frames: np.ndarray) -> np.ndarray:
    """Whether each frame equals the one before in every channel."""
    return np.r_[False, (frames[1:] == frames[:-1]).all(axis=1)]


@dataclass(frozen=True)
class Rate:
    skip_repeats: bool = False  # whether a frame that equals the last counts as missing
    period: float = 1.0  # frames for each new measurement, where copies fill up the frame rate
    stride: int = 1  # measurements for each step of the search, where they are oversampled

    @classmethod
    def of_repeats(cls, frames: np.ndarray, repeated: np.ndarray) -> Self:
        """Rare or brief repeats are a tracker's. Otherwise they are rest, or coarse rounding."""
        holds, share = np.count_nonzero(repeated[1:] & ~repeated[:-1]), float(repeated.mean())
        if holds <= _FEW_HOLDS or share < _SMALL_HELD_SHARE:
            moves = int(np.count_nonzero(~repeated))
            return cls(skip_repeats=bool(moves > min(len(frames) / 4, 10.0 * (int(holds) + 1))))
        if not _are_copies(frames, repeated):
            return cls()
        if share < _MOST_LOST_SHARE:
            return cls(skip_repeats=True)
        runs = np.diff(np.flatnonzero(~repeated))
        return cls(period=float(runs[runs <= _LONGEST_COPYING].mean()))

    def with_stride(self, frames: np.ndarray, ages: np.ndarray) -> Self:
        """For standard frames, from how long their velocity keeps its direction."""
        kept = self.thinned(frames, ages)[0]
        some = kept[: max(_FRAMES_TO_INSPECT * 16 // frames.shape[1], _FRAMES_TO_INSPECT // 4)]
        velocity = np.nan_to_num(np.diff(frames[some], axis=0)) * (ages[some[1:], None] > 0)
        velocity /= np.linalg.norm(velocity, axis=0).clip(1e-300)
        stride, longest = 1, min(len(kept) // _FEWEST_STEPS, len(some) // 100)
        longest = min(longest, int(np.median(ages[kept])) // _STEPS_A_TURN)
        while stride < longest:
            lag = (more := max(stride + 1, stride * 9 // 8)) * _STEPS_A_TURN
            if np.vdot(velocity[lag:], velocity[:-lag]) < frames.shape[1] / 2:
                break
            stride = more
        return type(self)(self.skip_repeats, self.period, stride)

    @property
    def frames_a_step(self) -> float:
        return self.period * self.stride

    def thinned(self, frames: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames that the search keeps, and which of those stands for each frame."""
        every = np.arange(len(frames))
        if self.frames_a_step == 1:
            return every, every
        fresh = ~repeated_frames(frames) | (ages == 0) | (self.period == 1)
        numbers = fresh.cumsum()
        phases = (numbers - numbers[every - ages]) % self.stride
        kept = np.flatnonzero(fresh & (phases == 0))
        before = np.searchsorted(kept, every, side="right") - 1
        has_next = np.r_[ages[kept[1:]] > 0, False][before]
        return kept, before + ((phases > 0) & has_next)

    def state(self) -> dict[str, Any]:
        return {"skip_repeats": self.skip_repeats, "period": self.period, "stride": self.stride}

    @classmethod
    def restored(cls, saved: Record) -> Self:
        skips = bool(saved.array("skip_repeats", (), bool))
        return cls(skips, saved.number("period", 1), saved.count("stride", 1))


def _are_copies(frames: np.ndarray, repeated: np.ndarray) -> bool:
    """Rest would last longer, and rounding would leave many steps of the least size too."""
    runs = np.diff(np.flatnonzero(~repeated))
    if np.quantile(runs, 0.99) > _LONGEST_COPYING:
        return False
    steps = np.abs(np.diff(frames[:_FRAMES_TO_INSPECT], axis=0))
    least = np.where(steps > 0, steps, np.inf).min(axis=0)
    moved, slight = (steps > 0).any(axis=1), (steps <= 1.5 * least).all(axis=1)
    return bool((moved & slight).sum() < _SLIGHT_SHARE * slight.sum())
