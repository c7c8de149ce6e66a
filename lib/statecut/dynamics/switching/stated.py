"""A switching model from parameters that a user states, in the user's units."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.emissions import EmissionFamily
from statecut.dynamics.switching.latent import LatentSystems
from statecut.dynamics.switching.model import SwitchingModel
from statecut.dynamics.switching.observed import ObservedSystems
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.systems import whitened
from statecut.kernels.dynamics.switching_run import run_automaton, run_systems

_FRAMES_A_SYSTEM = 2000  # of the run that stands in for training data


def stated_model(
    systems: Sequence[LinearSystem], transitions: ArrayLike, initial: ArrayLike | None
) -> SwitchingModel:
    """The scales that training data would give come from a run of the systems themselves."""
    systems = _checked(systems)
    automaton = Automaton.from_transitions(len(systems), transitions, initial)
    states, labels = _typical_run(systems, automaton)
    H, R = _sensors(systems[0])
    centre, scale = states.mean(axis=0), states.std(axis=0)
    standard = [_dynamics(one).rescaled(-centre / scale, 1 / scale) for one in systems]
    signal = states @ H.T
    channels = Channels.stated(signal, np.sqrt(signal.var(axis=0) + R.diagonal()))
    whiteners = whitened(*_stacked(standard))
    recording = Recording((states - centre) / scale, np.array([len(states)]))
    family: EmissionFamily
    if R.any():
        sensors = H * scale / channels.scale[:, None]
        family = LatentSystems(whiteners, sensors, R.diagonal() / channels.scale**2)
    else:
        family = ObservedSystems.stated(whiteners, recording, labels, channels)
    model = SwitchingModel.of(
        channels, family, automaton, 1.0, recording.frames, labels, recording.ages
    )
    for k, system in enumerate(standard):
        if system.initial_mean is not None:
            model.initial_means[k] = system.initial_mean
        if system.initial_covariance is not None:
            model.initial_covariances[k] = system.initial_covariance
    return model


def _checked(systems: Sequence[LinearSystem]) -> list[LinearSystem]:
    is_list = isinstance(systems, list | tuple) and len(systems) > 0
    if not is_list or not all(isinstance(one, LinearSystem) for one in systems):
        raise ValueError("systems must be a list of at least one LinearSystem.")
    checked = [LinearSystem(**one.get_params()) for one in systems]
    H, R = _sensors(checked[0])
    for k, system in enumerate(checked):
        if len(system.F) != len(checked[0].F):
            raise ValueError(
                f"System {k} has {len(system.F)} dimensions, but system 0 has {len(checked[0].F)}."
            )
        if not all(map(np.array_equal, _sensors(system), (H, R))):
            raise ValueError(f"The systems must share H and R, but system {k} differs from 0.")
        if system.spectral_radius > 1 + 1e-9:
            raise ValueError(
                f"System {k} is unstable: its spectral radius is {system.spectral_radius:.4g}."
            )
        if np.linalg.eigvalsh(system.Q)[0] <= 0:
            raise ValueError(f"System {k} needs a Q that is positive definite.")
    is_observed = not R.any() and np.array_equal(H, np.eye(len(H)))
    if not is_observed and (np.count_nonzero(R) != len(R) or not R.diagonal().all()):
        raise ValueError("With H or R given, R must be diagonal, with every variance above zero.")
    return checked


def _sensors(system: LinearSystem) -> tuple[np.ndarray, np.ndarray]:
    H = np.eye(len(system.F)) if system.H is None else system.H
    return H, np.zeros((len(H), len(H))) if system.R is None else system.R


def _dynamics(system: LinearSystem) -> LinearSystem:
    return LinearSystem(**system.get_params() | {"H": None, "R": None})


def _stacked(systems: list[LinearSystem]) -> tuple[np.ndarray, np.ndarray]:
    """Each system's [F, g], with zeros for the lags that it lacks, and the root of its Q."""
    widest = max(system.F.shape[1] for system in systems)
    padded = [np.pad(one.F, ((0, 0), (0, widest - one.F.shape[1]))) for one in systems]
    both = [np.column_stack([F, one.g]) for F, one in zip(padded, systems, strict=True)]
    return np.array(both), np.linalg.cholesky([system.Q for system in systems])


def _typical_run(
    systems: list[LinearSystem], automaton: Automaton
) -> tuple[np.ndarray, np.ndarray]:
    rng, count = np.random.default_rng(0), len(systems)
    starts = np.column_stack([np.arange(count), np.zeros(count, np.int64)])
    draws = rng.random((count, _FRAMES_A_SYSTEM))
    labels = run_automaton(automaton.switches, automaton.hazards, starts, draws)
    lags, size = max(system.lags for system in systems), len(systems[0].F)
    states = rng.standard_normal((count, lags + _FRAMES_A_SYSTEM, size))
    states[:, :lags] = [_dynamics(system).generate(1, noise=False) for system in systems]
    run_systems(*_stacked(systems), labels, np.full((count, size), np.inf), states)
    if not np.abs(states).max() < 1e100:
        raise ValueError("These systems diverge when they switch in this way.")
    return states[:, lags:].reshape(-1, size), labels.ravel()
