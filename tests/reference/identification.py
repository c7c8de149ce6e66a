"""Equation 4 written directly on frames."""

import numpy as np


def ridge_fit(series, lags, ridge):
    """F and g at δ² = `ridge`."""
    before = np.hstack([series[lags - lag : len(series) - lag] for lag in range(1, lags + 1)])
    after = series[lags:]
    X0, X1 = (before - before.mean(axis=0)).T, (after - after.mean(axis=0)).T
    if ridge == 0:
        F = X1 @ np.linalg.pinv(X0, rcond=1e-7)
    else:
        F = X1 @ X0.T @ np.linalg.inv(X0 @ X0.T + ridge * np.eye(len(X0)))
    g = after.mean(axis=0) - F @ before.mean(axis=0)
    return F, g, after - before @ F.T - g


def radius(F):
    n, size = F.shape
    return np.abs(np.linalg.eigvals(np.vstack([F, np.eye(size - n, size)]))).max()


def row_sum(F):
    return np.abs(F).sum(axis=1).max()
