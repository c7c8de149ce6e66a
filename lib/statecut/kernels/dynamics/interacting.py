"""The interacting multiple-model (IMM) filter of Blom and Bar-Shalom (1988), a system a lane.

Arrays have the systems last, padded to whole lanes. A state is [x(t), ..., x(t-lags+1)].
"""

import numpy as np

from statecut.kernels.dynamics.whiteners import LOG_TWO_PI
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, larger, load, spread_double, store
from statecut.kernels.simd.tiles import aligned_zeros

_SURPRISE_LIMIT = 25.0  # squared deviations, beyond which a measurement is trusted less
_FACTORS = 8  # variances multiplied before one logarithm is taken


@inlined
def _mix(
    shares: np.ndarray, belief: tuple[np.ndarray, ...], k: int, mixed: tuple[np.ndarray, ...]
) -> None:
    """The mean and covariance of the mixture that leads into each system."""
    (_, means, covariances), (mean, covariance, gaps) = belief, mixed
    for i in range(len(means)):
        total = spread_double(0.0)
        for source in range(len(shares)):
            total += load(shares, source) * means[i, source]
        store(mean, (i, k), total)
        for source in range(len(shares)):
            store(gaps, (i, source), means[i, source] - total)
        for j in range(i + 1):
            total = spread_double(0.0)
            for source in range(len(shares)):
                apart = load(gaps, (i, source)) * load(gaps, (j, source))
                total += load(shares, source) * (apart + covariances[i, j, source])
            store(covariance, (i, j, k), total)
            store(covariance, (j, i, k), total)


@inlined
def _predict(
    dynamics: tuple[np.ndarray, ...],
    mixed: tuple[np.ndarray, ...],
    k: int,
    belief: tuple[np.ndarray, ...],
    half: np.ndarray,
) -> None:
    (F, g, Q), (mean, covariance, _), (_, means, covariances) = dynamics, mixed, belief
    size, whole, _ = F.shape
    for i in range(size):
        total = load(g, (i, k))
        for j in range(whole):
            total += load(F, (i, j, k)) * load(mean, (j, k))
            own = spread_double(0.0)
            for n in range(whole):
                own += load(F, (i, n, k)) * load(covariance, (n, j, k))
            store(half, j, own)
            if j + size < whole:
                store(covariances, (j + size, i, k), own)
        store(means, (i, k), total)
        for j in range(i + 1):
            own = load(Q, (i, j, k))
            for n in range(whole):
                own += load(half, n) * load(F, (j, n, k))
            store(covariances, (i, j, k), own)
    for i in range(size, whole):
        store(means, (i, k), load(mean, (i - size, k)))
        for j in range(size, i + 1):
            store(covariances, (i, j, k), load(covariance, (i - size, j - size, k)))


@inlined
def _measure(
    sensor: np.ndarray,
    noise: float,
    value: float,
    k: int,
    belief: tuple[np.ndarray, ...],
    gain: np.ndarray,
) -> tuple:
    """Condition on one channel. Returns the variance, with a heavy tail, and the squared error."""
    _, means, covariances = belief
    error, variance = spread_double(value), spread_double(noise)
    for i in range(len(means)):
        own = spread_double(0.0)
        for j in range(len(sensor)):
            own += load(covariances, (max(i, j), min(i, j), k)) * sensor[j]
        store(gain, i, own)
        if i < len(sensor):
            error, variance = error - sensor[i] * load(means, (i, k)), variance + sensor[i] * own
    variance = larger(variance, error * error / _SURPRISE_LIMIT)
    inverse = 1.0 / variance
    for i in range(len(means)):
        own = load(gain, i) * inverse
        store(means, (i, k), load(means, (i, k)) + own * error)
        for j in range(i + 1):
            store(covariances, (i, j, k), load(covariances, (i, j, k)) - own * load(gain, j))
    return variance, error * error * inverse


@kernel
def interacting_filter(
    model: tuple[np.ndarray, ...], frames: np.ndarray, weight: float, belief: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Each frame's tempered log density under each system.

    `model` is (transitions A, F, g, Q, H, diagonal of R). `belief` is (shares p, means, lower
    triangles of covariances) of the frame before, and is advanced in place. System k starts from
    one Gaussian in place of the mixture with weights p(i) A(i, k), and takes a Kalman step; then
    p(k) ∝ Σ p(i) A(i, k) × its density. Plain twin: `reference.switching.interacting_densities`.
    """
    transitions, F, g, Q, H, noise = model
    shares, means, covariances = belief
    systems, (whole, room) = len(shares), means.shape
    densities, expected = np.zeros((len(frames), systems)), np.empty(room)
    mixed = np.empty(means.shape), np.empty(covariances.shape), np.empty((whole, systems, LANES))
    sources, work = aligned_zeros(systems, LANES), aligned_zeros(whole + 2, LANES)
    for t in range(len(frames)):
        for k in range(0, room, LANES):
            total = spread_double(0.0)
            for source in range(systems):
                total += shares[source] * load(transitions, (source, k))
            for source in range(systems):
                store(sources, source, shares[source] * load(transitions, (source, k)) / total)
            store(expected, k, total)
            _mix(sources, belief, k, mixed)
        for k in range(0, room, LANES):
            _predict((F, g, Q), mixed, k, belief, work)
            for first in range(0, len(H), _FACTORS):
                product, squares = spread_double(1.0), spread_double(0.0)
                for c in range(first, min(first + _FACTORS, len(H))):
                    if not np.isnan(frames[t, c]):
                        variance, square = _measure(H[c], noise[c], frames[t, c], k, belief, work)
                        product, squares = product * variance, squares + square + LOG_TWO_PI
                store(work, whole, product)
                store(work, whole + 1, squares)
                for n in range(min(LANES, systems - k)):
                    densities[t, k + n] -= (
                        weight * (np.log(work[whole, n]) + work[whole + 1, n]) / 2
                    )
        peak, mass = -np.inf, 0.0
        for k in range(systems):
            peak = max(peak, densities[t, k])
        for k in range(systems):
            shares[k] = expected[k] * np.exp(densities[t, k] - peak)
            mass += shares[k]
        for k in range(systems):
            shares[k] /= mass
    return densities
