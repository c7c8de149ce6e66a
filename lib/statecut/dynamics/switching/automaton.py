"""The automaton of section 2.1: which system comes next, and how long each lasts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import lt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from statecut.core.record import Record
from statecut.core.threads import interruptibly, map_threads
from statecut.kernels.chains import dense_chain, semi_markov, sticky_chain
from statecut.kernels.chains.automaton import best_automaton, infer_geometric, log_prior
from statecut.kernels.simd.lanes import LANES

_AGES_PER_DURATION = 3
_MOST_AGES = 1000
_CELLS_PER_TASK = 25_000
_LONG_WORK = 10**8

Counts = tuple[np.ndarray, ...]  # expected events: see kernels.automaton


@dataclass(frozen=True)
class Automaton:
    """An interval of system k, a + 1 frames old, ends with probability `hazards[k, a]`.

    The last column serves all later ages, so with one column durations are geometric.
    """

    initial: np.ndarray
    switches: np.ndarray  # (systems, systems), with a zero diagonal
    hazards: np.ndarray
    usual_duration: float  # the centre of its prior: the timescale, or that of its first labels

    def __post_init__(self) -> None:
        (count,) = self.initial.shape
        if self.switches.shape != (count, count) or self.hazards.shape[:-1] != (count,):
            raise ValueError(f"An automaton of {count} systems needs a row for each in every part.")
        if self.hazards.size == 0:
            raise ValueError("An automaton needs at least one system, and one column of hazards.")

    @classmethod
    def from_transitions(
        cls, count: int, transitions: ArrayLike, initial: ArrayLike | None
    ) -> Self:
        """The Markov chain with this transition matrix. Left out, `initial` is uniform."""
        matrix = _distributions("transitions", transitions, (count, count))
        first = np.full(count, 1 / count) if initial is None else initial
        switches = matrix * (1 - np.eye(count))
        hazards = switches.sum(axis=1, keepdims=True)
        # A system that never ends still needs successors that add up to one.
        anywhere = (1 - np.eye(count)) / max(count - 1, 1)
        switches = np.divide(switches, hazards, out=anywhere, where=hazards > 0)
        usual = max(2.0, 1 / max(float(hazards.mean()), 1 / _MOST_AGES))
        return cls(_distributions("initial", first, (count,)), switches, hazards.clip(0, 1), usual)

    def state(self) -> dict[str, Any]:
        names = ("initial", "switches", "hazards", "usual_duration")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, saved: Record) -> Self:
        initial = saved.array("initial", ("systems",), least=0, most=1)
        switches = saved.array("switches", ("systems", "systems"), least=0, most=1)
        _distributions("initial", initial, initial.shape)
        if len(initial) > 1:
            _distributions("switches", switches, switches.shape)
        hazards = saved.array("hazards", ("systems", None), least=0, most=1)
        return cls(initial, switches, hazards, saved.number("usual_duration", 1))

    @classmethod
    def from_labels(
        cls,
        labels: np.ndarray,
        ages: np.ndarray,
        count: int,
        explicit: bool,
        timescale: float | None = None,
    ) -> Self:
        """Geometric to begin with, from the steps between labels that are not negative."""
        steps = np.flatnonzero((ages[1:] > 0) & (labels[1:] >= 0) & (labels[:-1] >= 0))
        codes = labels[steps] * count + labels[steps + 1]
        pairs = 1.0 * np.bincount(codes, minlength=count**2).reshape(count, count)
        first = 1.0 * np.bincount(labels[(ages == 0) & (labels >= 0)], minlength=count)
        stayed = pairs.diagonal()[:, None].copy()
        ended = pairs.sum(axis=1, keepdims=True) - stayed
        usual = max(2.0, timescale or len(steps) / (1 + float(ended.sum())))
        unfitted = cls(np.ones(count), np.ones((count, count)), np.ones((count, 1)), usual)
        geometric = unfitted.refitted((first, pairs, stayed, ended))
        columns = min(int(_AGES_PER_DURATION * usual), _MOST_AGES) if explicit and count > 1 else 1
        return replace(geometric, hazards=geometric.hazards.repeat(columns, axis=1))

    @property
    def is_geometric(self) -> bool:
        return self.hazards.shape[1] == 1

    def durations(self, longest: int) -> np.ndarray:
        """The probability that an interval lasts 1, 2, ..., `longest` frames: a row a system."""
        hazards = self.hazards[:, np.minimum(np.arange(longest), self.hazards.shape[1] - 1)]
        return hazards / (1 - hazards) * np.cumprod(1 - hazards, axis=1)

    @property
    def mean_durations(self) -> np.ndarray:
        survival = np.cumprod(1 - self.hazards, axis=1)
        with np.errstate(divide="ignore"):
            return 1 + survival[:, :-1].sum(axis=1) + survival[:, -1] / self.hazards[:, -1]

    @property
    def transitions(self) -> np.ndarray:
        """From frame to frame. With explicit durations, the chain that has the same means."""
        leave = self.hazards[:, 0] if self.is_geometric else 1 / self.mean_durations
        transitions = leave[:, None] * self.switches
        transitions.flat[:: len(leave) + 1] = 1 - leave
        return transitions

    def first_belief(self) -> np.ndarray:
        """The distribution of (system, age) at a sequence's first frame."""
        return np.outer(self.initial, np.eye(1, self.hazards.shape[1]))

    def refitted(self, counts: Counts) -> Self:
        if len(self.initial) == 1:
            return replace(self, switches=np.zeros((1, 1)), hazards=np.zeros((1, 1)))
        initial, switches, hazards = best_automaton(counts, self.usual_duration)
        return type(self)(initial, switches, hazards, self.usual_duration)

    def log_prior(self) -> float:
        return log_prior(*self._parameters, self.usual_duration) if len(self.initial) > 1 else 0.0

    def infer(self, emissions: np.ndarray, bounds: np.ndarray) -> tuple[float, np.ndarray, Counts]:
        """log Z, posteriors and counts of the sequences between `bounds`."""
        emissions, bounds = self._checked(emissions, bounds)
        posteriors = np.empty_like(emissions)
        infer_some = infer_geometric if self.is_geometric else _infer_explicit

        def infer_group(some: np.ndarray) -> tuple[float, Counts]:
            own = slice(some[0], some[-1])
            rest = some - some[0], posteriors[own]
            return self._run(infer_some, self._parameters, emissions[own], *rest)

        groups = _sequence_groups(bounds, len(self.initial))
        (total, counts), *others = map_threads(infer_group, groups)
        for own_total, own_counts in others:
            total, counts = total + own_total, tuple(map(np.add, counts, own_counts))
        return total, posteriors, counts

    def best_path(self, emissions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """The Viterbi path through each of the sequences between `bounds`."""
        emissions, bounds = self._checked(emissions, bounds)
        path, free = np.empty(len(emissions), np.int64), np.zeros(len(self.initial))
        with np.errstate(divide="ignore"):
            first = np.log(self.initial)
            if self.is_geometric:
                viterbi, chain = dense_chain.viterbi, (first, np.log(self.transitions), free)
            else:
                viterbi, chain = semi_markov.viterbi, (first, np.log(self.switches), self.hazards)
        for start, end in pairwise(bounds):
            self._run(viterbi, chain, emissions[start:end], path[start:end])
        return path

    def _checked(self, emissions: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        emissions, bounds = np.ascontiguousarray(emissions, float), np.asarray(bounds)
        if emissions.ndim != 2 or emissions.shape[1] != len(self.initial):
            raise ValueError(
                f"emissions must have shape (frames, {len(self.initial)}), not {emissions.shape}."
            )
        ends = bounds.tolist() if bounds.ndim == 1 and bounds.dtype.kind == "i" else []
        rises = all(map(lt, ends, ends[1:]))
        if len(ends) < 2 or ends[0] != 0 or ends[-1] != len(emissions) or not rises:
            raise ValueError(f"bounds must be whole numbers that rise from 0 to {len(emissions)}.")
        return emissions, np.ascontiguousarray(bounds, np.int64)

    @property
    def _parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.initial, self.switches, self.hazards

    def _run(self, kernel: Callable, chain: tuple, emissions: np.ndarray, *rest: object) -> Any:
        if emissions.size * sum(self.hazards.shape) > _LONG_WORK:
            return interruptibly(lambda: kernel(*chain, emissions, *rest))
        return kernel(*chain, emissions, *rest)


def sticky_posteriors(
    emissions: np.ndarray, bounds: np.ndarray, hazard: float, least: float = 0.0
) -> tuple[float, float, np.ndarray, np.ndarray]:
    """Under one switching rate, with no system preferred to another.

    Returns log Z, the expected switches, the posteriors over `least`, and the likeliest systems.
    """
    found = np.empty_like(emissions), np.empty(len(emissions), np.int64)
    each = map_threads(
        lambda some: sticky_chain.forward_backward(emissions, some, hazard, least, *found),
        _sequence_groups(bounds, max(emissions.shape[1], LANES)),
    )
    total, switches = map(sum, zip(*each, strict=True))
    return total, switches, *found


def _distributions(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.array(value, float)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}.")
    totals = array.sum(axis=-1, keepdims=True)
    if not ((array >= 0).all() and np.allclose(totals, 1, atol=1e-3)):
        raise ValueError(f"{name} must hold probabilities that add up to 1 along each row.")
    return array / totals


def _infer_explicit(
    initial: np.ndarray,
    switches: np.ndarray,
    hazards: np.ndarray,
    emissions: np.ndarray,
    bounds: np.ndarray,
    posteriors: np.ndarray,
) -> tuple[float, Counts]:
    switched, ended, cut_short = events = tuple(map(np.zeros_like, (switches, hazards, hazards)))
    total = 0.0
    for start, end in pairwise(bounds.tolist()):
        own = emissions[start:end], posteriors[start:end]
        total += semi_markov.forward_backward(initial, switches, hazards, *own, events)
    reached = (ended + cut_short)[:, ::-1].cumsum(axis=1)[:, ::-1]
    stayed = reached - ended - cut_short
    stayed[:, -1] = posteriors.sum(axis=0) - reached.sum(axis=1)
    return total, (posteriors[bounds[:-1]].sum(axis=0), switched, np.maximum(stayed, 0), ended)


def _sequence_groups(bounds: np.ndarray, systems: int) -> list[np.ndarray]:
    """The bounds of runs of whole sequences, each run worth a task."""
    tasks = 2 * (int(bounds[-1]) * systems // (2 * _CELLS_PER_TASK))
    if len(bounds) == 2 or not tasks:
        return [bounds]
    firsts = np.flatnonzero(np.diff(bounds[:-1] * tasks // bounds[-1], prepend=-1))
    return [bounds[start : end + 1] for start, end in pairwise([*firsts, len(bounds) - 1])]
