"""What the search sees of a recording: at its true rate, few enough frames and channels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from statecut.dynamics.linear.generation import frame_ages
from statecut.dynamics.search.derived import underived_channels
from statecut.dynamics.switching.channels import OUTLIER_STEPS, Channels
from statecut.dynamics.switching.prior import whitening
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.kernels.dynamics.statistics import lagged_rows

_FRAMES_A_HEAD, _LONGEST_HEAD = 40, 32
_STRETCHES = 48
WINDOW = 12  # frames that are expected to share a system, at full weight
# Of more channels than the frames can support, the leading principal components stand in.
_FEW_CHANNELS, _MOST_CHANNELS, _FRAMES_A_CHANNEL = 5, 24, 50
_WIDE_REGRESSORS = 120
SLIGHT_LOSS = 0.1  # of a frame's values, or of the frames
_CHANCE_CORRELATION = 2.5  # times √(channels / frames)


@dataclass(frozen=True)
class Sample:
    recording: Recording  # each sequence of it is an unbroken stretch
    sequences: np.ndarray  # the one that each stretch is from
    rounding: np.ndarray
    places: np.ndarray  # for each of the user's frames, the one here that stands for it, or -1

    @classmethod
    def of(cls, recording: Recording, channels: Channels, most: int) -> Self:
        """With about `most` frames at most."""
        heads = _heads(recording, channels.rounding)
        body = np.flatnonzero(recording.ages >= heads.repeat(recording.lengths))
        frames, ages = recording.frames[body], frame_ages(recording.lengths - heads)
        kept, owners = channels.rate.thinned(frames, ages)
        sequences = np.cumsum(ages[kept] == 0) - 1
        own = underived_channels(frames, ages)
        frames, rounding = _rescaled(frames[np.ix_(kept, own)], channels.rounding[own])
        frames, rounding = _fewer_channels(frames, rounding)
        chosen = np.arange(len(kept)) if len(kept) <= most else _varied_frames(frames, most)
        numbers, places = np.full(len(kept), -1), np.full(len(recording.frames), -1)
        numbers[chosen] = np.arange(len(chosen))
        places[body] = numbers[owners]
        starts = np.flatnonzero(np.diff(chosen + sequences[chosen], prepend=-2) > 1)
        stretches = Recording(frames[chosen], np.diff(starts, append=len(chosen)))
        return cls(stretches, sequences[chosen[starts]], rounding, places)

    @cached_property
    def steps(self) -> np.ndarray:
        """The scale of an outlier's step in each channel."""
        changes = np.diff(self.recording.frames, axis=0)[self.recording.ages[1:] > 0]
        seen = np.count_nonzero(~np.isnan(changes), axis=0)
        squares = (np.nansum(changes**2, axis=0) + (seen == 0)) / seen.clip(1)
        return OUTLIER_STEPS * np.sqrt(squares + self.rounding)

    def without_white_noise(self) -> Self:
        """Directions whose value and size the past tells nothing of only cost parameters."""
        frames, known = _bridged(self.recording.frames)
        count, size = frames.shape
        if known.mean() < 1 - SLIGHT_LOSS or count <= 2 * size:
            return self
        frames = frames - frames.mean(axis=0)
        to_white = np.linalg.inv(whitening(frames.T @ frames / count)).T
        white = frames @ to_white
        directions, correlations, _ = np.linalg.svd(white[1:].T @ white[:-1] / count)
        values = white @ directions
        lasting = np.maximum(_lasting(values), _lasting(np.abs(values)))
        kept = np.maximum(correlations, lasting) > _CHANCE_CORRELATION * np.sqrt(size / count)
        if kept.all() or not kept.any():
            return self
        basis = np.linalg.qr(to_white @ directions[:, kept]).Q
        return self.with_frames(_projected(frames, known, basis), self.rounding @ basis**2)

    def with_frames(self, frames: np.ndarray, rounding: np.ndarray) -> Self:
        return replace(self, recording=replace(self.recording, frames=frames), rounding=rounding)


