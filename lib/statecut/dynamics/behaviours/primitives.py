"""The linear systems below the behaviours, which may be the behaviours themselves."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from statecut.dynamics.behaviours.chain import Chain, memberships
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.merging import nested_levels
from statecut.dynamics.behaviours.scaling import Scaling, excerpts
from statecut.dynamics.hybrid import HybridSystem
from statecut.dynamics.sequences import Sequences

_SAMPLE_FRAMES = 2**17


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

    def decode(self, frames: np.ndarray, chain: Chain) -> tuple[np.ndarray, np.ndarray]:
        labels, probabilities = self.hybrid._decode([frames])[0]
        return self.groups[labels], probabilities @ memberships(self.groups)

    def pooled(self, groups: np.ndarray) -> Self:
        return replace(self, groups=groups[self.groups])

    def state(self) -> dict[str, Any]:
        return {}


@dataclass
class Primitives:
    """A hybrid system that is fitted on demand, since that takes longer than all the rest.

    A copy of some of the data is kept until `frames_shared` has been asked for.
    """

    template: HybridSystem
    sample: list[np.ndarray]
    names: list[str] | None
    fitted: HybridSystem | None = None
    systems: list[np.ndarray] | None = None
    shared: np.ndarray | None = None

    @classmethod
    def of(cls, template: HybridSystem, given: Sequences) -> Self:
        sample = [own.copy() for own in excerpts(given.arrays, _SAMPLE_FRAMES)]
        return cls(template, sample, given.names)

    def hybrid(self) -> HybridSystem:
        if self.fitted is None:
            tables = (pd.DataFrame(own, columns=self.names) for own in self.sample)
            self.fitted = clone(self.template).fit(list(tables) if self.names else self.sample)
        return self.fitted

    def labels(self) -> list[np.ndarray]:
        """The system of each frame of the sample."""
        if self.systems is None:
            self.systems = self.hybrid().predict(self.sample)
        return self.systems

    def as_behaviours(self, wanted: int | None, scaling: Scaling) -> Hierarchy:
        """Coarser levels join the systems that are most alike in the sample's level and speed."""
        if wanted and not (self.fitted and self.fitted.n_systems_ == wanted):
            self.template.set_params(n_systems=wanted)
            self.fitted = self.systems = None
        each = np.arange(self.hybrid().n_systems_)
        members = np.eye(len(each), dtype=np.float32)[np.concatenate(self.labels())]
        signal = np.concatenate([scaling(own) for own in self.sample])
        speeds = np.sqrt(np.abs(np.diff(signal, axis=0, prepend=signal[:1])))
        sums = members.T @ np.nan_to_num(np.c_[signal, 2 * speeds])
        levels = nested_levels(sums @ sums.T, members.sum(axis=0) + 1, each)
        return Hierarchy(Systems(self.hybrid(), each), Chain.of(self.labels(), len(each)), *levels)

    def frames_shared(self, hierarchy: Hierarchy) -> np.ndarray:
        """(states, systems). Each frame goes to a state of its behaviour at the chosen level."""
        if self.shared is None:
            emissions, chain, groups, candidates = hierarchy

            def decoded(groups: np.ndarray) -> np.ndarray:
                model, pooled = emissions.pooled(groups), chain.pooled(groups)
                return np.concatenate([model.labels(own, pooled) for own in self.sample])

            families = groups[candidates[0]]
            behaviours, states = decoded(families), decoded(np.arange(len(families)))
            largest = (memberships(families).T * (chain.counts.sum(axis=1) + 1)).argmax(axis=1)
            states = np.where(families[states] == behaviours, states, largest[behaviours])
            shared = np.zeros((len(families), self.hybrid().n_systems_))
            np.add.at(shared, (states, np.concatenate(self.labels())), 1)
            self.shared, self.systems, self.sample = shared, None, []
        return self.shared
