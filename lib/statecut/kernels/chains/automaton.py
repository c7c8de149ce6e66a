"""The automaton's share of an EM iteration. On short recordings, NumPy's calls would outweigh it.

An automaton is (initial, switches, hazards), and its counts are (first, switched, stayed, ended).
Its prior is a few imagined events, whose intervals end at the `usual` duration's rate.
Plain twin: `reference.chains.summarise_paths` gives the counts, which the M-step must fit best.
"""

import numpy as np

from statecut.kernels.chains.dense_chain import forward_backward
from statecut.kernels.jit import brief_kernel, inlined, kernel

_SWITCHES_IMAGINED = 2.0  # from each system, spread evenly over the others
_INTERVALS_IMAGINED = 0.5  # at each age
_AGE_BIN_SHARE = 0.15  # the width of a bin, as a share of its first age


@inlined
def _imagined_at_risk(age: int, ages: int, usual: float) -> float:
    return _INTERVALS_IMAGINED * (usual if age == ages - 1 else 1.0)


@kernel
def best_automaton(counts: tuple[np.ndarray, ...], usual: float) -> tuple[np.ndarray, ...]:
    """The M-step, for two systems or more. Ages share a hazard in bins that widen as they grow.

    With the imagined events added, hazard = ended / (ended + stayed), and the other two are shares.
    """
    first, switched, stayed, ended = counts
    systems, ages = ended.shape
    initial, switches, hazards = np.empty(systems), np.empty(switched.shape), np.empty(ended.shape)
    starts = first.sum() + systems
    for k in range(systems):
        initial[k], total = (first[k] + 1) / starts, 0.0
        for j in range(systems):
            switches[k, j] = (switched[k, j] + _SWITCHES_IMAGINED / (systems - 1)) * (j != k)
            total += switches[k, j]
        for j in range(systems):
            switches[k, j] /= total
        young = 0
        while young < ages:
            old = max(young + 1, min(young + int(_AGE_BIN_SHARE * young), ages - 1))
            endings, at_risk = 0.0, 0.0
            for age in range(young, old):
                imagined = _imagined_at_risk(age, ages, usual)
                endings += ended[k, age] + imagined / usual
                at_risk += ended[k, age] + stayed[k, age] + imagined
            for age in range(young, old):
                hazards[k, age] = endings / at_risk
            young = old
    return initial, switches, hazards


@kernel
def log_prior(
    initial: np.ndarray, switches: np.ndarray, hazards: np.ndarray, usual: float
) -> float:
    """Up to a constant: the log-likelihood of the imagined events."""
    (systems, ages), total = hazards.shape, 0.0
    for k in range(systems):
        total += np.log(initial[k])
        for j in range(systems):
            total += np.log(switches[k, j] + (j == k)) * _SWITCHES_IMAGINED / (systems - 1)
        for age in range(ages):
            ending, staying = np.log(hazards[k, age]), np.log1p(-hazards[k, age])
            total += _imagined_at_risk(age, ages, usual) * (staying + (ending - staying) / usual)
    return total


@brief_kernel
def _log_chain(
    initial: np.ndarray, switches: np.ndarray, hazards: np.ndarray
) -> tuple[np.ndarray, ...]:
    systems = len(initial)
    log_initial, log_transitions = np.empty(systems), np.empty((systems, systems))
    for k in range(systems):
        log_initial[k], leave = np.log(initial[k]), hazards[k, 0]
        for j in range(systems):
            log_transitions[k, j] = np.log(leave * switches[k, j] if j != k else 1 - leave)
    return log_initial, log_transitions, np.zeros(systems)


@brief_kernel
def _counts(
    pairs: np.ndarray, posteriors: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, ...]:
    """(first, stayed, ended). `pairs` loses its diagonal, and so counts the switches."""
    systems = len(pairs)
    first, stayed, ended = np.zeros(systems), np.empty((systems, 1)), np.zeros((systems, 1))
    for k in range(systems):
        stayed[k, 0], pairs[k, k] = pairs[k, k], 0.0
        for j in range(systems):
            ended[k, 0] += pairs[k, j]
        for n in range(len(bounds) - 1):
            first[k] += posteriors[bounds[n], k]
    return first, stayed, ended


def infer_geometric(
    initial: np.ndarray,
    switches: np.ndarray,
    hazards: np.ndarray,
    emissions: np.ndarray,
    bounds: np.ndarray,
    posteriors: np.ndarray,
) -> tuple[float, tuple[np.ndarray, ...]]:
    """Write the posteriors of the sequences between `bounds`; return their log Z and counts.

    Forward-backward with A(k, k) = 1 - hazard(k) and A(k, j) = hazard(k) switches(k, j).
    """
    chain, pairs = _log_chain(initial, switches, hazards), np.zeros(switches.shape)
    total = forward_backward(*chain, emissions, bounds, posteriors, pairs)
    first, stayed, ended = _counts(pairs, posteriors, bounds)
    return total, (first, pairs, stayed, ended)
