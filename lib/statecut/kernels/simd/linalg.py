"""Linear algebra on matrices so small that a call to LAPACK would cost more than the work.

Plain twins: `numpy.linalg.cholesky`, `solve` and `inv`.
"""

from typing import Any

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import load, spread_double, square_root, store


@kernel
def cholesky(matrix: np.ndarray, size: int) -> float:
    """Overwrite the leading `size` × `size` block with its lower factor; return log |block|.

    Reads and writes the lower triangle only. Returns NaN where it is not positive definite.
    """
    log_determinant = 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest / matrix[j, j]
            elif rest > 0.0:
                matrix[i, i] = np.sqrt(rest)
                log_determinant += np.log(rest)
            else:
                return np.nan
    return log_determinant


@kernel
def solve_lower(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite the first `size` entries of `vector` with L⁻¹ vector."""
    for i in range(size):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]


@kernel
def solve_upper(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite the first `size` entries of `vector` with L⁻ᵀ vector."""
    for i in range(size - 1, -1, -1):
        solved = vector[i] / factor[i, i]
        vector[i] = solved
        for k in range(i):
            vector[k] -= factor[i, k] * solved


@kernel
def invert_lower(factor: np.ndarray, inverse: np.ndarray, size: int) -> None:
    """Write L⁻¹, with zeros above the diagonal, to the leading block of `inverse`."""
    for i in range(size):
        for j in range(size):
            inverse[i, j] = 0.0
        inverse[i, i] = 1.0
        for k in range(i):
            entry = factor[i, k]
            for j in range(k + 1):
                inverse[i, j] -= entry * inverse[k, j]
        for j in range(i + 1):
            inverse[i, j] /= factor[i, i]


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
