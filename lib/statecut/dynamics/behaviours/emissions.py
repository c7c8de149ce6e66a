"""What every basis of behaviours offers: a score for each state in each frame."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from statecut.dynamics.behaviours.chain import Chain


class Emissions(ABC):
    """The emission model of a hidden Markov model, with the inference on it."""

    basis: ClassVar[str]

    @abstractmethod
    def scores(self, frames: np.ndarray) -> np.ndarray:
        """(frames, states): the log-likelihood of each state, less that of no states at all."""

    @abstractmethod
    def pooled(self, groups: np.ndarray) -> Self:
        """The model in which the states of each group are one."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What is saved."""

    def weight(self, chain: Chain) -> float:
        """The tempering: what a frame's scores count for, since neighbours repeat its evidence."""
        return 1.0

    def labels(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return chain.best_path(self.scores(frames), self.weight(chain))

    def probabilities(self, frames: np.ndarray, chain: Chain) -> np.ndarray:
        return chain.infer(self.scores(frames), self.weight(chain))[1]

    def decode(self, frames: np.ndarray, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        """`labels` and `probabilities` together, which may share their work."""
        scores, weight = self.scores(frames), self.weight(chain)
        return chain.best_path(scores, weight), chain.infer(scores, weight)[1]

    def log_likelihood(self, frames: np.ndarray, chain: Chain) -> float:
        weight = self.weight(chain)
        return chain.infer(self.scores(frames), weight)[0] / weight


class Hierarchy(NamedTuple):
    """A model of the finest states, and the nested ways to group them into behaviours."""

    emissions: Emissions
    chain: Chain
    groups: dict[int, np.ndarray]  # for each count, the behaviour of each state
    candidates: list[int]  # the chosen count first
