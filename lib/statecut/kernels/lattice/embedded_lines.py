"""Exact inference in an embedded HMM: a no-skip chain of super-states, each with its own chain.

An image is (steps, features, lines + LANES), padded with zeros: the super chain runs across the
lines, and an embedded chain along each. The lanes hold neighbouring lines under one super-state.
`tables` holds each super-state's chain and then the super chain; see sweeps.py.
The plain twins are in tests/reference/lattices.py.
"""

import numpy as np

from statecut.kernels.chains.left_right_chain import (
    add_transition_counts,
    backward,
    forward,
    reachable,
)
from statecut.kernels.jit import inlined, kernel
from statecut.kernels.lattice.sweeps import set_moves
from statecut.kernels.simd.lanes import LANES, load, repeat, spread, store


@kernel
def _pixel_emissions(
    image: np.ndarray, line: int, weights: np.ndarray, emissions: np.ndarray
) -> None:
    """emissions[t, k, lane] = Σ_f weights[k, f] image[t, f, line + lane], where k is reachable.

    Twin: `log_densities`.
    """
    steps, states, _ = emissions.shape
    for t in range(steps):
        low, high = reachable(t, steps, states, (0, states - 1))
        first, second = load(image, (t, 1, line)), load(image, (t, 2, line))
        for k in range(low, high):
            linear = repeat(weights, (k, 0)) + repeat(weights, (k, 1)) * first
            store(emissions, (t, k), linear + repeat(weights, (k, 2)) * second)
        for f in range(3, weights.shape[1]):
            feature = load(image, (t, f, line))
            for k in range(low, high):
                store(
                    emissions, (t, k), load(emissions, (t, k)) + repeat(weights, (k, f)) * feature
                )


@kernel
def _add_sums(image: np.ndarray, line: int, posteriors: np.ndarray, sums: np.ndarray) -> None:
    """sums[k, f] += Σ_t Σ_lane posteriors[t, k, lane] image[t, f, line + lane].

    Twin: `state_sums`.
    """
    steps, states, _ = posteriors.shape
    by_lane = np.empty(LANES, np.float32)
    for k in range(states):
        for f in range(sums.shape[1]):
            total = spread(0.0)
            for t in range(k, k + steps - states + 1):
                total += load(posteriors, (t, k)) * load(image, (t, f, line))
            store(by_lane, 0, total)
            for lane in range(LANES):
                sums[k, f] += by_lane[lane]


@inlined
def _new_chain_arrays(steps: int, states: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return (
        np.zeros((steps, states, LANES), np.float32),
        np.zeros((steps, states, LANES), np.float32),
        np.zeros((states + 1, LANES), np.float32),
    )


@kernel
def embedded_e_step(
    images: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
    log_likelihoods: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write each image's log-likelihood and, unless they are empty, add to `sums` and `counts`.

    Two nested forward recursions. Along line l under super-state s, with pixel densities b,

        α(t, k) = b(l, t | s, k) Σ_j α(t - 1, j) a_s(j, k),    B(l, s) = α(last step, last state),

    and across the lines, A(l, s) = B(l, s) Σ_r A(l - 1, r) a(r, s). A pixel's posterior is its
    super-state's times its state's within the line. Twin: `embedded_posterior`.

    `sums` is shaped like `weights` (super-states, states, features), and `counts` like `tables`.
    """
    steps, lines = images.shape[1], images.shape[3] - LANES
    supers, states, _ = weights.shape
    band, super_band = (0, states - 1), (0, supers - 1)
    moves = np.empty((supers + 1, 4, tables.shape[2], LANES), np.float32)
    for s in range(supers + 1):
        for lane in range(LANES):
            set_moves(tables[s], states if s < supers else supers, 1.0, lane, moves[s])
    emissions, posteriors, last = _new_chain_arrays(steps, states)
    super_emissions, super_posteriors, super_last = _new_chain_arrays(lines, supers)

    for n in range(len(images)):
        for s in range(supers):
            stop = s + lines - supers + 1
            for line in range(s, stop, LANES):
                _pixel_emissions(images[n], line, weights[s], emissions)
                forward(moves[s], band, emissions, None, last)
                for lane in range(min(LANES, stop - line)):
                    store(super_emissions, (line + lane, s), last[0, lane])
        forward(moves[supers], super_band, super_emissions, super_posteriors, super_last)
        log_likelihoods[n] = super_last[0, 0]
        if len(sums) == 0:
            continue

        # Few lines are likely under any one super-state, and only those are run again.
        backward(super_band, super_posteriors, super_last)
        add_transition_counts(super_posteriors, 1, counts[supers])
        for s in range(supers):
            line = 0
            while line < lines:
                if super_posteriors[line, s, 0] == 0:
                    line += 1
                    continue
                _pixel_emissions(images[n], line, weights[s], emissions)
                forward(moves[s], band, emissions, posteriors, last)
                for lane in range(LANES):
                    inside = line + lane < lines
                    last[states, lane] = super_posteriors[line + lane, s, 0] if inside else 0.0
                backward(band, posteriors, last)
                add_transition_counts(posteriors, LANES, counts[s])
                _add_sums(images[n], line, posteriors, sums[s])
                line += LANES
