"""Between the user's channels and standard ones: centred, scaled, and none of them redundant."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.preprocessing.spikes import (
    repeated_frames,
    repeats_are_faults,
    without_spikes,
)
from statecut.dynamics.sequences import Sequences, varying_channels

MOST_CHANNELS = 1000

_REDUNDANT_VARIANCE = 1e-10  # share of a channel's variance that the others must leave unexplained
_LEAST_ROUNDING = 1e-10
_FRAMES_TO_INSPECT = 20_000
_FARTHEST = 1e9  # standard deviations; keeps a sentinel such as 1e300 from overflowing


@dataclass(frozen=True)
class Channels:
    """User's frame = centre + scale * (mixing @ standard frame)."""

    centre: np.ndarray
    scale: np.ndarray
    kept: np.ndarray  # the channels that are neither constant nor a linear function of others
    mixing: np.ndarray  # (channels, kept)
    rounding: np.ndarray  # variance that each standard channel's finite resolution adds
    step: np.ndarray  # root mean square of each standard channel's change in a frame
    reach: np.ndarray  # the largest size of each standard channel
    skip_repeats: bool  # whether a frame that equals the last is a tracker's fault

    @classmethod
    def measure(cls, given: Sequences) -> tuple[Self, np.ndarray]:
        """The map, and all the frames in standard form, joined, with NaN for tracker faults."""
        if given.n_channels > MOST_CHANNELS:
            raise ValueError(
                f"The data has {given.n_channels:,} channels, and the limit is {MOST_CHANNELS:,}. "
                "Reduce them first, for instance with SequencePCA."
            )
        frames = np.concatenate(given.arrays)
        repeated = repeated_frames(frames)
        skip_repeats = repeats_are_faults(frames, repeated)
        if skip_repeats:
            frames[repeated] = np.nan
        columns = np.ascontiguousarray(frames.T)
        del frames
        centre, scale, low, high, step, resolution = np.array(
            map_threads(lambda c: _clean_and_measure(columns[c], given, c), range(len(columns)))
        ).T
        varies = varying_channels(np.array([low, high]))
        centre[~varies], scale[~varies] = low[~varies], 1.0
        columns -= centre[:, None]
        columns /= scale[:, None]
        kept, mixing = _independent_channels(columns, varies)
        channels = cls(
            centre,
            scale,
            kept,
            mixing,
            np.maximum((resolution / scale)[kept] ** 2 / 12, _LEAST_ROUNDING),
            np.maximum(step / scale, np.sqrt(_LEAST_ROUNDING))[kept],
            (np.maximum(high - centre, centre - low) / scale)[kept],
            skip_repeats,
        )
        return channels, np.ascontiguousarray(columns[kept if len(kept) < len(columns) else ...].T)

    @classmethod
    def stated(cls, frames: np.ndarray, scale: np.ndarray) -> Self:
        """For a model that was not fitted: every channel is kept, and taken as exact."""
        centre, count = frames.mean(axis=0), len(scale)
        step = np.diff(frames, axis=0).std(axis=0) / scale
        reach = np.abs(frames - centre).max(axis=0) / scale
        step = np.maximum(step, np.sqrt(_LEAST_ROUNDING))
        return cls(centre, scale, np.arange(count), np.eye(count), 0 * scale, step, reach, False)

    def state(self) -> dict[str, Any]:
        names = ("centre", "scale", "kept", "mixing", "rounding", "step", "reach", "skip_repeats")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, saved: Record) -> Self:
        centre, tiny = saved.array("centre", ("channels",)), np.finfo(float).tiny
        kept = saved.array("kept", ("kept",), np.int64, 0, len(centre) - 1)
        if len(kept) == 0 or len(set(kept)) < len(kept):
            saved.refuse("kept", "must name at least one channel, and each only once")
        return cls(
            centre,
            saved.array("scale", ("channels",), least=tiny),
            kept,
            saved.array("mixing", ("channels", "kept")),
            saved.array("rounding", ("kept",), least=0),
            saved.array("step", ("kept",), least=tiny),
            saved.array("reach", ("kept",), least=0),
            bool(saved.array("skip_repeats", (), bool)),
        )

    def standardise(self, frames: np.ndarray) -> np.ndarray:
        standard = np.take(frames, self.kept, axis=1)
        standard -= self.centre[self.kept]
        standard /= self.scale[self.kept]
        if self.skip_repeats:
            standard[repeated_frames(frames)] = np.nan
        return np.clip(standard, -_FARTHEST, _FARTHEST, out=standard)

    def restore(self, standard: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * (standard @ self.mixing.T)

    def spread_out(self, covariance: np.ndarray) -> np.ndarray:
        """A standard covariance over all the scaled channels, still positive definite."""
        full = self.mixing @ covariance @ self.mixing.T
        left_out = np.setdiff1d(np.arange(len(full)), self.kept)
        full[left_out, left_out] += _REDUNDANT_VARIANCE
        return (full + full.T) / 2

    def restore_system(self, standard: LinearSystem) -> LinearSystem:
        """A system of the standard channels, in the user's units."""
        assert standard.initial_mean is not None and standard.initial_covariance is not None
        pick = np.kron(np.eye(standard.lags), np.eye(len(self.centre))[self.kept])
        return LinearSystem(
            self.mixing @ standard.F @ pick,
            self.mixing @ standard.g,
            self.spread_out(standard.Q),
            self.mixing @ standard.initial_mean,
            self.spread_out(standard.initial_covariance),
        ).rescaled(self.centre, self.scale)


def _clean_and_measure(column: np.ndarray, given: Sequences, channel: int) -> tuple[float, ...]:
    """Blanks the column's spikes. Its mean, deviation, least, greatest, step and resolution."""
    column[:] = without_spikes(column)
    values = column[~np.isnan(column)]
    if len(values) == 0:
        name = repr(given.names[channel]) if given.names else channel
        raise ValueError(f"Channel {name} is missing in every frame: leave it out.")
    gaps = np.diff(np.unique(values[:: len(values) // _FRAMES_TO_INSPECT + 1]))
    steps = np.diff(values)
    # Values that never recur show no grid, however few and far apart they are.
    resolution = gaps.min() if 0 < len(gaps) < min(len(values), _FRAMES_TO_INSPECT) / 2 else 0.0
    step = np.sqrt(steps @ steps / max(len(steps), 1))
    return values.mean(), values.std(), values.min(), values.max(), step, resolution


def _independent_channels(columns: np.ndarray, varies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first channels that span all the others, and each channel in terms of them."""
    lacking = np.isnan(columns).any(axis=0)
    complete = columns[:, ~lacking] if lacking.any() else columns
    count = len(columns)
    enough = complete.shape[1] > 2 * count
    moments = complete @ complete.T / complete.shape[1] if enough else np.eye(count)
    rest, kept = moments.copy(), []
    for c in np.flatnonzero(varies):
        if rest[c, c] > _REDUNDANT_VARIANCE * moments[c, c]:
            kept.append(c)
            rest -= np.outer(rest[c], rest[c] / rest[c, c])
    if not kept:
        return np.array([0]), np.eye(count, 1)
    mixing = np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept]).T * varies[:, None]
    mixing[kept] = np.eye(len(kept))
    return np.array(kept), mixing
