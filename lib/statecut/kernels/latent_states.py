"""The Gaussian over a whole sequence of hidden states, and a filter for switching systems.

The states of all frames form one vector, whose precision is banded. `band[i, b]` is its entry at
row i + b and column i: LAPACK's lower band form, transposed.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.whiteners import LOG_TWO_PI

_SURPRISE_LIMIT = 25.0  # squared deviations, beyond which a measurement is trusted less


@inlined
def _place(t: int, entry: int, size: int, bias: int) -> int:
    """Where an entry of frame t's row [x(t-1), ..., 1, x(t)] lies in the vector of all states."""
    if entry > bias:
        return t * size + entry - bias - 1
    return (t - 1 - entry // size) * size + entry % size


@kernel
def add_dynamics(
    precisions: np.ndarray, frames: np.ndarray, size: int, band: np.ndarray, linear: np.ndarray
) -> None:
    """Add each frame's quadratic form in its row to the precision `band` and to `linear`."""
    width = precisions.shape[1]
    bias = width - size - 1
    for at, t in enumerate(frames):
        for i in range(width):
            if i == bias:
                continue
            column = _place(t, i, size, bias)
            linear[column] -= precisions[at, i, bias]
            for j in range(width):
                if j != bias and _place(t, j, size, bias) >= column:
                    band[column, _place(t, j, size, bias) - column] += precisions[at, i, j]


@kernel
def invert_band(band: np.ndarray) -> None:
    """Overwrite a banded Cholesky factor with the same band of the inverse (Takahashi's rule)."""
    count, reach = band.shape
    factor, found = np.empty(reach), np.empty(reach)
    for i in range(count - 1, -1, -1):
        span = min(reach, count - i)
        for b in range(span):
            factor[b], found[b] = band[i, b] / band[i, 0], 0.0
        for b in range(1, span):
            known = band[i + b]
            found[b] -= factor[b] * known[0]
            for c in range(b + 1, span):
                found[b] -= factor[c] * known[c - b]
                found[c] -= factor[b] * known[c - b]
        found[0] = 1 / band[i, 0] ** 2
        for b in range(1, span):
            found[0] -= factor[b] * found[b]
        for b in range(span):
            band[i, b] = found[b]


@kernel
def row_moments(means: np.ndarray, band: np.ndarray, frames: np.ndarray, size: int) -> np.ndarray:
    """E[z zᵀ] of each frame's row, from the states' means and banded covariance."""
    width = band.shape[1] + 1
    bias = width - size - 1
    moments = np.empty((len(frames), width, width))
    for at, t in enumerate(frames):
        for i in range(width):
            first = _place(t, i, size, bias)
            for j in range(width):
                second = _place(t, j, size, bias)
                value = (1.0 if i == bias else means[first]) * (1.0 if j == bias else means[second])
                if i != bias and j != bias:
                    value += band[min(first, second), abs(first - second)]
                moments[at, i, j] = value
    return moments


@kernel
def _measure(
    sensor: np.ndarray, noise: float, value: float, mean: np.ndarray, covariance: np.ndarray
) -> float:
    """Condition on one channel, in place; return its log density, with a heavy tail."""
    size = len(mean)
    gain, error, variance = np.zeros(size), value, noise
    for j in range(len(sensor)):
        error -= sensor[j] * mean[j]
        for i in range(size):
            gain[i] += covariance[j, i] * sensor[j]
    for j in range(len(sensor)):
        variance += sensor[j] * gain[j]
    variance = max(variance, error * error / _SURPRISE_LIMIT)
    for i in range(size):
        mean[i] += gain[i] * error / variance
        for j in range(size):
            covariance[i, j] -= gain[i] * gain[j] / variance
    return -0.5 * (LOG_TWO_PI + np.log(variance) + error * error / variance)


@kernel
def interacting_filter(
    model: tuple[np.ndarray, ...], frames: np.ndarray, weight: float, belief: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Each frame's weighted log density under each system, by interacting multiple models.

    `model` is (transitions, F, g, Q, H, diagonal of R), in companion form. `belief` is (shares,
    means, covariances), for each system, of the frame before; it is advanced in place. One
    Gaussian a system stands in for the mixture over all past labels (Blom and Bar-Shalom, 1988).
    """
    transitions, F, g, Q, H, noise = model
    shares, means, covariances = belief
    systems, size = means.shape
    densities = np.zeros((len(frames), systems))
    mixed_means, mixed = np.empty((systems, size)), np.empty((systems, size, size))
    expected, half = np.empty(systems), np.empty((size, size))
    for t in range(len(frames)):
        for k in range(systems):
            expected[k] = 0.0
            for source in range(systems):
                expected[k] += shares[source] * transitions[source, k]
            for i in range(size):
                mixed_means[k, i] = 0.0
                for source in range(systems):
                    share = shares[source] * transitions[source, k] / expected[k]
                    mixed_means[k, i] += share * means[source, i]
            mixed[k].fill(0.0)
            for source in range(systems):
                share = shares[source] * transitions[source, k] / expected[k]
                for i in range(size):
                    gap = means[source, i] - mixed_means[k, i]
                    for j in range(size):
                        spread = gap * (means[source, j] - mixed_means[k, j])
                        mixed[k, i, j] += share * (covariances[source, i, j] + spread)
        peak = -np.inf
        for k in range(systems):
            np.dot(F[k], mixed[k], half)
            np.dot(half, F[k].T, mixed[k])
            for i in range(size):
                means[k, i] = g[k, i]
                for j in range(size):
                    means[k, i] += F[k, i, j] * mixed_means[k, j]
                    covariances[k, i, j] = (mixed[k, i, j] + mixed[k, j, i]) / 2 + Q[k, i, j]
            for c in range(len(H)):
                if not np.isnan(frames[t, c]):
                    density = _measure(H[c], noise[c], frames[t, c], means[k], covariances[k])
                    densities[t, k] += weight * density
            peak = max(peak, densities[t, k])
        total = 0.0
        for k in range(systems):
            shares[k] = expected[k] * np.exp(densities[t, k] - peak)
            total += shares[k]
        for k in range(systems):
            shares[k] /= total
    return densities
