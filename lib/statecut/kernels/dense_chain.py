"""Exact inference on a Markov chain with any transition matrix.

Every function takes logarithms: of the initial (states,), transition (states, states), final
(states,) and emission (frames, states) weights. None of them needs to be normalised.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from statecut.kernels.exponential import exp_or_zero
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.lanes import (
    LANES,
    larger,
    largest_of,
    load,
    load_first,
    repeat,
    spread_double,
    store,
    store_first,
    sum_of,
    where_less,
)
from statecut.kernels.tiles import add_product, aligned_zeros, whole_lanes

# Where every transition is at least this likely, no state's weight can fall far behind and then
# recover, so the scaled recursion is exact. Otherwise the slower log domain takes over.
_LEAST_LOG_TRANSITION = -60.0
_RESCALE_BELOW = 1e-30
_BLOCK = 64
_FEW_STATES = 12  # trying them all is quicker than choosing among them


@kernel
def scaled_emissions(log_emissions: np.ndarray, scaled: np.ndarray) -> float:
    """Write emissions whose largest is 1 in each frame; return the log of what was divided out."""
    frames, states = log_emissions.shape
    log_scale = 0.0
    for t in range(frames):
        peaks = load_first(log_emissions, t, states, -np.inf)
        for k in range(LANES, states, LANES):
            peaks = larger(peaks, load_first(log_emissions, (t, k), states - k, -np.inf))
        peak = largest_of(peaks)
        log_scale += peak
        for k in range(0, states, LANES):
            own = load_first(log_emissions, (t, k), states - k, 0.0)
            store_first(scaled, (t, k), states - k, own - peak)
    for cell in range(0, log_emissions.size, LANES):  # across rows, so that no lane is idle
        left = log_emissions.size - cell
        store_first(scaled, (0, cell), left, exp_or_zero(load_first(scaled, (0, cell), left, 0.0)))
    return log_scale


@inlined
def _product(rows: np.ndarray, at: int, matrix: np.ndarray, states: int, k: int) -> Any:
    """The lanes from k of rows[at] @ matrix. Four sums spare each term waiting for the last."""
    a = repeat(rows, (at, 0)) * load(matrix, (0, k))
    b = repeat(rows, (at, 1)) * load(matrix, (1, k))
    c = repeat(rows, (at, 2)) * load(matrix, (2, k))
    d = repeat(rows, (at, 3)) * load(matrix, (3, k))
    for i in range(4, states, 4):
        a += repeat(rows, (at, i)) * load(matrix, (i, k))
        b += repeat(rows, (at, i + 1)) * load(matrix, (i + 1, k))
        c += repeat(rows, (at, i + 2)) * load(matrix, (i + 2, k))
        d += repeat(rows, (at, i + 3)) * load(matrix, (i + 3, k))
    return (a + b) + (c + d)


@kernel
def _scaled_block(chain: tuple[np.ndarray, ...], start: int, scaled: np.ndarray) -> float:
    """`scaled_emissions` of a block of frames, with the initial and final weights folded in."""
    log_initial, log_final, log_emissions = chain
    own = log_emissions[start : start + _BLOCK]
    is_last = start + _BLOCK >= len(log_emissions)
    if start == 0 or is_last:
        own = own.copy()
        for k in range(len(log_initial)):
            own[0, k] += log_initial[k] if start == 0 else 0.0
            own[-1, k] += log_final[k] if is_last else 0.0
    return scaled_emissions(own, scaled)


@kernel
def _forward(
    chain: tuple[np.ndarray, ...], leaving: np.ndarray, weights: np.ndarray, scales: np.ndarray
) -> float:
    """Write the forward weights and what each frame's were multiplied by, and return log Z."""
    (frames, states), width = weights.shape, len(leaving)
    rows, log_scale = aligned_zeros(_BLOCK + 1, width), 0.0
    emissions = aligned_zeros(_BLOCK, states)
    for start in range(0, frames, _BLOCK):
        log_scale += _scaled_block(chain, start, emissions)
        for at in range(1, min(_BLOCK, frames - start) + 1):
            t, totals = start + at - 1, spread_double(0.0)
            for k in range(0, width, LANES):
                own = load_first(emissions, (at - 1, k), states - k, 0.0)
                if t:
                    own = own * _product(rows, at - 1, leaving, states, k)
                store(rows, (at, k), own)
                store_first(weights, (t, k), states - k, own)
                totals += own
            total, scales[t] = sum_of(totals), 1.0
            if not _RESCALE_BELOW < total < 1 / _RESCALE_BELOW or t == frames - 1:
                log_scale, scales[t] = log_scale + np.log(total), 1 / total
                for k in range(states):
                    rows[at, k] = weights[t, k] = rows[at, k] * scales[t]
        for k in range(0, width, LANES):
            store(rows, (0, k), load(rows, (_BLOCK, k)))
    return log_scale


