"""Markov and semi-Markov chains by listing every path."""

from itertools import groupby, pairwise, product

import numpy as np
from scipy.special import logsumexp


def summarise_paths(log_weight, frames, states):
    """log Z, posteriors, transition counts, and the best path's log weight."""
    paths = list(product(range(states), repeat=frames))
    weights = np.array([log_weight(path) for path in paths])
    total = logsumexp(weights)
    posteriors, counts = np.zeros((frames, states)), np.zeros((states, states))
    for path, share in zip(paths, np.exp(weights - total), strict=True):
        posteriors[range(frames), path] += share
        for step in pairwise(path):
            counts[step] += share
    return total, posteriors, counts, weights.max()


def markov_weight(path, log_initial, log_transitions, log_final, log_emissions):
    steps = sum(log_transitions[step] for step in pairwise(path))
    emitted = sum(log_emissions[t, state] for t, state in enumerate(path))
    return log_initial[path[0]] + steps + emitted + log_final[path[-1]]


def semi_markov_weight(path, initial, switches, hazards, log_emissions):
    """Intervals one by one. The last is cut short by the recording, so it need not end."""
    intervals = [(state, len(list(run))) for state, run in groupby(path)]
    chance = initial[path[0]]
    for number, (state, length) in enumerate(intervals):
        ending = [hazards[state, min(age, hazards.shape[1] - 1)] for age in range(length)]
        chance *= np.prod([1 - hazard for hazard in ending[:-1]])
        if number + 1 < len(intervals):
            chance *= ending[-1] * switches[state, intervals[number + 1][0]]
    return np.log(chance) + sum(log_emissions[t, state] for t, state in enumerate(path))
