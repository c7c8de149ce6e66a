"""The Kalman filter and smoother of a time-invariant system, over one block of frames.

Covariances do not depend on the measured values, and they settle. Once a step changes them by less
than `STEADY_TOLERANCE` of their size, it is reused for as long as the same channels are present.
So covariances come as a table of distinct steps, with each frame's row in it.
"""

from typing import NamedTuple

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.tiles import (
    TILE_COLUMNS,
    TILE_ROWS,
    add_lower_product,
    add_product,
    add_symmetric_product,
    add_tile,
)

STEADY_TOLERANCE = 1e-13

_SINGULAR = 1e-14
_LOG_TWO_PI = float(np.log(2 * np.pi))


class PaddedSystem(NamedTuple):
    """Equation 1 with one lag. All but `g` are padded to whole tiles."""

    F: np.ndarray
    F_transposed: np.ndarray
    g: np.ndarray
    Q: np.ndarray
    H: np.ndarray
    H_transposed: np.ndarray
    R: np.ndarray


class Filtered(NamedTuple):
    """What the filter leaves, where L Lᵀ = H V Hᵀ + R and V is the predicted covariance.

    The tables have a padded matrix for each step. One with a single row keeps only the latest.
    """

    means: np.ndarray  # (frames, state)
    innovations: np.ndarray  # (frames, channels): L⁻¹ (y - H x)
    steps: np.ndarray  # (frames,)
    covariances: np.ndarray  # a table of filtered covariances
    whiteners: np.ndarray  # a table of L⁻¹
    gains: np.ndarray  # a table of L⁻¹ H V


@inlined
def _add_applied(matrix: np.ndarray, vector: np.ndarray, sign: float, out: np.ndarray) -> None:
    for row in range(len(out)):
        total = 0.0
        for k in range(len(vector)):
            total += matrix[row, k] * vector[k]
        out[row] += sign * total


@inlined
def _add_transposed(matrix: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(vector)):
        for column in range(len(out)):
            out[column] += matrix[k, column] * vector[k]


@inlined
def _replace(old: np.ndarray, new: np.ndarray, size: int) -> bool:
    """Overwrite a covariance with its successor, and tell whether it has settled."""
    settled = True
    for row in range(size):
        for column in range(row + 1 if settled else 0):
            change = new[row, column] - old[row, column]
            scale = abs(new[row, row] * new[column, column])
            settled &= change * change <= STEADY_TOLERANCE**2 * scale
        for column in range(size):
            old[row, column] = new[row, column]
    return settled


