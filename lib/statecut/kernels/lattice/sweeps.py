"""The variational E-step of Kurata et al. (section 4), for many images under one lattice.

A sweep updates each chain's posterior in turn, given the others'. Images go through in blocks of
LANES. One that has converged keeps its emissions, so its result does not depend on its block.

A chain is a table of logarithms, (states + 2, states), padded to the longest axis: the transition
matrix, then the start weights in row -2 and the end weights in row -1.
The plain twin of all this is `mean_field` in tests/reference/lattices.py.
"""

from typing import NamedTuple

import numpy as np

from statecut.kernels.chains import left_right_chain
from statecut.kernels.chains.dense_chain import forward_backward
from statecut.kernels.chains.left_right_chain import END, ENTER, IMPOSSIBLE, START, STAY, reachable
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.lattice.products import (
    TILE_STATES,
    TILE_STEPS,
    Geometry,
    chain_view,
    contract_others,
    find_spans,
    line_emissions,
    new_scratch,
)
from statecut.kernels.simd.lanes import LANES, gather, load, spread, store


class Batch(NamedTuple):
    """The images features[images], and the lattice to align them with."""

    features: np.ndarray  # (images, axes, pixels × features) float32
    images: np.ndarray
    weights: np.ndarray  # (states × features,) float32
    chains: np.ndarray  # (axes, most states + 2, most states) float64


@inlined
def set_moves(table: np.ndarray, states: int, beta: float, lane: int, moves: np.ndarray) -> None:
    """Put a no-skip chain's table, times beta, in one lane of `moves`."""
    for k in range(states):
        moves[START, k, lane] = max(beta * table[-2, k], IMPOSSIBLE)
        moves[STAY, k, lane] = max(beta * table[k, k], IMPOSSIBLE)
        moves[ENTER, k, lane] = max(beta * table[k - 1, k], IMPOSSIBLE) if k else IMPOSSIBLE
        moves[END, k, lane] = max(beta * table[-1, k], IMPOSSIBLE)


