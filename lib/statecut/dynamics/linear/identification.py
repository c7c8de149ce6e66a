"""Identifying one stable system from sequences (Kawashima and Matsuyama, section 3.1)."""

from typing import Literal

import numpy as np

from statecut.kernels.dynamics import identification
from statecut.kernels.dynamics.rows import row_layout
from statecut.kernels.dynamics.statistics import lagged_rows

Constraint = Literal["gershgorin", "spectral"] | None

_CODES = {
    "gershgorin": identification.GERSHGORIN,
    "spectral": identification.SPECTRAL,
    None: identification.UNCONSTRAINED,
}
_NOISE_FLOOR = 1e-10  # of a channel's variance: keeps Q positive definite with very few frames


def constraint_code(constraint: Constraint) -> int:
    """The kernels' number for a constraint's name."""
    if constraint not in list(_CODES):
        raise ValueError(f"constraint must be one of {list(_CODES)}, not {constraint!r}.")
    return _CODES[constraint]


def identify_parameters(
    arrays: list[np.ndarray], lags: int, constraint: Constraint
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F, g and Q for frames of about unit scale. Steps that touch a missing value are left out."""
    code, channels = constraint_code(constraint), arrays[0].shape[1]
    statistics = np.zeros((row_layout(channels, lags).width,) * 2)
    for array in arrays:
        if len(array) > lags:
            rows = lagged_rows(array, lags)
            rows = rows[~np.isnan(rows).any(axis=1)]
            statistics += rows.T @ rows
    if not statistics.any():
        raise ValueError(
            f"Identifying a system with lags={lags} needs {lags + 1} complete frames in a row."
        )
    F, g, _ = identification.identify(statistics, channels, code, identification.STABILITY_LIMIT)
    return F, g, fitted_noise(statistics, F, g)


def fitted_noise(statistics: np.ndarray, F: np.ndarray, g: np.ndarray) -> np.ndarray:
    """Q: the covariance of the one-step residuals, kept positive definite."""
    count = statistics[F.shape[1], F.shape[1]]
    variances, axes = np.linalg.eigh(identification.residual_scatter(statistics, F, g) / count)
    return (axes * np.maximum(variances, _NOISE_FLOOR * max(1.0, variances[-1]))) @ axes.T
