"""Frames to sufficient statistics.

A frame's row is z = [x(t-1), ..., x(t-lags), 1, x(t)], and an interval is S = Σ z zᵀ.
"""

import numpy as np

from statecut.kernels.jit import kernel


@kernel
def lagged_rows(series: np.ndarray, lags: int) -> np.ndarray:
    """The rows of frames `lags` to the last: (frames - lags, (lags + 1) * channels + 1)."""
    frames, channels = series.shape
    bias = lags * channels
    rows = np.empty((max(frames - lags, 0), bias + 1 + channels))
    for t in range(lags, frames):
        row = rows[t - lags]
        for lag in range(lags):
            for c in range(channels):
                row[lag * channels + c] = series[t - 1 - lag, c]
        row[bias] = 1.0
        for c in range(channels):
            row[bias + 1 + c] = series[t, c]
    return rows


@kernel
def interval_statistics(rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """S of each `rows[start:end]`: (intervals, width, width). An empty interval gives zeros."""
    width = rows.shape[1]
    statistics = np.zeros((len(starts), width, width))
    for k in range(len(starts)):
        if ends[k] > starts[k]:
            own = rows[starts[k] : ends[k]]
            np.dot(own.T, own, statistics[k])
    return statistics
