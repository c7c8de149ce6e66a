"""Products of small double-precision matrices, a tile in registers at a time.

At these sizes BLAS spends half its time on calling and packing, and cannot skip the half of a
symmetric or triangular product that is known. Every matrix is padded with zeros to whole tiles.
Plain twin: NumPy's `@`.
"""

import numpy as np

from statecut.kernels.jit import inlined, shared
from statecut.kernels.simd.lanes import LANES, load, repeat, spread_double, store

TILE_ROWS, TILE_COLUMNS = 4, LANES

_CACHE_LINE = 64


def padded(array: np.ndarray) -> np.ndarray:
    """A copy that is a whole number of tiles along every axis."""
    result = np.zeros([size + -size % TILE_COLUMNS for size in array.shape])
    result[tuple(map(slice, array.shape))] = array
    return result


@inlined
def whole_lanes(count: int) -> int:
    """`count`, rounded up to a multiple of LANES."""
    return count + -count % LANES


@inlined
def whole_tiles(rows: int) -> int:
    """`rows`, rounded up to a multiple of TILE_ROWS."""
    return rows + -rows % TILE_ROWS


@shared
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A matrix that starts on a cache line: lanes that straddle two take twice as long."""
    space = np.zeros(rows * columns + LANES)
    skipped = -np.int64(space.ctypes.data) % _CACHE_LINE // space.itemsize
    return space[skipped : skipped + rows * columns].reshape(rows, columns)


@inlined
def tile_product(left: np.ndarray, right: np.ndarray, row: int, column: int, depth: int) -> tuple:
    """The tile at (row, column) of left[:, :depth] @ right[:depth]. `left` may be transposed."""
    a = b = c = d = spread_double(0.0)
    for k in range(depth):
        own = load(right, (k, column))
        a += repeat(left, (row, k)) * own
        b += repeat(left, (row + 1, k)) * own
        c += repeat(left, (row + 2, k)) * own
        d += repeat(left, (row + 3, k)) * own
    return a, b, c, d


@inlined
def add_tile(
    out: np.ndarray,
    base: np.ndarray,
    sign: float,
    left: np.ndarray,
    right: np.ndarray,
    row: int,
    column: int,
    depth: int,
) -> None:
    """That tile of out = base + sign * left @ right."""
    a, b, c, d = tile_product(left, right, row, column, depth)
    store(out, (row, column), load(base, (row, column)) + sign * a)
    store(out, (row + 1, column), load(base, (row + 1, column)) + sign * b)
    store(out, (row + 2, column), load(base, (row + 2, column)) + sign * c)
    store(out, (row + 3, column), load(base, (row + 3, column)) + sign * d)


@inlined
def add_product(
    out: np.ndarray, base: np.ndarray, sign: float, left: np.ndarray, right: np.ndarray, depth: int
) -> None:
    """out = base + sign * left @ right, where `right` has `depth` rows before its padding."""
    for row in range(0, out.shape[0], TILE_ROWS):
        for column in range(0, out.shape[1], TILE_COLUMNS):
            add_tile(out, base, sign, left, right, row, column, depth)


@inlined
def add_lower_product(
    out: np.ndarray, base: np.ndarray, lower: np.ndarray, right: np.ndarray, depth: int
) -> None:
    """out = base + lower @ right, for a lower triangular matrix."""
    for row in range(0, out.shape[0], TILE_ROWS):
        for column in range(0, out.shape[1], TILE_COLUMNS):
            add_tile(out, base, 1.0, lower, right, row, column, min(depth, row + TILE_ROWS))


@inlined
def add_symmetric_product(
    out: np.ndarray, base: np.ndarray, sign: float, left: np.ndarray, right: np.ndarray, depth: int
) -> None:
    """`add_product` for a result that is symmetric, and made exactly so."""
    for row in range(0, len(out), TILE_ROWS):
        for column in range(0, row + TILE_ROWS, TILE_COLUMNS):
            add_tile(out, base, sign, left, right, row, column, depth)
    for row in range(len(out)):
        for column in range(row):
            out[column, row] = out[row, column]
