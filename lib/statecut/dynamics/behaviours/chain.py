"""The Markov chain over behaviours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from statecut.kernels.chains import dense_chain


@dataclass(frozen=True)
class Chain:
    """`counts[i, j]` is how many frames of behaviour i were followed by one of j."""

    counts: np.ndarray

    @classmethod
    def of(cls, labels: list[np.ndarray], count: int, frames_per_label: float = 1) -> Self:
        """A negative label is unknown."""
        counts = np.zeros((count, count))
        for own in labels:
            pairs = (own[:-1] * count + own[1:])[(own[:-1] >= 0) & (own[1:] >= 0)]
            counts += np.bincount(pairs, minlength=count**2).reshape(count, count)
        return cls(counts + np.diag(counts.sum(axis=1) * (frames_per_label - 1)))

    @classmethod
    def uniform(cls, count: int, penalty: float) -> Self:
        """One in which every switch costs `penalty` nats."""
        return cls(1e12 * np.where(np.eye(count), 1, np.exp(-penalty)))

    def pooled(self, groups: np.ndarray) -> Self:
        members = memberships(groups)
        return type(self)(members.T @ self.counts @ members)

    @property
    def mean_bout(self) -> float:
        return float((self.counts.sum() + 1) / (self.counts.sum() - np.trace(self.counts) + 1))

    @property
    def switch_cost(self) -> float:
        """In nats, for a bout of the usual length."""
        return float(np.log(1 + self.mean_bout * max(len(self.counts) - 1, 1)))

    @property
    def transitions(self) -> np.ndarray:
        """Each behaviour gets one more bout of the usual length, which may lead to any other."""
        count = len(self.counts)
        counts = self.counts + np.where(np.eye(count), self.mean_bout, 1 / max(count - 1, 1))
        return counts / counts.sum(axis=1, keepdims=True)

    def best_path(self, scores: np.ndarray, weight: float = 1.0) -> np.ndarray:
        path = np.empty(len(scores), np.int64)
        dense_chain.viterbi(*self._weights(scores, weight), path)
        return path

    def infer(self, scores: np.ndarray, weight: float = 1.0) -> tuple[float, np.ndarray]:
        """The log of the total weight of all paths, and each frame's posterior."""
        posteriors, counts = np.empty(scores.shape), np.zeros(self.counts.shape)
        chain, bounds = self._weights(scores, weight), np.array([0, len(scores)])
        return dense_chain.forward_backward(*chain, bounds, posteriors, counts), posteriors

    def _weights(self, scores: np.ndarray, weight: float) -> tuple[np.ndarray, ...]:
        count = len(self.counts)
        assert len(scores) and scores.shape[1] == count
        first, last = np.full(count, -np.log(count)), np.zeros(count)
        return (
            first,
            np.log(self.transitions),
            last,
            np.multiply(scores, weight, dtype=float, order="C"),
        )


def memberships(labels: np.ndarray) -> np.ndarray:
    """One-hot rows."""
    return np.eye(labels.max() + 1)[labels]


def in_order_of_appearance(labels: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def edges_of(labels: np.ndarray) -> np.ndarray:
    """Where each run starts, and where the last one ends."""
    return np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]
