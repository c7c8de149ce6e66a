"""The linear systems below the behaviours, and when they are the behaviours themselves."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from statecut.dynamics.behaviours.chain import Chain, edges_of, memberships
from statecut.dynamics.behaviours.cycles import (
    autocorrelation,
    is_periodic,
    periodicity,
    predictability,
)
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.merging import nested_levels
from statecut.dynamics.behaviours.stretches import Segmentation
from statecut.dynamics.hybrid import HybridSystem

_LAGS_TO_CHECK = 20
_MOST_FRAMES = 20_000
_WHITE = 0.03  # twice the sum of the residuals' squared autocorrelations, beyond chance
_PREDICTABLE = 0.5
_OSCILLATING = -0.2  # the signal's lowest autocorrelation
_STEADY_RHYTHM = 0.7  # its autocorrelation after one period
_RECURRENT = 5  # intervals for each system
_INTERVALS_IN_A_BOUT = 3


@dataclass(frozen=True)
class Systems(Emissions):
    """Each state is a group of a hybrid system's linear systems, and its automaton is the chain."""

    basis = "systems"

    hybrid: HybridSystem
    groups: np.ndarray

    def scores(self, frames: np.ndarray) -> np.ndarray:
        return self.hybrid.predict_proba(frames) @ memberships(self.groups)

    def labels(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return self.groups[self.hybrid.predict(frames)]

    def probabilities(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return self.scores(frames)

    def log_likelihood(self, frames: np.ndarray, chain: Chain) -> float:
        return self.hybrid.score(frames)

    def pooled(self, groups: np.ndarray) -> Self:
        return replace(self, groups=groups[self.groups])

    def state(self) -> dict[str, Any]:
        return {}


def systems_of(hybrid: HybridSystem, labels: list[np.ndarray], signal: np.ndarray) -> Hierarchy:
    """Coarser levels join the systems whose frames are most alike in level and in speed."""
    count = hybrid.n_systems_
    members = np.eye(count, dtype=np.float32)[np.concatenate(labels)]
    speeds = np.sqrt(np.abs(np.diff(signal, axis=0, prepend=signal[:1])))
    sums = members.T @ np.nan_to_num(np.c_[signal, 2 * speeds])
    levels = nested_levels(sums @ sums.T, members.sum(axis=0) + 1, np.arange(count))
    return Hierarchy(Systems(hybrid, np.arange(count)), Chain.of(labels, count), *levels)


def may_be_systems(found: Segmentation, signal: np.ndarray) -> bool:
    """A quick look, which often saves fitting them."""
    if found.is_clear:
        return is_linear(signal, found.labels[np.concatenate(found.blocks.rows)])
    return len(signal) < 200 or periodicity(signal) < _STEADY_RHYTHM


def are_behaviours(labels: np.ndarray, found: Segmentation, signal: np.ndarray) -> bool:
    """Whether the systems, with these labels, should stand in place of the stretches found."""
    count, intervals = len(np.unique(labels)), len(edges_of(labels)) - 1
    if count == 1 or is_periodic(labels) or predictability(labels) > _PREDICTABLE:
        return False
    if (
        not is_linear(signal, labels)
        and intervals > 30
        and autocorrelation(signal).min() < _OSCILLATING
    ):
        return False
    if not found.is_significant:
        return True
    if intervals <= _INTERVALS_IN_A_BOUT * found.n_bouts:
        return count >= 0.75 * found.count and count <= 2 * found.count
    return not found.is_clear and intervals >= _RECURRENT * count


def is_linear(signal: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a first-order autoregression for each label leaves white residuals."""
    signal, labels = signal[:_MOST_FRAMES], labels[1:_MOST_FRAMES]
    past, present = np.c_[signal[:-1], np.ones(len(labels))], signal[1:]
    complete = ~np.isnan(past).any(axis=1) & ~np.isnan(present).any(axis=1)
    residuals, used = np.zeros(present.shape), 0
    for label in np.unique(labels[complete]):
        rows = complete & (labels == label)
        if rows.sum() > 2 * past.shape[1]:
            own = present[rows] - past[rows] @ np.linalg.lstsq(past[rows], present[rows])[0]
            residuals[rows], used = own / (own.std(axis=0) + 1e-5), used + rows.sum()
    if not used:
        return True
    excess = 2 * (autocorrelation(residuals)[1 : _LAGS_TO_CHECK + 1] ** 2).sum()
    return bool(excess < _WHITE + 4 * _LAGS_TO_CHECK / used)
