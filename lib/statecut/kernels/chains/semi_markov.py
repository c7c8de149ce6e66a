"""Exact inference on an automaton of intervals with explicit durations.

An interval of state k that has lasted a + 1 frames ends with probability `hazards[k, a]`. The last
column serves all later ages, so no duration is cut off. The next state follows `switches[k]`.
Hazards and switches between different states must be positive: that makes scaled weights exact.

This is a hidden semi-Markov model (HSMM) as a chain over (state k, age a). With hazards h, switches
S and emissions e, the belief b advances by

    b(t+1, k, a+1) = b(t, k, a) e(t, k) (1 - h(k, a))
    b(t+1, j, 0) = Σ over k and a of b(t, k, a) e(t, k) h(k, a) S(k, j)

Plain twin: `reference.chains.summarise_paths` over `reference.chains.semi_markov_weight`.
"""

import numpy as np

from statecut.kernels.jit import kernel
from statecut.kernels.simd.exponential import exp_or_zero
from statecut.kernels.simd.lanes import LANES, larger, largest_of, load_first, store_first

_NEGLIGIBLE = 1e-150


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


@kernel
def _observe(belief: np.ndarray, emissions: np.ndarray, shares: np.ndarray) -> float:
    """Condition the (state, age) belief on a frame; write each state's share; return the scale."""
    states, ages = belief.shape
    total = 0.0
    for k in range(states):
        mass = 0.0
        for a in range(ages):
            mass += belief[k, a]
        total += mass * emissions[k]
    for k in range(states):
        mass, factor = 0.0, emissions[k] / total
        for a in range(ages):
            value = belief[k, a] * factor
            belief[k, a] = value if value > _NEGLIGIBLE else 0.0
            mass += value
        shares[k] = mass
    return total


@kernel
def _grow_older(
    belief: np.ndarray,
    switches: np.ndarray,
    hazards: np.ndarray,
    leaving: np.ndarray,
    staying: np.ndarray,
) -> None:
    """Advance the belief by a frame, and write the mass that leaves each state."""
    states, ages = belief.shape
    for k in range(states):
        mass, own = 0.0, belief[k]
        for a in range(ages):
            mass += own[a] * hazards[k, a]
            staying[a] = own[a] * (1 - hazards[k, a])
        leaving[k], own[0] = mass, 0.0
        older = own[1:]
        for a in range(ages - 1):
            older[a] = staying[a]
        own[ages - 1] += staying[ages - 1]
    for k in range(states):
        for j in range(states):
            belief[j, 0] += leaving[k] * switches[k, j]


