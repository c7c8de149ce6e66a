"""Marginal likelihoods of many intervals side by side, and the searches built on them.

Rows are first whitened so that the matrix-normal inverse-Wishart prior's own statistics are the
identity. An interval's evidence then needs one Cholesky factor, of I + S. Statistics are packed
lower triangles, one column an interval, so that the factorisation vectorises across intervals.

`terms[n]` holds, for an interval of n usable rows, the evidence's constant and the factors of its
two log-determinants (of the regressors, and of the residuals).
"""

import numpy as np

from statecut.kernels.jit import kernel
from statecut.kernels.simd.lanes import LANES, load, load_first, spread_double, store
from statecut.kernels.simd.linalg import eliminate, packed_row
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

_PIVOTS_PER_LOG = 12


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
    evidence, work = np.empty(len(sizes)), aligned_zeros(len(pool) + 1, LANES)
    for begin in range(0, len(sizes), LANES):
        lanes = min(LANES, len(sizes) - begin)
        for n in range(begin, begin + lanes):
            evidence[n] = terms[sizes[n] + extra_size, 0]
        for entry in range(len(pool)):
            store(work, entry, load_first(pool, (entry, begin), lanes, 0.0) + extra[entry])
        product = spread_double(1.0)
        for j in range(width):
            store(work, packed_row(j) + j, load(work, packed_row(j) + j) + 1.0)
            product = product * eliminate(work, j, width)
            if j + 1 == regressors or j + 1 == width or (j + 1) % _PIVOTS_PER_LOG == 0:
                store(work, len(pool), product)
                part, product = 1 if j < regressors else 2, spread_double(1.0)
                for n in range(lanes):
                    factor = terms[sizes[begin + n] + extra_size, part]
                    evidence[begin + n] += factor * np.log(work[-1, n])
    return evidence


@kernel
def packed_statistics(rows: np.ndarray, start: int, end: int) -> np.ndarray:
    """The packed S of rows[start:end]."""
    width = rows.shape[1]
    packed = np.empty(packed_row(width) + LANES)  # each row's last lanes spill into the next
    for i in range(width):
        for j in range(0, i + 1, LANES):
            total = spread_double(0.0)
            for t in range(start, end):
                total += rows[t, i] * load_first(rows, (t, j), i + 1 - j, 0.0)
            store(packed, packed_row(i) + j, total)
    return packed[:-LANES]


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
    pool = aligned_zeros(packed_row(rows.shape[1]), whole_lanes(longest))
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
            for n in range(0, longest, LANES):
                store(pool, (entry, n), load(pool, (entry, n)) + block[entry])

    cuts = np.zeros(steps + 1, np.bool_)
    step = steps
    while step > 0:
        step = last_cut[step]
        cuts[step] = True
    return cuts
