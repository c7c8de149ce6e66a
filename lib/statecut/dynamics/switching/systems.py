"""Fitting the hybrid system's linear systems, as whiteners, from statistics and a prior."""

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.linear.stability import stabilised
from statecut.dynamics.switching.prior import Prior, whitening
from statecut.kernels.dynamics.identification import STABILITY_LIMIT
from statecut.kernels.dynamics.rows import layout_of
from statecut.kernels.dynamics.whiteners import (
    best_whiteners,
    coefficients,
    log_likelihood,
    summed_log_likelihood,
    unstable_systems,
)

# Noise levels vary within a real regime far more than a Gaussian allows. With fewer degrees of
# freedom, the evidence splits regimes by their noise before it tells their dynamics apart.
LEAST_DEGREES = 2.5  # of the prior on Q, for each channel


def lag_count(whiteners: np.ndarray) -> int:
    return layout_of(*whiteners.shape[1:]).lags


def row_counts(statistics: np.ndarray, channels: int) -> np.ndarray:
    return statistics[:, -channels - 1, -channels - 1]


def learn_prior(statistics: np.ndarray, channels: int, degrees: float = LEAST_DEGREES) -> Prior:
    """The prior that these systems' statistics suggest, in their own coordinates."""
    counts = row_counts(statistics, channels)
    root = whitening(statistics.sum(axis=0) / counts.sum())
    inverse = np.linalg.inv(root)
    white = (inverse @ statistics @ inverse.T)[counts > 0]
    prior = Prior.vague(len(root), channels).refined(white, counts[counts > 0], degrees * channels)
    return Prior(root @ prior.statistics @ root.T, prior.count, channels)


def fit_systems(statistics: np.ndarray, prior: Prior, old: np.ndarray | None = None) -> np.ndarray:
    """The M-step. A stabilised fit is not exact, so an `old` system stays unless it is beaten."""
    counts = row_counts(statistics, prior.channels) + prior.count
    statistics = statistics + prior.statistics
    whiteners = best_whiteners(statistics, counts, prior.channels)
    for k in unstable_systems(whiteners, STABILITY_LIMIT).nonzero()[0]:
        offers = [stabilised(whiteners[k], statistics[k], counts[k])]
        offers += [] if old is None else [old[k]]
        whiteners[k] = max(offers, key=lambda A: log_likelihood(A, statistics[k], counts[k]))
    return whiteners


def log_prior(whiteners: np.ndarray, prior: Prior) -> float:
    """Up to a constant: the log-likelihood of the prior's imagined frames under every system."""
    return summed_log_likelihood(whiteners, prior.statistics, float(prior.count))


def unwhitened(whiteners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each system's [F, g], and the lower root of its Q."""
    roots = np.linalg.inv(whiteners[:, :, -whiteners.shape[1] :])
    return np.array([coefficients(whitener) for whitener in whiteners]), roots


def whitened(coefficients: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The inverse of `unwhitened`."""
    inverses = np.tril(np.linalg.inv(roots))
    return np.concatenate([-inverses @ coefficients, inverses], axis=2)


def restored_whiteners(saved: Record) -> np.ndarray:
    whiteners = saved.array("whiteners", ("systems", "dimensions", None))
    _, size, width = whiteners.shape
    if size == 0 or (layout := layout_of(size, width)).lags < 1 or layout.width != width:
        saved.refuse("whiteners", "must have (lags + 1) × dimensions + 1 columns")
    if not (whiteners[:, :, layout.present :].diagonal(axis1=1, axis2=2) > 0).all():
        saved.refuse("whiteners", "must end in a triangle with a positive diagonal")
    return whiteners


def precisions(whiteners: np.ndarray) -> np.ndarray:
    """The quadratic form in a row that each system's log density is minus half of."""
    return whiteners.transpose(0, 2, 1) @ whiteners
