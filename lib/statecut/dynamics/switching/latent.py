"""The emissions of an SLDS: a hidden state, measured through a shared H and a diagonal R.

Inference is structured mean field (Ghahramani and Hinton, 2000): q(labels) q(states), each factor
exact given the other. It only climbs to the nearest optimum, so a filter supplies its first labels.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import block_diag, cho_solve_banded, cholesky_banded

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.preprocessing.spikes import without_spikes
from statecut.dynamics.switching import systems
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.observed import statistics_by_label
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.kernels.dynamics.latent_states import (
    add_dynamics,
    interacting_filter,
    invert_band,
    row_moments,
)
from statecut.kernels.dynamics.whiteners import LOG_TWO_PI, log_normaliser

MOST_CELLS = 10**8  # frames × (lags + 1) × dimensions², which is 0.8 GB of covariances

_FIRST_VARIANCE = 10.0  # of the standard states that come before any dynamics
_FIRST_PROCESS_SHARE = 0.3  # of the one-step residual; the sensors start with as much again
_LEAST_VARIANCE = 1e-6  # with less noise than this, the states' precision cannot be factored
_MOMENTS_AT_ONCE = 200_000
_FILTER_FRAMES = 2000
_SETTLING_ROUNDS = 2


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

    def filter(self, automaton: Automaton, weight: float, rounding: np.ndarray) -> "LatentFilter":
        return LatentFilter(self, automaton, weight)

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


class LatentFilter:
    """Emissions that depend on earlier frames only."""

    def __init__(self, model: LatentSystems, automaton: Automaton, weight: float) -> None:
        coefficients, roots = systems.unwhitened(model.whiteners)
        count, size, regressors = coefficients.shape
        whole = regressors - 1
        F = np.tile(np.eye(whole, k=-size), (count, 1, 1))
        g, Q = np.zeros((count, whole)), np.zeros((count, whole, whole))
        F[:, :size], g[:, :size] = coefficients[:, :, :-1], coefficients[:, :, -1]
        Q[:, :size, :size] = roots @ roots.transpose(0, 2, 1)
        self._model = automaton.transitions, F, g, Q, model.H, model.noise
        self._weight, self._initial = weight, automaton.initial
        self.restart()

    def restart(self) -> None:
        count, whole = self._model[2].shape
        vague = np.tile(_FIRST_VARIANCE * np.eye(whole), (count, 1, 1))
        self._belief = self._initial.copy(), np.zeros((count, whole)), vague

    def advance(self, frames: np.ndarray) -> np.ndarray:
        parts = [frames[at : at + _FILTER_FRAMES] for at in range(0, len(frames), _FILTER_FRAMES)]
        return np.concatenate(
            [interacting_filter(self._model, part, self._weight, self._belief) for part in parts]
        )

    def draw_past(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each label, the latest states, oldest first: (labels, lags, dimensions)."""
        _, means, covariances = self._belief
        past = np.empty((len(labels), means.shape[1]))
        for k in np.unique(labels):
            own = labels == k
            past[own] = rng.multivariate_normal(means[k], covariances[k], own.sum(), "ignore")
        return past.reshape(len(labels), -1, self._model[4].shape[1])[:, ::-1]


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
        self.family, self.weight = model, weight
        self.rounding = np.maximum(rounding, _LEAST_VARIANCE)
        frames = np.column_stack([without_spikes(channel) for channel in recording.frames.T])
        self._seen, self._values = 1.0 * ~np.isnan(frames), np.nan_to_num(frames)
        self._unseen = [np.flatnonzero(np.isnan(channel)) for channel in frames.T]
        self._driven = recording.ages >= systems.lag_count(model.whiteners)

        tracker, emissions = LatentFilter(model, automaton, weight), []
        for start, end in pairwise(recording.bounds):
            tracker.restart()
            emissions.append(tracker.advance(frames[start:end]))
        self._smooth(automaton.infer(np.concatenate(emissions), recording.bounds)[1])
        for _ in range(_SETTLING_ROUNDS):
            self._smooth(automaton.infer(self.log_densities()[0], recording.bounds)[1])

    def log_densities(self) -> tuple[np.ndarray, float]:
        """Weighted expected log densities of the states, and the rest of the bound."""
        whiteners, size = self.family.whiteners, self.family.H.shape[1]
        forms = systems.precisions(whiteners).reshape(len(whiteners), -1)
        normalisers = np.array([log_normaliser(whitener) for whitener in whiteners])
        emissions = np.zeros((len(self.states), len(whiteners)))
        products = map_threads(lambda frames: self._moments(frames) @ forms.T, self._chunks())
        emissions[self._driven] = normalisers - 0.5 * np.concatenate(products)

        noise, first = self.family.noise, ~self._driven
        measured = self._seen.sum(axis=0) @ (np.log(noise) + LOG_TWO_PI)
        measured += (self._squared_errors(self.family.H) / noise).sum()
        variances = self._covariance[:, 0].reshape(-1, size)[first]
        begun = variances.size * (np.log(_FIRST_VARIANCE) + LOG_TWO_PI)
        begun += (variances + self.states[first] ** 2).sum() / _FIRST_VARIANCE
        return self.weight * emissions, self.weight * (self._entropy - (measured + begun) / 2)

    def values_scored(self) -> np.ndarray:
        return self._seen.sum(axis=0)

    def m_step(self, posteriors: np.ndarray, prior: Prior) -> None:
        """The M-step, and then the q(states) that suits its result."""
        old = self.family.whiteners
        sums = np.add.reduce(
            map_threads(lambda own: posteriors[own].T @ self._moments(own), self._chunks())
        )
        whiteners = systems.fit_systems(
            self.weight * sums.reshape(-1, *prior.statistics.shape), prior, old
        )
        H = np.linalg.solve(self._seen_moments, (self._values.T @ self.states)[..., None])[..., 0]
        noise = self._squared_errors(H) / self._seen.sum(axis=0)
        self.family = LatentSystems(whiteners, H, noise)
        self._smooth(posteriors)

    def _chunks(self) -> list[np.ndarray]:
        frames = np.flatnonzero(self._driven)
        cells = len(frames) * self.family.whiteners.shape[2] ** 2
        return np.array_split(frames, cells // _MOMENTS_AT_ONCE + 1)

    def _moments(self, frames: np.ndarray) -> np.ndarray:
        _, size, width = self.family.whiteners.shape
        moments = row_moments(self.states.reshape(-1), self._covariance, frames, size)
        return moments.reshape(len(frames), width**2)

    def _squared_errors(self, H: np.ndarray) -> np.ndarray:
        """Each channel's expected sum, with the noise that its rounding hides."""
        errors = (self._seen * (self._values - self.states @ H.T) ** 2).sum(axis=0)
        doubt = np.einsum("ci,cij,cj->c", H, self._seen_covariances, H)
        return errors + doubt + self._seen.sum(axis=0) * self.rounding

    def _smooth(self, posteriors: np.ndarray) -> None:
        """q(states), given q(labels)."""
        (count, size, width), H, noise = (
            self.family.whiteners.shape,
            self.family.H,
            self.family.noise,
        )
        sensed = np.zeros((len(H), size, width - 1))
        for offset in range(size):
            sensed[:, : size - offset, offset] = H[:, offset:] * H[:, : size - offset]
        band = (self._seen / noise @ sensed.reshape(len(H), -1)).reshape(-1, size, width - 1)
        band[~self._driven, :, 0] += 1 / _FIRST_VARIANCE
        band, linear = band.reshape(-1, width - 1), (self._values / noise @ H).reshape(-1)
        forms = systems.precisions(self.family.whiteners).reshape(count, -1)
        for frames in self._chunks():
            mixed = (posteriors[frames] @ forms).reshape(-1, width, width)
            add_dynamics(mixed, frames, size, band, linear)

        factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False)
        self.states = cho_solve_banded((factor, True), linear, check_finite=False).reshape(-1, size)
        self._entropy = len(linear) * (1 + LOG_TWO_PI) / 2 - np.log(factor[0]).sum()
        self._covariance = np.ascontiguousarray(factor.T)
        invert_band(self._covariance)

        # Sums over the frames in which each channel is seen.
        sums = (self._seen.T @ self._covariance.reshape(len(posteriors), -1)).reshape(
            len(H), size, -1
        )
        row, column = np.indices((size, size))
        self._seen_covariances = sums[:, np.minimum(row, column), np.abs(row - column)]
        unseen = [self.states[frames] for frames in self._unseen]
        squares = self.states.T @ self.states - np.array([own.T @ own for own in unseen])
        self._seen_moments = self._seen_covariances + squares
