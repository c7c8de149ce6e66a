"""Forward-backward on eight left-to-right, no-skip chains at once, one in each lane.

Emissions summed over a line of pixels differ by thousands of nats, which breaks the usual scaled
recursion, so the forward pass works in the log domain. It notes what share of each cell's weight
moved in from the state before; the backward pass then only hands probability back along those
shares, with no exponential and no cancellation.

Arrays are float32. Emissions, shares and posteriors are (steps, states, LANES). `moves` is
(4, states, LANES): the log weights of starting in, staying in, entering and ending in each state.
`band` is the last state in which any lane may start and the first in which any may end. Cells
that no path between those can reach are neither read nor computed.

    α(t, k) = log(exp(α(t-1, k) + stay(k)) + exp(α(t-1, k-1) + enter(k))) + e(t, k)
    γ(t-1, k) = γ(t, k) (1 - share(t, k)) + γ(t, k+1) share(t, k+1)

Plain twin: `reference.lattices.mean_field` with one chain.
"""

import numpy as np

from statecut.kernels.jit import inlined, kernel
from statecut.kernels.simd.exponential import exp_of_negative, log1p_of_fraction
from statecut.kernels.simd.lanes import LANES, if_less, load, spread, store

START, STAY, ENTER, END = range(4)
IMPOSSIBLE = -1e30  # stands for log 0, since infinities would subtract to NaN
_NEGLIGIBLE = 1e-7  # smaller posteriors become zero, which callers then skip


@inlined
def reachable(t: int, steps: int, states: int, band: tuple[int, int]) -> tuple[int, int]:
    """The range of states that a path can be in at step t."""
    return max(0, band[1] - (steps - 1 - t)), min(states, band[0] + t + 1)


@inlined
def _log_add(first: float, second: float) -> tuple[float, float]:
    """log(e^first + e^second), and the second's share of that sum."""
    larger = if_less(second, first, first, second)
    ratio = exp_of_negative(if_less(first, second, first, second) - larger)
    share = if_less(second, first, ratio, 1.0) / (1.0 + ratio)
    return larger + log1p_of_fraction(ratio), share


@kernel
def forward(
    moves: np.ndarray,
    band: tuple[int, int],
    emissions: np.ndarray,
    shares: np.ndarray | None,
    weights: np.ndarray,
) -> None:
    """Write any `shares`, and `weights` (states + 1, LANES): log Z, then the last posterior."""
    steps, states, _ = emissions.shape
    for k in range(states + 1):
        store(weights, k, IMPOSSIBLE)
    low, high = reachable(0, steps, states, band)
    for k in range(low, high):
        store(weights, k + 1, load(moves, (START, k)) + load(emissions, (0, k)))
    for t in range(1, steps):
        low, high = reachable(t, steps, states, band)
        before = load(weights, low)
        for k in range(low, high):
            here = load(weights, k + 1)
            total, share = _log_add(here + load(moves, (STAY, k)), before + load(moves, (ENTER, k)))
            store(weights, k + 1, total + load(emissions, (t, k)))
            if shares is not None:
                store(shares, (t, k), share)
            before = here

    total = spread(IMPOSSIBLE)
    for k in range(low, high):
        total, share = _log_add(total, load(weights, k + 1) + load(moves, (END, k)))
        store(weights, k + 1, share)
    store(weights, 0, total)
    left = spread(1.0)
    for k in range(high - 1, low - 1, -1):
        ending = left * load(weights, k + 1)
        store(weights, k + 1, ending)
        left = left - ending
        left = if_less(left, _NEGLIGIBLE, 0.0, left)


@kernel
def backward(band: tuple[int, int], shares: np.ndarray, weights: np.ndarray) -> None:
    """Turn the `shares` that `forward` wrote into posteriors, in place. Overwrites `weights`."""
    steps, states, _ = shares.shape
    for t in range(steps - 1, -1, -1):
        low, high = reachable(t, steps, states, band)
        for k in range(low):
            store(shares, (t, k), 0.0)
        for k in range(high, states):
            store(shares, (t, k), 0.0)
        from_next = spread(0.0)
        for k in range(high - 1, low - 1, -1):
            here = load(weights, k + 1)
            here = if_less(here, _NEGLIGIBLE, 0.0, here)
            moved = here * load(shares, (t, k))
            store(shares, (t, k), here)
            store(weights, k + 1, here - moved + from_next)
            from_next = moved
        store(weights, low, from_next)


@kernel
def add_transition_counts(posteriors: np.ndarray, lanes: int, counts: np.ndarray) -> None:
    """Add the first lanes' expected transitions to a table whose row -2 counts first states.

    A path enters a state at most once, so the counts follow from the posteriors alone.
    """
    steps, states, _ = posteriors.shape
    occupancy = np.empty(LANES, np.float32)
    entries = 0.0
    for k in range(states):
        total = spread(0.0)
        for t in range(steps):
            total += load(posteriors, (t, k))
        store(occupancy, 0, total)
        visits = starts = ends = 0.0
        for lane in range(lanes):
            visits += occupancy[lane]
            starts += posteriors[0, k, lane]
            ends += posteriors[steps - 1, k, lane]
        counts[-2, k] += starts
        counts[k, k] += max(visits - starts - entries, 0.0)
        entries = max(entries + starts - ends, 0.0)
        if k + 1 < states:
            counts[k, k + 1] += entries
