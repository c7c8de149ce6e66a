"""Pooled edge and ridge responses of an image. A pixel's eight directions fill the eight lanes."""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, if_less, load, repeat, spread, store

EDGES, RIDGES = 0, LANES  # where each group of channels starts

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
def _respond(image: np.ndarray, soft: np.ndarray, i: int, line: np.ndarray) -> None:
    """Write the responses of row i to line[2:-2], from an image padded by 2 and `soft` by 1."""
    for j in range(len(line) - 4):
        across = repeat(image, (i + 2, j + 3)) - repeat(image, (i + 2, j + 1))
        down = repeat(image, (i + 3, j + 2)) - repeat(image, (i + 1, j + 2))
        first = across * load(_EDGE_FORMS, 0) + down * load(_EDGE_FORMS, 1)
        second = across * load(_EDGE_FORMS, 2) + down * load(_EDGE_FORMS, 3)
        edge = if_less(first, second, first, second)
        store(line, (j + 2, EDGES), if_less(edge, 0.0, 0.0, edge))
        twice = soft[i + 1, j + 1] + soft[i + 1, j + 1]
        ridge = (soft[i, j + 1] + soft[i + 2, j + 1] - twice) * load(_RIDGE_FORMS, 0)
        ridge += (soft[i + 1, j] + soft[i + 1, j + 2] - twice) * load(_RIDGE_FORMS, 1)
        ridge += (soft[i, j] + soft[i + 2, j + 2] - twice) * load(_RIDGE_FORMS, 2)
        ridge += (soft[i, j + 2] + soft[i + 2, j] - twice) * load(_RIDGE_FORMS, 3)
        store(line, (j + 2, RIDGES), if_less(ridge, 0.0, 0.0, ridge))


@inlined
def _binomial(values: np.ndarray, first: int, column: int) -> object:
    """Six rows from `first`, weighted 1, 5, 10, 10, 5, 1."""
    outer = load(values, (first, column)) + load(values, (first + 5, column))
    middle = load(values, (first + 1, column)) + load(values, (first + 4, column))
    inner = load(values, (first + 2, column)) + load(values, (first + 3, column))
    return outer * (1 / 32) + middle * (5 / 32) + inner * (10 / 32)


@kernel
def pool_responses(padded: np.ndarray, features: np.ndarray, energies: np.ndarray) -> None:
    """From images (n, 2s + 4, 2s + 4), write the first 16 channels of features (n, s, s, channels).

    `energies` (n, 2, s, s) receives the sum of each group of eight. The padding has no response.
    A cell is Σ b(i) b(j) response(2 × cell + (i, j) - 2), with b = (1, 5, 10, 10, 5, 1) / 32.
    Twins: `edge_responses`, `ridge_responses` and `pooled` in `reference.recognition`.
    """
    cells = features.shape[1]
    soft = np.empty((2 * cells + 2, 2 * cells + 2), np.float32)
    line = np.zeros((2 * cells + 4, 2 * LANES), np.float32)
    narrowed = np.zeros((2 * cells + 4, cells * 2 * LANES), np.float32)
    for n in range(len(padded)):
        image = padded[n]
        _soften(image, soft)
        for i in range(2 * cells):
            _respond(image, soft, i, line)
            for j in range(cells):
                for group in (EDGES, RIDGES):
                    store(narrowed, (i + 2, 2 * LANES * j + group), _binomial(line, 2 * j, group))
        for i in range(cells):
            for j in range(cells):
                for group in (EDGES, RIDGES):
                    pooled = _binomial(narrowed, 2 * i, 2 * LANES * j + group)
                    store(features, (n, i, j, group), pooled)
                    total = np.float32(0)
                    for direction in range(LANES):
                        total += features[n, i, j, np.uintp(group + direction)]
                    energies[n, group // LANES, i, j] = total


@kernel
def divide_groups(features: np.ndarray, divisors: np.ndarray) -> None:
    """Divide each group of eight channels by its entry of `divisors` (n, 2, s, s).

    Twin: `reference.recognition.divided`.
    """
    for n in range(len(features)):
        for i in range(features.shape[1]):
            for j in range(features.shape[2]):
                for group in (EDGES, RIDGES):
                    divisor = spread(divisors[n, group // LANES, i, j])
                    store(features, (n, i, j, group), load(features, (n, i, j, group)) / divisor)


@kernel
def resample(planes: np.ndarray, shifts: np.ndarray, out: np.ndarray) -> None:
    """Read planes (n, p, rows, columns) `shifts` (n, 2, rows, columns) away: bilinear, clamped.

    out(x) = planes(x + shifts(x)). Twin: `reference.recognition.resampled`.
    """
    count, depth, rows, columns = planes.shape
    for n in range(count):
        for i in range(rows):
            for j in range(columns):
                row, column = np.float32(i) + shifts[n, 0, i, j], np.float32(j) + shifts[n, 1, i, j]
                row = min(max(row, np.float32(0)), np.float32(rows - 1))
                column = min(max(column, np.float32(0)), np.float32(columns - 1))
                top, left = min(int(row), rows - 2), min(int(column), columns - 2)
                down, across = row - np.float32(top), column - np.float32(left)
                for p in range(depth):
                    a, b = planes[n, p, top, left], planes[n, p, top, left + 1]
                    c, d = planes[n, p, top + 1, left], planes[n, p, top + 1, left + 1]
                    upper, lower = a + across * (b - a), c + across * (d - c)
                    out[n, p, i, j] = upper + down * (lower - upper)
