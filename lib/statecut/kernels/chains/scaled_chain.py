"""The scaled forward-backward recursion of a dense chain, on eight stretches of it at once.

Each lane takes a stretch, and starts from a guess at what the stretch before will hand on. Chains
soon forget how they started, so a second pass from the right start stops where it agrees with the
first. Every pass makes one more lane exact, so a chain that never forgets only takes longer.

Arrays in lanes are (steps, states, 8), with the states padded to whole tiles. Those that a sweep
writes have a row more at each end, for what the neighbouring stretches hand on.

Sequences are joined, so short ones fill the lanes too. `links`, (steps + 1, 8), is 1 where a frame
follows the one before in its sequence, and 0 where the recursion begins again.
"""

from typing import Any

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.exponential import exp_or_zero
from statecut.kernels.simd.lanes import (
    LANES,
    gather,
    if_less,
    lane_numbers,
    larger,
    load,
    scatter,
    spread_double,
    store,
    sum_of,
    where_less,
)
from statecut.kernels.simd.tiles import TILE_ROWS, aligned_zeros, tile_product, whole_tiles

_STEPS = 250  # of each lane in a chunk, which the cache should hold
_CHUNK = _STEPS * LANES
_AGREEMENT = 1e-12
_STEPS_SUMMED = 32
_LARGE = 1e200


@inlined
def _total(weights: np.ndarray, row: int, states: int) -> Any:
    total = load(weights, (row, 0))
    for k in range(1, states):
        total += load(weights, (row, k))
    return total


