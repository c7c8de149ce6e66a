"""Behaviours that a user has named: a classifier of frames, under a chain."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from statecut.core.record import Record
from statecut.dynamics.behaviours.averages import running_means
from statecut.dynamics.behaviours.chain import Chain
from statecut.dynamics.behaviours.codebooks import Scaling
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy


@dataclass(frozen=True)
class Taught(Emissions):
    """Logistic regression on running means."""

    basis = "labels"

    scaling: Scaling
    coefficients: np.ndarray

    def scores(self, frames: np.ndarray) -> np.ndarray:
        return _features(self.scaling(frames)) @ self.coefficients

    def weight(self, chain: Chain) -> float:
        return 0.2

    def pooled(self, groups: np.ndarray) -> Self:
        return self

    def state(self) -> dict[str, Any]:
        return vars(self.scaling) | {"coefficients": self.coefficients}

    @classmethod
    def restore(cls, state: Record) -> Self:
        scaling = Scaling.restore(state)
        return cls(scaling, state.array("coefficients", (6 * scaling.n_signals + 1, "states")))


def _features(signal: np.ndarray) -> np.ndarray:
    both = np.c_[signal, np.sqrt(np.abs(np.diff(signal, axis=0, prepend=signal[:1])))]
    return np.column_stack([*(running_means(both, w) for w in (15, 45, 135)), np.ones(len(both))])


def learn(arrays: list[np.ndarray], labels: list[np.ndarray], timescale: float | None) -> Hierarchy:
    scaling, codes = Scaling.fit(arrays), np.concatenate(labels)
    features, count = np.concatenate([_features(scaling(own)) for own in arrays]), codes.max() + 1
    fit = LogisticRegression(C=0.01, class_weight="balanced", max_iter=300)
    fit.fit(features[codes >= 0, :-1], codes[codes >= 0])
    rows = np.c_[fit.coef_, fit.intercept_]
    model = Taught(scaling, (np.r_[-rows, rows] / 2 if count == 2 else rows).T)
    return Hierarchy(model, Chain.of(labels, count), {count: np.arange(count)}, [count])
