"""The partition and the distance of Kawashima and Matsuyama's section 3.2."""

import numpy as np

from statecut.kernels.dynamics.identification import residual_scatter
from statecut.kernels.dynamics.rows import row_layout
from statecut.kernels.jit import kernel

SHORTEST_MOTION = 5
SHORTEST_REST = 2
_RESTART_RATIO = 2.0
_TWITCH_RATIO = 4.0


@kernel
def motion_starts(speeds: np.ndarray, fresh: np.ndarray, threshold: float) -> np.ndarray:
    """Whether each step starts an interval, of motion or of rest. A `fresh` step always does.

    A motion lasts at least `SHORTEST_MOTION` steps. It ends when the speed is back under the
    threshold, or when the speed doubles, which is a new motion. A rest too short to identify a
    system from stays with the interval before it, as does a twitch just before a far faster motion.
    Twin: `reference.paper_clustering.interval_starts`.
    """
    starts = np.zeros(len(speeds), np.bool_)
    start, moving, peak = 0, False, 0.0
    for t in range(len(speeds)):
        fast, age = speeds[t] > threshold, t - start
        if fresh[t]:
            cut = True
        elif not moving:
            cut = fast
        elif age < SHORTEST_MOTION:
            cut = speeds[t] > _TWITCH_RATIO * peak
        else:
            cut = not fast or speeds[t] > _RESTART_RATIO * max(speeds[t - 1], speeds[t - 2])
        if cut:
            if age < (SHORTEST_MOTION if moving else SHORTEST_REST) and not fresh[start]:
                starts[start] = False
            starts[t], start, moving, peak = True, t, fast, 0.0
        peak = max(peak, speeds[t])
    if len(speeds) - start < SHORTEST_REST and not fresh[start]:
        starts[start] = False
    return starts


@kernel
def _gaussian_weights(
    to_residual: np.ndarray, covariance: np.ndarray, floor: float, one: int, weights: np.ndarray
) -> None:
    """Write w such that w · tril(z zᵀ) = rᵀ C⁻¹ r + log |C|, where r = `to_residual` z.

    C is `covariance` with its eigenvalues raised to `floor`, and z has its 1 in column `one`.
    """
    variances, axes = np.linalg.eigh(covariance)
    channels, width = to_residual.shape
    white, log_determinant = np.empty((width, channels)), 0.0
    for axis in range(channels):
        variance = max(variances[axis], floor)
        log_determinant += np.log(variance)
        for a in range(width):
            total = 0.0
            for c in range(channels):
                total += axes[c, axis] * to_residual[c, a]
            white[a, axis] = total / np.sqrt(variance)
    cell = 0
    for a in range(width):
        for b in range(a + 1):
            total = log_determinant if a == one and b == one else 0.0
            for axis in range(channels):
                total += white[a, axis] * white[b, axis]
            weights[cell] = total if a == b else 2 * total
            cell += 1


@kernel
def step_weights(
    statistics: np.ndarray,
    F: np.ndarray,
    g: np.ndarray,
    shared: bool,
    floor: float,
    weights: np.ndarray,
) -> None:
    """Write the weights of -2 log N(x(t); F x(t-1) + g, Q), less its constant.

    Q is the residuals' covariance with its eigenvalues raised to `floor`, or, if `shared`, floor I.
    Twin: `reference.paper_clustering.log_likelihood`.
    """
    channels = len(g)
    layout = row_layout(channels, 1)
    to_residual = np.zeros((channels, layout.width))
    Q = np.zeros((channels, channels)) if shared else residual_scatter(statistics, F, g)
    for row in range(channels):
        for column in range(channels):
            to_residual[row, column] = -F[row, column]
            Q[row, column] /= statistics[layout.bias, layout.bias]
        to_residual[row, layout.bias], to_residual[row, layout.present + row] = -g[row], 1.0
    _gaussian_weights(to_residual, Q, floor, layout.bias, weights)


@kernel
def initial_state_weights(
    firsts: np.ndarray, spread: np.ndarray, floor: float, weights: np.ndarray
) -> None:
    """Write the weights of -2 log N(x(b); x_init, V_init), less its constant.

    `firsts` is tril(Σ u uᵀ) with u = [1, x(b)] over K intervals. x_init is their mean, and V_init
    is (their scatter + `spread`) / K. Twin: `reference.paper_clustering.log_likelihood`.
    """
    channels, count = len(spread), firsts[0]
    to_residual, V = np.zeros((channels, channels + 1)), np.empty((channels, channels))
    for a in range(channels):
        start = (a + 1) * (a + 2) // 2
        to_residual[a, 0], to_residual[a, a + 1] = -firsts[start] / count, 1.0
        for b in range(a + 1):
            scatter = firsts[start + 1 + b] + firsts[start] * to_residual[b, 0]
            V[a, b] = V[b, a] = (scatter + spread[a, b]) / count
    _gaussian_weights(to_residual, V, floor, 0, weights)


@kernel
def distances_from(
    moments: np.ndarray, weights: np.ndarray, frames: np.ndarray, cluster: int, others: np.ndarray
) -> np.ndarray:
    """{KL(i‖j) + KL(j‖i)} / 2 from `cluster` to each of `others`.

    KL(i‖j) = moments_i · (weights_j - weights_i) / (2 frames_i).
    Twin: `reference.paper_clustering.merge_sequence`.
    """
    distances, own_share = np.empty(len(others)), 1 / frames[cluster]
    for k, other in enumerate(others):
        total, share = 0.0, 1 / frames[other]
        for cell in range(moments.shape[1]):
            total += (own_share * moments[cluster, cell] - share * moments[other, cell]) * (
                weights[other, cell] - weights[cluster, cell]
            )
        distances[k] = total / 4
    return distances