@kernel
def _backward(
    chain: tuple[np.ndarray, ...], arriving: np.ndarray, weights: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Turn forward weights into posteriors. Times the transitions, the result is their counts.

    Scaling the emissions again, a block at a time, spares keeping two more arrays of all frames.
    """
    (frames, states), width = weights.shape, len(arriving)
    ahead, behind = aligned_zeros(_BLOCK + 1, width), aligned_zeros(_BLOCK, width)
    pairs, emissions = aligned_zeros(width, width), aligned_zeros(_BLOCK, states)
    for start in range((frames - 1) // _BLOCK * _BLOCK, -1, -_BLOCK):
        count = min(_BLOCK, frames - start)
        _scaled_block(chain, start, emissions)
        for at in range(count):
            for k in range(0, width, LANES):
                store(behind, (at, k), load_first(weights, (start + at, k), states - k, 0.0))
        for at in range(count - 1, -1, -1):
            t = start + at
            for k in range(0, width, LANES):
                own = spread_double(1.0)
                if t < frames - 1:
                    own = _product(ahead, at + 1, arriving, states, k)
                emitted = load_first(emissions, (at, k), states - k, 0.0) * scales[t]
                store(ahead, (at, k), own * emitted)
                store_first(weights, (t, k), states - k, own * load(behind, (at, k)))
        add_product(pairs[:states], pairs, 1.0, behind.T, ahead[1:], min(count, frames - start - 1))
        for k in range(0, width, LANES):
            store(ahead, (_BLOCK, k), load(ahead, (0, k)))
    return pairs


@inlined
def _chance(log_chance: float) -> float:
    return np.exp(log_chance) if log_chance > -60.0 else 0.0


@inlined
def _log_dot(first: np.ndarray, second: np.ndarray) -> float:
    peak = -np.inf
    for i in range(len(first)):
        peak = max(peak, first[i] + second[i])
    if peak == -np.inf:
        return peak
    total = 0.0
    for i in range(len(first)):
        gap = first[i] + second[i] - peak
        if gap > -40.0:
            total += np.exp(gap)
    return peak + np.log(total)


@kernel
def _log_forward_backward(
    log_initial: np.ndarray,
    log_transitions: np.ndarray,
    log_final: np.ndarray,
    log_emissions: np.ndarray,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> float:
    frames, states = log_emissions.shape
    arriving = np.ascontiguousarray(log_transitions.T)
    forward = posteriors
    for t in range(frames):
        for k in range(states):
            before = _log_dot(forward[t - 1], arriving[k]) if t > 0 else log_initial[k]
            forward[t, k] = before + log_emissions[t, k]
    log_total = _log_dot(forward[frames - 1], log_final)

    backward = log_final.copy()
    ahead = np.empty(states)
    for t in range(frames - 1, -1, -1):
        for k in range(states):
            ahead[k] = log_emissions[t, k] + backward[k]
            posteriors[t, k] = _chance(forward[t, k] + backward[k] - log_total)
        for i in range(states if t > 0 else 0):
            backward[i] = _log_dot(log_transitions[i], ahead)
            behind = forward[t - 1, i] - log_total
            if behind + backward[i] > -60.0:
                for j in range(states):
                    counts[i, j] += _chance(behind + log_transitions[i, j] + ahead[j])
    return log_total


@kernel
def forward_backward(
    log_initial: np.ndarray,
    log_transitions: np.ndarray,
    log_final: np.ndarray,
    log_emissions: np.ndarray,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Write `posteriors`, add the expected transitions to `counts`, and return log Z."""
    states = len(log_initial)
    width = whole_lanes(states)
    leaving, arriving = aligned_zeros(width, width), aligned_zeros(width, width)
    for i in range(states):
        for j in range(states):
            if abs(log_transitions[i, j]) > -_LEAST_LOG_TRANSITION:
                return _log_forward_backward(
                    log_initial, log_transitions, log_final, log_emissions, posteriors, counts
                )
            leaving[i, j] = arriving[j, i] = np.exp(log_transitions[i, j])
    chain, scales = (log_initial, log_final, log_emissions), np.empty(len(log_emissions))
    log_total = _forward(chain, leaving, posteriors, scales)
    pairs = _backward(chain, arriving, posteriors, scales)
    for i in range(states):
        for j in range(states):
            counts[i, j] += pairs[i, j] * leaving[i, j]
    return log_total


@inlined
def _rivals(weights: np.ndarray, keenest: np.ndarray, surest: np.ndarray, found: np.ndarray) -> int:
    """List the states whose likeliest switch is no worse than some state's least likely move."""
    offers = spread_double(-np.inf)
    for k in range(0, len(weights), LANES):
        offers = larger(offers, load(weights, k) + load(surest, k))
    bar, count = largest_of(offers), 0
    for k in range(0, len(weights), LANES):
        able = ~where_less(load(weights, k) + load(keenest, k), bar) & 2**LANES - 1
        while able:
            found[count] = k + trailing_zeros(able)
            able, count = able & able - 1, count + 1
    return count


@inlined
def _best_sum(first: np.ndarray, second: np.ndarray) -> tuple[int, float]:
    choice, top = 0, -np.inf
    for k in range(len(first)):
        if first[k] + second[k] > top:
            choice, top = k, first[k] + second[k]
    return choice, top


@kernel
def viterbi(
    log_initial: np.ndarray,
    log_transitions: np.ndarray,
    log_final: np.ndarray,
    log_emissions: np.ndarray,
    path: np.ndarray,
) -> float:
    """Write the best state of each frame to `path` (int64), and return that path's log weight."""
    frames, states = log_emissions.shape
    width = whole_lanes(states)
    switches, stays = np.full((width, width), -np.inf), np.full(width, -np.inf)
    keenest, surest = np.full(width, -np.inf), np.full(width, -np.inf)
    for i in range(states):
        stays[i] = surest[i] = log_transitions[i, i]
        for j in range(states):
            if j != i:
                switches[i, j] = log_transitions[i, j]
                keenest[i] = max(keenest[i], switches[i, j])
                surest[i] = min(surest[i], switches[i, j])

    best, stayed = np.empty((frames, states)), np.empty((frames, width // LANES), np.uint8)
    recent, rivals = aligned_zeros(2, width), np.arange(width)
    for k in range(states):
        recent[0, k] = best[0, k] = log_initial[k] + log_emissions[0, k]
    count = states
    for t in range(1, frames):
        last = 1 - t % 2
        if states > _FEW_STATES:
            count = _rivals(recent[last], keenest, surest, rivals)
        for k in range(0, width, LANES):
            a = b = spread_double(-np.inf)
            for n in range(0, count, 2):
                i, j = rivals[n], rivals[n + 1]
                a = larger(a, repeat(recent, (last, i)) + load(switches, (i, k)))
                b = larger(b, repeat(recent, (last, j)) + load(switches, (j, k)))
            switching, staying = larger(a, b), load(recent, (last, k)) + load(stays, k)
            stayed[t, k // LANES] = where_less(switching, staying)
            own = larger(switching, staying) + load_first(log_emissions, (t, k), states - k, 0.0)
            store(recent, (1 - last, k), own)
            store_first(best, (t, k), states - k, own)

    state, log_weight = _best_sum(best[frames - 1], log_final)
    arriving = np.ascontiguousarray(log_transitions.T)
    for t in range(frames - 1, -1, -1):
        path[t] = state
        if t and not stayed[t, state // LANES] >> state % LANES & 1:
            state = _best_sum(best[t - 1], arriving[state])[0]
    return log_weight
