"""The conditioning step: from the user's channels to standard ones, and back.

A standard frame depends on that frame and the one before it only, so a live filter can follow.
"""

import re
import warnings
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.linear.generation import frame_ages
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.sequences import Sequences
from statecut.dynamics.switching.conditioning import Column, condition
from statecut.dynamics.switching.rate import Rate, repeated_frames
from statecut.kernels.dynamics.standard_frames import standard_frames

MOST_CHANNELS = 1000
OUTLIER_STEPS = 2.0  # an outlier's scale, in root mean square changes from frame to frame

_REDUNDANT_VARIANCE = 1e-10  # share of a channel's variance that the others must leave unexplained
_LEAST_ROUNDING = 1e-10
_ALWAYS_KEPT, _FRAMES_A_CHANNEL = 128, 20
_FLOAT_ERROR = 1e-14
_FARTHEST = 1e9  # standard deviations; keeps a sentinel such as 1e300 from overflowing


@dataclass(frozen=True)
class Channels:
    """User's frame = centre + scale * (mixing @ standard frame), up to whole turns of an angle."""

    centre: np.ndarray
    scale: np.ndarray
    kept: np.ndarray  # the channels that are neither constant nor a linear function of others
    mixing: np.ndarray  # (channels, kept)
    unexplained: np.ndarray  # the variance of each scaled channel that `mixing` leaves
    rounding: np.ndarray  # variance that each standard channel's finite resolution adds
    step: np.ndarray  # the scale of an outlier's step in each standard channel
    reach: np.ndarray  # the largest size of each standard channel
    limits: np.ndarray  # (2, channels): a value outside them is a fill value
    angles: np.ndarray  # (3, channels): the turn or 0, and where the user's and our range begin
    rate: Rate = Rate()
    notes: list[str] = field(default_factory=list)  # what was found and done, in sentences

    @classmethod
    def measure(cls, given: Sequences) -> tuple[Self, np.ndarray]:
        """The map, and all the frames in standard form, joined, with NaN for tracker faults."""
        if given.n_channels > MOST_CHANNELS:
            raise ValueError(
                f"The data has {given.n_channels:,} channels, and the limit is {MOST_CHANNELS:,}. "
                "Reduce them first, for instance with SequencePCA."
            )
        frames = np.concatenate(given.arrays)
        unseen = np.isnan(frames).all(axis=0)
        if unseen.all():
            raise ValueError("Every value is missing.")
        repeated = repeated_frames(frames)
        rate = Rate.of_repeats(frames, repeated)
        if rate.skip_repeats:
            frames[repeated] = np.nan
        columns = np.ascontiguousarray(frames.T)
        del frames
        found = Column(*np.array(map_threads(condition, list(columns))).T)
        likelihoods = _are_likelihoods(given.names, given.n_channels)
        varies = _varies(found) & ~likelihoods
        centre = np.where(varies | likelihoods, found.centre, found.low)
        scale = np.where(varies, found.scale, 1.0)
        columns -= centre[:, None]
        columns /= scale[:, None]
        columns[~varies] = 0
        kept, mixing, unexplained = _independent_channels(columns, varies, found.step / scale)
        standard = np.ascontiguousarray(columns[kept if len(kept) < len(columns) else ...].T)
        rate = rate.with_stride(standard, frame_ages(given.lengths))
        channels = cls(
            centre,
            scale,
            kept,
            mixing,
            unexplained,
            np.maximum((found.resolution / scale)[kept] ** 2 / 12, _LEAST_ROUNDING),
            np.maximum(OUTLIER_STEPS * found.step / scale, np.sqrt(_LEAST_ROUNDING))[kept],
            (np.maximum(found.high - centre, centre - found.low) / scale)[kept],
            np.array([found.least, found.most]),
            np.array([found.turn, found.origin, found.cut]),
            rate,
        )
        others = ~np.isin(np.arange(len(centre)), kept) & ~unseen & ~likelihoods
        findings = {
            "Left out, as missing in every frame": unseen,
            "Left out, as a tracker's likelihoods": likelihoods & ~unseen,
            "Left out, as constant or linear in the other channels": others & (unexplained == 0),
            "Too many for the frames, so taken as the others plus noise": unexplained > 0,
            "Taken as angles that wrap": found.turn > 0,
            f"Taken as missing, as fill values ({np.sum(found.fills):,.0f}), in": found.fills > 0,
            f"Left out of training, as spikes ({np.sum(found.spikes):,.0f}), in": found.spikes > 0,
        }
        notes = [_note(what, which, given.names) for what, which in findings.items() if any(which)]
        if unseen.any():
            warnings.warn(notes[0], stacklevel=4)
        channels.notes.extend(notes + _rate_notes(rate, repeated))
        return channels, standard

    @classmethod
    def stated(cls, frames: np.ndarray, scale: np.ndarray) -> Self:
        """For a model that was not fitted: every channel is kept, and taken as exact."""
        centre, count = frames.mean(axis=0), len(scale)
        step = OUTLIER_STEPS * np.diff(frames, axis=0).std(axis=0) / scale
        reach = np.abs(frames - centre).max(axis=0) / scale
        step = np.maximum(step, np.sqrt(_LEAST_ROUNDING))
        neutral = np.outer([-np.inf, np.inf], np.ones(count)), np.zeros((3, count))
        every = np.arange(count), np.eye(count), np.zeros(count)
        return cls(centre, scale, *every, np.zeros(count), step, reach, *neutral)

    def state(self) -> dict[str, Any]:
        own = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "rate"}
        return own | self.rate.state()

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
            saved.array("unexplained", ("channels",), least=0),
            saved.array("rounding", ("kept",), least=0),
            saved.array("step", ("kept",), least=tiny),
            saved.array("reach", ("kept",), least=0),
            saved.array("limits", (2, "channels"), finite=False),
            saved.array("angles", (3, "channels")),
            Rate.restored(saved),
            saved.names("notes", "notes") or [],
        )

    def standardise(self, frames: np.ndarray) -> np.ndarray:
        return standard_frames(frames, self.kept, self._table, self.rate.skip_repeats, _FARTHEST)

    @cached_property
    def _table(self) -> np.ndarray:
        return np.column_stack([*self.limits, *self.angles[::2], self.centre, self.scale])[
            self.kept
        ]

    def unwrapped(self, frames: np.ndarray) -> np.ndarray:
        """In the user's units, with NaN for fill values and each angle in the model's range."""
        return self._turned(frames, self.limits, self.angles[2])

    def wrapped(self, frames: np.ndarray) -> np.ndarray:
        """With each angle back in the user's range."""
        return self._turned(frames, ([-np.inf], [np.inf]), self.angles[1])

    def _turned(self, frames: np.ndarray, limits: Any, starts: np.ndarray) -> np.ndarray:
        table = np.column_stack(np.broadcast_arrays(*limits, self.angles[0], starts, 0.0, 1.0))
        rows = np.require(frames, float, ["C", "W"]).reshape(-1, len(table))
        return standard_frames(rows, np.arange(len(table)), table, False, np.inf).reshape(
            frames.shape
        )

    def restore(self, standard: np.ndarray) -> np.ndarray:
        """In the user's units. Angles are left continuous: see `wrapped`."""
        return self.centre + self.shift(standard)

    def shift(self, standard: np.ndarray) -> np.ndarray:
        """A difference between standard frames, in the user's units."""
        return self.scale * (standard @ self.mixing.T)

    def spread_out(self, covariance: np.ndarray) -> np.ndarray:
        """A standard covariance over all the scaled channels, still positive definite."""
        full = self.mixing @ covariance @ self.mixing.T
        left_out = np.setdiff1d(np.arange(len(full)), self.kept)
        full[left_out, left_out] += _REDUNDANT_VARIANCE + self.unexplained[left_out]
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


