"""The rows that the clustering sees: complete, few enough, narrow enough, and whitened."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from statecut.dynamics.search.completion import mostly_complete, whole_steps
from statecut.dynamics.search.derived import without_derived
from statecut.dynamics.switching.prior import whitening
from statecut.dynamics.switching.recording import Recording
from statecut.kernels.dynamics.densities import in_blocks

# Of more channels than the rows can support, the leading principal components stand in.
_FEW_CHANNELS, _MOST_CHANNELS, _ROWS_A_CHANNEL = 5, 24, 100
_REGRESSORS_A_CHANNEL = 5
_STRETCHES = 48
_ROUGHNESS = 0.1
_LEAST_CORRELATION = 0.3


@dataclass(frozen=True)
class Sample:
    raw_rows: np.ndarray
    frames: np.ndarray  # each row's frame in the joined sequences
    stretches: np.ndarray  # rows with the same number follow one another in time
    channels: int
    lags: int

    @cached_property
    def _root(self) -> np.ndarray:
        return whitening(self.raw_rows.T @ self.raw_rows / len(self.raw_rows))

    @cached_property
    def rows(self) -> np.ndarray:
        """In coordinates where one fit to all of them leaves standard normal residuals."""
        return self.raw_rows @ np.linalg.inv(self._root).T

    @property
    def log_scale(self) -> float:
        """What the log-likelihood of `rows` exceeds that of `raw_rows` by."""
        return len(self.frames) * np.log(self._root.diagonal()[-self.channels :]).sum()

    @cached_property
    def blocks(self) -> np.ndarray:
        return in_blocks(self.rows)

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.r_[0, np.flatnonzero(np.diff(self.stretches)) + 1, len(self.frames)]


@dataclass(frozen=True)
class Source:
    """Frames reduced until most are complete, and whether each makes a row with the one before."""

    frames: np.ndarray
    usable: np.ndarray
    sequences: np.ndarray  # each frame's
    wider: np.ndarray | None = None  # more components, if `frames` are only the leading ones

    @classmethod
    def of(cls, recording: Recording, rounding: np.ndarray, one_lag: bool) -> Self:
        ages = recording.ages
        frames = mostly_complete(_dithered(recording.frames, rounding), ages)
        usable = whole_steps(np.isnan(frames).any(axis=1), ages)
        if np.count_nonzero(usable) < 2:
            raise ValueError("Too little data: at least three frames in a row must be present.")
        if not one_lag:  # with which a velocity has something to tell
            frames = without_derived(frames, usable)
        most = np.clip(np.count_nonzero(usable) // _ROWS_A_CHANNEL, _FEW_CHANNELS, _MOST_CHANNELS)
        if frames.shape[1] <= most:
            return cls(frames, usable, np.cumsum(ages == 0))
        some = np.flatnonzero(usable)[:: np.count_nonzero(usable) // 20_000 + 1]
        lagged = frames[some].T @ frames[some - 1]  # in which white noise counts for nothing
        values, vectors = np.linalg.eigh(lagged + lagged.T)
        wider = frames @ vectors[:, np.argsort(np.abs(values))[-_REGRESSORS_A_CHANNEL * most :]]
        return cls(wider[:, -most:].copy(), usable, np.cumsum(ages == 0), wider)

    def sample(self, most: int, lags: int) -> Sample:
        """All the usable rows, or about `most`: half evenly spread, half the most unusual."""
        chosen = np.flatnonzero(self.usable)
        stretches = self.sequences[chosen]
        if len(chosen) > most:
            parts = np.array_split(chosen, len(chosen) // (most // _STRETCHES))
            picked = self._varied_parts(parts)
            chosen = np.concatenate([parts[i] for i in picked])
            skipped = np.repeat(picked - np.arange(len(picked)), [len(parts[i]) for i in picked])
            stretches = self.sequences[chosen] + skipped
        sample = Sample(self._rows(chosen, 1), chosen, stretches, self.frames.shape[1], 1)
        return sample if lags == 1 else self.with_lags(sample, lags)

    def roughened(self, sample: Sample) -> Self:
        """With noise of a small share of each channel's step.

        Two lags predict a filtered signal almost exactly, and then only its kinks would count.
        """
        steps = self.frames[sample.frames] - self.frames[sample.frames - 1]
        variances = _ROUGHNESS**2 * np.square(steps).mean(axis=0)
        return replace(self, frames=_dithered(self.frames, variances, seed=1))

    def predictable_part(self, sample: Sample) -> Self | None:
        """Without the directions that the frame before tells next to nothing of, if any."""
        channels = sample.channels
        covariance = np.cov(np.delete(sample.raw_rows, channels, axis=1).T)
        white = np.linalg.inv(whitening(covariance[:channels, :channels]))
        left, correlations, _ = np.linalg.svd(white @ covariance[:channels, channels:] @ white.T)
        kept = correlations > max(_LEAST_CORRELATION, 2.5 * np.sqrt(channels / len(sample.frames)))
        if kept.all() or not kept.any():
            return None
        return replace(self, frames=self.frames @ (white.T @ left[:, kept]))

    def have_lags(self, chosen: np.ndarray, lags: int) -> np.ndarray:
        return self.usable[np.maximum(chosen - np.arange(lags)[:, None], 0)].all(axis=0)

    def with_lags(self, sample: Sample, lags: int) -> Sample:
        """This source's rows, for those of the sample's frames that have so long a past."""
        kept = self.have_lags(sample.frames, lags)
        chosen, channels = sample.frames[kept], self.frames.shape[1]
        return Sample(self._rows(chosen, lags), chosen, sample.stretches[kept], channels, lags)

    def _rows(self, chosen: np.ndarray, lags: int) -> np.ndarray:
        """All the lags after the first stand as their mean, which averages noise away cheaply."""
        past = [self.frames[chosen - 1]]
        if lags > 1:
            past.append(sum(self.frames[chosen - lag] for lag in range(2, lags + 1)) / (lags - 1))
        return np.hstack([*past, np.ones((len(chosen), 1)), self.frames[chosen]])

    def _varied_parts(self, parts: list[np.ndarray]) -> np.ndarray:
        """Evenly spaced parts, then each time the one whose dynamics are least like any so far."""
        picked = list(np.linspace(0, len(parts) - 1, _STRETCHES // 2).round().astype(int))
        spaced = self._rows(np.concatenate([parts[i] for i in picked]), 1)
        to_white = np.linalg.inv(whitening(spaced.T @ spaced / len(spaced)))
        to_residual = to_white[-self.frames.shape[1] :]
        moments = np.empty((len(parts), to_residual.size))
        for i, part in enumerate(parts):
            rows = self._rows(part, 1)
            moments[i] = (to_residual @ (rows.T @ rows) @ to_white.T).ravel() / len(rows)
        lengths = np.einsum("ij,ij->i", moments, moments)
        nearest = np.full(len(parts), np.inf)
        for turn in range(_STRETCHES):
            if turn == len(picked):
                picked.append(nearest.argmax())
            last = picked[turn]
            nearest = np.minimum(nearest, lengths + lengths[last] - 2 * (moments @ moments[last]))
            nearest[last] = -np.inf
        return np.unique(picked)


def _dithered(frames: np.ndarray, rounding: np.ndarray, seed: int = 0) -> np.ndarray:
    """With the noise that rounding hides, or a channel that holds still would outweigh the rest."""
    noise = np.random.default_rng(seed).uniform(-1, 1, (min(len(frames), 8191), len(rounding)))
    dithered = np.resize(noise * np.sqrt(3 * rounding), frames.shape)
    dithered += frames
    return dithered
