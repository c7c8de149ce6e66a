"""The local warp: each cell of a feature map looks for its patch nearby in another map.

Maps come as (maps, channels, places). A place is a cell of the map, padded by `margin` cells on
every side and flattened, so that a displacement is one offset and eight places fill the lanes.
`inside` (places,) is 1 at the map's own cells. The padding holds `SLACK` more places at the end.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.exponential import exp_of_negative
from statecut.kernels.simd.lanes import (
    LANES,
    if_less,
    load,
    load_first,
    repeat,
    spread,
    store,
    store_first,
)

SLACK = 4 * LANES


@inlined
def _add_taps(
    values: np.ndarray, first: int, stop: int, half: int, step: int, sums: np.ndarray
) -> None:
    """sums[k] = Σ values[k + t × step] for t from -half to half."""
    for k in range(first, stop, SLACK):
        a = b = c = d = spread(0)
        for tap in range(-half, half + 1):
            at = k + tap * step
            a, b = a + load(values, at), b + load(values, at + LANES)
            c, d = c + load(values, at + 2 * LANES), d + load(values, at + 3 * LANES)
        store(sums, k, a)
        store(sums, k + LANES, b)
        store(sums, k + 2 * LANES, c)
        store(sums, k + 3 * LANES, d)


@kernel
def _patch_costs(
    source: np.ndarray,
    target: np.ndarray,
    inside: np.ndarray,
    layout: tuple[int, int, int, int],
    offset: int,
    work: np.ndarray,
) -> None:
    """Leave C(·, offset) of `cost_volume` in work[2]. The rest of `work` must start as zeros."""
    first, stop, width, half = layout
    squares, across, costs = work[0], work[1], work[2]
    for k in range(first, stop, 2 * LANES):
        a, b, there = spread(0), spread(0), k + offset
        for channel in range(len(source)):
            left = load(source, (channel, k)) - load(target, (channel, there))
            right = load(source, (channel, k + LANES)) - load(target, (channel, there + LANES))
            a, b = a + left * left, b + right * right
        store(squares, k, a * load(inside, k))
        store(squares, k + LANES, b * load(inside, k + LANES))
    _add_taps(squares, first, stop, half, 1, across)
    _add_taps(across, first, stop, half, width, costs)


@kernel
def cost_volume(
    source: np.ndarray,
    target: np.ndarray,
    inside: np.ndarray,
    layout: tuple[int, int, int, int],
    offsets: np.ndarray,
    volume: np.ndarray,
) -> None:
    """volume[d, x] = C(x, d) = Σ ‖source(y) - target(y + d)‖², over the cells y of x's patch.

    `layout` is the first place inside, one past the last, the padded width, and how far a patch
    extends from its centre. Twin: `reference.warp.cost_volume`.
    """
    work = np.zeros((3, len(inside)), np.float32)
    for d in range(len(offsets)):
        _patch_costs(source, target, inside, layout, offsets[d], work)
        for k in range(len(inside)):
            volume[d, k] = work[2, k]


@kernel
def least_costs(
    sources: np.ndarray,
    targets: np.ndarray,
    pairs: np.ndarray,
    inside: np.ndarray,
    layout: tuple[int, int, int, int],
    offsets: np.ndarray,
    penalties: np.ndarray,
    least: np.ndarray,
) -> None:
    """For each pair (source, target), what every cell pays for its best match, in both directions.

    least[pair, 0, x] = min over d of C(x, d) + penalties[d], and least[pair, 1, x] is the same of
    C(x - d, d), for x - d inside. Twin: `reference.warp.least_costs`.
    """
    work = np.zeros((3, len(inside)), np.float32)
    costs, far = work[2], spread(np.inf)
    for pair in range(len(pairs)):
        source, target = sources[pairs[pair, 0]], targets[pairs[pair, 1]]
        forward, backward = least[pair, 0], least[pair, 1]
        for k in range(len(inside)):
            forward[k] = backward[k] = np.inf
        for d in range(len(offsets)):
            offset, penalty = offsets[d], spread(penalties[d])
            _patch_costs(source, target, inside, layout, offset, work)
            for k in range(layout[0], layout[1], LANES):
                cost = if_less(load(inside, k), 0.5, far, load(costs, k) + penalty)
                old = load(forward, k)
                store(forward, k, if_less(cost, old, cost, old))
                old = load(backward, k + offset)
                store(backward, k + offset, if_less(cost, old, cost, old))


@kernel
def coupled_means(
    volume: np.ndarray, moves: np.ndarray, field: np.ndarray, stiffness: float, means: np.ndarray
) -> None:
    """Each cell's posterior mean displacement, under a Gaussian prior about `field` (2, cells).

    p(d | x) ∝ exp(-volume[d, x] - stiffness × ‖moves[d] - field[:, x]‖²), and
    means[:, x] = Σ p(d | x) moves[d]. Twin: `reference.warp.coupled_means`.
    """
    energies = np.empty((len(moves), LANES), np.float32)
    for x in range(0, volume.shape[1], LANES):
        count, lowest = volume.shape[1] - x, spread(np.inf)
        row, column = load_first(field, (0, x), count, 0.0), load_first(field, (1, x), count, 0.0)
        for d in range(len(moves)):
            down, across = repeat(moves, (d, 0)) - row, repeat(moves, (d, 1)) - column
            cost = load_first(volume, (d, x), count, 0.0)
            energy = cost + stiffness * (down * down + across * across)
            store(energies, d, energy)
            lowest = if_less(energy, lowest, energy, lowest)
        total = rows = columns = spread(0)
        for d in range(len(moves)):
            weight = exp_of_negative(lowest - load(energies, d))
            total = total + weight
            rows = rows + weight * repeat(moves, (d, 0))
            columns = columns + weight * repeat(moves, (d, 1))
        store_first(means, (0, x), count, rows / total)
        store_first(means, (1, x), count, columns / total)
