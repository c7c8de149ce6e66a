"""How much a frame's evidence should count. Smooth motion repeats its evidence.

Under a true model, the gradients of successive frames' log densities are uncorrelated and as large
as the Fisher information says. The weight undoes their excess, as a sandwich estimator would.
"""

import numpy as np

from statecut.dynamics.search.objective import Level, Objective
from statecut.dynamics.search.sample import WINDOW
from statecut.dynamics.switching.prior import whitening
from statecut.kernels.dynamics.gradients import gradient_variances

_CHANCE_EXCESS = 1.05
_MARGIN = 2.2  # for the repetition that outlasts a span
_IMAGINED_ROWS = 100  # whose gradients vary just as they should


def due_weight(coarse_excess: float, fine_excess: float) -> float:
    """Many systems soak an excess up, and few mistake regimes for one. Both must show it."""
    excess = min(coarse_excess, fine_excess**3)
    return 1 / (excess * min(excess, _MARGIN))


def overdispersion(objective: Objective, level: Level) -> float:
    """How many times more than they should the gradients vary, within the level's systems."""
    channels, width = objective.channels, level.statistics.shape[1]
    span = round(WINDOW * max(1, 0.25 / objective.weight))  # rows whose gradients are summed
    excess, count = np.full(2, float(_IMAGINED_ROWS)), _IMAGINED_ROWS
    frames, every = objective.rows(level)
    limit = 4 * channels + 20  # on a squared residual
    for label in range(level.count):
        is_own = level.labels[frames] == label
        rows, inliers = every[is_own], ~level.outliers[frames[is_own]]
        if np.count_nonzero(inliers) < 2 * width:
            continue
        if not inliers.all():  # a heavy tail is excess, but a glitch would only hide the others
            residuals = _whitened(rows, rows[inliers])[:, -channels:]
            rows = rows[inliers | (np.square(residuals).sum(axis=1) < limit**2)]
        white = _whitened(rows, rows)
        residuals = white[:, -channels:]
        # Wild residuals are pulled in, or a single one could decide the result.
        squares = np.square(residuals).sum(axis=1, keepdims=True)
        residuals /= np.sqrt(np.maximum(squares / limit, 1))
        own = max(min(span, len(rows) // 3), 1)
        excess += gradient_variances(white, channels, own) / (1 - own / len(rows))
        count += len(rows)
    return max(float(np.maximum(excess / count, 1).mean()) / _CHANCE_EXCESS, 1)


def _whitened(rows: np.ndarray, by: np.ndarray) -> np.ndarray:
    return rows @ np.linalg.inv(whitening(by.T @ by / len(by))).T
