"""Plain twins of the filters along a track."""

import numpy as np


def bridged(points, lost):
    """The filled points, and each frame's distance from the point's nearest sighting."""
    times = np.arange(points.shape[2])
    drift = np.zeros(points.shape[1:])
    for t in times[1:]:
        both = points[~lost[:, t - 1] & ~lost[:, t]]
        drift[:, t] = drift[:, t - 1] + (both[..., t] - both[..., t - 1]).sum(0) / max(len(both), 1)
    result, ages = np.zeros(points.shape), np.full(lost.shape, np.inf)
    for point in np.flatnonzero(~lost.all(axis=1)):
        seen = times[~lost[point]]
        ages[point] = np.abs(times[:, None] - seen).min(axis=1)
        result[point] = drift + [np.interp(times, seen, own[seen]) for own in points[point] - drift]
    return result, ages


def median_of_three(points):
    result = points.copy()
    for point, t in np.ndindex(len(points), max(points.shape[2] - 2, 0)):
        corners = points[point, :, t : t + 3].T
        opposite = [np.linalg.norm(np.subtract(*np.delete(corners, k, 0))) for k in range(3)]
        result[point, :, t + 1] = corners[max((1, 0, 2), key=opposite.__getitem__)]
    return result


def speeds(track):
    """Of (dimensions, frames): the length of the slope of a line through each seven frames."""
    padded = np.pad(track, [(0, 0), (3, 3)], mode="edge")
    slopes = [np.polyfit(range(7), padded[:, t : t + 7].T, 1)[0] for t in range(track.shape[1])]
    return np.linalg.norm(slopes, axis=1)
