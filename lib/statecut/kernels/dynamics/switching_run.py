"""Running the automaton and its systems forward, on random numbers drawn beforehand."""

import numpy as np

from statecut.kernels.jit import kernel


@kernel
def run_automaton(
    switches: np.ndarray, hazards: np.ndarray, starts: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Labels (runs, frames), from each run's first (state, age) and as many uniform `draws`."""
    labels = np.empty(draws.shape, np.int64)
    for run in range(len(draws)):
        state, age = starts[run, 0], starts[run, 1]
        for t in range(draws.shape[1]):
            labels[run, t] = state
            hazard = hazards[state, min(age, hazards.shape[1] - 1)]
            age += 1
            if draws[run, t] < hazard:
                chances, rest = switches[state], draws[run, t] / hazard
                state, age = 0, 0
                while rest >= chances[state] and state < len(chances) - 1:
                    rest -= chances[state]
                    state += 1
    return labels


@kernel
def run_systems(
    coefficients: np.ndarray,
    roots: np.ndarray,
    labels: np.ndarray,
    limits: np.ndarray,
    states: np.ndarray,
) -> None:
    """Turn standard normal `states` (runs, lags + frames, size) into states, after the given lags.

    Systems that are each stable can still diverge by switching, so a state stops at ± `limits`,
    one row a run.
    """
    size = states.shape[2]
    lags = (coefficients.shape[2] - 1) // size
    noise = np.empty(size)
    for run in range(len(labels)):
        for t in range(lags, states.shape[1]):
            k = labels[run, t - lags]
            for i in range(size):
                noise[i] = states[run, t, i]
            for i in range(size):
                value = coefficients[k, i, lags * size]
                for j in range(size):
                    value += roots[k, i, j] * noise[j]
                for lag in range(lags):
                    for j in range(size):
                        value += coefficients[k, i, lag * size + j] * states[run, t - 1 - lag, j]
                states[run, t, i] = min(max(value, -limits[run, i]), limits[run, i])