@kernel
def filter_frames(
    belief: np.ndarray, switches: np.ndarray, hazards: np.ndarray, log_emissions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's state given the frames so far, and its likelihood over its best emission.

    `belief` predicts the first frame's (state, age), and is advanced to the frame after the last.
    """
    frames, states = log_emissions.shape
    filtered, scales = np.empty((frames, states)), np.empty(frames)
    leaving, staying = np.zeros(states), np.empty(hazards.shape[1])
    scaled_emissions(log_emissions, filtered)
    for t in range(frames):
        scales[t] = _observe(belief, filtered[t], filtered[t])
        _grow_older(belief, switches, hazards, leaving, staying)
    return filtered, scales


@kernel
def _newborn(initial: np.ndarray, ages: int) -> np.ndarray:
    belief = np.zeros((len(initial), ages))
    for k in range(len(initial)):
        belief[k, 0] = initial[k]
    return belief


@kernel
def forward_backward(
    initial: np.ndarray,
    switches: np.ndarray,
    hazards: np.ndarray,
    log_emissions: np.ndarray,
    posteriors: np.ndarray,
    counts: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> float:
    """Write `posteriors`, add to the expected `counts`, and return log Z.

    The counts are of switches (state, state), of intervals that end (state, age), and of those
    that the recording cuts short (state, age). Three passes spare storing a belief for each frame.
    """
    (frames, states), ages = log_emissions.shape, hazards.shape[1]
    switched, ended, cut_short = counts
    beginning, scales = filter_frames(_newborn(initial, ages), switches, hazards, log_emissions)
    emissions, leaving = np.empty((frames, states)), np.zeros(states)
    log_total = scaled_emissions(log_emissions, emissions)

    # The weight of the frames from t on if an interval begins at t, and after t if one ends there.
    ending = posteriors
    backward, later = np.ones((states, ages)), np.empty(ages + 1)
    for t in range(frames - 1, -1, -1):
        log_total += np.log(scales[t])
        for k in range(states):
            beginning[t, k] = backward[k, 0] * emissions[t, k] / scales[t]
        for k in range(states if t > 0 else 0):
            onward, factor = 0.0, emissions[t, k] / scales[t]
            for j in range(states):
                onward += switches[k, j] * beginning[t, j]
            ending[t - 1, k] = onward
            for a in range(ages):
                later[a] = backward[k, a] * factor
            later[ages] = later[ages - 1]
            older = later[1:]
            for a in range(ages):
                backward[k, a] = hazards[k, a] * onward + (1 - hazards[k, a]) * older[a]

    belief, shares = _newborn(initial, ages), np.empty(states)
    occupied, change = initial * beginning[0], np.empty(states)
    for t in range(frames - 1):
        _observe(belief, emissions[t], shares)
        for k in range(states):
            onward = ending[t, k]
            for a in range(ages):
                ended[k, a] += belief[k, a] * hazards[k, a] * onward
            posteriors[t, k], change[k] = max(occupied[k], 0.0), 0.0
        _grow_older(belief, switches, hazards, leaving, later)
        for k in range(states):
            for j in range(states):
                flow = leaving[k] * switches[k, j] * beginning[t + 1, j]
                switched[k, j] += flow
                occupied[j] += flow
                change[k] += flow
        for k in range(states):
            occupied[k] -= change[k]
    _observe(belief, emissions[frames - 1], posteriors[frames - 1])
    for k in range(states):
        for a in range(ages):
            cut_short[k, a] += belief[k, a]
    return log_total


@kernel
def viterbi(
    log_initial: np.ndarray,
    log_switches: np.ndarray,
    hazards: np.ndarray,
    log_emissions: np.ndarray,
    path: np.ndarray,
) -> float:
    """Write the best state of each frame to `path`, and return its log weight. Needs two ages.

    The module's recursion in logs, with a maximum for the sum.
    """
    (frames, states), ages = log_emissions.shape, hazards.shape[1]
    log_end, log_stay = np.log(hazards), np.log1p(-hazards)
    best, leaving = np.full((states, ages), -np.inf), np.empty(states)
    oldest_start = np.zeros(states, np.int64)
    start_of = np.empty((frames, states), np.int64)  # of the best interval that ends at a frame
    came_from = np.zeros((frames, states), np.int64)  # for an interval that begins at a frame
    for k in range(states):
        best[k, 0] = log_initial[k] + log_emissions[0, k]
    for t in range(frames):
        for k in range(states):
            leaving[k], age = -np.inf, 0
            for a in range(ages):
                offer = best[k, a] + (log_end[k, a] if t < frames - 1 else 0.0)
                if offer > leaving[k]:
                    leaving[k], age = offer, a
            start_of[t, k] = oldest_start[k] if age == ages - 1 else t - age
        for k in range(states if t < frames - 1 else 0):
            emission = log_emissions[t + 1, k]
            oldest = best[k, ages - 1] + log_stay[k, ages - 1] + emission
            for a in range(ages - 1, 0, -1):
                best[k, a] = best[k, a - 1] + log_stay[k, a - 1] + emission
            if oldest > best[k, ages - 1]:
                best[k, ages - 1] = oldest
            else:
                oldest_start[k] = t + 2 - ages
            best[k, 0] = -np.inf
            for i in range(states):
                offer = leaving[i] + log_switches[i, k] + emission
                if offer > best[k, 0]:
                    best[k, 0], came_from[t + 1, k] = offer, i

    state, end = np.argmax(leaving), frames
    log_weight = leaving[state]
    while end > 0:
        start = start_of[end - 1, state]
        for t in range(start, end):
            path[t] = state
        state, end = came_from[start, state], start
    return log_weight
