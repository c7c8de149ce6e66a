"""Proposals that divide systems in two. Each is an eigenvector, so it moves smoothly with the data.

No grid of frames and no random start is involved, so none hangs on where a recording begins.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np
from scipy.ndimage import uniform_filter1d

from statecut.dynamics.search.objective import Level, Objective
from statecut.dynamics.search.sample import WINDOW
from statecut.dynamics.switching.prior import whitening
from statecut.kernels.dynamics.statistics import labelled_statistics

_POWER_ITERATIONS = 8

# From a system's rows, the number of channels and a window, to the side of each row.
Proposal = Callable[[np.ndarray, int, int], np.ndarray]


def by_position(rows: np.ndarray, channels: int, window: int) -> np.ndarray:
    """Along the first principal component of the smoothed frames."""
    return _principal_side(_centred(_smoothed(rows, channels, window)))


def _smoothed(rows: np.ndarray, channels: int, window: int) -> np.ndarray:
    """(channels, rows), in which sums over the rows are quick."""
    return uniform_filter1d(np.ascontiguousarray(rows[:, -channels:].T), window)


def _centred(points: np.ndarray) -> np.ndarray:
    return points - points.sum(axis=1, keepdims=True) / points.shape[1]


def _principal_side(centred: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred > 0


def by_dynamics(rows: np.ndarray, channels: int, window: int) -> np.ndarray:
    """Along the change of parameters on which neighbouring rows' gradients agree most.

    In whitened rows, residual ⊗ row is the gradient of a row's log density. Under one true system
    those of different rows are uncorrelated.
    """
    white = np.linalg.inv(whitening(rows.T @ rows / len(rows))) @ rows.T  # a column for each row
    residuals = white[-channels:]
    sides = uniform_filter1d(np.log(np.square(residuals).sum(axis=0) + 1e-9), window)
    for _ in range(_POWER_ITERATIONS):
        sides -= sides.sum() / len(sides)
        spread = sqrt(sides @ sides / len(sides))
        sides = np.tanh(sides / (spread or 1))  # so that one burst does not take it all
        direction = (residuals * (sides - sides.sum() / len(sides))) @ white.T
        direction[:, -channels:] /= 2  # each entry of Q stands twice
        pulls = np.einsum("ij,ij->j", direction @ white, residuals)
        sides = uniform_filter1d(pulls, window) - pulls / window
    return sides > sides.mean()


def split(objective: Objective, level: Level, proposals: Sequence[Proposal], most: int) -> Level:
    """With up to `most` systems, the largest, divided by the proposal that gains most evidence.

    The outliers are offered a system too. Only the statistics are new: EM must follow.
    """
    window = int(WINDOW / objective.weight**0.7)
    largest = np.argsort(-objective.sizes(level.statistics), kind="stable")[:most]
    *groups, outliers = objective.rows_by_system(level)
    parts = [*objective.rounded((outliers.T @ outliers)[None])] if len(outliers) else []
    for label, rows in enumerate(groups):
        if label not in largest or len(rows) < 4:
            parts.append(level.statistics[label])
            continue
        odd = max(min(window, len(rows) // 4) | 1, 3)
        sides = (propose(rows, objective.channels, odd).astype(np.int64) for propose in proposals)
        offers = [objective.rounded(labelled_statistics(rows, own, 2)) for own in sides]
        parts.extend(max(offers, key=lambda halves: objective.evidence(halves).sum()))
    return replace(level, statistics=np.array(parts))


def into_places(objective: Objective, level: Level, count: int, window: int = WINDOW) -> Level:
    """A fresh start, with no regard to dynamics: the widest place is halved, again and again."""
    rows = objective.rows(level)[1]
    smooth = _smoothed(rows, objective.channels, min(window, len(rows) // 20) | 1)
    places, spreads = [(np.arange(len(rows)), _centred(smooth))], [np.inf]
    while len(places) < count and max(spreads) > 0:
        widest = spreads.index(max(spreads))
        (group, points), _ = places.pop(widest), spreads.pop(widest)
        side = _principal_side(points)
        for half in filter(np.any, (side, ~side)):
            own = _centred(points.compress(half, axis=1))
            places.append((group[half], own))
            spreads.append(np.vdot(own, own) * (own.size < points.size))
    labels = np.empty(len(rows), np.int64)
    for label, (group, _) in enumerate(places):
        labels[group] = label
    statistics = labelled_statistics(rows, labels, len(places))
    return replace(level, statistics=objective.rounded(statistics))


def halved(level: Level) -> Level:
    """With one more system, for a count that the data does not support but that was asked for."""
    largest = int(np.bincount(level.labels).argmax())
    frames = np.flatnonzero(level.labels == largest)
    labels = level.labels.copy()
    labels[frames[len(frames) // 2 :]] = level.count
    statistics = np.concatenate([level.statistics, level.statistics[[largest]]])
    statistics[[largest, -1]] /= 2
    cost = np.log(len(labels))  # of the cut
    return Level(statistics, labels, level.outliers, level.remainder - cost, level.switches + 1)
