"""Tree-structured vector quantisation of a signal's windows, and sums over the symbols.

A window is `taps` successive rows of a signal, flattened, in one of three views. Its symbol is the
leaf that it reaches in a tree of two levels, by going to the nearest centre at each. A missing
value takes no part in any mean or distance. Plain twins: tests/reference/behaviours.py.
"""

from typing import Any

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import (
    LANES,
    if_less,
    larger,
    largest_of,
    load,
    load_first,
    spread,
    store_first,
    sum_of,
    trailing_zeros,
    where_less,
)

BRANCHES = 2 * LANES
SYMBOLS = BRANCHES**2
VALUES, SHAPE, SLOPES = range(3)  # the views: as it is; centred and scaled; differenced and scaled
UNUSED = 1e6  # a centre that is nearest to nothing

_WINDOWS_PER_CENTRE = 4
_LLOYD_ROUNDS = 3
_GOLDEN = (5**0.5 - 1) / 2


@kernel
def halved(frames: np.ndarray) -> np.ndarray:
    """The mean of each pair of rows. Where one value of a pair is missing, it is the other."""
    half = np.empty(((len(frames) + 1) // 2, frames.shape[1]), np.float32)
    for t in range(len(half)):
        later = min(2 * t + 1, len(frames) - 1)
        for c in range(frames.shape[1]):
            a, b = frames[2 * t, c], frames[later, c]
            half[t, c] = b if a != a else a if b != b else np.float32(0.5) * (a + b)
    return half


@inlined
def _if_seen(values: Any, then: Any) -> Any:
    return if_less(values, np.inf, then, 0.0)


@kernel
def windows(frames: np.ndarray, starts: np.ndarray, taps: int, view: int, floor: float) -> tuple:
    """The window at each start, and its size s: the root mean square of its SHAPE or SLOPES.

    Those two views are divided by s + floor. With under a quarter of the values seen, s is NaN.
    """
    channels, flat = frames.shape[1], frames.reshape(-1)
    length = (taps - (view == SLOPES)) * channels
    seen, sizes = np.empty((len(starts), length), np.float32), np.empty(len(starts), np.float32)
    means = np.zeros((len(starts), length if view == SHAPE else 0), np.float32)
    for n in range(len(starts) if view == SHAPE else 0):
        for c in range(0, channels, LANES):
            total = count = spread(0.0)
            for i in range(starts[n] * channels + c, (starts[n] + taps) * channels, channels):
                values = load_first(flat, i, channels - c, 0.0)
                total, count = total + _if_seen(values, values), count + _if_seen(values, 1.0)
            for i in range(c, length, channels):
                store_first(means, (n, i), channels - c, total / count)
    for n in range(len(starts)):
        first, total, count = starts[n] * channels, spread(0.0), spread(0.0)
        for i in range(0, length, LANES):
            values = load_first(flat, first + i, length - i, np.nan)
            if view == SLOPES:
                values = load_first(flat, first + i + channels, length - i, 0.0) - values
            elif view == SHAPE:
                values = values - load_first(means, (n, i), length - i, 0.0)
            store_first(seen, (n, i), length - i, values)
            total, count = total + _if_seen(values, values * values), count + _if_seen(values, 1.0)
        is_seen = 4 * sum_of(count) >= length
        sizes[n] = np.sqrt(sum_of(total) / sum_of(count)) if is_seen else np.nan
    for n in range(len(starts) if view != VALUES else 0):
        gain = 1 / (sizes[n] + floor)
        for i in range(0, length, LANES):
            store_first(seen, (n, i), length - i, load_first(seen, (n, i), length - i, 0.0) * gain)
    return seen, sizes


@inlined
def _nearest(seen: np.ndarray, n: int, tree: np.ndarray, node: int) -> int:
    low = high = spread(0.0)
    for i in range(np.uintp(seen.shape[1])):
        value = seen[np.uintp(n), i]
        if value == value:
            a, b = load(tree, (node, i, 0)) - value, load(tree, (node, i, LANES)) - value
            low, high = low - a * a, high - b * b
    best = largest_of(larger(low, high))
    return trailing_zeros(~(where_less(low, best) | where_less(high, best) << LANES))


@kernel
def leaves(seen: np.ndarray, tree: np.ndarray) -> np.ndarray:
    """Each window's symbol. `tree` is (1 + BRANCHES, values, BRANCHES), with the root last."""
    symbols = np.empty(len(seen), np.int16)
    for n in range(len(seen)):
        symbols[n] = _nearest(seen, n, tree, BRANCHES)
    for n in range(len(seen)):
        symbols[n] = symbols[n] * BRANCHES + _nearest(seen, n, tree, symbols[n])
    return symbols


@kernel
def grow_tree(seen: np.ndarray, resolution: float) -> np.ndarray:
    """Lloyd's k-means at the root and then in each branch, from windows spread through time.

    A centre is dropped if its root mean square distance from an earlier one is under `resolution`.
    """
    length = seen.shape[1]
    tree = np.full((BRANCHES + 1, length, BRANCHES), UNUSED, np.float32)
    branch, members = np.full(len(seen), BRANCHES), np.empty(len(seen), np.int64)
    for node in range(BRANCHES, -1, -1):
        size = 0
        for n in range(len(seen)):
            members[size] = n
            size += branch[n] == node
        centres = min(BRANCHES, -(-size // _WINDOWS_PER_CENTRE))
        for k in range(centres):
            for i in range(length):
                value = seen[members[int((k + 0.5) * _GOLDEN % 1 * size)], i]
                tree[node, i, k] = value if value == value else 0.0
        for _ in range(_LLOYD_ROUNDS):
            sums = np.zeros((2, BRANCHES, length), np.float32)
            for n in members[:size]:
                k = _nearest(seen, n, tree, node)
                for i in range(length):
                    value = seen[n, i]
                    sums[0, k, i] += value if value == value else np.float32(0)
                    sums[1, k, i] += np.float32(value == value)
            for k in range(centres):
                for i in range(length):
                    if sums[1, k, i]:
                        tree[node, i, k] = sums[0, k, i] / sums[1, k, i]
        for k in range(centres):
            for earlier in range(k):
                square = 0.0
                for i in range(length):
                    square += (tree[node, i, k] - tree[node, i, earlier]) ** 2
                for i in range(length if square < length * resolution**2 else 0):
                    tree[node, i, k] = UNUSED
        for n in members[: size if node == BRANCHES else 0]:
            branch[n] = _nearest(seen, n, tree, node)
    return tree


@kernel
def count_runs(symbols: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> None:
    """Add 1 to counts[rows[t], symbol] where a run starts, and to the last column at every symbol.

    A negative symbol or row is skipped.
    """
    last = -1
    for t in range(len(symbols)):
        if symbols[t] >= 0 and rows[t] >= 0:
            counts[rows[t], symbols[t]] += symbols[t] != last
            counts[rows[t], SYMBOLS] += 1
        last = symbols[t]


@kernel
def add_scores(symbols: np.ndarray, table: np.ndarray, scores: np.ndarray) -> None:
    """The transpose of `count_runs`: add a row of `table` to scores[t] for each count at t."""
    last = -1
    for t in range(len(symbols)):
        if symbols[t] >= 0:
            symbol, starts = np.uintp(symbols[t]), np.float32(symbols[t] != last)
            for k in range(scores.shape[1]):
                scores[t, k] += table[SYMBOLS, k] + starts * table[symbol, k]
        last = symbols[t]


@kernel
def window_means(frames: np.ndarray, middles: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """(middles, reaches, 2 * channels): local means of x(t), and of sqrt |x(t) - x(t - 1)|.

    Each is over the frames within a reach of a middle. `middles` must ascend. Where nothing is
    seen, a mean is that of the next reach, and past the last one it is 0.
    """
    channels = frames.shape[1]
    means = np.zeros((len(middles), len(reaches), 2 * channels), np.float32)
    span = 2 * reaches.max() + 2  # of the running sums, only so many are kept
    sums, counts, done = np.zeros((span, 2 * channels)), np.zeros((span, 2 * channels)), 0
    for n in range(len(middles)):
        while done < min(middles[n] + span // 2, len(frames)):
            last, now, before = (
                np.uintp(done % span),
                np.uintp((done + 1) % span),
                np.uintp(max(done - 1, 0)),
            )
            for c in range(channels):
                value = frames[np.uintp(done), c]
                change = np.sqrt(abs(value - frames[before, c]))
                sums[now, c] = sums[last, c] + (value if value == value else 0)
                sums[now, channels + c] = sums[last, channels + c] + (
                    change if change == change else 0
                )
                counts[now, c] = counts[last, c] + (value == value)
                counts[now, channels + c] = counts[last, channels + c] + (change == change)
            done += 1
        for r in range(len(reaches) - 1, -1, -1):
            start = np.uintp(max(middles[n] - reaches[r], 0) % span)
            end = np.uintp(min(middles[n] + reaches[r] + 1, len(frames)) % span)
            wider = min(r + 1, len(reaches) - 1)
            for c in range(2 * channels):
                count = counts[end, c] - counts[start, c]
                means[n, r, c] = (
                    (sums[end, c] - sums[start, c]) / count if count else means[n, wider, c]
                )
    return means
