"""What a fitted hybrid system says of some sequences. Each function is a job that can travel."""

import numpy as np
import pandas as pd

from statecut.dynamics.switching.model import SwitchingModel


def best_labels(fitted: SwitchingModel, arrays: list[np.ndarray]) -> list[np.ndarray]:
    recording = fitted.standardise(arrays)
    emissions = fitted.bind(recording).log_densities()[0]
    return recording.split(fitted.automaton.best_path(emissions, recording.bounds))


def posteriors(fitted: SwitchingModel, arrays: list[np.ndarray]) -> list[np.ndarray]:
    recording = fitted.standardise(arrays)
    emissions = fitted.bind(recording).log_densities()[0]
    return recording.split(fitted.automaton.infer(emissions, recording.bounds)[1])


def labels_and_posteriors(fitted: SwitchingModel, arrays: list[np.ndarray]) -> list:
    """A pair for each sequence, from one computation of the densities."""
    recording = fitted.standardise(arrays)
    given = fitted.bind(recording).log_densities()[0], recording.bounds
    both = fitted.automaton.best_path(*given), fitted.automaton.infer(*given)[1]
    return list(zip(*map(recording.split, both), strict=True))


def smoothed(fitted: SwitchingModel, arrays: list[np.ndarray]) -> list[np.ndarray]:
    recording = fitted.standardise(arrays)
    signal = fitted.family.signal(fitted.bind(recording).states)
    if recording.offsets is not None:
        signal = signal + recording.offsets.repeat(recording.lengths, axis=0)
    return recording.split(fitted.channels.wrapped(fitted.channels.restore(signal)))


def log_likelihood(fitted: SwitchingModel, arrays: list[np.ndarray]) -> float:
    recording = fitted.standardise(arrays)
    e_step = fitted.family.bind(
        recording, fitted.automaton, 1.0, np.zeros(len(fitted.channels.kept))
    )
    emissions, rest = e_step.log_densities()
    units = e_step.values_scored() @ np.log(fitted.channels.scale[fitted.channels.kept])
    return float(fitted.automaton.infer(emissions, recording.bounds)[0] + rest - units)


def interval_table(labels: np.ndarray) -> pd.DataFrame:
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    ends = np.r_[starts[1:], len(labels)]
    return pd.DataFrame({"start": starts, "end": ends, "system": labels[starts]})
