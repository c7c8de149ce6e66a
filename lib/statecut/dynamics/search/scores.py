"""What a cluster's own residuals say against it: that it hides two systems, or counts too much.

In coordinates whitened by a cluster's fit, the sum of residual ⊗ row over some of its rows is the
gradient of their log-likelihood. Under a true model these sums are independent noise.
"""

import numpy as np

from statecut.dynamics.search.judge import Judge, Level
from statecut.kernels.dynamics.statistics import labelled_statistics

_MOST_PIECES = 256
_BENEFIT_OF_DOUBT = 30.0  # imagined gradient entries that vary just as they should


def _own_rows(judge: Judge, level: Level, label: int, imagined: np.ndarray) -> np.ndarray:
    moments = (level.statistics[label] + imagined) / (judge.weight * level.sizes[label])
    return judge.sample.rows[level.labels == label] @ np.linalg.inv(np.linalg.cholesky(moments)).T


def _gradients(rows: np.ndarray, groups: np.ndarray, channels: int) -> np.ndarray:
    """Each group's sum, about the mean of all and scaled to a unit of rows."""
    sizes = np.bincount(groups)[:, None, None]
    sums = labelled_statistics(rows, groups, len(sizes))[:, -channels:]
    sums -= sizes * sums.sum(axis=0) / len(rows)
    sums[:, :, -channels:] /= np.sqrt(2)  # each of these entries stands twice
    return (sums / np.sqrt(sizes)).reshape(len(sizes), -1)


def split_in_two(judge: Judge, level: Level, pieces: np.ndarray) -> Level:
    """Divide each cluster's pieces by the direction in which they most want to move its system."""
    labels = 2 * level.labels
    for label in range(level.count):
        own = level.labels == label
        groups = np.unique(pieces[own], return_inverse=True)[1]
        groups //= groups[-1] // _MOST_PIECES + 1
        rows = _own_rows(judge, level, label, judge.prior.statistics)
        gradients = _gradients(rows, groups, judge.sample.channels)
        gradients /= np.sqrt(np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-9)
        agreement = gradients @ gradients.T
        np.fill_diagonal(agreement, 0)
        sides = np.linalg.eigh(agreement)[1][:, -1]
        labels[own] += (sides * sides[np.abs(sides).argmax()] < 0)[groups]
    return judge.level(labels)


def overdispersion(judge: Judge, level: Level, span: int) -> tuple[float, float]:
    """How many times more the gradients of `span` rows vary than the model says they should.

    First for F and g, then for Q.
    """
    channels, width = judge.sample.channels, judge.sample.rows.shape[1]
    observed, expected = np.full(2, _BENEFIT_OF_DOUBT), np.full(2, _BENEFIT_OF_DOUBT)
    for label in np.flatnonzero(level.sizes >= max(2 * width, 12)).tolist():
        rows = _own_rows(judge, level, label, 1e-9 * np.eye(width))
        squares = np.square(rows[:, -channels:]).sum(axis=1, keepdims=True)
        # Wild residuals are pulled in, or a single one could decide the result.
        rows[:, -channels:] /= np.sqrt(np.maximum(squares / (4 * channels + 20), 1))
        blocks = max(3, len(rows) // span)
        groups = np.arange(len(rows)) * blocks // len(rows)
        squares = np.square(_gradients(rows, groups, channels)).sum(axis=0).reshape(channels, width)
        observed += squares[:, :-channels].sum(), squares[:, -channels:].sum()
        expected += (blocks - 1) * channels * np.array([width - channels, (channels + 1) / 2])
    dynamics, noise = observed / expected
    return dynamics, noise
