"""Exact inference on a Markov chain with any transition matrix.

Every function takes logarithms: of the initial (states,), transition (states, states), final
(states,) and emission (frames, states) weights. None of them needs to be normalised.
"""

import numpy as np

from statecut.kernels.exponential import exp_or_zero
from statecut.kernels.jit import inlined, kernel

# Where every transition is at least this likely, no state's weight can fall far behind and then
# recover, so the scaled recursion is exact. Otherwise the slower log domain takes over.
_LEAST_LOG_TRANSITION = -60.0
_LEAST_LOG_EMISSION = -200.0
_RESCALE_BELOW = 1e-30


@kernel
def scaled_emissions(
    log_initial: np.ndarray, log_final: np.ndarray, log_emissions: np.ndarray, scaled: np.ndarray
) -> float:
    """Write emissions whose largest is 1 in each frame; return the log of all that was divided out.

    The initial and final weights are folded into the first and the last frame.
    """
    frames, states = log_emissions.shape
    log_scale = 0.0
    for t in range(frames):
        peak = -np.inf
        for k in range(states):
            value = log_emissions[t, k]
            if t == 0:
                value += log_initial[k]
            if t == frames - 1:
                value += log_final[k]
            scaled[t, k] = value
            peak = value if value > peak else peak
        for k in range(states):
            scaled[t, k] -= peak
        log_scale += peak
    flat = scaled.reshape(-1)
    for i in range(len(flat)):
        flat[i] = exp_or_zero(flat[i], _LEAST_LOG_EMISSION)
    return log_scale


@inlined
def _propagate(source: np.ndarray, t: int, matrix: np.ndarray, target: np.ndarray, u: int) -> None:
    """target[u] = source[t] @ matrix."""
    states = len(matrix)
    for j in range(states):
        total = 0.0
        for i in range(states):
            total += source[t, i] * matrix[j, i]
        target[u, j] = total


@kernel
def _scaled_forward_backward(
    transitions: np.ndarray, emissions: np.ndarray, posteriors: np.ndarray, counts: np.ndarray
) -> float:
    """Overwrites `emissions`."""
    frames, states = emissions.shape
    arriving = np.ascontiguousarray(transitions.T)
    forward = posteriors
    log_scale = 0.0
    total = 1.0
    for t in range(frames):
        if t > 0:
            _propagate(forward, t - 1, arriving, forward, t)
        total = 0.0
        for k in range(states):
            forward[t, k] = emissions[t, k] * (forward[t, k] if t > 0 else 1.0)
            total += forward[t, k]
        if not _RESCALE_BELOW < total < 1 / _RESCALE_BELOW or t == frames - 1:
            log_scale += np.log(total)
            for k in range(states):
                forward[t, k] /= total

    # Going back, emissions[t] becomes the emission times the backward weight, scaled so that
    # forward[t - 1] @ transitions @ emissions[t] is 1: one product then gives all the counts.
    backward = np.ones((frames, states))
    for t in range(frames - 1, 0, -1):
        for k in range(states):
            emissions[t, k] *= backward[t, k]
        _propagate(emissions, t, transitions, backward, t - 1)
        total = 0.0
        for k in range(states):
            total += forward[t - 1, k] * backward[t - 1, k]
        for k in range(states):
            backward[t - 1, k] /= total
            emissions[t, k] /= total
    if frames > 1:
        pairs = np.dot(forward[:-1].T, emissions[1:])
        for i in range(states):
            for j in range(states):
                counts[i, j] += pairs[i, j] * transitions[i, j]
    for t in range(frames):
        for k in range(states):
            posteriors[t, k] = forward[t, k] * backward[t, k]
    return log_scale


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
            posteriors[t, k] = exp_or_zero(forward[t, k] + backward[k] - log_total, -200.0)
        for i in range(states if t > 0 else 0):
            backward[i] = _log_dot(log_transitions[i], ahead)
            behind = forward[t - 1, i] - log_total
            if behind + backward[i] > -60.0:
                for j in range(states):
                    counts[i, j] += exp_or_zero(behind + log_transitions[i, j] + ahead[j], -200.0)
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
    transitions = np.empty((states, states))
    for i in range(states):
        for j in range(states):
            if abs(log_transitions[i, j]) > -_LEAST_LOG_TRANSITION:
                return _log_forward_backward(
                    log_initial, log_transitions, log_final, log_emissions, posteriors, counts
                )
            transitions[i, j] = np.exp(log_transitions[i, j])
    emissions = np.empty(log_emissions.shape)
    log_scale = scaled_emissions(log_initial, log_final, log_emissions, emissions)
    return log_scale + _scaled_forward_backward(transitions, emissions, posteriors, counts)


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
    # A state that trails the leader by more than its reach cannot be on a best path.
    reach = np.zeros((states, states))
    for leader in range(states):
        for i in range(states):
            for j in range(states):
                gain = log_transitions[i, j] - log_transitions[leader, j]
                if gain > reach[leader, i]:
                    reach[leader, i] = gain

    best = np.empty((frames, states))
    for k in range(states):
        best[0, k] = log_initial[k] + log_emissions[0, k]
    for t in range(1, frames):
        leader = 0
        for k in range(1, states):
            if best[t - 1, k] > best[t - 1, leader]:
                leader = k
        lead = best[t - 1, leader]
        for j in range(states):
            best[t, j] = lead + log_transitions[leader, j]
        for i in range(states):
            weight = best[t - 1, i]
            if weight + reach[leader, i] > lead and i != leader:
                for j in range(states):
                    offer = weight + log_transitions[i, j]
                    best[t, j] = offer if offer > best[t, j] else best[t, j]
        for j in range(states):
            best[t, j] += log_emissions[t, j]

    log_weight = -np.inf
    for t in range(frames - 1, -1, -1):
        top, choice = -np.inf, 0
        for k in range(states):
            onward = log_final[k] if t == frames - 1 else log_transitions[k, path[t + 1]]
            if best[t, k] + onward > top:
                top, choice = best[t, k] + onward, k
        path[t] = choice
        if t == frames - 1:
            log_weight = top
    return log_weight
