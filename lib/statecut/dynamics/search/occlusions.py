"""Filling occluded channels from the systems of one clustering, so that the next sees them all."""

from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from statecut.core.threads import map_threads
from statecut.dynamics.linear.generation import gap_lengths
from statecut.dynamics.search.completion import whole_steps
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.systems import lag_count, precisions
from statecut.dynamics.switching.training import trial_fit
from statecut.kernels.dynamics.gaps import gap_equations
from statecut.kernels.dynamics.statistics import lagged_rows

_ENOUGH_SHARE = 0.85
_SHORT_GAP, _LONGEST_GAP = 10, 300  # frames; a longer filling would only repeat the first guess
_LEAST_NOISE = 0.5
_CELLS_AT_ONCE, _FEWEST_FRAMES = 1_000_000, 50  # a band has up to frames × channels² for each lag
_VAGUE_PRECISION = 1e-2  # for a value that is in no row
_JITTER = 1e-12
_MISFIT_DEVIATIONS = 3


def are_costly(recording: Recording, rows_needed: int) -> bool:
    """Whether occlusions spoil many of the rows, and leave fewer than are needed."""
    if not np.isnan(recording.frames).any():
        return False
    blank, occluded = np.isnan(recording.frames).all(axis=1), _occlusions(recording.frames)
    possible = whole_steps(blank, recording.ages)
    spared = whole_steps(blank | occluded.any(axis=1), recording.ages)
    return spared.sum() < min(_ENOUGH_SHARE * possible.sum(), rows_needed)


def filled(
    recording: Recording, channels: Channels, labels: np.ndarray, lags: int, weight: float
) -> Recording:
    """With draws for its occlusions, under the systems that a little EM makes of these labels."""
    e_step, automaton = trial_fit(recording, channels, labels, lags, weight)
    labels = automaton.best_path(e_step.log_densities()[0], recording.bounds)

    lasts, whiteners = _occlusions(recording.frames), e_step.family.whiteners
    frames = recording.frames.copy()
    length = max(_CELLS_AT_ONCE // frames.shape[1] ** 2, _FEWEST_FRAMES)

    def fill(start: int) -> None:
        span = slice(start, start + length)
        own, missing = frames[span], np.isnan(frames[span])
        if missing.any():
            noise = _noise(lasts[span][missing], np.random.default_rng(start))
            own[missing] = draw_gaps(own, recording.ages[span], labels[span], whiteners, noise)
            doubtful = (lasts[span] == 0) | _misfits(own, labels[span], whiteners)[:, None]
            own[missing & doubtful] = np.nan

    map_threads(fill, range(0, len(frames), length))
    return replace(recording, frames=frames)


def draw_gaps(
    frames: np.ndarray,
    ages: np.ndarray,
    labels: np.ndarray,
    whiteners: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray:
    """The missing values given the rest: their mean for no noise, and a draw for standard noise."""
    lacking = np.convolve(np.isnan(frames).sum(axis=1), np.ones(lag_count(whiteners) + 1, int))
    band, pulls = gap_equations(frames, ages, precisions(whiteners), labels, lacking.max())
    band[0] += _VAGUE_PRECISION + _JITTER * band[0]
    root = cholesky_banded(band, lower=True)
    return dtbtrs(root, dtbtrs(root, pulls, "L")[0] + noise, "L", "T")[0]


def _occlusions(frames: np.ndarray) -> np.ndarray:
    """For a value that may be filled, how long its gap lasts; for any other, 0."""
    lasts = np.column_stack([gap_lengths(channel) for channel in frames.T])
    lasts[(lasts > _LONGEST_GAP) | (lasts > 0).all(axis=1, keepdims=True)] = 0
    return lasts


def _noise(lasts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Full noise buries what a short gap's ends tell; less would make a system of a long one."""
    shares = np.interp(np.log(lasts.clip(1)), np.log([_SHORT_GAP, _LONGEST_GAP]), [_LEAST_NOISE, 1])
    return shares * rng.normal(size=len(lasts))


def _misfits(frames: np.ndarray, labels: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Under a wrong label, a gap is filled with a motion that would pass for a new system."""
    lags, channels = lag_count(whiteners), frames.shape[1]
    residuals = np.einsum("tij,tj->ti", whiteners[labels[lags:]], lagged_rows(frames, lags))
    excess = np.zeros(len(frames))
    excess[lags:] = np.square(residuals).sum(axis=1) - channels
    return excess > _MISFIT_DEVIATIONS * np.sqrt(2 * channels)
