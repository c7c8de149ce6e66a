"""Simulated behaviours that are not linear systems: rhythms, such as gaits."""

from typing import Any, NamedTuple

import numpy as np

from statecut.core.validation import check_count

_HARMONICS = np.arange(1, 4)
_PERIODS = (14, 32)


class Rhythms(NamedTuple):
    sequence: np.ndarray
    labels: np.ndarray


def switching_rhythms(
    n_frames: int = 3000,
    n_behaviours: int = 3,
    n_channels: int = 2,
    bout: int = 500,
    noise: float = 0.1,
    random_state: Any = None,
) -> Rhythms:
    """Each behaviour repeats its own waveform of three harmonics, at a pace that wanders.

    All have the mean 0, and periods of 14 to 32 frames. A bout lasts `bout` frames, give or take
    30%. The behaviours first come in turn, and then at random.

    Examples
    --------
    >>> sequence, labels = switching_rhythms(2000, random_state=0)
    >>> sequence.shape, np.unique(labels).tolist()
    ((2000, 2), [0, 1, 2])
    """
    sizes = {"n_frames": n_frames, "n_behaviours": n_behaviours, "n_channels": n_channels}
    for name, value in (sizes | {"bout": bout}).items():
        check_count(name, value)
    rng = np.random.default_rng(random_state)
    shape = len(_HARMONICS), n_behaviours, n_channels
    amplitudes, shifts = rng.normal(size=shape), rng.uniform(0, 2 * np.pi, shape)
    periods = rng.uniform(*_PERIODS, n_behaviours)
    steps = rng.integers(1, max(n_behaviours, 2), 2 * n_frames // bout + 1)
    steps[:n_behaviours] = 1
    lengths = np.ceil(bout * rng.uniform(0.7, 1.3, len(steps))).astype(int)
    labels = np.repeat((steps.cumsum() - 1) % n_behaviours, lengths)[:n_frames]
    phases = np.cumsum(2 * np.pi / periods[labels] * rng.normal(1, 0.1, n_frames))[:, None]
    sequence = noise * rng.normal(size=(n_frames, n_channels))
    for harmonic, amplitude, shift in zip(_HARMONICS, amplitudes, shifts, strict=True):
        sequence += amplitude[labels] / harmonic * np.sin(harmonic * phases + shift[labels])
    return Rhythms(sequence, labels)