@kernel
def _whiten(matrix: np.ndarray, present: np.ndarray, work: np.ndarray) -> float:
    """Overwrite a covariance with the inverse of its Cholesky factor, zero for absent channels.

    Returns the log of the Gaussian's normaliser, or NaN where it has no density. Elimination
    builds the inverse to the left of the pivot while it uses up the covariance to the right.
    """
    size, width = len(present), len(matrix)
    factors, pivot_row, diagonal = work[:1], work[1:2], work[2]
    for row in range(size):
        diagonal[row] = matrix[row, row]
    normaliser = 0.0
    for pivot in range(size):
        variance, scale = matrix[pivot, pivot], 0.0
        if present[pivot]:
            normaliser -= 0.5 * (np.log(variance) + _LOG_TWO_PI)
            scale = 1 / np.sqrt(variance) if variance > _SINGULAR * diagonal[pivot] else np.nan
        matrix[pivot, pivot] = 1.0
        for column in range(width):
            value = matrix[pivot, column] * scale
            pivot_row[0, column] = value
            factors[0, column] = value if column > pivot else 0.0
            matrix[pivot, column] = 0.0 if column > pivot else value
        for row in range(pivot + 1, size):
            matrix[row, pivot] = 0.0
        for row in range((pivot + 1) // TILE_ROWS * TILE_ROWS, size, TILE_ROWS):
            for column in range(0, width, TILE_COLUMNS):
                add_tile(matrix, matrix, -1.0, factors.T, pivot_row, row, column, 1)
    return normaliser


@kernel
def filter_block(
    system: PaddedSystem,
    frames: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    out: Filtered,
) -> float:
    """Fill `out`, and return equation 2's log-likelihood. NaN in `frames` marks a missing value.

    `mean` and the padded `covariance` predict the first frame's state, and are overwritten with
    the prediction for the frame after the last.

        e = L⁻¹ (y - H x),  G = L⁻¹ H V,  with L Lᵀ = H V Hᵀ + R
        x ← F (x + Gᵀ e) + g,  V ← F (V - Gᵀ G) Fᵀ + Q

    Plain twin: `reference.kalman.condition`.
    """
    F, F_transposed, g, Q, H, H_transposed, R = system
    means, innovations, steps, covariances, whiteners, gains = out
    channels, size = frames.shape[1], len(g)
    wide, square, predicted = np.empty(H.shape), np.empty(F.shape), np.empty(F.shape)
    no_wide, no_square, work = np.zeros(H.shape), np.zeros(F.shape), np.empty((3, len(H)))
    error, present = np.empty(channels), np.zeros(channels, np.bool_)
    step, slot, settled, normaliser, log_likelihood = -1, 0, False, 0.0, 0.0
    for t in range(len(frames)):
        for channel in range(channels):
            seen = not np.isnan(frames[t, channel])
            settled &= seen == present[channel]
            present[channel], error[channel] = seen, frames[t, channel] if seen else 0.0
        if not settled:
            step += 1
            slot = min(step, len(gains) - 1)
            filtered, whitener, gain = (
                covariances[min(step, len(covariances) - 1)],
                whiteners[slot],
                gains[slot],
            )
            add_product(wide, no_wide, 1.0, H, covariance, size)
            add_symmetric_product(whitener, R, 1.0, wide, H_transposed, size)
            normaliser = _whiten(whitener, present, work)
            add_lower_product(gain, no_wide, whitener, wide, channels)
            add_symmetric_product(filtered, covariance, -1.0, gain.T, gain, channels)
            add_product(square, no_square, 1.0, F, filtered, size)
            add_symmetric_product(predicted, Q, 1.0, square, F_transposed, size)
            settled = _replace(covariance, predicted, size)
        steps[t] = step
        _add_applied(H, mean, -1.0, error)
        squared = 0.0
        for channel in range(channels):
            total = 0.0
            for k in range(channels):
                total += whiteners[slot, channel, k] * error[k]
            innovations[t, channel] = total
            squared += total * total
        log_likelihood += normaliser - 0.5 * squared
        for k in range(size):
            means[t, k], mean[k] = mean[k], g[k]
        _add_transposed(gains[slot], innovations[t], means[t])
        _add_applied(F, means[t], 1.0, mean)
    return log_likelihood


@kernel
def smooth_block(
    system: PaddedSystem,
    filtered: Filtered,
    slope: np.ndarray,
    curvature: np.ndarray,
    table: np.ndarray,
) -> None:
    """Bryson and Frazier's backward pass. Turns the filtered means and steps into smoothed ones,
    whose covariances go into `table`, last frame first.

    It inverts no predicted covariance, which is singular with several lags. `slope` and the padded
    `curvature` are the derivatives of the later frames' log-likelihood in the block's last state:
    zero at a sequence's end, and overwritten with those for the block before.

    With slope s, curvature C, P = L⁻¹ H F and B = F - Gᵀ P, a filtered (x, V) becomes
    (x + V s, V - V C V), and then

        s ← Bᵀ s + Pᵀ e,  C ← Bᵀ C B + Pᵀ P

    Plain twin: `reference.kalman.condition`.
    """
    F, H = system.F, system.H
    means, innovations, steps, covariances, whiteners, gains = filtered
    channels, size = innovations.shape[1], len(slope)
    ahead, pull, no_wide = np.empty(H.shape), np.empty(H.shape), np.zeros(H.shape)
    back, fresh, no_square = np.empty(F.shape), np.empty(F.shape), np.zeros(F.shape)
    square, earlier, later = np.empty(F.shape), np.empty(F.shape), np.empty(size)
    add_product(ahead, no_wide, 1.0, H, F, size)
    step, own_step, settled = -1, -1, False
    for t in range(len(means) - 1, -1, -1):
        if steps[t] != step:
            step, settled = steps[t], False
            add_lower_product(pull, no_wide, whiteners[step], ahead, channels)
            add_product(back, F, -1.0, gains[step].T, pull, channels)
            add_symmetric_product(fresh, no_square, 1.0, pull.T, pull, channels)
        if not settled:
            own_step += 1
            covariance = covariances[step]
            add_product(square, no_square, 1.0, curvature, covariance, size)
            add_symmetric_product(table[own_step], covariance, -1.0, covariance, square, size)
            add_product(square, no_square, 1.0, curvature, back, size)
            add_symmetric_product(earlier, fresh, 1.0, back.T, square, size)
            settled = _replace(curvature, earlier, size)
        steps[t] = own_step
        for k in range(size):
            later[k], slope[k] = slope[k], 0.0
        _add_applied(covariances[step], later, 1.0, means[t])
        _add_transposed(back, later, slope)
        _add_transposed(pull, innovations[t], slope)


@kernel
def run_system(F: np.ndarray, drive: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Equation 1: x(t) = F x(t-1) + drive(t), from x(0) = `start`, which is included.

    Plain twin: `reference.kalman.joint_states`, whose mean it gives when the drive is g.
    """
    states = np.empty((len(drive) + 1, len(F)))
    for k in range(len(F)):
        states[0, k] = start[k]
    for t in range(len(drive)):
        for k in range(len(F)):
            states[t + 1, k] = drive[t, k] if k < drive.shape[1] else 0.0
        _add_applied(F, states[t], 1.0, states[t + 1])
    return states
