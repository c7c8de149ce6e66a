"""Drawing short gaps from the systems found so far, given the frames on both sides.

The E-step knows a missing regressor only as its system's usual value. Where many are missing, more
systems would pay merely by narrowing that guess. A draw from the posterior leaves no such gain.
"""

import numpy as np
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from statecut.dynamics.linear.generation import gap_lengths
from statecut.dynamics.search.objective import Level, Objective
from statecut.dynamics.search.sample import Sample
from statecut.dynamics.switching.systems import lag_count, precisions
from statecut.kernels.dynamics.gaps import gap_equations

_LONGEST_GAP = 100  # frames; a longer filling would only repeat the first guess


def fillable(frames: np.ndarray) -> np.ndarray:
    """The values in short gaps of some channels. Whole frames are not made up."""
    missing = np.isnan(frames)
    if missing.any():
        missing &= ~missing.all(axis=1, keepdims=True)
        missing &= np.column_stack([gap_lengths(channel) for channel in frames.T]) <= _LONGEST_GAP
    return missing


def filled(objective: Objective, level: Level) -> Sample:
    """The sample, with its fillable values drawn under the level's systems and labels."""
    sample = objective.sample
    whiteners, ages = objective.family(level.statistics).whiteners, sample.recording.ages
    frames = sample.recording.frames.copy()
    missing, left = np.isnan(frames), np.isnan(frames) & ~fillable(frames)
    noise = np.random.default_rng(0).standard_normal(np.count_nonzero(missing))
    frames[missing] = draw_jointly(frames, ages, level.labels, whiteners, noise)
    # A tracker's jump would be explained by a wild value in some channel that is missing.
    seen = sample.recording.frames
    frames.clip(np.fmin.reduce(seen, initial=0), np.fmax.reduce(seen, initial=0), out=frames)
    frames[left] = np.nan
    return sample.with_frames(frames, sample.rounding)


def draw_jointly(
    frames: np.ndarray,
    ages: np.ndarray,
    labels: np.ndarray,
    whiteners: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray:
    """The missing values given the rest: their mean for no noise, and a draw for standard noise."""
    lacking = np.convolve(np.isnan(frames).sum(axis=1), np.ones(lag_count(whiteners) + 1, int))
    band, pulls = gap_equations(frames, ages, precisions(whiteners), labels, lacking.max())
    band[0] += 1 + 1e-12 * band[0]  # each value is standard normal beforehand
    root = cholesky_banded(band, lower=True)
    return dtbtrs(root, dtbtrs(root, pulls, "L")[0] + noise, "L", "T")[0]
