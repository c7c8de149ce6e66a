"""Marginal likelihoods of many intervals side by side, and the searches built on them.

Rows are first whitened so that the matrix-normal inverse-Wishart prior's own statistics are the
identity. An interval's evidence then needs one Cholesky factor, of I + S. Statistics are packed
lower triangles, one column an interval, so that the factorisation vectorises across intervals.

`terms[n]` holds, for an interval of n usable rows, the evidence's constant and the factors of its
two log-determinants (of the regressors, and of the residuals).
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel

_LANES = 32  # intervals factored at once: their working set stays in the cache
_PIVOTS_PER_LOG = 12


@inlined
def _packed(row: int) -> int:
    return row * (row + 1) // 2


@inlined
def _eliminate(work: np.ndarray, first: int, second: int, column: int, lanes: int) -> None:
    """Take the dot product of two rows of the factor, so far, from their entry."""
    target = work[first + column]
    for k in range(0, column - 3, 4):
        a, b = work[first + k : first + k + 4], work[second + k : second + k + 4]
        for n in range(lanes):
            early = a[0, n] * b[0, n] + a[1, n] * b[1, n]
            target[n] -= early + a[2, n] * b[2, n] + a[3, n] * b[3, n]
    for k in range(column - column % 4, column):
        for n in range(lanes):
            target[n] -= work[first + k, n] * work[second + k, n]


@kernel
def joined_evidence(
    pool: np.ndarray,
    sizes: np.ndarray,
    extra: np.ndarray,
    extra_size: int,
    regressors: int,
    terms: np.ndarray,
) -> np.ndarray:
    """The log evidence of each of the first len(sizes) columns of `pool`, joined with `extra`."""
    width = int(np.sqrt(2 * len(pool)))
    evidence = np.empty(len(sizes))
    work = np.empty((len(pool), _LANES))
    product = np.ones(_LANES)
    for begin in range(0, len(sizes), _LANES):
        lanes = min(_LANES, len(sizes) - begin)
        own_sizes, own_evidence = sizes[begin:], evidence[begin:]
        for n in range(lanes):
            own_evidence[n] = terms[own_sizes[n] + extra_size, 0]
        for i in range(width):
            row = _packed(i)
            for j in range(i + 1):
                source, target = pool[row + j, begin:], work[row + j]
                shift = extra[row + j] + (i == j)
                for n in range(lanes):
                    target[n] = source[n] + shift
                _eliminate(work, row, _packed(j), j, lanes)
                inverse_pivot = work[_packed(j) + j]
                for n in range(lanes if j < i else 0):
                    target[n] *= inverse_pivot[n]
            pivot = work[row + i]
            for n in range(lanes):
                product[n] *= pivot[n]
                pivot[n] = 1 / np.sqrt(pivot[n])
            if i + 1 == regressors or i + 1 == width or (i + 1) % _PIVOTS_PER_LOG == 0:
                part = 1 if i < regressors else 2
                for n in range(lanes):
                    own_evidence[n] += terms[own_sizes[n] + extra_size, part] * np.log(product[n])
                    product[n] = 1.0
    return evidence


@kernel
def packed_statistics(rows: np.ndarray, start: int, end: int) -> np.ndarray:
    """The packed S of rows[start:end]."""
    width = rows.shape[1]
    packed = np.zeros(_packed(width))
    for t in range(start, end):
        row = rows[t]
        for i in range(width):
            target, entry = packed[_packed(i) :], row[i]
            for j in range(i + 1):
                target[j] += entry * row[j]
    return packed


@kernel
def best_partition(
    rows: np.ndarray,
    edges: np.ndarray,
    longest: int,
    cut_cost: float,
    regressors: int,
    terms: np.ndarray,
) -> np.ndarray:
    """Which of `edges` to cut at, for the greatest evidence less `cut_cost` a cut.

    Dynamic programming over intervals of up to `longest` steps between edges. The first edge is
    always a cut, and the last never.
    """
    steps = len(edges) - 1
    pool = np.zeros((_packed(rows.shape[1]), longest))
    sizes = np.zeros(longest, np.int64)
    opened = np.zeros(longest, np.int64)
    best = np.zeros(steps + 1)
    last_cut = np.zeros(steps + 1, np.int64)
    for step in range(steps):
        fresh = step % longest
        sizes[fresh], opened[fresh] = 0, step
        for entry in range(len(pool)):
            pool[entry, fresh] = 0.0
        block = packed_statistics(rows, edges[step], edges[step + 1])
        size = edges[step + 1] - edges[step]
        evidence = joined_evidence(pool, sizes[: step + 1], block, size, regressors, terms)
        best[step + 1] = -np.inf
        for n in range(len(evidence)):
            sizes[n] += size
            offer = best[opened[n]] + evidence[n] - cut_cost
            if offer > best[step + 1]:
                best[step + 1], last_cut[step + 1] = offer, opened[n]
        for entry in range(len(pool)):
            for n in range(longest):
                pool[entry, n] += block[entry]

    cuts = np.zeros(steps + 1, np.bool_)
    step = steps
    while step > 0:
        step = last_cut[step]
        cuts[step] = True
    return cuts
