"""Sequences from known switching systems, for experiments, lessons and tests."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

from statecut.core.validation import check_count
from statecut.dynamics.linear.system import LinearSystem
from statecut.kernels.dynamics.kalman import run_system


class Simulation(NamedTuple):
    """A sequence and the truth behind it. A frame's label is the system that produced it."""

    sequence: np.ndarray  # (frames, channels), as measured
    labels: np.ndarray  # (frames,)
    systems: list[LinearSystem]
    states: np.ndarray  # the sequence before measurement noise


def settling_systems(
    n_frames: int = 100,
    n_systems: int = 3,
    n_channels: int = 2,
    *,
    row_sum: float = 0.6,
    noise: float = 0.01,
    duration: float = 14,
    random_state: Any = None,
) -> Simulation:
    """Systems that each come to rest at their own point within an interval, as in figure 4.

    The absolute values in each row of each F add up to `row_sum`. The nearest two rest points lie
    one unit apart, and `noise` is the standard deviation of the process noise.

    Examples
    --------
    >>> truth = settling_systems(random_state=0)
    >>> truth.sequence.shape, len(truth.systems)
    ((100, 2), 3)
    """
    if not 0 <= row_sum < 1:
        raise ValueError(f"Systems settle only with a row_sum from 0 to under 1, not {row_sum}.")
    rng = np.random.default_rng(random_state)
    shape = (check_count("n_systems", n_systems), check_count("n_channels", n_channels))
    rests = max(rng.uniform(-1, 1, (8, *shape)), key=_nearest_pair)
    rests /= _nearest_pair(rests)
    transitions = np.eye(n_channels) + rng.uniform(-1, 1, (*shape, n_channels)) / n_channels
    transitions *= row_sum / np.abs(transitions).sum(axis=2, keepdims=True)
    labels = _activations(n_frames, n_systems, duration, 0.2, rng)
    return _simulate(transitions, rests, labels, noise, 0.0, rng)


def switching_rotations(
    n_frames: int = 2000,
    n_systems: int = 4,
    n_channels: int = 4,
    *,
    radius: tuple[float, float] = (0.85, 0.98),
    angle: tuple[float, float] = (0.05, 0.45),
    spread: float = 1.0,
    noise: float = 0.05,
    measurement_noise: float = 0.0,
    duration: float = 30,
    duration_spread: float | None = 0.25,
    random_state: Any = None,
) -> Simulation:
    """Damped rotations that seldom come to rest before the next one takes over.

    Each plane of each system draws its eigenvalue's `radius` and `angle` (radians a frame) from the
    given ranges. `spread`, `noise` and `measurement_noise` are the standard deviations of the rest
    points, the process and the sensor. Intervals last `duration` frames on average, give or take
    the share `duration_spread` of that; None makes them geometric.

    Examples
    --------
    >>> switching_rotations(500, 3, 2, random_state=0).sequence.shape
    (500, 2)
    """
    rng = np.random.default_rng(random_state)
    shape = (check_count("n_systems", n_systems), check_count("n_channels", n_channels))
    transitions = np.array([_rotation(n_channels, radius, angle, rng) for _ in range(n_systems)])
    rests = spread * rng.normal(size=shape)
    labels = _activations(n_frames, n_systems, duration, duration_spread, rng)
    return _simulate(transitions, rests, labels, noise, measurement_noise, rng)


def _nearest_pair(points: np.ndarray) -> float:
    return float(pdist(points).min()) if len(points) > 1 else 1.0


def _rotation(
    channels: int, radius: tuple[float, float], angle: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    values = [rng.uniform(*radius) * np.exp(1j * rng.uniform(*angle)) for _ in range(channels // 2)]
    planes = [[[value.real, -value.imag], [value.imag, value.real]] for value in values]
    blocks = block_diag(*planes, *rng.uniform(*radius, size=channels % 2))
    basis = ortho_group.rvs(channels, random_state=rng) if channels > 1 else np.eye(1)
    return basis @ blocks @ basis.T


def _activations(
    n_frames: int, n_systems: int, duration: float, spread: float | None, rng: np.random.Generator
) -> np.ndarray:
    """Every system once, in order, and then any other than the current one."""
    labels = np.zeros(check_count("n_frames", n_frames), dtype=np.int64)
    start, visit, active = 0, 0, 0
    while start < n_frames and n_systems > 1:
        active = (
            visit if visit < n_systems else int(active + rng.integers(1, n_systems)) % n_systems
        )
        if spread is None:
            length = rng.geometric(1 / duration)
        else:
            length = max(1, round(duration * (1 + spread * np.sqrt(3) * rng.uniform(-1, 1))))
        labels[start : start + length] = active
        start, visit = start + length, visit + 1
    return labels


def _simulate(
    transitions: np.ndarray,
    rests: np.ndarray,
    labels: np.ndarray,
    noise: float,
    measurement_noise: float,
    rng: np.random.Generator,
) -> Simulation:
    R = measurement_noise**2 if measurement_noise else None
    systems = [
        LinearSystem(F, rest - F @ rest, noise**2, R=R)
        for F, rest in zip(transitions, rests, strict=True)
    ]
    states = noise * rng.normal(size=(len(labels), rests.shape[1]))
    states[0] += rests[-1]
    starts = [1, *(np.flatnonzero(np.diff(labels)) + 1)]
    for start, end in zip(starts, [*starts[1:], len(labels)], strict=True):
        system = systems[labels[end - 1]]
        drive = states[start:end] + system.g
        states[start - 1 : end] = run_system(system.F, drive, states[start - 1])
    sequence = states + measurement_noise * rng.normal(size=states.shape)
    return Simulation(sequence, labels, systems, states)
