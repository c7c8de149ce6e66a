"""Separable blurs, as products with banded matrices. BLAS would spend its time on the zeros."""

from typing import NamedTuple, Self

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, load_first, repeat, spread, store_first
from statecut.kernels.simd.tiles import TILE_ROWS


class Band(NamedTuple):
    """A (steps, cells) matrix, padded with zeros to whole lanes of cells."""

    weights: np.ndarray
    spans: np.ndarray  # (cells, 2): each cell's first step, and the one after its last

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        """From (cells, steps), whose rows' nonzero runs move to the right."""
        used, spare = matrix != 0, ((0, -len(matrix) % LANES), (0, 0))
        spans = np.column_stack([used.argmax(axis=1), len(used.T) - used[:, ::-1].argmax(axis=1)])
        weights = np.ascontiguousarray(np.pad(matrix, spare).T, np.float32)
        return cls(weights, np.pad(spans, spare, mode="edge"))


@inlined
def _write_tile(
    left: np.ndarray, right: np.ndarray, row: int, column: int, span: tuple, out: np.ndarray
) -> None:
    """That tile of out = left @ right, summed over the `span` alone. `left` has whole tiles."""
    a = b = c = d = spread(0.0)
    for k in range(*span):
        own = load_first(right, (k, column), right.shape[1] - column, 0.0)
        a += repeat(left, (row, k)) * own
        b += repeat(left, (row + 1, k)) * own
        c += repeat(left, (row + 2, k)) * own
        d += repeat(left, (row + 3, k)) * own
    for n, own in enumerate((a, b, c, d)):
        if row + n < len(out):
            store_first(out, (row + n, column), out.shape[1] - column, own)


@kernel
def blur(planes: np.ndarray, down: Band, across: Band, out: np.ndarray) -> None:
    """out[n] = downᵀ planes[n] across. Plain twin: NumPy's `@`."""
    _, rows, columns = out.shape
    half = np.empty((down.weights.shape[1], planes.shape[2]), np.float32)
    for n in range(len(planes)):
        plane, own = planes[n], out[n]
        for row in range(0, rows, TILE_ROWS):
            span = down.spans[row, 0], down.spans[row + TILE_ROWS - 1, 1]
            for column in range(0, plane.shape[1], LANES):
                _write_tile(down.weights.T, plane, row, column, span, half)
        for column in range(0, columns, LANES):
            span = across.spans[column, 0], across.spans[column + LANES - 1, 1]
            for row in range(0, rows, TILE_ROWS):
                _write_tile(half, across.weights, row, column, span, own)
