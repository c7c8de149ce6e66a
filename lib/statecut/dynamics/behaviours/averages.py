"""Behaviours as the levels of features such as speeds: a tempered Gaussian HMM."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.behaviours.chain import Chain, in_order_of_appearance, memberships
from statecut.dynamics.behaviours.cycles import autocorrelation
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.merging import nested_levels, ward_merges
from statecut.dynamics.behaviours.scaling import Scaling
from statecut.kernels.dynamics.symbols import window_means

_FARTHEST = 3.0  # standard deviations
_SPHERICAL_SHARE = 0.4  # of each state's covariance
_USUAL_BOUT = 20  # frames
_FRAMES_OF_EVIDENCE = 3.2  # what a whole bout counts for
_SURPRISE = 10.0  # the most nats that a frame says against a state, so that a bout takes several
_STARTS = 32
_POINTS = 4000  # for k-means
_ROUNDS = 6
_LEAST_MERGE = 0.03  # of the variance that all the starts explain
_FEWEST_BOUTS = 5  # that the data must have room for, for each behaviour
_LEAST_MEMORY = 0.1  # the autocorrelation under which there is nothing to find
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Averages(Emissions):
    """Each state is a Gaussian. A missing channel is taken to lie at the state's own mean."""

    basis = "averages"

    scaling: Scaling
    moments: np.ndarray  # for each state, the sum of v vᵀ over its frames, with v from `_masked`
    tempering: float

    def scores(self, frames: np.ndarray) -> np.ndarray:
        return self.of_signal(self.scaling(frames))

    def of_signal(self, signal: np.ndarray) -> np.ndarray:
        (whiteners, constants), width = self._densities, signal.shape[1]
        scores = np.empty((len(signal), len(self.moments)), np.float32)
        for start in range(0, len(signal), _ROWS_AT_ONCE):
            masked = _masked(signal[start : start + _ROWS_AT_ONCE])
            noises = (whiteners @ masked).reshape(len(constants), width, -1)
            own = constants @ masked[:width] - np.einsum("kit,kit->kt", noises, noises) / 2
            scores[start : start + _ROWS_AT_ONCE] = np.maximum(own, own.max(axis=0) - _SURPRISE).T
        return scores

    @cached_property
    def _densities(self) -> tuple[np.ndarray, np.ndarray]:
        """The map from a masked frame to each state's noise, and each seen channel's constant."""
        width = self.moments.shape[1] // 2
        counts = np.diagonal(self.moments[:, :width, :width], axis1=1, axis2=2) + 1
        means = np.diagonal(self.moments[:, :width, width:], axis1=1, axis2=2) / counts
        eye = np.broadcast_to(np.eye(width), (len(means), width, width))
        centring = np.concatenate([-means[:, None] * eye, eye], axis=1)
        scatters = centring.transpose(0, 2, 1) @ self.moments @ centring
        usual = np.trace(scatters.sum(axis=0)) / counts.sum() + 1e-3
        covariances = (
            (1 - _SPHERICAL_SHARE) * scatters / np.sqrt(counts[:, None] * counts[..., None])
        )
        roots = np.linalg.cholesky(covariances + _SPHERICAL_SHARE * usual * eye)
        whiteners = np.concatenate(np.linalg.inv(roots) @ centring.transpose(0, 2, 1))
        constants = -np.log(np.diagonal(roots, axis1=1, axis2=2))
        return whiteners.astype(np.float32), constants.astype(np.float32)

    def weight(self, chain: Chain) -> float:
        return self.tempering

    def pooled(self, groups: np.ndarray) -> Self:
        return replace(self, moments=np.tensordot(memberships(groups).T, self.moments, 1))

    def state(self) -> dict[str, Any]:
        return vars(self.scaling) | {"moments": self.moments, "tempering": self.tempering}

    @classmethod
    def restore(cls, state: Record) -> Self:
        scaling = Scaling.restore(state)
        moments = state.array("moments", ("states", 2 * scaling.n_signals, 2 * scaling.n_signals))
        if np.linalg.eigvalsh(moments).min(initial=0) < -1e-6 * np.abs(moments).max(initial=1):
            state.refuse("moments", "must be positive semi-definite")
        return cls(scaling, moments, state.number("tempering", 1e-12, 1))


