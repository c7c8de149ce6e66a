"""Exact inference on a Markov chain with any transition matrix.

Every function takes logarithms: of the initial (states,), transition (states, states), final
(states,) and emission (frames, states) weights. None of them needs to be normalised.
"""

import numpy as np

from statecut.kernels.chains.scaled_chain import scaled_forward_backward
from statecut.kernels.jit import brief_kernel, inlined, kernel, shared
from statecut.kernels.simd.lanes import (
    LANES,
    larger,
    largest_of,
    load,
    load_first,
    repeat,
    spread_double,
    store,
    store_first,
    trailing_zeros,
    where_less,
)
from statecut.kernels.simd.tiles import aligned_zeros, whole_lanes

# Where every transition is at least this likely, no state's weight can fall far behind and then
# recover, so the scaled recursion is exact. Otherwise the slower log domain takes over.
_LEAST_LOG_TRANSITION = -60.0
_FEW_STATES = 12  # trying them all is quicker than choosing among them


@inlined
def _chance(log_chance: float) -> float:
    return np.exp(log_chance) if log_chance > -60.0 else 0.0


@kernel
def _possible(log_weights: np.ndarray) -> np.ndarray:
    """The first finite column of each row, and the one after its last: a chain may be a band."""
    spans = np.zeros((len(log_weights), 2), np.uintp)
    for row in range(len(log_weights)):
        for column in range(log_weights.shape[1]):
            if log_weights[row, column] > -np.inf:
                spans[row, 0] = spans[row, 0] if spans[row, 1] else column
                spans[row, 1] = column + 1
    return spans


@kernel
def _log_product(
    matrix: np.ndarray, spans: np.ndarray, vector: np.ndarray, product: np.ndarray
) -> None:
    """product(row) = log Σ exp(matrix(row, i) + vector(i))."""
    for row in range(len(matrix)):
        peak, total = -np.inf, 0.0
        for i in range(spans[row, 0], spans[row, 1]):
            peak = max(peak, matrix[row, i] + vector[i])
        for i in range(spans[row, 0], spans[row, 1]):
            gap = matrix[row, i] + vector[i] - peak
            if gap > -40.0:
                total += np.exp(gap) if gap else 1.0
        product[row] = peak + np.log(total) if total > 1 else peak


@kernel
def _log_forward_backward(
    chain: tuple[np.ndarray, ...],
    log_transitions: np.ndarray,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> float:
    """`forward_backward`'s recursion in logs, for chains with impossible moves."""
    log_initial, log_final, log_emissions = chain
    frames, states = log_emissions.shape
    arriving, ending = np.ascontiguousarray(log_transitions.T), log_final.reshape(1, states)
    sources, targets = _possible(arriving), _possible(log_transitions)
    forward, own, other = posteriors, log_initial.copy(), np.empty(states)
    for t in range(frames):
        for k in range(states):
            forward[t, k] = other[k] = own[k] + log_emissions[t, k]
        _log_product(arriving, sources, other, own)
    _log_product(ending, _possible(ending), other, own)

    log_total, backward, ahead = own[0], log_final.copy(), other
    for t in range(frames - 1, -1, -1):
        for k in range(states):
            posteriors[t, k] = _chance(forward[t, k] + backward[k] - log_total)
            ahead[k] = log_emissions[t, k] + backward[k] if posteriors[t, k] else -np.inf
        _log_product(log_transitions, targets, ahead, backward)
        for i in range(states if t > 0 else 0):
            behind = forward[t - 1, i] - log_total
            if behind + backward[i] > -60.0:
                for j in range(targets[i, 0], targets[i, 1]):
                    counts[i, j] += _chance(behind + log_transitions[i, j] + ahead[j])
    return log_total


@brief_kernel
def _is_scalable(log_transitions: np.ndarray) -> bool:
    scalable = True
    for i in range(len(log_transitions)):
        for j in range(len(log_transitions)):
            scalable &= abs(log_transitions[i, j]) <= -_LEAST_LOG_TRANSITION
    return scalable


@shared
def forward_backward(
    log_initial: np.ndarray,
    log_transitions: np.ndarray,
    log_final: np.ndarray,
    log_emissions: np.ndarray,
    bounds: np.ndarray,
    posteriors: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Write `posteriors`, add the expected transitions to `counts`, and return log Z.

    The frames are those of the sequences between `bounds`, which rise from 0 to their number.
    With transitions A and emissions e: α(t) = (Aᵀ α(t-1)) ∘ e(t), β(t) = A (β(t+1) ∘ e(t+1)), and
    the posterior is α(t) ∘ β(t) / Z. Plain twin: `reference.chains.summarise_paths`.
    """
    if _is_scalable(log_transitions):
        chain = log_initial, log_final, log_emissions
        return scaled_forward_backward(chain, log_transitions, bounds, posteriors, counts)
    log_total = 0.0
    for n in range(len(bounds) - 1):
        start, end = bounds[n], bounds[n + 1]
        chain = log_initial, log_final, log_emissions[start:end]
        log_total += _log_forward_backward(chain, log_transitions, posteriors[start:end], counts)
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
    """Write the best state of each frame to `path` (int64), and return that path's log weight.

    In logs, δ(t, j) = max over i of (δ(t-1, i) + A(i, j)) + e(t, j), and the path is traced back
    from the best last state. Plain twin: `reference.chains.summarise_paths`.
    """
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
