"""The partition and the distance of Kawashima and Matsuyama's section 3.2."""

import numpy as np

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
def describe(
    statistics: np.ndarray, F: np.ndarray, g: np.ndarray, moments: np.ndarray, weights: np.ndarray
) -> None:
    """Write a cluster's mean statistics, and its system's weights on any cluster's statistics.

    `moments_i · weights_j` is the mean squared residual of system j on cluster i, less a term that
    is the same for every system.
    """
    channels = len(g)
    count, cell = statistics[channels, channels], 0
    for a in range(channels + 1):
        for b in range(a + 1):
            total = 0.0
            for c in range(channels):
                total += (F[c, a] if a < channels else g[c]) * (F[c, b] if b < channels else g[c])
            moments[cell], weights[cell] = statistics[a, b] / count, total if a == b else 2 * total
            cell += 1
        for c in range(channels):
            moments[cell] = statistics[a, channels + 1 + c] / count
            weights[cell] = -2 * (F[c, a] if a < channels else g[c])
            cell += 1


@kernel
def distances_from(
    moments: np.ndarray, weights: np.ndarray, cluster: int, others: np.ndarray
) -> np.ndarray:
    """{KL(i‖j) + KL(j‖i)} / 2 from `cluster` to each of `others`, with Q = I for every system."""
    distances = np.empty(len(others))
    for k, other in enumerate(others):
        total = 0.0
        for cell in range(moments.shape[1]):
            total += (moments[cluster, cell] - moments[other, cell]) * (
                weights[other, cell] - weights[cluster, cell]
            )
        distances[k] = total / 4
    return distances
