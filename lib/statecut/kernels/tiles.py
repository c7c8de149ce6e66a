"""Products of small double-precision matrices, a tile in registers at a time.

At these sizes BLAS spends half its time on calling and packing, and cannot skip the half of a
symmetric or triangular product that is known. Every matrix is padded with zeros to whole tiles.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from statecut.kernels.jit import inlined

TILE_ROWS, TILE_COLUMNS = 4, 8

_ROW = ir.VectorType(ir.DoubleType(), TILE_COLUMNS)
_FIRST_LANE = ir.VectorType(ir.IntType(32), TILE_COLUMNS)(0)


def padded(array: np.ndarray) -> np.ndarray:
    """A copy that is a whole number of tiles along every axis."""
    result = np.zeros([size + -size % TILE_COLUMNS for size in array.shape])
    result[tuple(map(slice, array.shape))] = array
    return result


def _add_tile(
    _: Any, out: Any, base: Any, sign: Any, left: Any, right: Any, row: Any, column: Any, depth: Any
) -> Any:
    """The tile at (row, column) of out = base + sign * left[:, :depth] @ right[:depth].

    Only `left` may be transposed. Nothing is checked.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, base, left, right = (
            (signature.args[k], context.make_array(signature.args[k])(context, builder, values[k]))
            for k in (0, 1, 3, 4)
        )
        row, column, depth = values[5:]
        rows = [builder.add(row, cgutils.intp_t(k)) for k in range(TILE_ROWS)]

        def cell(matrix: Any, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, matrix[0], matrix[1], index)

        def span(matrix: Any, row: Any) -> Any:
            return builder.bitcast(cell(matrix, row, column), _ROW.as_pointer())

        def add_multiple(total: Any, number: Any, vector: Any) -> Any:
            first = builder.insert_element(_ROW(ir.Undefined), number, ir.IntType(32)(0))
            spread = builder.shuffle_vector(first, first, _FIRST_LANE)
            term = builder.fmul(spread, vector, flags=["contract"])
            return builder.fadd(total, term, flags=["contract"])

        totals = [cgutils.alloca_once_value(builder, _ROW(None)) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            vector = builder.load(span(right, loop.index), align=8)
            for own, total in zip(rows, totals, strict=True):
                number = builder.load(cell(left, own, loop.index))
                builder.store(add_multiple(builder.load(total), number, vector), total)
        for own, total in zip(rows, totals, strict=True):
            start = builder.load(span(base, own), align=8)
            builder.store(
                add_multiple(start, values[2], builder.load(total)), span(out, own), align=8
            )

    if not out.layout == base.layout == right.layout == "C":
        return None
    return types.void(out, base, types.float64, left, right, *[types.intp] * 3), generate


add_tile: Any = intrinsic(_add_tile)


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
