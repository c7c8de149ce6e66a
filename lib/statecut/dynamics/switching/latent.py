"""The emissions of an SLDS: a hidden state, measured through a shared H and a diagonal R.

Inference is structured mean field (Ghahramani and Hinton, 2000): q(labels) q(states), each factor
exact given the other. It only climbs to the nearest optimum, so a filter supplies its first labels.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import block_diag

from statecut.core.record import Record
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.preprocessing.spikes import without_spikes
from statecut.dynamics.switching import systems
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.interacting import FIRST_VARIANCE, InteractingFilter
from statecut.dynamics.switching.latent_smoother import StateSmoother
from statecut.dynamics.switching.observed import statistics_by_label
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.kernels.dynamics.identification import STABILITY_LIMIT
from statecut.kernels.dynamics.rows import layout_of
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI, log_normaliser, unstable_systems

MOST_CELLS = 10**8  # frames × (lags + 1) × dimensions², which is 0.8 GB of covariances

_FIRST_PROCESS_SHARE = 0.3  # of the one-step residual; the sensors start with as much again
_LEAST_VARIANCE = 1e-6  # with less noise than this, the states' precision cannot be factored
_SETTLING_ROUNDS = 2
_STRETCH_GROWTH = 1.5


@dataclass(frozen=True)
class LatentSystems:
    name: ClassVar[str] = "latent"
    whiteners: np.ndarray
    H: np.ndarray  # (standard channels, dimensions)
    noise: np.ndarray  # the diagonal of R

    @classmethod
    def from_labels(
        cls,
        recording: Recording,
        labels: np.ndarray,
        count: int,
        lags: int,
        weight: float,
        size: int,
    ) -> tuple[Self, Prior]:
        """States start as the frames' leading principal components."""
        frames = interpolated(recording.frames)
        H = np.eye(size)
        if size < frames.shape[1]:
            H = np.ascontiguousarray(np.linalg.eigh(frames.T @ frames)[1][:, : -size - 1 : -1])
        states = Recording(frames @ H, recording.lengths)
        statistics = weight * statistics_by_label(states, labels, count, lags)
        ridge = _LEAST_VARIANCE * np.eye(statistics.shape[1])
        statistics += systems.row_counts(statistics, size)[:, None, None] * ridge
        learnt = systems.learn_prior(statistics, size)
        whiteners = systems.fit_systems(statistics, learnt)
        roots = H @ systems.unwhitened(whiteners)[1]
        noise = _FIRST_PROCESS_SHARE * np.median(np.square(roots).sum(axis=2), axis=0)
        noise += np.square(frames - states.frames @ H.T).mean(axis=0) + _LEAST_VARIANCE
        # That prior took the sensors' noise for the process's, so only a little of it is kept.
        degrees = size + 2.0
        prior = Prior(
            learnt.statistics * 0.1 * degrees / learnt.count + degrees * ridge, degrees, size
        )
        return cls(whiteners / np.sqrt(_FIRST_PROCESS_SHARE), H, noise), prior

    def bind(
        self, recording: Recording, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> "LatentEmissions":
        return LatentEmissions(self, recording, automaton, weight, rounding)

    def filter(
        self, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> InteractingFilter:
        return InteractingFilter(self.whiteners, self.H, self.noise, automaton, weight)

    def state(self) -> dict[str, Any]:
        return {"H": self.H, "noise": self.noise}

    @classmethod
    def restored(cls, whiteners: np.ndarray, saved: Record) -> Self:
        noise = saved.array("noise", ("kept",), least=np.finfo(float).tiny)
        return cls(whiteners, saved.array("H", ("kept", "dimensions")), noise)

    def in_user_units(self, standard: LinearSystem, channels: Channels) -> LinearSystem:
        """The state is the noise-free signal itself. A smaller one gains a last entry that is 1."""
        first, spread = np.asarray(standard.initial_mean), np.asarray(standard.initial_covariance)
        H, (channel_count, size), lags = self.H, self.H.shape, standard.lags
        R = channels.spread_out(np.diag(self.noise)) * np.outer(channels.scale, channels.scale)
        if size == channel_count:
            F = H @ standard.F @ np.kron(np.eye(lags), np.linalg.pinv(H))
            signal = LinearSystem(
                F, H @ standard.g, H @ standard.Q @ H.T, H @ first, H @ spread @ H.T
            )
            return LinearSystem(**channels.restore_system(signal).get_params() | {"R": R})
        lift = np.eye(size + 1, size)
        return LinearSystem(
            lift @ standard.F @ np.kron(np.eye(lags), lift.T),
            np.r_[standard.g, 1],
            block_diag(standard.Q, 0),
            np.r_[first, 1],
            block_diag(spread, 0),
            np.column_stack([channels.scale[:, None] * channels.mixing @ H, channels.centre]),
            R,
        )

    def state_reach(self, reach: np.ndarray) -> np.ndarray:
        return np.abs(np.linalg.pinv(self.H)) @ reach

    def signal(self, states: np.ndarray) -> np.ndarray:
        return states @ self.H.T

    def measure(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        signal = self.signal(states)
        return signal + np.sqrt(self.noise) * rng.standard_normal(signal.shape)


class LatentEmissions:
    """Systems at work on one recording: q(states), its emissions, and the M-step."""

    def __init__(
        self,
        model: LatentSystems,
        recording: Recording,
        automaton: Automaton,
        weight: float,
        rounding: np.ndarray,
    ) -> None:
        _, size, width = model.whiteners.shape
        if len(recording.frames) * size * (width - 1) > MOST_CELLS:
            raise ValueError(
                f"A latent state of {size} dimensions is limited to "
                f"{MOST_CELLS // (size * (width - 1)):,} frames at a time. Give `latent` fewer "
                "dimensions, or use fewer frames."
            )
        self.family, self.weight, self._stretch = model, weight, 1.0
        self.rounding = np.maximum(rounding, _LEAST_VARIANCE)
        frames = np.column_stack([without_spikes(channel) for channel in recording.frames.T])
        seen, self._values = ~np.isnan(frames), np.nan_to_num(frames)
        self._counts, self._energies = seen.sum(axis=0), np.square(self._values).sum(axis=0)
        layout = layout_of(size, width)
        self._first = np.flatnonzero(recording.ages < layout.lags)
        self._smoother = StateSmoother(layout, recording.ages >= layout.lags, seen)

        tracker, emissions = model.filter(automaton, weight, rounding), []
        for start, end in pairwise(recording.bounds):
            tracker.restart()
            emissions.append(tracker.advance(frames[start:end]))
        self._smooth(automaton.infer(np.concatenate(emissions), recording.bounds)[1])
        for _ in range(_SETTLING_ROUNDS):
            self._smooth(automaton.infer(self.log_densities()[0], recording.bounds)[1])

    def log_densities(self) -> tuple[np.ndarray, float]:
        """Tempered expected log densities of the states, and the rest of the bound."""
        family, smoother = self.family, self._smoother
        normalisers = np.array([log_normaliser(whitener) for whitener in family.whiteners])
        emissions = self.weight * (normalisers - 0.5 * smoother.squares)
        emissions[self._first] = 0.0
        measured = self._counts @ (np.log(family.noise) + LOG_TWO_PI)
        measured += (self._squared_errors(family.H) / family.noise).sum()
        begun = len(self._first) * family.H.shape[1] * (np.log(FIRST_VARIANCE) + LOG_TWO_PI)
        begun += smoother.first_squares / FIRST_VARIANCE
        return emissions, self.weight * (smoother.entropy - (measured + begun) / 2)

    def values_scored(self) -> np.ndarray:
        return self._counts

    def m_step(self, posteriors: np.ndarray, prior: Prior) -> None:
        """The M-step, and then the q(states) that suits its result.

        EM creeps along the ridge between process and sensor noise, so each step is stretched for
        as long as that pays (adaptive over-relaxation; Salakhutdinov and Roweis, 2003).
        """
        old, before = self.family, self._bound(posteriors, prior)
        statistics = self.weight * self._smoother.statistics(posteriors)
        whiteners = systems.fit_systems(statistics, prior, self.family.whiteners)
        H = np.linalg.solve(self._smoother.seen_moments, self._products[..., None])[..., 0]
        plain = LatentSystems(whiteners, H, self._squared_errors(H) / self._counts)
        if self._stretch > 1 and (farther := _beyond(old, plain, self._stretch, self.rounding)):
            self.family = farther
            self._smooth(posteriors)
            if self._bound(posteriors, prior) > before:
                self._stretch *= _STRETCH_GROWTH
                return
        self.family, self._stretch = plain, _STRETCH_GROWTH
        self._smooth(posteriors)

    def _bound(self, posteriors: np.ndarray, prior: Prior) -> float:
        """The objective's terms that depend on the parameters and on q(states)."""
        emissions, rest = self.log_densities()
        return (
            np.vdot(posteriors, emissions) + rest + systems.log_prior(self.family.whiteners, prior)
        )

    def _squared_errors(self, H: np.ndarray) -> np.ndarray:
        """Each channel's expected sum, with the noise that its rounding hides."""
        explained = np.einsum("cij,cj->ci", self._smoother.seen_moments, H) - 2 * self._products
        return self._energies + (H * explained).sum(axis=1) + self._counts * self.rounding

    def _smooth(self, posteriors: np.ndarray) -> None:
        """q(states), given q(labels)."""
        H, noise = self.family.H, self.family.noise[:, None]
        precisions, pulls = systems.precisions(self.family.whiteners), self._values @ (H / noise)
        self._smoother.smooth(precisions, posteriors, H / np.sqrt(noise), pulls)
        self.states = self._smoother.states
        self._products = self._values.T @ self.states


def _beyond(
    old: LatentSystems, new: LatentSystems, stretch: float, least_noise: np.ndarray
) -> LatentSystems | None:
    """`stretch` times the step from old to new, if that gives stable systems with a density."""
    whiteners = old.whiteners + stretch * (new.whiteners - old.whiteners)
    diagonals = whiteners[:, :, -whiteners.shape[1] :].diagonal(axis1=1, axis2=2)
    if diagonals.min() <= 0 or unstable_systems(whiteners, STABILITY_LIMIT).any():
        return None
    noise = old.noise * np.exp(np.clip(stretch * np.log(new.noise / old.noise), -2, 2))
    return LatentSystems(
        whiteners, old.H + stretch * (new.H - old.H), np.maximum(noise, least_noise)
    )
