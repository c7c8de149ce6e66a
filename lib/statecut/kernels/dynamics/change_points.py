"""Kernel change-point detection on the summed-area table of a Gram matrix.

sums[i, j] is the sum of gram[:i, :j], so that a run of blocks has its S = |sum of vectors|² in
three look-ups. A piece of n blocks scores S / (n + prior). Plain twins:
tests/reference/behaviours.py.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel

PARTS = 8  # a piece's own variation is measured between this many parts of it


@inlined
def _square(sums: np.ndarray, start: int, end: int) -> float:
    return sums[end, end] + sums[start, start] - 2 * sums[end, start]


@kernel
def best_cuts(sums: np.ndarray, prior: float, penalty: float) -> tuple[np.ndarray, float]:
    """The edges and the score of the best pieces: best[j] = max best[i] + score(i, j) - penalty."""
    blocks = len(sums) - 1
    best, before = np.zeros(blocks + 1), np.zeros(blocks + 1, np.int64)
    corners = np.empty(blocks + 1)
    for end in range(blocks + 1):
        corners[end], top = sums[end, end], -np.inf
        for start in range(end):
            square = corners[end] + corners[start] - 2 * sums[end, start]
            value = best[start] + square / (end - start + prior)
            if value > top:
                top, before[end] = value, start
        best[end] = top - penalty if end else 0.0
    edges, first = np.full(blocks + 1, blocks), blocks
    while edges[first]:
        edges[first - 1], first = before[edges[first]], first - 1
    return edges[first:], best[blocks] + penalty * (blocks - first)


@kernel
def variation(sums: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """The sum of squares between the parts of a piece, and its degrees of freedom."""
    length = end - start
    parts, total = min(PARTS, length), -_square(sums, start, end) / length
    for part in range(parts):
        a, b = start + length * part // parts, start + length * (part + 1) // parts
        total += _square(sums, a, b) / (b - a)
    return total, parts - 1


@inlined
def _split(sums: np.ndarray, start: int, cut: int, end: int, prior: float) -> float:
    left, right = _square(sums, start, cut), _square(sums, cut, end)
    whole = _square(sums, start, end) / (end - start + prior)
    return left / (cut - start + prior) + right / (end - cut + prior) - whole


@kernel
def prune(sums: np.ndarray, edges: np.ndarray, prior: float, least: float) -> int:
    """Drop the weakest cut until each has gain * (F - 1) >= least. Returns the edge count.

    F is the ratio of the mean square between two pieces to that within them. The two cuts beside
    a dropped one move to their best places.
    """
    count = len(edges)
    while count > 2:
        weakest, place = np.inf, 0
        for n in range(1, count - 1):
            start, cut, end = edges[n - 1], edges[n], edges[n + 1]
            (left, a), (right, b) = variation(sums, start, cut), variation(sums, cut, end)
            ratio = _split(sums, start, cut, end, 0.0) * (a + b) / max(left + right, 1e-9)
            strength = max(_split(sums, start, cut, end, prior), 0.0) * (ratio - 1)
            if strength < weakest:
                weakest, place = strength, n
        if weakest >= least:
            break
        count -= 1
        for n in range(place, count):
            edges[n] = edges[n + 1]
        for n in range(max(place - 1, 1), min(place + 1, count - 1)):
            top = -np.inf
            for cut in range(edges[n - 1] + 1, edges[n + 1]):
                gain = _split(sums, edges[n - 1], cut, edges[n + 1], prior)
                if gain > top:
                    top, edges[n] = gain, cut
    return count