@kernel
def _read_emissions(
    chain: tuple[np.ndarray, ...],
    bounds: np.ndarray,
    start: int,
    scaled: np.ndarray,
    links: np.ndarray,
) -> float:
    """Write emissions whose largest is 1 in each frame; return the log of what was divided out.

    Frames beside the `bounds`, of which none is before `start`, take on the initial and final
    weights, and lose their link.
    """
    log_initial, log_final, log_emissions = chain
    (frames, states), steps = log_emissions.shape, len(scaled)
    times, log_scales = start + steps * lane_numbers(), spread_double(0.0)
    for step in range(steps + 1):
        store(links, step, if_less(times + step, frames, 1.0, 0.0))
    for step in range(steps):
        first = start + step
        if first + (LANES - 1) * steps < frames:
            for k in range(states):
                store(scaled, (step, k), gather(log_emissions, (first, k), steps * states))
            continue
        for lane in range(LANES):
            for k in range(states):
                scaled[step, k, lane] = log_emissions[min(first + lane * steps, frames - 1), k]
    for n in range(len(bounds)):
        at = bounds[n] - start
        if at > steps * LANES:
            break
        if at < steps * LANES:
            links[at % steps, at // steps] = 0.0
            for k in range(states):
                scaled[at % steps, k, at // steps] += log_initial[k] if bounds[n] < frames else 0.0
        if at > 0:
            links[(at - 1) % steps + 1, (at - 1) // steps] = 0.0
            for k in range(states):
                scaled[(at - 1) % steps, k, (at - 1) // steps] += log_final[k]
    for step in range(steps):
        peaks = load(scaled, (step, 0))
        for k in range(1, states):
            peaks = larger(peaks, load(scaled, (step, k)))
        log_scales += if_less(times + step, frames, peaks, 0.0)
        for k in range(states):
            store(scaled, (step, k), exp_or_zero(load(scaled, (step, k)) - peaks))
    return sum_of(log_scales)


@inlined
def _advance(matrix: np.ndarray, swept: tuple[np.ndarray, ...], row: int, way: int) -> int:
    """Write the row after `row`; return the lanes in which it differs from the last pass's."""
    (emissions, weights, priors, links), states = swept, matrix.shape[1]
    scale, link, moved = 1.0 / _total(weights, row, states), load(links, row + min(way, 0)), 0
    for first in range(0, states, TILE_ROWS):
        tile = tile_product(matrix, weights[row], first, 0, states)
        for n in range(TILE_ROWS):
            if first + n < states:
                cell, prior = (row + way, first + n), if_less(0.0, link, tile[n] * scale, 1.0)
                change = prior - load(priors, cell)
                moved |= where_less(_AGREEMENT * prior, larger(change, 0.0 - change))
                store(priors, cell, prior)
                store(weights, cell, prior * load(emissions, (row + way - 1, first + n)))
    return moved


@kernel
def _sweep(matrix: np.ndarray, swept: tuple[np.ndarray, ...], way: int, handed: np.ndarray) -> None:
    """From `swept`'s emissions, write its weights: with each frame's emission, and without.

    `way` is 1 or -1. `handed` holds the weights of the frame that leads into the chunk, and is left
    with those of its last.
    """
    steps, weights = len(swept[0]), swept[1]
    entry, last, leader = (0, steps, 0) if way > 0 else (steps + 1, 1, LANES - 1)
    for k in range(len(handed)):
        store(weights, (entry, k), handed[k])
    for turn in range(LANES):
        row, moved = entry, 1
        while moved and row != last:
            moved = _advance(matrix, swept, row, way) | (turn == 0)
            row += way
        if not moved:
            break
        for k in range(len(handed)):
            for lane in range(leader + way, leader + way * LANES, way):
                weights[entry, k, lane] = weights[last, k, lane - way]
    for k in range(len(handed)):
        handed[k] = weights[last, k, LANES - 1 - leader]


@kernel
def _log_totals(forward: np.ndarray, steps: int, states: int, frames: int) -> float:
    """The log of what the forward sweep divided out of the chunk's first `frames`."""
    times, product, log_total = steps * lane_numbers(), spread_double(1.0), 0.0
    products = np.empty(LANES)
    for step in range(steps):
        product = product * if_less(times + step, frames, _total(forward, step + 1, states), 1.0)
        if where_less(product, 1 / _LARGE) or where_less(_LARGE, product) or step == steps - 1:
            store(products, 0, product)
            product = spread_double(1.0)
            for lane in range(LANES):
                log_total += np.log(products[lane])
    return log_total


@kernel
def _combine(
    swept: tuple[np.ndarray, ...], start: int, steps: int, posteriors: np.ndarray, pairs: np.ndarray
) -> None:
    """Write the chunk's posteriors. Times the transitions, what `pairs` gains is their counts."""
    forward, backward, priors, links = swept
    (frames, states), times = posteriors.shape, start + steps * lane_numbers()
    for first in range(0, steps, _STEPS_SUMMED):
        end = min(first + _STEPS_SUMMED, steps)
        for step in range(first, end):
            total, row, t = spread_double(0.0), step + 1, times + step
            for k in range(states):
                total += load(forward, (row, k)) * load(priors, (row, k))
            share = if_less(t, frames, 1.0 / total, 0.0)
            paired = if_less(0.0, load(links, step), share / _total(forward, step, states), 0.0)
            lanes = -((start + step - frames) // steps)
            for k in range(states):
                own = load(forward, (row, k)) * load(priors, (row, k)) * share
                scatter(posteriors, (start + step, k), steps * states, lanes, own)
                store(backward, (row, k), load(backward, (row, k)) * paired)
        for k in range(0, states, TILE_ROWS):
            for i in range(states):
                a = b = c = d = spread_double(0.0)
                for step in range(first, end):
                    before = load(forward, (step, i))
                    a += before * load(backward, (step + 1, k))
                    b += before * load(backward, (step + 1, k + 1))
                    c += before * load(backward, (step + 1, k + 2))
                    d += before * load(backward, (step + 1, k + 3))
                for n, own in enumerate((a, b, c, d)):
                    pairs[k + n, i] += sum_of(own)


@kernel
def _keep(weights: np.ndarray, kept: np.ndarray, way: int) -> None:
    """Put forward weights by (`way` 1), or fetch them again (-1)."""
    source, target = (weights, kept) if way > 0 else (kept, weights)
    for row in range(len(kept)):
        for k in range(kept.shape[1]):
            store(target, (row, k), load(source, (row, k)))


@kernel
def scaled_forward_backward(
    chain: tuple[np.ndarray, ...],
    log_transitions: np.ndarray,
    bounds: np.ndarray,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> float:
    """`dense_chain.forward_backward`, for the logs of (initial, final, emission) weights.

    α and β are divided by their sums at each frame, and log Z is the sum of the forward divisors'
    logs. Plain twin: `reference.chains.summarise_paths`.
    """
    frames, states = posteriors.shape
    height, chunks = whole_tiles(states), -(-frames // _CHUNK)
    matrices = np.zeros((3, height, states))
    leaving, arriving, pairs = matrices[0], matrices[1], matrices[2]
    for i in range(states):
        for j in range(states):
            leaving[i, j] = arriving[j, i] = np.exp(log_transitions[i, j])
    rows = min(_STEPS, -(-frames // LANES)) + 2
    space = aligned_zeros(4 * rows * height, LANES).reshape(4, rows, height, LANES)
    forward, backward, priors = space[0], space[1], space[2]
    entries, handed = np.empty((chunks, states, LANES)), np.ones((2, states))
    links = aligned_zeros(rows, LANES)

    log_total, passed = 0.0, 0  # the bounds before the chunk
    for visit in range(2 * chunks):  # forwards, then back
        chunk, way = (visit, 1) if visit < chunks else (2 * chunks - 1 - visit, -1)
        start = chunk * _CHUNK
        steps = min(_STEPS, -((start - frames) // LANES))
        emissions = space[3, :steps]
        while bounds[passed] < start:
            passed += 1
        while passed and bounds[passed - 1] >= start:
            passed -= 1
        log_scale = 0.0
        if visit != chunks:
            log_scale = _read_emissions(chain, bounds[passed:], start, emissions, links)
        if way > 0:
            _sweep(arriving, (emissions, forward, priors, links), way, handed[0])
            log_total += log_scale + _log_totals(forward, steps, states, frames - start)
        if chunk < chunks - 1:  # its forward weights wait where its posteriors will go
            _keep(forward[:1], entries[chunk : chunk + 1], way)
            _keep(forward[1:], posteriors[start : start + _CHUNK].reshape(-1, states, LANES), way)
        if way < 0:
            _sweep(leaving, (emissions, backward, priors, links), way, handed[1])
            _combine((forward, backward, priors, links), start, steps, posteriors, pairs)
    for i in range(states):
        for j in range(states):
            counts[i, j] += pairs[j, i] * leaving[i, j]
    return log_total