@kernel
def _update_no_skip(
    moves: np.ndarray,
    band: tuple[int, int],
    beta: float,
    by_lane: np.ndarray,
    emissions: np.ndarray,
    posteriors: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Write every lane's posterior, and to `totals` (2, LANES) its log Z and its Σ γ·βh.

    Forward-backward with α(t, k) = exp(β h(t, k)) (α(t-1, k) stay_k^β + α(t-1, k-1) enter_k^β).
    Twin: one axis's turn in `mean_field`.
    """
    steps, states, _ = emissions.shape
    for t in range(steps):
        low, high = reachable(t, steps, states, band)
        for k in range(low, high):
            store(emissions, (t, k), gather(by_lane, (0, k, t), by_lane.size // LANES) * beta)
    weights = np.empty((states + 1, LANES), np.float32)
    left_right_chain.forward(moves, band, emissions, posteriors, weights)
    for lane in range(LANES):
        totals[0, lane], totals[1, lane] = weights[0, lane], 0.0
    left_right_chain.backward(band, posteriors, weights)
    for t in range(steps):
        low, high = reachable(t, steps, states, band)
        expected = spread(0.0)
        for k in range(low, high):
            expected += load(posteriors, (t, k)) * load(emissions, (t, k))
        store(weights, 0, expected)
        for lane in range(LANES):
            totals[1, lane] += weights[0, lane]


@kernel
def _update_dense(
    table: np.ndarray,
    beta: float,
    emissions: np.ndarray,
    lane: int,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> tuple[float, float]:
    """Write one lane's posterior and transition counts. Returns its log Z and its Σ γ·βh.

    Forward-backward with α(t, k) = exp(β h(t, k)) Σ_j α(t-1, j) a(j, k)^β.
    Twin: one axis's turn in `mean_field`.
    """
    steps, states, _ = posteriors.shape
    start, end, transitions = np.empty(states), np.empty(states), np.empty((states, states))
    tempered, own = np.empty((steps, states)), np.empty((steps, states))
    for k in range(states):
        start[k], end[k] = beta * table[-2, k], beta * table[-1, k]
        for j in range(states):
            transitions[k, j], counts[k, j] = beta * table[k, j], 0.0
        for t in range(steps):
            tempered[t, k] = beta * emissions[k, t]
    bounds = np.zeros(2, np.int64)
    bounds[1] = steps
    log_z = forward_backward(start, transitions, end, tempered, bounds, own, counts)
    expected = 0.0
    for k in range(states):
        counts[-2, k] = own[0, k]
        for t in range(steps):
            posteriors[t, k, lane] = own[t, k] if own[t, k] > 1e-9 else 0.0
            expected += posteriors[t, k, lane] * tempered[t, k]
    return log_z, expected


@kernel
def sweep_images(
    geometry: Geometry,
    batch: Batch,
    dense: np.ndarray | None,
    betas: np.ndarray,
    tolerance: float,
    posteriors: np.ndarray,
    bounds: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Improve `posteriors` (blocks, axes, room) by a sweep for each beta, and write each -F_β.

    Structured mean field: for each axis m in turn, with h_m from `line_emissions`,

        Q_m(path) = (P(path) exp Σ_t h_m(t, path_t))^β / Z_m,

    and then -β F_β = log Z_last + Σ_{m < last} (log Z_m - Σ γ_m·β h_m). Twin: `mean_field`.

    An image stops early once a sweep that repeats the last beta gains less than `tolerance`.
    `dense` marks the axes that are not no-skip chains; None spares compiling their kernel.
    Transition counts are added to `counts`, a table an axis, unless it is empty.
    """
    axes, most = len(geometry.steps), geometry.most_states
    width = geometry.most_steps + TILE_STEPS
    by_lane = np.zeros((axes, LANES, most + TILE_STATES, width), np.float32)
    emissions = np.empty(posteriors.shape[2], np.float32)
    moves = np.zeros((axes, 4, most, LANES), np.float32)
    scratch, spans = new_scratch(geometry)
    totals = np.zeros((axes, 2, LANES))
    dense_counts = np.zeros((0 if dense is None else LANES, axes, most + 2, most))

    for block in range(len(posteriors)):
        first, own = block * LANES, posteriors[block]
        lanes = min(LANES, len(bounds) - first)
        moving = (1 << lanes) - 1  # a bit for each lane that has yet to converge
        for axis in range(1, axes):
            find_spans(chain_view(own[axis], geometry, axis), spans[axis])
        for sweep in range(len(betas)):
            beta = betas[sweep]
            repeated = sweep > 0 and beta == betas[sweep - 1]
            for axis in range(axes):
                chain = chain_view(own[axis], geometry, axis)
                table = batch.chains[axis]
                is_dense = False if dense is None else dense[axis]
                for lane in range(lanes):
                    if not moving >> lane & 1:
                        continue
                    image = batch.features[batch.images[first + lane], axis]
                    lines, areas = contract_others(geometry, axis, image, own, spans, lane, scratch)
                    line_emissions(geometry, axis, batch.weights, lines, areas, by_lane[axis, lane])
                    if dense is not None and is_dense:
                        totals[axis, 0, lane], totals[axis, 1, lane] = _update_dense(
                            table, beta, by_lane[axis, lane], lane, chain, dense_counts[lane, axis]
                        )
                    elif not repeated:
                        set_moves(table, geometry.states[axis], beta, lane, moves[axis])
                if not is_dense:
                    band = geometry.bands[axis, 0], geometry.bands[axis, 1]
                    view = chain_view(emissions, geometry, axis)
                    _update_no_skip(
                        moves[axis], band, beta, by_lane[axis], view, chain, totals[axis]
                    )
                find_spans(chain, spans[axis])

            for lane in range(lanes):
                bound = totals[axes - 1, 0, lane]
                for axis in range(axes - 1):
                    bound += totals[axis, 0, lane] - totals[axis, 1, lane]
                bound /= beta
                if repeated and beta == betas[-1] and bound - bounds[first + lane] < tolerance:
                    moving &= ~(1 << lane)
                bounds[first + lane] = bound
            if not moving:
                break

        for axis in range(len(counts)):
            if dense is not None and dense[axis]:
                for lane in range(lanes):
                    for i in range(most + 2):
                        for j in range(most):
                            counts[axis, i, j] += dense_counts[lane, axis, i, j]
            else:
                chain = chain_view(own[axis], geometry, axis)
                left_right_chain.add_transition_counts(chain, lanes, counts[axis])
