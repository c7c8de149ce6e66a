"""Filters along a track of (points, dimensions, frames), each in one pass over it."""

import numpy as np

from statecut.kernels.jit import kernel

_TIE = 1 + 1e-9  # sides of rounded coordinates are often equal, and rounding must not decide


@kernel
def median_of_three(points: np.ndarray, result: np.ndarray) -> None:
    """Of x(t-1), x(t) and x(t+1), the corner opposite their triangle's longest side.

    A tie goes to x(t), and then to x(t-1). Either end stays as it is.
    Plain twin: `reference.tracks.median_of_three`.
    """
    n_points, dimensions, n_frames = points.shape
    for p in range(n_points):
        for t in range(n_frames):
            before, after = max(t - 1, 0), min(t + 1, n_frames - 1)
            arriving = leaving = across = 0.0
            for d in range(dimensions):
                first, middle, last = points[p, d, before], points[p, d, t], points[p, d, after]
                arriving += (middle - first) * (middle - first)
                leaving += (last - middle) * (last - middle)
                across += (last - first) * (last - first)
            side = 1 if arriving > _TIE * leaving else -1
            chosen = t + side * (max(arriving, leaving) > _TIE * across)
            for d in range(dimensions):
                result[p, d, t] = points[p, d, chosen]


@kernel
def add_squared_slopes(values: np.ndarray, result: np.ndarray) -> None:
    """Adds (Σ k x(t+k) / 28)², for k from -3 to 3, to `result[t]`. Past an end, x stays as it is.

    Plain twin: `reference.tracks.speeds`.
    """
    last = len(values) - 1
    for t in range(last - 5):
        slope = 3 * (values[t + 6] - values[t]) + 2 * (values[t + 5] - values[t + 1])
        slope = (slope + (values[t + 4] - values[t + 2])) / 28
        result[t + 3] += slope * slope
    t = 0
    while t <= last:
        slope = 0.0
        for k in range(1, 4):
            slope += k * (values[min(t + k, last)] - values[max(t - k, 0)]) / 28
        result[t] += slope * slope
        t = max(t + 1, last - 2) if t == 2 else t + 1
