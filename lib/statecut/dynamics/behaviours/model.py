"""Behaviours: the level above the linear systems."""

import copy
import warnings
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import map_jobs, serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.behaviours.averages import Averages, find_averages
from statecut.dynamics.behaviours.chain import Chain, edges_of, memberships
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.labels import numbered
from statecut.dynamics.behaviours.primitives import Primitives, Systems
from statecut.dynamics.behaviours.selection import find_behaviours
from statecut.dynamics.behaviours.shapes import Shapes
from statecut.dynamics.behaviours.taught import Taught, learn
from statecut.dynamics.hybrid import HybridSystem
from statecut.dynamics.sequences import Sequences, as_sequences

MOST_BEHAVIOURS = 200
MOST_CHANNELS = 1000

_BASES = ("auto", "shapes", "systems", "averages")


class BehaviourModel(Model):
    """Time series state detection: a hidden Markov model whose states are whole behaviours.

    A behaviour is a stretch in which the same shapes recur, such as a gait or a heart rhythm. The
    phases of one stride are not behaviours; they are the linear systems below. A sequence is
    (frames, channels), with NaN for what is missing. A list in gives a list out.

    Parameters
    ----------
    n_behaviours : how many behaviours, or "auto". Labels that are taught decide it themselves.
    timescale : about how many frames a bout lasts. Left out, it is found from the data.
    basis : what tells behaviours apart. "shapes" is how often each shape of window recurs.
        "systems" makes each linear system a behaviour. "auto" chooses between those two.
        "averages" is the level of each channel, for features such as speeds and distances.
    systems : an unfitted `HybridSystem`, whose settings the level below takes.

    Attributes
    ----------
    n_behaviours_, candidates_ : the count, and a few good counts with that one first.
    classes_ : what `predict` gives for each column of `predict_proba`: numbers, or taught names.
    basis_ : "shapes", "systems" or "averages"; or "labels" if it was taught, as `taught_` says.
    levels_ : the counts that `level` offers.
    transitions_, timescale_ : the chain from frame to frame, and the mean bout in frames.
    hybrid_ : the `HybridSystem` below. Unless the fit needed it, it is fitted when first asked for.
    composition_ : the share of each behaviour's frames (rows) that each system (columns) takes.

    Examples
    --------
    >>> from statecut import BehaviourModel
    >>> t = np.arange(500)
    >>> signal = np.r_[np.sin(t / 3), np.sin(t / 5) ** 3, np.sin(t / 3)]
    >>> BehaviourModel().fit(signal).intervals(signal).behaviour.tolist()
    [0, 1, 0]
    """

    def __init__(
        self,
        n_behaviours: int | str = "auto",
        timescale: float | None = None,
        *,
        basis: str = "auto",
        systems: HybridSystem | None = None,
    ) -> None:
        self.n_behaviours = n_behaviours
        self.timescale = timescale
        self.basis = basis
        self.systems = systems

    def fit(self, sequences: Any, labels: Any = None) -> Self:
        """Find behaviours, or learn those of `labels`: a name a frame, None or NaN if unknown."""
        wanted = self._check_parameters()
        given = as_sequences(sequences, allow_missing=True)
        _check_data(given)
        below = Primitives.of(clone(self.systems or HybridSystem()), given)
        names = None
        with serial_blas:
            if labels is not None:
                names, codes = numbered(labels, given, MOST_BEHAVIOURS)
                hierarchy = learn(given.arrays, codes, self.timescale)
            elif self.basis == "averages":
                hierarchy = find_averages(below.sample, wanted, self.timescale)
            else:
                hierarchy = find_behaviours(given.arrays, below, self.basis, wanted, self.timescale)
        count = hierarchy.candidates[0]
        if names is None and wanted and count < wanted:
            message = f"The data supports only {count} of the {wanted} behaviours asked for."
            warnings.warn(message, stacklevel=2)
        self._hierarchy, self._below, self._names = hierarchy, below, names
        self.n_features_in_, self.channel_names_ = given.n_channels, given.names
        self._choose(count)
        return self

    def fit_predict(self, sequences: Any, labels: Any = None) -> Any:
        """`fit`, then `predict`."""
        return self.fit(sequences, labels).predict(sequences)

    def predict(self, sequences: Any) -> Any:
        """A behaviour for every frame: its number, or its name if names were taught."""
        given, codes = self._each(self._fitted_emissions().labels, sequences)
        return given.like_input([self.classes_[own] for own in codes])

    def predict_proba(self, sequences: Any) -> Any:
        """Each behaviour's probability at each frame: (frames, behaviours), as in `classes_`."""
        given, probabilities = self._each(self._fitted_emissions().probabilities, sequences)
        return given.like_input(probabilities)

    def intervals(self, sequences: Any) -> Any:
        """A table of (start, end, behaviour), in frames. `end` is the frame after the last."""
        given, codes = self._each(self._fitted_emissions().labels, sequences)
        tables = [
            {"start": edges[:-1], "end": edges[1:], "behaviour": self.classes_[own[edges[:-1]]]}
            for own, edges in zip(codes, map(edges_of, codes), strict=True)
        ]
        return given.like_input([pd.DataFrame(table) for table in tables])

    def score(self, sequences: Any, y: object = None) -> float:
        """The log-likelihood in nats, up to a constant. Compare only models of one `basis_`."""
        return float(sum(self._each(self._fitted_emissions().log_likelihood, sequences)[1]))

    def level(self, n_behaviours: int) -> Self:
        """The model with these behaviours merged or split, to any count in `levels_`."""
        check_is_fitted(self)
        if n_behaviours not in self.levels_:
            raise ValueError(
                f"This model has levels of {self.levels_[0]} to {self.levels_[-1]} behaviours, not "
                f"{n_behaviours!r}. Fit another with n_behaviours={n_behaviours!r}."
            )
        other = copy.copy(self)
        other._choose(int(n_behaviours))
        return other

    @property
    def classes_(self) -> np.ndarray:
        return np.arange(self.n_behaviours_) if self._names is None else self._names

    @property
    def candidates_(self) -> list[int]:
        return list(self._hierarchy.candidates)

    @property
    def levels_(self) -> list[int]:
        return sorted(self._hierarchy.groups)

    @property
    def basis_(self) -> str:
        return self._emissions.basis

    @property
    def taught_(self) -> bool:
        return self._names is not None

    @property
    def transitions_(self) -> np.ndarray:
        return self._chain.transitions

    @property
    def timescale_(self) -> float:
        return self._chain.mean_bout

    @property
    def hybrid_(self) -> HybridSystem:
        return self._below.hybrid()

    @property
    def composition_(self) -> pd.DataFrame:
        members = memberships(self._hierarchy.groups[self.n_behaviours_])
        frames = members.T @ self._below.frames_shared(self._hierarchy)
        shares = frames / np.maximum(frames.sum(axis=1, keepdims=True), 1)
        return pd.DataFrame(shares, self.classes_).rename_axis(index="behaviour", columns="system")

    def _check_parameters(self) -> int | None:
        """Returns the count that was asked for, if one was."""
        scale: Any = self.timescale
        if scale is not None and not (isinstance(scale, Real) and 1 <= float(scale) < np.inf):
            raise ValueError(f"timescale must be None or a number of frames from 1, not {scale!r}.")
        if self.basis not in _BASES:
            raise ValueError(f"basis must be one of {_BASES}, not {self.basis!r}.")
        if not isinstance(self.systems, HybridSystem | None):
            raise ValueError(f"systems must be a HybridSystem or None, not {self.systems!r}.")
        if self.n_behaviours == "auto":
            return None
        count = check_count('n_behaviours, if not "auto",', self.n_behaviours)
        if count > MOST_BEHAVIOURS:
            raise ValueError(f"n_behaviours is limited to {MOST_BEHAVIOURS}, not {count}.")
        return count

    def _decode(self, sequences: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each sequence, what `predict` and `predict_proba` give, in one pass."""
        pairs = self._each(self._fitted_emissions().decode, sequences)[1]
        return [(self.classes_[codes], probabilities) for codes, probabilities in pairs]

    def _choose(self, count: int) -> None:
        groups = self._hierarchy.groups[count]
        self._emissions = self._hierarchy.emissions.pooled(groups)
        self._chain, self.n_behaviours_ = self._hierarchy.chain.pooled(groups), count

    def _fitted_emissions(self) -> Emissions:
        check_is_fitted(self)
        return self._emissions

    def _each(self, job: Callable[..., Any], sequences: Any) -> tuple[Sequences, list[Any]]:
        given = as_sequences(
            sequences, allow_missing=True, n_channels=self.n_features_in_, names=self.channel_names_
        )
        with serial_blas:
            return given, map_jobs(partial(job, chain=self._chain), given.arrays, "recordings")

    def _state(self) -> dict[str, Any]:
        emissions, chain, groups, candidates = self._hierarchy
        return {
            "channel_names": self.channel_names_,
            "basis": emissions.basis,
            "emissions": emissions.state(),
            "transition_counts": chain.counts,
            "levels": np.array(list(groups.values())),
            "candidates": np.array(candidates),
            "n_behaviours": self.n_behaviours_,
            "classes": self._names,
            "hybrid": self.hybrid_,
            "composition": self._below.frames_shared(self._hierarchy),
        }

    def _restore(self, state: Record) -> None:
        hybrid = state.value("hybrid", HybridSystem)
        check_is_fitted(hybrid)
        state.sizes |= {"systems": hybrid.n_systems_, "channels": hybrid.systems_[0].g.size}
        chain = Chain(state.array("transition_counts", ("states", "states"), least=0))
        basis = state.choice("basis", (*_BASES[1:], Taught.basis))
        if basis == "systems":
            state.array("transition_counts", ("systems", "systems"))
            emissions: Emissions = Systems(hybrid, np.arange(hybrid.n_systems_))
        else:
            kinds: dict[str, Any] = {kind.basis: kind for kind in (Shapes, Averages, Taught)}
            emissions = kinds[basis].restore(state.part("emissions"))
        levels = state.array("levels", (None, "states"), np.int64, 0, len(chain.counts) - 1)
        groups = {len(set(level)): level for level in levels}
        if not levels.size or any(level.max() >= count for count, level in groups.items()):
            state.refuse("levels", "must number each level's behaviours from 0, with none left out")
        candidates = state.array("candidates", (None,), np.int64).tolist()
        count = state.count("n_behaviours")
        if not candidates or not {count, *candidates} <= set(groups):
            state.refuse("candidates", "and n_behaviours must be among the levels' counts")
        self._names = None
        if basis == Taught.basis:
            self._names = state.array("classes", ("states",), None)
            if list(groups) != [len(self._names)]:
                state.refuse("levels", "must be the classes alone")
        self._hierarchy = Hierarchy(emissions, chain, groups, candidates)
        shared = state.array("composition", ("states", "systems"), least=0)
        self._below = Primitives(hybrid, [], None, hybrid, shared=shared)
        self.n_features_in_ = state.sizes["channels"]
        self.channel_names_ = state.names("channel_names", "channels")
        self._choose(count)

    def _summary(self) -> dict[str, object]:
        counts = self._chain.counts
        frames = counts.sum(axis=1)
        behaviours = {
            "share of the frames": frames / max(frames.sum(), 1),
            "mean bout (frames)": frames / np.maximum(frames - np.diag(counts), 1),
        }
        return {
            "channels": self.n_features_in_,
            "basis": self.basis_,
            "candidate counts": ", ".join(map(str, self.candidates_)),
            "behaviours": pd.DataFrame(behaviours, self.classes_).rename_axis("behaviour"),
        }


def _check_data(given: Sequences) -> None:
    if given.n_channels > MOST_CHANNELS:
        raise ValueError(
            f"The data has {given.n_channels:,} channels, and the limit is {MOST_CHANNELS:,}. "
            "Reduce them first, for instance with SequencePCA."
        )
    seen = (~np.isnan(array).all(axis=1) for array in given.arrays)
    if not any((own[2:] & own[1:-1] & own[:-2]).any() for own in seen):
        raise ValueError("Too little data: three frames in a row must not be missing.")
