"""The Kalman filter and smoother of a time-invariant system, over one block of frames.

Covariances do not depend on the measured values, and they settle. Once a step changes them by less
than `STEADY_TOLERANCE` of their size, it is reused for as long as the same channels are present.
So covariances come as a table of distinct steps, with each frame's row in it.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel

STEADY_TOLERANCE = 1e-13

_SINGULAR = 1e-14
_LOG_TWO_PI = float(np.log(2 * np.pi))
_BLAS_WORK = 100  # multiply-adds from which a call to BLAS pays


@inlined
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    if out.size * len(right) >= _BLAS_WORK:
        np.dot(left, right, out)
        return
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            total = 0.0
            for k in range(len(right)):
                total += left[row, k] * right[k, column]
            out[row, column] = total


@inlined
def _add_applied(matrix: np.ndarray, vector: np.ndarray, sign: float, out: np.ndarray) -> None:
    for row in range(len(out)):
        total = 0.0
        for k in range(len(vector)):
            total += matrix[row, k] * vector[k]
        out[row] += sign * total


@inlined
def _add_symmetric(base: np.ndarray, sign: float, term: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(out)):
        for column in range(len(out)):
            out[row, column] = base[row, column] + 0.5 * sign * (
                term[row, column] + term[column, row]
            )


@inlined
def _replace(old: np.ndarray, new: np.ndarray) -> bool:
    """Overwrite a covariance with its successor, and tell whether it has settled."""
    settled = True
    for row in range(len(old)):
        for column in range(len(old)):
            if settled:
                change = new[row, column] - old[row, column]
                size = abs(new[row, row] * new[column, column])
                settled = change * change <= STEADY_TOLERANCE**2 * size
            old[row, column] = new[row, column]
    return settled


@kernel
def _whiten(matrix: np.ndarray, present: np.ndarray, diagonal: np.ndarray) -> float:
    """Overwrite a covariance with the inverse of its Cholesky factor, zero for absent channels.

    Returns the log of the Gaussian's normaliser, or NaN where it has no density. Elimination
    builds the inverse to the left of the pivot while it uses up the covariance to the right.
    """
    size = len(matrix)
    for row in range(size):
        diagonal[row] = matrix[row, row]
    normaliser = 0.0
    for pivot in range(size):
        variance, scale = matrix[pivot, pivot], 0.0
        if present[pivot]:
            if not variance > _SINGULAR * diagonal[pivot]:
                return np.nan
            normaliser -= 0.5 * (np.log(variance) + _LOG_TWO_PI)
            scale = 1.0 / np.sqrt(variance)
        matrix[pivot, pivot] = 1.0
        for row in range(pivot + 1, size):
            factor = matrix[pivot, row] * scale * scale
            matrix[row, pivot] = 0.0
            for column in range(size):
                matrix[row, column] -= factor * matrix[pivot, column]
        for column in range(size):
            matrix[pivot, column] = matrix[pivot, column] * scale if column <= pivot else 0.0
    return normaliser


@kernel
def filter_block(
    model: tuple[np.ndarray, ...], frames: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> tuple[float, tuple[np.ndarray, ...]]:
    """Equation 2's log-likelihood, and what `smooth_block` needs. NaN marks a missing value.

    `model` is (F, g, Q, H, R). `mean` and `covariance` predict the first frame's state, and are
    overwritten with the prediction for the frame after the last. With L Lᵀ = H V Hᵀ + R, the result
    holds, for each frame, (filtered mean, L⁻¹ innovation, step) and, for each step, (filtered
    covariance, L⁻¹ H, V Hᵀ L⁻ᵀ).
    """
    F, g, Q, H, R = model
    count, channels, size = len(frames), len(H), len(F)
    means, innovations = np.empty((count, size)), np.zeros((count, channels))
    steps = np.empty(count, np.int64)
    covariances = np.empty((count, size, size))
    sensors, gains = np.empty((count, channels, size)), np.empty((count, size, channels))
    whitener, wide = np.empty((channels, channels)), np.empty((channels, size))
    first, second = np.empty((size, size)), np.empty((size, size))
    error, present = np.empty(channels), np.zeros(channels, np.bool_)
    step, settled, normaliser, log_likelihood = -1, False, 0.0, 0.0
    for t in range(count):
        for channel in range(channels):
            seen = not np.isnan(frames[t, channel])
            settled &= seen == present[channel]
            present[channel] = seen
        if not settled:
            step += 1
            _product(H, covariance, wide)
            _product(wide, H.T, whitener)
            for row in range(channels):
                for column in range(channels):
                    whitener[row, column] += R[row, column]
            normaliser = _whiten(whitener, present, error)
            _product(whitener, H, sensors[step])
            _product(covariance, sensors[step].T, gains[step])
            _product(gains[step], gains[step].T, first)
            _add_symmetric(covariance, -1.0, first, covariances[step])
            _product(F, covariances[step], second)
            _product(second, F.T, first)
            _add_symmetric(Q, 1.0, first, second)
            settled = _replace(covariance, second)
        steps[t] = step
        for channel in range(channels):
            error[channel] = frames[t, channel] if present[channel] else 0.0
        _add_applied(H, mean, -1.0, error)
        _add_applied(whitener, error, 1.0, innovations[t])
        squared = 0.0
        for channel in range(channels):
            squared += innovations[t, channel] ** 2
        log_likelihood += normaliser - 0.5 * squared
        for k in range(size):
            means[t, k], mean[k] = mean[k], g[k]
        _add_applied(gains[step], innovations[t], 1.0, means[t])
        _add_applied(F, means[t], 1.0, mean)
    used = step + 1
    return log_likelihood, (
        means,
        innovations,
        steps,
        covariances[:used],
        sensors[:used],
        gains[:used],
    )


@kernel
def smooth_block(
    F: np.ndarray, filtered: tuple[np.ndarray, ...], slope: np.ndarray, curvature: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Smoothed (means, each frame's step, each step's covariance), by Bryson and Frazier's pass.

    It inverts no predicted covariance, which is singular with several lags. `slope` and
    `curvature` are the derivatives of the later frames' log-likelihood in the block's last state:
    zero at a sequence's end, and overwritten with those for the block before.
    """
    means, innovations, steps, covariances, sensors, gains = filtered
    count, channels, size = len(means), innovations.shape[1], len(F)
    smoothed, own_steps = np.empty((count, size)), np.empty(count, np.int64)
    own_covariances = np.empty((count, size, size))
    back, pull = np.empty((size, size)), np.empty((size, channels))
    first, second, third = np.empty((size, size)), np.empty((size, size)), np.empty((size, size))
    later = np.empty(size)
    step, own_step, settled = -1, -1, False
    for t in range(count - 1, -1, -1):
        if steps[t] != step:
            step, settled = steps[t], False
            _product(F.T, sensors[step].T, pull)
            _product(pull, gains[step].T, back)
            for row in range(size):
                for column in range(size):
                    back[row, column] = F[column, row] - back[row, column]
            _product(pull, pull.T, third)
        if not settled:
            own_step += 1
            _product(covariances[step], curvature, first)
            _product(first, covariances[step], second)
            _add_symmetric(covariances[step], -1.0, second, own_covariances[own_step])
            _product(back, curvature, second)
            _product(second, back.T, first)
            _add_symmetric(third, 1.0, first, second)
            settled = _replace(curvature, second)
        own_steps[t] = own_step
        for k in range(size):
            smoothed[t, k], later[k], slope[k] = means[t, k], slope[k], 0.0
        _add_applied(covariances[step], later, 1.0, smoothed[t])
        _add_applied(back, later, 1.0, slope)
        _add_applied(pull, innovations[t], 1.0, slope)
    return smoothed, own_steps, own_covariances[: own_step + 1]


@kernel
def run_system(F: np.ndarray, drive: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Equation 1: x(t) = F x(t-1) + drive(t), from x(0) = `start`, which is included."""
    states = np.empty((len(drive) + 1, len(F)))
    for k in range(len(F)):
        states[0, k] = start[k]
    for t in range(len(drive)):
        for k in range(len(F)):
            states[t + 1, k] = drive[t, k] if k < drive.shape[1] else 0.0
        _add_applied(F, states[t], 1.0, states[t + 1])
    return states
