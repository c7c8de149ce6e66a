"""Pooled edge and ridge responses of an image. A pixel's eight directions fill the eight lanes."""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import (
    LANES,
    if_less,
    larger,
    load,
    repeat,
    spread,
    square_root,
    store,
    sum_of,
)

_ROOT_2 = np.sqrt(2)
# A gradient is split between the two nearest of eight directions by the parallelogram rule, which
# needs no angle: a direction gets the smaller of two linear forms in (across, down), if positive.
_EDGE_FORMS = np.array(
    [
        [1, _ROOT_2, 1, -_ROOT_2, -1, -_ROOT_2, 1, _ROOT_2],
        [1, 0, 1, 0, 1, 0, -1, 0],
        [1, 0, -1, 0, -1, 0, -1, 0],
        [-1, _ROOT_2, 1, _ROOT_2, -1, -_ROOT_2, -1, -_ROOT_2],
    ],
    np.float32,
)
# Second differences down, across and along both diagonals: valleys first, then crests.
_RIDGE_FORMS = np.hstack([np.diag([1, 1, 0.5, 0.5]), -np.diag([1, 1, 0.5, 0.5])]).astype(np.float32)
_SOFTENING = np.float32(1 / 6)  # a neighbour's weight in the blur that precedes second differences


@inlined
def _soften(image: np.ndarray, soft: np.ndarray) -> None:
    """Blur by 3 × 3 pixels, which takes one off each side."""
    side, centre = _SOFTENING, np.float32(1) - _SOFTENING - _SOFTENING
    for i in range(soft.shape[0]):
        above, here, below = image[i], image[i + 1], image[i + 2]
        for j in range(soft.shape[1]):
            left = side * (above[j] + below[j]) + centre * here[j]
            middle = side * (above[j + 1] + below[j + 1]) + centre * here[j + 1]
            right = side * (above[j + 2] + below[j + 2]) + centre * here[j + 2]
            soft[i, j] = side * (left + right) + centre * middle


@inlined
def _pad(image: np.ndarray, padded: np.ndarray) -> None:
    """Repeat the border twice."""
    side = len(image)
    for i in range(side + 4):
        source, target = image[min(max(i - 2, 0), side - 1)], padded[i]
        for j in range(side):
            target[j + 2] = source[j]
        target[0] = target[1] = source[0]
        target[side + 2] = target[side + 3] = source[side - 1]


@inlined
def _edges(image: np.ndarray, i: int, line: np.ndarray) -> None:
    """Write the responses of row i to line[2:-2], from an image padded by 2."""
    for j in range(len(line) - 4):
        across = repeat(image, (i + 2, j + 3)) - repeat(image, (i + 2, j + 1))
        down = repeat(image, (i + 3, j + 2)) - repeat(image, (i + 1, j + 2))
        first = across * load(_EDGE_FORMS, 0) + down * load(_EDGE_FORMS, 1)
        second = across * load(_EDGE_FORMS, 2) + down * load(_EDGE_FORMS, 3)
        store(line, j + 2, larger(if_less(first, second, first, second), 0.0))


@inlined
def _ridges(soft: np.ndarray, i: int, curves: np.ndarray, line: np.ndarray) -> None:
    """The same from a softened image, which is padded by 1."""
    above, here, below = soft[i], soft[i + 1], soft[i + 2]
    for j in range(len(line) - 4):
        twice = here[j + 1] + here[j + 1]
        curves[0, j] = above[j + 1] + below[j + 1] - twice
        curves[1, j] = here[j] + here[j + 2] - twice
        curves[2, j] = above[j] + below[j + 2] - twice
        curves[3, j] = above[j + 2] + below[j] - twice
    for j in range(len(line) - 4):
        ridge = repeat(curves, (0, j)) * load(_RIDGE_FORMS, 0)
        ridge += repeat(curves, (1, j)) * load(_RIDGE_FORMS, 1)
        ridge += repeat(curves, (2, j)) * load(_RIDGE_FORMS, 2)
        ridge += repeat(curves, (3, j)) * load(_RIDGE_FORMS, 3)
        store(line, j + 2, larger(ridge, 0.0))


