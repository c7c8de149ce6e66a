"""Filters along a track of (points, dimensions, frames).

Time is the innermost loop, so that it vectorises whatever the number of dimensions.
"""

import numpy as np

from statecut.kernels.jit import kernel

_TIE = 1 + 1e-9  # sides of rounded coordinates are often equal, and rounding must not decide


@kernel
def bridge_gaps(points: np.ndarray, lost: np.ndarray, ages: np.ndarray) -> None:
    """Fill each `lost` (points, frames) place, and write its frames to the nearest sighting.

    The drift is the running sum of the mean step of the points that are seen at both its ends. A
    point's offset from the drift is interpolated across a gap, and held at either end of the track.
    One that is never seen is 0, with an infinite age. Plain twin: `reference.tracks.bridged`.
    """
    n_points, dimensions, n_frames = points.shape
    drift, counts = np.zeros((dimensions, n_frames)), np.zeros((dimensions, n_frames))
    for d in range(dimensions):
        for p in range(n_points):
            for t in range(n_frames - 1):
                is_lost, step = lost[p, t] | lost[p, t + 1], points[p, d, t + 1] - points[p, d, t]
                drift[d, t + 1] += 0.0 if is_lost else step
                counts[d, t + 1] += 0.0 if is_lost else 1.0
        total = 0.0
        for t in range(n_frames):
            total += drift[d, t] / max(counts[d, t], 1.0)
            drift[d, t] = total
    for p in range(n_points):
        before = -1
        for after in range(n_frames + 1):
            if after < n_frames and lost[p, np.uintp(after)]:
                continue
            for t in range(before + 1, after):
                first = before if before >= 0 else after
                last = after if after < n_frames else before
                is_seen, share = last >= 0, (t - first) / max(last - first, 1)
                ages[p, t] = min(abs(t - first), abs(last - t)) if is_seen else np.inf
                for d in range(dimensions):
                    points[p, d, t] = 0.0
                    if is_seen:
                        start = points[p, d, first] - drift[d, first]
                        end = points[p, d, last] - drift[d, last]
                        points[p, d, t] = drift[d, t] + start + share * (end - start)
            before = after


@kernel
def median_of_three(points: np.ndarray) -> None:
    """Replace x(t) by the corner of x(t-1), x(t), x(t+1) opposite their triangle's longest side.

    A tie goes to x(t), and then to x(t-1). Either end stays as it is.
    Plain twin: `reference.tracks.median_of_three`.
    """
    n_points, dimensions, n_frames = points.shape
    squares, medians = np.zeros((3, n_frames)), np.zeros((1, n_frames))
    for p in range(n_points):
        for d in range(dimensions):
            for t in range(n_frames - 2):
                first, middle, last = points[p, d, t], points[p, d, t + 1], points[p, d, t + 2]
                squares[0, t] = (squares[0, t] if d else 0.0) + (middle - first) * (middle - first)
                squares[1, t] = (squares[1, t] if d else 0.0) + (last - middle) * (last - middle)
                squares[2, t] = (squares[2, t] if d else 0.0) + (last - first) * (last - first)
        for d in range(dimensions):
            for t in range(n_frames - 2):
                first, middle, last = points[p, d, t], points[p, d, t + 1], points[p, d, t + 2]
                arriving, leaving, across = squares[0, t], squares[1, t], squares[2, t]
                outer = last if arriving > _TIE * leaving else first
                medians[0, t] = outer if max(arriving, leaving) > _TIE * across else middle
            for t in range(n_frames - 2):
                points[p, d, t + 1] = medians[0, t]


@kernel
def pair_distances(points: np.ndarray, pairs: np.ndarray, result: np.ndarray) -> None:
    """result[n, t] is the distance between the two points of pairs[n], in frame t.

    Its twin is `np.linalg.norm`.
    """
    for n in range(len(pairs)):
        one, other = pairs[n, 0], pairs[n, 1]
        for d in range(points.shape[1]):
            for t in range(result.shape[1]):
                gap = points[one, d, t] - points[other, d, t]
                result[n, t] = (result[n, t] if d else 0.0) + gap * gap
        for t in range(result.shape[1]):
            result[n, t] = np.sqrt(result[n, t])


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
