"""Frames to sufficient statistics.

A frame's row is z = [x(t-1), ..., x(t-lags), 1, x(t)], and an interval is S = Σ z zᵀ.
"""

from typing import Any

import numpy as np

from statecut.kernels.dynamics.rows import first_column, row_layout
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, load_first, store, store_first
from statecut.kernels.simd.tiles import TILE_ROWS, aligned_zeros, tile_product, whole_lanes

RUN = 64  # rows gathered for one call of `add_moments`


@kernel
def lagged_rows(series: np.ndarray, lags: int) -> np.ndarray:
    """The rows of frames `lags` to the last: (frames - lags, (lags + 1) * channels + 1)."""
    frames, channels = series.shape
    layout = row_layout(channels, lags)
    rows = np.empty((max(frames - lags, 0), layout.width))
    for t in range(lags, frames):
        row = rows[t - lags]
        row[layout.bias] = 1.0
        for back in range(lags + 1):
            first = first_column(layout, back)
            for c in range(channels):
                row[first + c] = series[t - back, c]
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


@inlined
def _add_to_row(total: np.ndarray, row: int, column: int, value: Any) -> None:
    if row < len(total):
        left = len(total) - column
        store_first(total, (row, column), left, value + load_first(total, (row, column), left, 0.0))


@kernel
def add_moments(rows: np.ndarray, count: int, total: np.ndarray) -> None:
    """Add S of the first `count` rows, which are padded to whole tiles, to a lower triangle."""
    for row in range(0, len(total), TILE_ROWS):
        for column in range(0, row + TILE_ROWS, LANES):
            a, b, c, d = tile_product(rows.T, rows, row, column, count)
            _add_to_row(total, row, column, a)
            _add_to_row(total, row + 1, column, b)
            _add_to_row(total, row + 2, column, c)
            _add_to_row(total, row + 3, column, d)


@kernel
def mirror(statistics: np.ndarray) -> None:
    """Copy each lower triangle to the upper."""
    for k in range(len(statistics)):
        for row in range(statistics.shape[1]):
            for column in range(row):
                statistics[k, column, row] = statistics[k, row, column]


@kernel
def labelled_statistics(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """S of the rows that bear each label from 0 to `count` - 1: (count, width, width)."""
    width = rows.shape[1]
    statistics = np.zeros((count, width, width))
    run, filled = aligned_zeros(RUN, whole_lanes(width)), 0
    for t in range(len(rows)):
        for column in range(0, width, LANES):
            store(run, (filled, column), load_first(rows, (t, column), width - column, 0.0))
        filled += 1
        if filled == RUN or t == len(rows) - 1 or labels[t + 1] != labels[t]:
            add_moments(run, filled, statistics[labels[t]])
            filled = 0
    mirror(statistics)
    return statistics