@inlined
def _binomial(values: np.ndarray, first: int, column: int) -> object:
    """Six rows from `first`, weighted 1, 5, 10, 10, 5, 1."""
    outer = load(values, (first, column)) + load(values, (first + 5, column))
    middle = load(values, (first + 1, column)) + load(values, (first + 4, column))
    inner = load(values, (first + 2, column)) + load(values, (first + 3, column))
    return outer * (1 / 32) + middle * (5 / 32) + inner * (10 / 32)


@kernel
def pool_responses(images: np.ndarray, features: np.ndarray, energies: np.ndarray) -> None:
    """From images (n, 2s, 2s), write the first groups of eight channels of (n, s, s, channels).

    `energies` (n, groups, s, s) receives each group's sum. The last group is ridges, and any before
    it is edges. A cell is Σ b(i) b(j) response(2 × cell + (i, j) - 2), with no response beyond the
    border and b = (1, 5, 10, 10, 5, 1) / 32.
    Twins: `edge_responses`, `ridge_responses` and `pooled` in `reference.recognition`.
    """
    groups, cells, side = energies.shape[1], features.shape[1], images.shape[1]
    padded, curves = np.empty((side + 4, side + 4), np.float32), np.empty((4, side), np.float32)
    soft = np.empty((side + 2, side + 2), np.float32)
    line = np.zeros((side + 4, LANES), np.float32)
    narrowed = np.zeros((side + 4, cells * LANES), np.float32)
    for n in range(len(images)):
        _pad(images[n], padded)
        _soften(padded, soft)
        for group in range(groups):
            for i in range(side):
                if group < groups - 1:
                    _edges(padded, i, line)
                else:
                    _ridges(soft, i, curves, line)
                for j in range(cells):
                    store(narrowed, (i + 2, LANES * j), _binomial(line, 2 * j, 0))
            for i in range(cells):
                for j in range(cells):
                    pooled = _binomial(narrowed, 2 * i, LANES * j)
                    store(features, (n, i, j, LANES * group), pooled)
                    energies[n, group, i, j] = sum_of(pooled)


@kernel
def normalise_groups(features: np.ndarray, divisors: np.ndarray) -> None:
    """Each group of eight channels becomes √(group / its entry of `divisors` (n, groups, s, s)).

    Twin: `reference.recognition.divided`.
    """
    for n in range(len(features)):
        for i in range(features.shape[1]):
            for group in range(divisors.shape[1]):
                for j in range(features.shape[2]):
                    cell = n, i, j, LANES * group
                    own = load(features, cell) / spread(divisors[n, group, i, j])
                    store(features, cell, square_root(own))


@kernel
def resample(planes: np.ndarray, shifts: np.ndarray, out: np.ndarray) -> None:
    """Read planes (n, p, rows, columns) `shifts` (n, 2, rows, columns) away: bilinear, clamped.

    out(x) = planes(x + shifts(x)). Twin: `reference.recognition.resampled`.
    """
    count, depth, rows, columns = planes.shape
    size, zero = rows * columns, np.float32(0)
    corners = np.empty(size, np.uint32)  # found in a loop of their own, so that it vectorises
    downs, acrosses = np.empty(size, np.float32), np.empty(size, np.float32)
    sources, targets = planes.reshape(count, depth, size), out.reshape(count, depth, size)
    for n in range(count):
        for i in range(rows):
            for j in range(columns):
                row = min(max(np.float32(i) + shifts[n, 0, i, j], zero), np.float32(rows - 1))
                column = np.float32(np.int32(j)) + shifts[n, 1, i, j]
                column = min(max(column, zero), np.float32(columns - 1))
                top = np.int32(min(row, np.float32(rows - 2)))
                left = np.int32(min(column, np.float32(columns - 2)))
                at = np.uintp(i * columns + j)
                corners[at] = top * columns + left
                downs[at], acrosses[at] = row - np.float32(top), column - np.float32(left)
        for p in range(depth):
            source, target = sources[n, p], targets[n, p]
            right, below, diagonal = source[1:], source[columns:], source[columns + 1 :]
            for x in range(size):
                a, b = source[corners[x]], right[corners[x]]
                c, d = below[corners[x]], diagonal[corners[x]]
                upper, lower = a + acrosses[x] * (b - a), c + acrosses[x] * (d - c)
                target[x] = upper + downs[x] * (lower - upper)
