"""Whether states are the phases of a cycle."""

import numpy as np
from scipy import fft

from statecut.dynamics.behaviours.chain import edges_of, memberships

STEADY_RHYTHM = 0.7  # a signal's periodicity

_MOST_FRAMES = 2**15
_FEWEST_PERIODS = 4
_PERIODIC = 0.6  # the autocorrelation after one period
_PREDICTABLE = 0.5  # the share of the next state's entropy that the present one removes
_AVERAGED_OUT, _SMOOTH = 0.05, 0.75


def autocorrelation(signal: np.ndarray) -> np.ndarray:
    """Of all columns together, at every lag of the first frames. What is missing is the mean."""
    centred = signal[:_MOST_FRAMES]
    seen = ~np.isnan(centred)
    mean = np.nansum(centred, axis=0) / np.maximum(seen.sum(axis=0), 1)
    size = fft.next_fast_len(2 * len(centred), real=True)
    power = (np.abs(fft.rfft(np.where(seen, centred - mean, 0), size, axis=0)) ** 2).sum(axis=1)
    products = fft.irfft(power, size)[: len(centred)]
    return products / (products[0] or 1)


def periodicity(signal: np.ndarray) -> float:
    """The highest autocorrelation after the first negative one, at a lag that recurs four times."""
    correlations = autocorrelation(signal)
    correlations = correlations[: len(correlations) // _FEWEST_PERIODS + 1]
    return float(correlations[np.maximum.accumulate(correlations < 0)].max(initial=0))


def is_periodic(labels: np.ndarray) -> bool:
    return periodicity(memberships(labels[:_MOST_FRAMES])) > _PERIODIC


def holds_oscillations(signal: np.ndarray, length: float) -> bool:
    """Whether so many frames hold whole cycles."""
    return bool(_slow_share(signal, length / 2) < _AVERAGED_OUT)


def is_one_waveform(signal: np.ndarray, phase: float) -> bool:
    """Whether the signal repeats steadily, with no faster rhythm in a phase of so many frames."""
    return periodicity(signal) > STEADY_RHYTHM and _slow_share(signal, phase / 8) > _SMOOTH


def _slow_share(signal: np.ndarray, frames: float) -> float:
    """The share of the variance that a mean over so many frames keeps."""
    width = int(np.clip(frames, 1, _MOST_FRAMES // 2))
    correlations = autocorrelation(signal)[:width]
    return (2 * correlations @ (width - np.arange(len(correlations))) - width) / width**2


def is_cycle(labels: np.ndarray) -> bool:
    """Whether each state predicts the next, by leave-one-out."""
    order, count = labels[edges_of(labels)[:-1]], labels.max() + 1
    if count < 3 or len(order) < 2:
        return False
    pairs = np.bincount(order[:-1] * count + order[1:], minlength=count**2).reshape(count, count)
    usual = (pairs.sum(axis=0) + 0.5) * (1 - np.eye(count))
    usual /= usual.sum(axis=1, keepdims=True)
    informed, seen = (pairs - 1 + 2 * usual) / (pairs.sum(axis=1, keepdims=True) + 1), pairs > 0
    left = pairs[seen] @ np.log(informed[seen]) / (pairs[seen] @ np.log(usual[seen]))
    return bool(1 - left > _PREDICTABLE)