def _heads(recording: Recording, rounding: np.ndarray) -> np.ndarray:
    """Where the search enters each sequence: at the smoothest of its first few frames.

    The signal itself marks that frame, so it is usually the same if the recording starts a little
    sooner or later, and then so is the choice among solutions that are nearly as good.
    """
    heads = np.zeros(len(recording.lengths), np.int64)
    windows = np.minimum(recording.lengths // _FRAMES_A_HEAD, _LONGEST_HEAD)
    for n in np.flatnonzero(windows > 1):
        jerks = np.diff(recording.frames[recording.bounds[n] :][: windows[n] + 3], 3, axis=0)
        heads[n] = np.log(np.nan_to_num(jerks**2, nan=1) + rounding).sum(axis=1).argmin()
    return heads


def _rescaled(frames: np.ndarray, rounding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By these frames alone. Changes `frames`."""
    seen = ~np.isnan(frames)
    counts = seen.sum(axis=0).clip(1)
    frames -= frames.sum(axis=0, where=seen) / counts
    variances = np.square(frames).sum(axis=0, where=seen) / counts
    variances[variances <= rounding] = 1
    frames /= np.sqrt(variances)
    return frames, rounding / variances


def _lasting(values: np.ndarray) -> np.ndarray:
    """Each column's correlation with the sum of its last few values."""
    values = values - values.mean(axis=0)
    totals = values.cumsum(axis=0)
    now, before = values[WINDOW + 1 :], totals[WINDOW:-1] - totals[: -WINDOW - 1]
    norms = np.linalg.norm(now, axis=0) * np.linalg.norm(before, axis=0)
    return (now * before).sum(axis=0) / norms.clip(1e-9)


def _bridged(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With lines across the gaps, and whether each frame is nearly whole or wholly missing."""
    lost = np.isnan(frames).mean(axis=1)
    return interpolated(frames) if lost.any() else frames, lost <= SLIGHT_LOSS


def _projected(frames: np.ndarray, known: np.ndarray, basis: np.ndarray) -> np.ndarray:
    projected = frames @ basis
    projected[~known] = np.nan
    return projected


def _fewer_channels(frames: np.ndarray, rounding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Principal components or, where many frames are partial, the channels that are seen most."""
    most = np.clip(len(frames) // _FRAMES_A_CHANNEL, _FEW_CHANNELS, _MOST_CHANNELS)
    if frames.shape[1] <= most:
        return frames, rounding
    (bridged, known), missing = _bridged(frames), np.isnan(frames)
    if (known | missing.all(axis=1)).mean() < 1 - SLIGHT_LOSS:
        fullest = np.sort(np.argsort(missing.sum(axis=0), kind="stable")[:most])
        return np.ascontiguousarray(frames[:, fullest]), rounding[fullest]
    lagged = bridged[1:].T @ bridged[:-1]  # in which white noise counts for nothing
    values, vectors = np.linalg.eigh(lagged + lagged.T)
    leading = vectors[:, np.argsort(-np.abs(values))[:_WIDE_REGRESSORS]]
    basis, wide = (
        leading[:, : min(most, _MOST_CHANNELS // 2)],
        leading[:, : max(len(frames) // 8, most)],
    )
    kept = bridged @ basis
    # What further components would explain counts as noise, or systems would stand in for them.
    hidden = _noise(kept, kept) - _noise(kept, bridged @ wide)
    return _projected(bridged, known, basis), rounding @ basis**2 + hidden.clip(0)


def _noise(targets: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """Each target's variance given the frame before. All are centred."""
    past, present = regressors[:-1], targets[1:]
    explained = np.linalg.solve(
        whitening(past.T @ past + 1e-6 * np.eye(past.shape[1])), past.T @ present
    )
    squares = np.square(present).sum(axis=0) - np.square(explained).sum(axis=0)
    return squares / max(len(past) - past.shape[1], 1)


def _varied_frames(frames: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced stretches, then each time the one whose dynamics are least like any so far."""
    bridged, channels = _bridged(frames)[0], frames.shape[1]
    seen = np.flatnonzero(~np.isnan(frames).all(axis=1))
    if len(seen) <= most:
        return seen
    parts = np.array_split(seen, len(seen) // (most // _STRETCHES))
    picked = list(np.linspace(0, len(parts) - 1, _STRETCHES // 2).round().astype(int))
    spaced = np.concatenate([lagged_rows(bridged[parts[i]], 1) for i in picked])
    to_white = np.linalg.inv(whitening(spaced.T @ spaced / len(spaced)))
    moments = np.empty((len(parts), channels * len(to_white)))
    for i, part in enumerate(parts):
        rows = lagged_rows(bridged[part], 1)
        moments[i] = (to_white[-channels:] @ (rows.T @ rows) @ to_white.T).ravel() / len(rows)
    lengths = np.einsum("ij,ij->i", moments, moments)
    nearest = np.full(len(parts), np.inf)
    for turn in range(_STRETCHES):
        if turn == len(picked):
            picked.append(nearest.argmax())
        last = picked[turn]
        nearest = np.minimum(nearest, lengths + lengths[last] - 2 * (moments @ moments[last]))
        nearest[last] = -np.inf
    return np.concatenate([parts[i] for i in np.unique(picked)])
