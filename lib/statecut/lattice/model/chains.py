"""The Markov chain along one axis: its topologies, and which lengths of line it can explain."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statecut.core.record import Record

TOPOLOGIES = ("no-skip", "skip", "ergodic")
MOST_CELLS = 2**20  # pixels times states, along one axis


class Chain(NamedTuple):
    """Π and A of section 2, and `end`: 1 for a state in which a path may finish, otherwise 0."""

    start: np.ndarray
    transitions: np.ndarray
    end: np.ndarray

    @property
    def turns_back(self) -> bool:
        return bool(np.tril(self.transitions, -1).any())


def read_chain(saved: Record, states: int) -> Chain:
    """A row may sum to less than 1: what it lacks is the probability of leaving the image."""
    chain = Chain(
        saved.array("start", (states,), least=0),
        saved.array("transitions", (states, states), least=0),
        saved.array("end", (states,), least=0),
    )
    for name, weights in chain._asdict().items():
        totals = weights if name == "end" else weights.sum(axis=-1)
        if not 0 < totals.max() <= 1 + 1e-4:
            saved.refuse(name, "must be probabilities, and not all zero")
    return chain


def new_chain(
    states: int, steps: float, topology: str | ArrayLike = "no-skip", free_end: bool = False
) -> Chain:
    """A chain that takes about `steps` steps to cross its states, or one with a given matrix."""
    index = np.arange(states)
    start, end = 1.0 * (index == 0), 1.0 * (free_end | (index == states - 1))
    advance = float(np.clip(states / steps, 0.05, 0.9))
    if not isinstance(topology, str):
        transitions = _check_matrix(topology, states)
    elif topology == "ergodic":
        transitions = (1 - advance) * np.eye(states) + advance / states
    elif topology in TOPOLOGIES:
        transitions = (1 - advance) * np.eye(states) + advance * np.eye(states, k=1)
        if topology == "skip":
            transitions += advance / 4 * np.eye(states, k=2)
        transitions /= transitions.sum(axis=1, keepdims=True)
    else:
        raise ValueError(f"transitions must be a matrix or one of {TOPOLOGIES}, not {topology!r}.")
    chain = Chain(start, transitions, end)
    if chain.turns_back:  # then no state is first or last
        return Chain(np.full(states, 1 / states), transitions, np.ones(states))
    return chain


def new_chains(
    states: Sequence[int],
    size: Iterable[float],
    transitions: Any = "no-skip",
    free_end: Any = False,
) -> tuple[Chain, ...]:
    """A chain for each axis. `transitions` and `free_end` are one for all axes, or one for each."""
    axes = len(states)
    is_matrix = np.iterable(transitions) and all(_is_row(row) for row in transitions)
    topologies = [transitions] * axes if isinstance(transitions, str) or is_matrix else transitions
    ends = free_end if np.iterable(free_end) else [free_end] * axes
    for name, values in (("transitions", topologies), ("free_end", ends)):
        if not np.iterable(values) or len(list(values)) != axes:
            raise ValueError(f"{name} needs one setting for all axes, or one for each of {axes}.")
    return tuple(map(new_chain, states, size, topologies, map(bool, ends)))


def _is_row(row: Any) -> bool:
    return np.iterable(row) and all(isinstance(entry, Real) for entry in row)


def _check_matrix(matrix: ArrayLike, states: int) -> np.ndarray:
    checked = np.array(matrix, dtype=float)
    if checked.shape != (states, states):
        raise ValueError(
            f"An axis of {states} states needs a {states} × {states} transition matrix, "
            f"not one of shape {checked.shape}."
        )
    if not (checked >= 0).all() or not np.allclose(checked.sum(axis=1), 1, atol=1e-4):
        raise ValueError("Each row of a transition matrix must be probabilities that sum to 1.")
    return checked / checked.sum(axis=1, keepdims=True)


def log_tables(chains: Sequence[Chain]) -> np.ndarray:
    """The chains as kernels take them: (axes, most states + 2, most states)."""
    most = max(len(chain.start) for chain in chains)
    tables = np.zeros((len(chains), most + 2, most))
    for table, (start, transitions, end) in zip(tables, chains, strict=True):
        states = len(start)
        table[:states, :states], table[-2, :states], table[-1, :states] = transitions, start, end
    with np.errstate(divide="ignore"):
        return np.log(tables)


def chains_of(tables: np.ndarray, states: Sequence[int]) -> tuple[Chain, ...]:
    """The inverse of `log_tables`."""
    return tuple(
        Chain(table[-2, :count], table[:count, :count], table[-1, :count])
        for table, count in zip(np.exp(tables), states, strict=True)
    )


def can_explain(chain: Chain, steps: int) -> bool:
    """Whether any path of this many steps leads from a first state to a last."""
    possible, here = chain.transitions > 0, chain.start > 0
    for _ in range(steps - 1):
        before, here = here, here @ possible
        if (here == before).all():
            break
    return bool(here @ (chain.end > 0))


def check_lengths(chains: Sequence[Chain], images: Sequence[np.ndarray]) -> None:
    """Refuse images that no path can explain, as when an axis has more states than pixels."""
    for axis, chain in enumerate(chains):
        for steps, index in {image.shape[axis]: i for i, image in enumerate(images)}.items():
            if steps * len(chain.start) > MOST_CELLS:
                raise ValueError(
                    f"Image {index} has {steps} pixels on axis {axis}, for {len(chain.start)} "
                    f"states. Their product is past the limit of {MOST_CELLS:,}: reduce either."
                )
            if not can_explain(chain, steps):
                raise ValueError(
                    f"Image {index} has {steps} pixels on axis {axis}, and no path of that length "
                    f"crosses the axis's {len(chain.start)} states. Use fewer states, larger "
                    "images, or transitions that skip."
                )


def linear_segmentation(steps: int, states: int) -> np.ndarray:
    """Equal runs of steps for the states (section 6), as a (steps, states) posterior."""
    return np.eye(states, dtype=np.float32)[(2 * np.arange(steps) + 1) * states // (2 * steps)]


def sample_paths(chain: Chain, steps: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, steps) states, drawn from the chain given that it finishes in a last state."""
    with np.errstate(divide="ignore"):
        start, transitions, end = map(np.log, chain)
    finishing = [end]
    for _ in range(steps - 1):
        finishing.append(np.logaddexp.reduce(transitions + finishing[-1], axis=1))
    paths = np.empty((count, steps), int)
    for t, ahead in enumerate(reversed(finishing)):
        weights = (transitions[paths[:, t - 1]] if t else start) + ahead
        paths[:, t] = (weights + rng.gumbel(size=(count, len(start)))).argmax(axis=1)
    return paths
