"""Running a system freely through the intervals that it labels."""

import numpy as np

from statecut.kernels.jit import kernel


@kernel
def run_intervals(
    frames: np.ndarray, ages: np.ndarray, members: np.ndarray, F: np.ndarray, g: np.ndarray
) -> np.ndarray:
    """The generated value of each of the ascending frames `members`, without noise.

    Each unbroken run of them starts from the real frames before it, and then feeds on its own
    output. `ages` counts a frame's predecessors in its sequence; a frame with none is copied.
    """
    channels = len(g)
    generated = np.empty((len(members), channels))
    past = np.empty(F.shape[1])
    run = 0
    for k, t in enumerate(members):
        run = run + 1 if k > 0 and members[k - 1] == t - 1 and ages[t] > 0 else 0
        for lag in range(len(past) // channels):
            back = min(lag + 1, ages[t])
            for c in range(channels):
                value = generated[k - back, c] if 0 < back <= run else frames[t - back, c]
                past[lag * channels + c] = value
        for c in range(channels):
            total = g[c]
            for column in range(len(past)):
                total += F[c, column] * past[column]
            generated[k, c] = total if ages[t] > 0 else frames[t, c]
    return generated


@kernel
def squared_misses(generated: np.ndarray, targets: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Σ (generated - target)² for each version and channel of `targets[members]`, skipping NaN."""
    totals = np.zeros(targets.shape[1:])
    for k, t in enumerate(members):
        for version in range(targets.shape[1]):
            for c in range(targets.shape[2]):
                miss = generated[k, c] - targets[t, version, c]
                totals[version, c] += 0.0 if np.isnan(miss) else miss * miss
    return totals
