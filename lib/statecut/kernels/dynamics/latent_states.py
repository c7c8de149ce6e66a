"""The Gaussian over a whole sequence of hidden states, on eight stretches of it at once.

A frame's window is u = [1, x(t), x(t-1), ..., x(t-lags)], and its share of minus twice the log
density is uᵀ W u. W is a weighted sum of `forms`, with the measurements' pull in its first column.
Symmetric matrices are packed lower triangles, so a term in x(t) alone is a prefix.

Lane l has the frames from l × steps on. A `carry` is what a sweep hands from frame to frame, a
matrix over all but the window's last state. The caller makes each lane's start agree with its
neighbour's end. Plain twin: `reference.switching.chain_likelihood`.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.lanes import LANES, gather, load, scatter, spread_double, store
from statecut.kernels.simd.linalg import packed_row
from statecut.kernels.simd.tiles import TILE_ROWS, aligned_zeros, tile_product


@inlined
def _older(variable: int, size: int) -> int:
    """Its place in the next frame's window."""
    return variable + size if variable else 0


@kernel
def eliminate_states(
    terms: tuple[np.ndarray, ...],
    systems: int,
    factor: tuple[np.ndarray, np.ndarray],
    first: int,
    carry: np.ndarray,
) -> None:
    """The information filter, from step `first` on. It is Cholesky's method on a banded matrix.

    `terms` is (forms, weights, pulls), and only the first `systems` forms reach past x(t). Each
    variable i of the oldest state in turn is regressed on those before it, and integrated out:

        variance = 1 / W(i, i),  b = -W(i, :i) variance,  W(:i, :i) += b W(i, :i)

    `factor` takes each step's b and variances, and what is left of W is the carry.
    """
    (forms, weights, pulls), (slopes, variances) = terms, factor
    (steps, size, _), count, kept = variances.shape, len(forms), len(carry)
    own, form = aligned_zeros(count, LANES), aligned_zeros(forms.shape[1], LANES)
    for step in range(first, steps):
        for j in range(count):
            store(own, j, gather(weights, (step, j), steps * count))
        for entry in range(0, len(form), TILE_ROWS):
            depth = count if entry < packed_row(size + 1) else systems
            tile = tile_product(forms.T, own, entry, 0, depth)
            for n in range(TILE_ROWS):
                store(form, entry + n, tile[n])
        for i in range(size):
            entry = packed_row(i + 1)
            store(form, entry, load(form, entry) - gather(pulls, (step, i), steps * size))
        for i in range(1, kept):
            for j in range(i + 1):
                entry = packed_row(i + size) + _older(j, size)
                store(form, entry, load(form, entry) + load(carry, (i, j)))
        for i in range(kept + size - 1, kept - 1, -1):
            pivot = packed_row(i)
            variance = 1.0 / load(form, pivot + i)
            store(variances, (step, i - kept), variance)
            for j in range(i):
                slope, row = (0.0 - variance) * load(form, pivot + j), packed_row(j)
                store(slopes, (step, i - kept, j), slope)
                for k in range(j + 1):
                    store(form, row + k, load(form, row + k) + slope * load(form, pivot + k))
        for i in range(1, kept):
            for j in range(i + 1):
                store(carry, (i, j), load(form, packed_row(i) + j))


@inlined
def _extend(moments: np.ndarray, slopes: np.ndarray, step: int, own: int, i: int) -> None:
    """Write row and column i, left of the diagonal."""
    for j in range(0, i, 4):
        a = b = c = d = spread_double(0.0)
        for k in range(i):
            slope = load(slopes, (step, own, k))
            a += slope * load(moments, (k, j))
            b += slope * load(moments, (k, j + 1))
            c += slope * load(moments, (k, j + 2))
            d += slope * load(moments, (k, j + 3))
        store(moments, (i, j), a)
        store(moments, (i, j + 1), b)
        store(moments, (i, j + 2), c)
        store(moments, (i, j + 3), d)
    for j in range(i):
        store(moments, (j, i), load(moments, (i, j)))


@kernel
def window_moments(
    factor: tuple[np.ndarray, np.ndarray],
    last: int,
    carry: np.ndarray,
    summed: tuple[np.ndarray, np.ndarray],
    scored: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """The smoother, from step `last` back: M = E[u uᵀ] of each window, by Takahashi's rule.

        M(i, :i) = b M(:i, :i),  M(i, i) = variance + b · M(i, :i)

    M is used at once, and not kept. `summed` is (weights, sums): each column of weights adds its
    multiple of M's first entries to a sum in lanes. `scored` is (forms, products, states), where
    each frame gets the forms' products with M, and E[x(t)].
    """
    (slopes, variances), (weights, sums), (forms, products, states) = factor, summed, scored
    (steps, size, _), kept, count = variances.shape, len(carry), products.shape[1]
    whole = kept + size
    moments = aligned_zeros(whole * (whole + 3), LANES).reshape(whole, whole + 3, LANES)
    packed = aligned_zeros(packed_row(whole), LANES)
    for step in range(last, -1, -1):
        for i in range(kept):
            for j in range(i + 1):
                store(moments, (i, j), load(carry, (i, j)))
                store(moments, (j, i), load(carry, (i, j)))
                store(packed, packed_row(i) + j, load(carry, (i, j)))
        for i in range(kept, whole):
            _extend(moments, slopes, step, i - kept, i)
            square = load(variances, (step, i - kept))
            for j in range(i):
                square += load(slopes, (step, i - kept, j)) * load(moments, (i, j))
                store(packed, packed_row(i) + j, load(moments, (i, j)))
            store(moments, (i, i), square)
            store(packed, packed_row(i) + i, square)
        for i in range(1, kept):
            for j in range(i + 1):
                store(carry, (i, j), load(moments, (i + size, _older(j, size))))

        for j in range(len(sums)):
            weight = gather(weights, (step, j), steps * len(sums))
            for entry in range(sums.shape[1]):
                store(sums, (j, entry), load(sums, (j, entry)) + weight * load(packed, entry))
        for k in range(0, count, TILE_ROWS):
            tile = tile_product(forms, packed, k, 0, len(packed))
            for n in range(min(TILE_ROWS, count - k)):
                scatter(products, (step, k + n), steps * count, LANES, tile[n])
        for i in range(states.shape[1]):
            scatter(states, (step, i), steps * size, LANES, load(moments, (i + 1, 0)))
