"""A switching model's parameters in standard units, and what follows from them alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.emissions import EmissionFamily, EmissionFilter, Emissions
from statecut.dynamics.switching.latent import LatentSystems
from statecut.dynamics.switching.observed import ObservedSystems
from statecut.dynamics.switching.offsets import Offsets
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.systems import lag_count, restored_whiteners, unwhitened
from statecut.kernels.dynamics.switching_run import run_automaton, run_systems

FAMILIES: dict[str, type[EmissionFamily]] = {
    ObservedSystems.name: ObservedSystems,
    LatentSystems.name: LatentSystems,
}
_ROOM_TO_ROAM = 3.0  # a generated state stays within this many times the training data's reach


@dataclass(frozen=True)
class SwitchingModel:
    channels: Channels
    family: EmissionFamily
    automaton: Automaton
    weight: float  # of each frame's evidence
    initial_means: np.ndarray  # of each system's state where its intervals begin
    initial_covariances: np.ndarray
    offsets: Offsets | None = None  # if the sequences differ by offsets

    @classmethod
    def of(
        cls,
        channels: Channels,
        family: EmissionFamily,
        automaton: Automaton,
        weight: float,
        states: np.ndarray,
        labels: np.ndarray,
        ages: np.ndarray,
        offsets: Offsets | None = None,
    ) -> Self:
        """With the initial state distributions that these labelled states show."""
        firsts = _first_states(states, labels, ages, family.whiteners)
        return cls(channels, family, automaton, weight, *firsts, offsets)

    def state(self) -> dict[str, Any]:
        family = self.family
        return {
            "channels": self.channels.state(),
            "automaton": self.automaton.state(),
            "emissions": {"family": family.name, "whiteners": family.whiteners, **family.state()},
            "frame_weight": self.weight,
            "initial_means": self.initial_means,
            "initial_covariances": self.initial_covariances,
            "offsets": self.offsets and self.offsets.state(),
        }

    @classmethod
    def restored(cls, saved: Record) -> Self:
        channels = Channels.restored(saved.part("channels"))
        automaton = Automaton.restored(saved.part("automaton"))
        emissions = saved.part("emissions")
        family = FAMILIES[emissions.choice("family", FAMILIES)]
        return cls(
            channels,
            family.restored(restored_whiteners(emissions), emissions),
            automaton,
            saved.number("frame_weight", np.finfo(float).tiny, 1),
            saved.array("initial_means", ("systems", "dimensions")),
            saved.array("initial_covariances", ("systems", "dimensions", "dimensions")),
            Offsets.restored(saved),
        )

    def standardise(self, arrays: list[np.ndarray]) -> Recording:
        parts = [self.channels.standardise(array) for array in arrays]
        frames = parts[0] if len(parts) == 1 else np.concatenate(parts)
        recording = Recording(frames, np.array([len(array) for array in arrays]))
        return self.offsets.removed(recording) if self.offsets else recording

    def offset_of(self, array: np.ndarray) -> np.ndarray:
        """One sequence's offset from the model, in standard units."""
        if self.offsets is None:
            return np.zeros(len(self.channels.kept))
        return self.offsets.of(self.channels.standardise(array))

    def bind(self, recording: Recording) -> Emissions:
        return self.family.bind(recording, self.automaton, self.weight, self.channels.rounding)

    def filter(self) -> EmissionFilter:
        return self.family.filter(self.automaton, self.weight, self.channels.rounding)

    def systems(self) -> list[LinearSystem]:
        """In the user's units."""
        coefficients, roots = unwhitened(self.family.whiteners)
        parts = zip(coefficients, roots, self.initial_means, self.initial_covariances, strict=True)
        return [
            self.family.in_user_units(
                LinearSystem(both[:, :-1], both[:, -1], root @ root.T, mean, spread), self.channels
            )
            for both, root, mean, spread in parts
        ]

    def sample(self, n_frames: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        first = rng.choice(len(self.initial_means), p=self.automaton.initial)
        state = rng.multivariate_normal(self.initial_means[first], self.initial_covariances[first])
        past = np.tile(state, (1, lag_count(self.family.whiteners), 1))
        paths, labels = self.run(np.array([[first, 0]]), past, n_frames, rng)
        return self.channels.wrapped(paths[0]), labels[0]

    def run(
        self, starts: np.ndarray, past: np.ndarray, n_frames: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Frames in the user's units, and labels, from each (system, age) and its past states."""
        runs, lags, size = past.shape
        draws = rng.random((runs, n_frames))
        labels = run_automaton(self.automaton.switches, self.automaton.hazards, starts, draws)
        # Where copies fill up the frame rate, a system steps only at the frames that are new.
        shown = (np.arange(1.5, n_frames + 1) / self.channels.rate.period).astype(np.int64)
        stepping = np.ascontiguousarray(labels[:, np.flatnonzero(np.diff(shown, prepend=0))])
        states = rng.standard_normal((runs, lags + stepping.shape[1], size))
        states[:, :lags] = past
        reach = np.maximum(np.abs(past).max(axis=1), self.family.state_reach(self.channels.reach))
        run_systems(*unwhitened(self.family.whiteners), stepping, _ROOM_TO_ROAM * reach, states)
        seen = slice(lags, None) if self.channels.rate.period == 1 else lags - 1 + shown
        frames = self.channels.restore(self.family.measure(states[:, seen], rng))
        if self.channels.unexplained.any():
            deviations = self.channels.scale * np.sqrt(self.channels.unexplained)
            frames += deviations * rng.standard_normal(frames.shape)
        return frames, labels


def _first_states(
    states: np.ndarray, labels: np.ndarray, ages: np.ndarray, whiteners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the states where each system's intervals begin, and their covariance plus Q."""
    begins = np.flatnonzero((ages == 0) | (labels != np.roll(labels, 1)))
    roots = unwhitened(whiteners)[1]
    means, covariances = np.zeros(roots.shape[:2]), roots @ roots.transpose(0, 2, 1)
    for k in range(len(roots)):
        own = states[begins[labels[begins] == k]]
        if len(own := own[~np.isnan(own).any(axis=1)]):
            means[k] = own.mean(axis=0)
            covariances[k] += (own - means[k]).T @ (own - means[k]) / len(own)
    return means, covariances
