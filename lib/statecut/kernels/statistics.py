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


@kernel
def labelled_statistics(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """S of the rows that bear each label from 0 to `count` - 1: (count, width, width)."""
    width = rows.shape[1]
    statistics = np.zeros((count, width * width))
    product = np.empty((width, width))
    flat = product.reshape(-1)
    start = 0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or labels[end] != labels[start]:
            np.dot(rows[start:end].T, rows[start:end], product)
            total = statistics[labels[start]]
            for entry in range(len(flat)):
                total[entry] += flat[entry]
            start = end
    return statistics.reshape(count, width, width)
