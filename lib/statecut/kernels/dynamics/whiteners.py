"""Systems as whiteners: A = L⁻¹ [-F, -g, I], with L Lᵀ = Q.

A turns a row z = [x(t-1), ..., 1, x(t)] into a standard normal residual, so a system's density is
one matrix product, and the best system for some statistics is one Cholesky factor.
"""

from math import lgamma

import numpy as np

from statecut.kernels.dynamics.identification import spectral_radius
from statecut.kernels.jit import kernel
from statecut.kernels.simd.linalg import cholesky, inverse_root, solve_lower
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

LOG_TWO_PI = float(np.log(2 * np.pi))


@kernel
def best_whiteners(statistics: np.ndarray, counts: np.ndarray, channels: int) -> np.ndarray:
    """The least-squares system of each S, with Q = residual scatter / count."""
    systems, width = len(statistics), statistics.shape[1]
    whiteners = np.empty((systems, channels, width))
    upper = aligned_zeros(width, whole_lanes(width))
    inverse = aligned_zeros(width, whole_lanes(width))
    for k in range(systems):
        for row in range(width):
            for column in range(width):
                upper[row, column] = statistics[k, row, column]
        cholesky(upper, width)
        inverse_root(upper, inverse, width)
        scale = np.sqrt(counts[k])
        for row in range(channels):
            for column in range(width):
                whiteners[k, row, column] = scale * inverse[width - channels + row, column]
    return whiteners


@kernel
def log_integrals(
    statistics: np.ndarray, weight: float, prior: np.ndarray, count: float, channels: int
) -> np.ndarray:
    """The log likelihood of each weighted S and a prior's `count` rows, integrated over systems.

    With n rows, and the scatters P of the regressors and R of the residuals, it is, up to a
    constant, Σ_c log Γ((n - c) / 2) - (channels log |P| + n log |R| + n channels log π) / 2.
    Plain twin: `reference.switching.sequential_evidence`.
    """
    width = len(prior)
    regressors, upper = width - channels, aligned_zeros(width, whole_lanes(width))
    integrals = np.empty(len(statistics))
    for k in range(len(statistics)):
        for row in range(width):
            for column in range(width):
                upper[row, column] = weight * statistics[k, row, column] + prior[row, column]
        rows = weight * statistics[k, regressors - 1, regressors - 1] + count
        cholesky(upper, width)
        total = -0.5 * channels * rows * np.log(np.pi)
        for j in range(width):
            total -= (channels if j < regressors else rows) * np.log(upper[j, j])
        for c in range(channels):
            total += lgamma((rows - c) / 2)
        integrals[k] = total
    return integrals


@kernel
def log_normaliser(whitener: np.ndarray) -> float:
    """-log |2π Q| / 2."""
    channels, width = whitener.shape
    total = -0.5 * channels * LOG_TWO_PI
    for row in range(channels):
        total += np.log(whitener[row, width - channels + row])
    return total


@kernel
def log_likelihood(whitener: np.ndarray, statistics: np.ndarray, count: float) -> float:
    """Of the `count` rows that make up S."""
    channels, width = whitener.shape
    half = np.dot(whitener, statistics, np.empty((channels, width)))
    squares = 0.0
    for row in range(channels):
        for column in range(width):
            squares += half[row, column] * whitener[row, column]
    return count * log_normaliser(whitener) - 0.5 * squares


@kernel
def summed_log_likelihood(whiteners: np.ndarray, statistics: np.ndarray, count: float) -> float:
    """Of one S under every system."""
    total = 0.0
    for k in range(len(whiteners)):
        total += log_likelihood(whiteners[k], statistics, count)
    return total


@kernel
def coefficients(whitener: np.ndarray) -> np.ndarray:
    """[F, g]."""
    channels, width = whitener.shape
    regressors = width - channels
    triangle = np.ascontiguousarray(whitener[:, regressors:])
    found, column = np.empty((channels, regressors)), np.empty(channels)
    for j in range(regressors):
        for row in range(channels):
            column[row] = -whitener[row, j]
        solve_lower(triangle, column, channels)
        for row in range(channels):
            found[row, j] = column[row]
    return found


@kernel
def unstable_systems(whiteners: np.ndarray, limit: float) -> np.ndarray:
    """Whether each system's spectral radius is over `limit`."""
    unstable = np.empty(len(whiteners), np.bool_)
    for k in range(len(whiteners)):
        F = np.ascontiguousarray(coefficients(whiteners[k])[:, :-1])
        unstable[k] = spectral_radius(F, limit) > limit
    return unstable