def _varies(found: Column) -> np.ndarray:
    """By more than its own rounding error; on a grid, by more than the widest channel's too."""
    ranges = np.subtract(found.high, found.low)
    others = np.where(found.resolution > 0, ranges.max(), 0)
    return ranges > _FLOAT_ERROR * np.maximum(np.abs(found.low), others * (ranges < _FLOAT_ERROR))


def _are_likelihoods(names: list[str] | None, count: int) -> np.ndarray:
    """DeepLabCut's third column of each point."""
    if names is None:
        return np.zeros(count, bool)
    beside = [re.sub(r"likelihood(?=(\.\d+)?$)", "x", name) for name in names]
    return np.array([x != name and x in names for name, x in zip(names, beside, strict=True)])


def _note(what: str, which: np.ndarray, names: list[str] | None) -> str:
    listed = [names[c] if names else f"channel {c}" for c in np.flatnonzero(which)]
    more = f" and {len(listed) - 8} more" if len(listed) > 8 else ""
    return f"{what}: {', '.join(listed[:8])}{more}."


def _rate_notes(rate: Rate, repeated: np.ndarray) -> list[str]:
    notes = []
    if rate.skip_repeats and repeated.any():
        notes.append(f"Taken as missing: frames that repeat the last ({repeated.sum():,}).")
    if rate.period > 1:
        notes.append(
            f"{repeated.mean():.0%} of the frames are copies that fill up the frame rate. They "
            f"give no evidence, and a system takes one step in {rate.period:.3g} frames."
        )
    if rate.stride > 1:
        notes.append(f"The signal is oversampled, so the search took one frame in {rate.stride}.")
    return notes


def _independent_channels(
    columns: np.ndarray, varies: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first channels that span the others, each channel in terms of them, and what is left.

    Of far more channels than the frames can support, the smoothest stand for the rest.
    """
    lacking = np.isnan(columns).any(axis=0)
    complete = columns[:, ~lacking] if lacking.any() else columns
    count = len(columns)
    enough = complete.shape[1] > 2 * count
    moments = complete @ complete.T / complete.shape[1] if enough else np.eye(count)
    most = max(_ALWAYS_KEPT, columns.shape[1] // _FRAMES_A_CHANNEL)
    order = np.flatnonzero(varies)
    if len(order) > most:
        order = order[np.argsort(steps[order], kind="stable")]
    rest = moments.copy()
    kept: list[int] = []
    for c in order:
        if len(kept) < most and rest[c, c] > _REDUNDANT_VARIANCE * moments[c, c]:
            kept.append(int(c))
            rest -= np.outer(rest[c], rest[c] / rest[c, c])
    if not kept:
        return np.array([0]), np.eye(count, 1), np.zeros(count)
    kept.sort()
    mixing = np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept]).T * varies[:, None]
    mixing[kept] = np.eye(len(kept))
    left = rest.diagonal() * varies
    return np.array(kept), mixing, np.where(left > _REDUNDANT_VARIANCE, left, 0)
