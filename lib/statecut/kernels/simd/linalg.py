"""Linear algebra on matrices so small that a call to LAPACK would cost more than the work.

Plain twins: `numpy.linalg.cholesky`, `solve` and `inv`.
"""

from typing import Any

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import (
    LANES,
    if_less,
    lane_numbers,
    load,
    repeat,
    spread_double,
    square_root,
    store,
)


@kernel
def cholesky(upper: np.ndarray, size: int) -> None:
    """Overwrite the upper triangle of the leading `size` × `size` block with U, where UᵀU is it.

    Rows are whole lanes long, and all else in them is spoilt. A block that is not positive
    definite gives NaN.
    """
    for i in range(size):
        scale = 1.0
        for column in range(i - i % LANES, size, LANES):
            rest = load(upper, (i, column))
            for k in range(i):
                rest = rest - repeat(upper, (k, i)) * load(upper, (k, column))
            store(upper, (i, column), rest)
            if column <= i:
                scale = 1.0 / np.sqrt(upper[i, i])
            store(upper, (i, column), rest * scale)


@kernel
def inverse_root(upper: np.ndarray, root: np.ndarray, size: int) -> None:
    """From `cholesky`'s U, write the lower R = U⁻ᵀ, so that RᵀR is the block's inverse."""
    for i in range(size):
        scale = 1.0 / upper[i, i]
        for column in range(0, size, LANES):
            apart = lane_numbers() + (column - i)
            rest = if_less(apart * apart, 0.5, 1.0, 0.0)
            for k in range(column, i):
                rest = rest - repeat(upper, (k, i)) * load(root, (k, column))
            store(root, (i, column), rest * scale)


@kernel
def solve_lower(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite the first `size` entries of `vector` with L⁻¹ vector."""
    for i in range(size):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]


@inlined
def packed_row(row: int) -> int:
    """Where a row begins in a packed lower triangle."""
    return row * (row + 1) // 2


@inlined
def eliminate(work: np.ndarray, j: int, width: int) -> Any:
    """One column of Cholesky's method on eight packed matrices. Returns the squared pivots."""
    own, pivot = packed_row(j), spread_double(1.0)
    inverse = pivot
    for i in range(j, width, 4):
        p, q = packed_row(i), packed_row(min(i + 1, width - 1))
        r, s = packed_row(min(i + 2, width - 1)), packed_row(min(i + 3, width - 1))
        a, b, c, d = load(work, p + j), load(work, q + j), load(work, r + j), load(work, s + j)
        for k in range(j):
            known = load(work, own + k)
            a, b = a - known * load(work, p + k), b - known * load(work, q + k)
            c, d = c - known * load(work, r + k), d - known * load(work, s + k)
        if i == j:
            pivot, inverse = a, 1.0 / square_root(a)
        store(work, p + j, a * inverse)
        store(work, q + j, b * inverse)
        store(work, r + j, c * inverse)
        store(work, s + j, d * inverse)
    return pivot
