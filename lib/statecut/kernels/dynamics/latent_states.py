"""The Gaussian over a whole sequence of hidden states, and a filter for switching systems.

The states of all frames form one vector, whose precision is banded. `band[i, b]` is its entry at
row i + b and column i: LAPACK's lower band form, transposed.
"""

import numpy as np

from statecut.kernels.dynamics.rows import first_column, layout_of
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, load, spread_double, store
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

_SURPRISE_LIMIT = 25.0  # squared deviations, beyond which a measurement is trusted less


@kernel
def _entries(size: int, reach: int) -> np.ndarray:
    """Where each of `reach` consecutive state entries lies in a row [x(t-1), ..., 1, x(t)]."""
    entries, layout = np.empty(reach, np.uintp), layout_of(size, reach + 1)
    for i in range(reach):
        entries[i] = first_column(layout, layout.lags - i // size) + i % size
    return entries


@kernel
def add_dynamics(
    precisions: np.ndarray, frames: np.ndarray, size: int, band: np.ndarray, linear: np.ndarray
) -> None:
    """Add each frame's quadratic form in its row to the precision `band` and to `linear`."""
    reach = band.shape[1]
    entries, bias = _entries(size, reach), layout_of(size, reach + 1).bias
    for at, t in enumerate(frames):
        first = (t + 1) * size - reach
        for i in range(reach):
            linear[first + i] -= precisions[at, entries[i], bias]
            for j in range(i, reach):
                band[np.uintp(first + i), np.uintp(j - i)] += precisions[at, entries[i], entries[j]]


@inlined
def _wrapped(place: int, reach: int) -> np.uintp:
    return np.uintp(place - reach if place >= reach else place)


@kernel
def invert_band(band: np.ndarray) -> None:
    """Overwrite a banded Cholesky factor with the same band of the inverse (Takahashi's rule)."""
    count, reach = band.shape
    # The inverse's latest rows and columns, whole, with entry i at i modulo `reach`.
    recent = aligned_zeros(reach, whole_lanes(reach))
    factor, found = np.empty(reach), aligned_zeros(1, whole_lanes(reach))[0]
    for i in range(count - 1, -1, -1):
        place, span, scale = i % reach, min(reach, count - i), 1 / band[i, 0]
        factor[:] = 0.0
        for b in range(1, span):
            factor[_wrapped(place + b, reach)] = -scale * band[i, b]
        for column in range(0, reach, LANES):
            own = spread_double(0.0)
            for k in range(reach):
                own += factor[k] * load(recent, (k, column))
            store(found, column, own)
        variance = scale * scale
        for k in range(reach):
            variance += factor[k] * found[k]
            recent[place, k] = recent[k, place] = found[k]
        band[i, 0] = recent[place, place] = variance
        for b in range(1, span):
            band[i, b] = found[_wrapped(place + b, reach)]


@kernel
def row_moments(means: np.ndarray, band: np.ndarray, frames: np.ndarray, size: int) -> np.ndarray:
    """E[z zᵀ] of each frame's row, from the states' means and banded covariance."""
    reach = band.shape[1]
    entries, bias = _entries(size, reach), layout_of(size, reach + 1).bias
    moments = np.empty((len(frames), reach + 1, reach + 1))
    for at, t in enumerate(frames):
        first = (t + 1) * size - reach
        moments[at, bias, bias] = 1.0
        for i in range(reach):
            own, mean = entries[i], means[first + i]
            moments[at, own, bias] = moments[at, bias, own] = mean
            for j in range(i, reach):
                value = (
                    mean * means[np.uintp(first + j)] + band[np.uintp(first + i), np.uintp(j - i)]
                )
                moments[at, own, entries[j]] = moments[at, entries[j], own] = value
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
