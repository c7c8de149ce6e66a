"""Behaviours as the levels of features such as speeds: a tempered Gaussian HMM."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from statecut.core.record import Record
from statecut.dynamics.behaviours.chain import Chain, in_order_of_appearance, memberships
from statecut.dynamics.behaviours.codebooks import Scaling
from statecut.dynamics.behaviours.cycles import autocorrelation
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.merging import nested_levels, ward_merges

_STARTS = 32
_POINTS = 4000  # for k-means
_ROUNDS = 6
_POOLED_SHARE = 0.3  # of each state's variance
_LEAST_MERGE = 0.02  # of the variance that all the states explain
_USUAL_BOUT = 32
_NATS_A_BOUT = 3.0


@dataclass(frozen=True)
class Averages(Emissions):
    """Each state is a Gaussian with independent channels. A missing one is left out."""

    basis = "averages"

    scaling: Scaling
    moments: np.ndarray  # (3, states, signals): the count, sum and sum of squares of what was seen
    tempering: float

    def scores(self, frames: np.ndarray) -> np.ndarray:
        return self.of_signal(self.scaling(frames))

    def of_signal(self, signal: np.ndarray) -> np.ndarray:
        tables = _gaussians(self.moments) - _gaussians(self.moments.sum(axis=1, keepdims=True))
        constant, linear, square = tables.transpose(0, 2, 1).astype(np.float32)
        lost = np.isnan(signal)
        if not lost.any():
            return constant.sum(axis=0) + signal @ linear + signal**2 @ square
        signal = np.where(lost, 0, signal)
        return ~lost @ constant + signal @ linear + signal**2 @ square

    def weight(self, chain: Chain) -> float:
        return self.tempering

    def pooled(self, groups: np.ndarray) -> Self:
        return replace(self, moments=memberships(groups).T @ self.moments)

    def state(self) -> dict[str, Any]:
        return vars(self.scaling) | {"moments": self.moments, "tempering": self.tempering}

    @classmethod
    def restore(cls, state: Record) -> Self:
        scaling = Scaling.restore(state)
        moments = state.array("moments", (3, "states", scaling.n_signals))
        if (moments[::2] < 0).any():
            state.refuse("moments", "must have no negative count or sum of squares")
        return cls(scaling, moments, state.number("tempering", 1e-12, 1))


def _gaussians(moments: np.ndarray) -> np.ndarray:
    """The coefficients of 1, x and x² in each state's and channel's log density."""
    counts, sums, squares = moments
    means = sums / (counts + 1)
    spreads = np.maximum(squares - sums * means, 0)
    usual = spreads.sum(axis=0) / (counts.sum(axis=0) + 1) + 1e-3
    variances = (1 - _POOLED_SHARE) * (spreads + usual) / (counts + 1) + _POOLED_SHARE * usual
    constant = -(means**2 / variances + np.log(variances)) / 2
    return np.array([constant, means / variances, -0.5 / variances])


def running_means(signal: np.ndarray, width: int) -> np.ndarray:
    """Over an odd number of frames. Where none of them is seen, it is 0, the overall mean."""
    seen = ~np.isnan(signal)
    if seen.all():
        return uniform_filter1d(signal, width, axis=0)
    shares = uniform_filter1d(seen.astype(np.float32), width, axis=0)
    return uniform_filter1d(np.where(seen, signal, 0), width, axis=0) / np.maximum(
        shares, 0.5 / width
    )


def find_averages(
    arrays: list[np.ndarray], wanted: int | None, timescale: float | None
) -> Hierarchy:
    """k-means on running means, Ward's merging down to the count, and then Viterbi training."""
    scaling = Scaling.fit(arrays)
    signal = np.concatenate([scaling(array) for array in arrays])
    bout = timescale or np.sqrt(_USUAL_BOUT * _memory(signal))
    smooth = running_means(signal, int(bout / 4) * 2 + 1)
    model = Averages(scaling, np.empty(0), min(1.0, _NATS_A_BOUT / bout))

    labels = _k_means(smooth, max(_STARTS, 2 * (wanted or 0)))
    labels = _merged(smooth, labels, wanted)
    labels = _trained(model, signal, _k_means(smooth, labels), bout)

    states = labels.copy()
    for label in range(labels.max() + 1):
        states[labels == label] = 2 * label + _k_means(smooth[labels == label], 2)
    states = in_order_of_appearance(states)
    families = labels[np.unique(states, return_index=True)[1]]
    model = replace(model, moments=_moments(signal, states))
    levels = nested_levels(*_products(smooth, states), families)
    return Hierarchy(model, Chain.of([states], len(families)), *levels)


def _memory(signal: np.ndarray) -> float:
    """The lag at which the autocorrelation has fallen to 1/e of its value after one frame."""
    correlations = np.r_[autocorrelation(signal), 0, 0]
    return float(1 + np.argmax(correlations[1:] <= max(correlations[1], 0) / np.e))


def _k_means(points: np.ndarray, start: int | np.ndarray) -> np.ndarray:
    """From some labels, or from so many points spread through time."""
    step = len(points) // _POINTS + 1
    sample = points[::step]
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
    members, values = memberships(labels).T, np.nan_to_num(signal)
    return np.array([members @ ~np.isnan(signal), members @ values, members @ values**2])


def _trained(model: Averages, signal: np.ndarray, labels: np.ndarray, bout: float) -> np.ndarray:
    """It stops short of a round that would empty a state."""
    count = labels.max() + 1
    for _ in range(_ROUNDS):
        scores = replace(model, moments=_moments(signal, labels)).of_signal(signal)
        path = Chain.of([labels], count).best_path(scores, model.tempering)
        if len(np.unique(path)) < count or np.array_equal(path, labels):
            break
        labels = path
    return in_order_of_appearance(labels)