def _masked(signal: np.ndarray) -> np.ndarray:
    """(2 * channels, frames): whether each channel is seen, and then its value or 0."""
    values = np.ascontiguousarray(signal.T).clip(-_FARTHEST, _FARTHEST)
    seen = values == values
    values[~seen] = 0
    return np.concatenate([seen, values])


def find_averages(
    arrays: list[np.ndarray], wanted: int | None, timescale: float | None
) -> Hierarchy:
    """k-means on running means, Ward's merging down to the count, and then Viterbi training."""
    scaling = Scaling.fit(arrays)
    signal = np.concatenate([scaling(array) for array in arrays]).clip(-_FARTHEST, _FARTHEST)
    correlations = np.r_[autocorrelation(signal)[1:], 0]
    memory = 1 + np.argmax(correlations <= max(correlations[0], 0) * np.exp(-1))
    # Under a bout much longer than the memory, training blurs brief states into one another.
    bout = min(timescale or np.clip(_USUAL_BOUT, memory / 2, 1.5 * memory), len(signal))
    smooth = window_means(signal, np.arange(len(signal)), np.array([int(bout / 4)]))
    smooth = smooth[:, 0, : scaling.n_signals]
    model = Averages(scaling, np.empty(0), float(min(1.0, _FRAMES_OF_EVIDENCE / bout)))

    if not wanted and correlations[0] < _LEAST_MEMORY:
        wanted = 1
    labels = _merged(smooth, _k_means(smooth, max(_STARTS, 2 * (wanted or 0))), wanted)
    most = max(1, int(len(signal) / bout / _FEWEST_BOUTS))
    if not wanted and labels.max() >= most:
        labels = _merged(smooth, labels, most)
    labels = _trained(model, signal, _k_means(smooth, labels))

    states = labels.copy()
    for label in range(labels.max() + 1):
        states[labels == label] = 2 * label + _k_means(smooth[labels == label], 2)
    states = in_order_of_appearance(states)
    families = labels[np.unique(states, return_index=True)[1]]
    model = replace(model, moments=_moments(signal, states))
    levels = nested_levels(*_products(smooth, states), families)
    return Hierarchy(model, Chain.of([states], len(families)), *levels)


def _k_means(points: np.ndarray, start: int | np.ndarray) -> np.ndarray:
    """From some labels, or from so many points spread through time."""
    sample = points[:: len(points) // _POINTS + 1]
    if isinstance(start, int):
        centres = sample[((np.arange(start) + 0.5) / start * len(sample)).astype(int)]
    else:
        centres = memberships(start).T @ points / np.bincount(start)[:, None]

    def nearest(own: np.ndarray) -> np.ndarray:
        return in_order_of_appearance(
            (own @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        )

    for _ in range(2 * _ROUNDS):
        labels = nearest(sample)
        centres = memberships(labels).T @ sample / np.bincount(labels)[:, None]
    return nearest(points)


def _products(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums = memberships(labels).T @ points
    return sums @ sums.T, np.bincount(labels)


def _merged(points: np.ndarray, labels: np.ndarray, wanted: int | None) -> np.ndarray:
    merges = list(ward_merges(*_products(points, labels)))
    least = _LEAST_MERGE * sum(merge.loss for merge in merges)
    for step, merge in enumerate(merges):
        if len(merges) + 1 - step <= wanted if wanted else merge.loss > least:
            return in_order_of_appearance(merge.groups[labels])
    return np.zeros_like(labels)


def _moments(signal: np.ndarray, labels: np.ndarray) -> np.ndarray:
    parts = (_masked(signal[labels == label]).astype(float) for label in range(labels.max() + 1))
    return np.array([part @ part.T for part in parts])


def _trained(model: Averages, signal: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """It stops short of a round that would empty a state."""
    count = labels.max() + 1
    for _ in range(_ROUNDS):
        scores = replace(model, moments=_moments(signal, labels)).of_signal(signal)
        path = Chain.of([labels], count).best_path(scores, model.tempering)
        if len(np.unique(path)) < count or np.array_equal(path, labels):
            break
        labels = path
    return in_order_of_appearance(labels)
