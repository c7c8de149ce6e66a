"""The Markov chain along one axis: its topologies, and which lengths of line it can explain."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

TOPOLOGIES = ("no-skip", "skip", "ergodic")


class Chain(NamedTuple):
    """Π and A of section 2, and `end`: 1 for a state in which a path may finish, otherwise 0."""

    start: np.ndarray
    transitions: np.ndarray
    end: np.ndarray


def new_chain(
    states: int, steps: float, topology: str | ArrayLike = "no-skip", free_end: bool = False
) -> Chain:
    """A chain that takes about `steps` steps to cross its states, or one with a given matrix."""
    index = np.arange(states)
    start, end = 1.0 * (index == 0), 1.0 * (free_end | (index == states - 1))
    advance = float(np.clip(states / steps, 0.05, 0.9))
    if not isinstance(topology, str):
        transitions = _check_matrix(topology, states)
        if np.tril(transitions, -1).any():  # it can turn back, so no state is first or last
            start, end = np.full(states, 1 / states), np.ones(states)
    elif topology == "ergodic":
        transitions = (1 - advance) * np.eye(states) + advance / states
        start, end = np.full(states, 1 / states), np.ones(states)
    elif topology in TOPOLOGIES:
        transitions = (1 - advance) * np.eye(states) + advance * np.eye(states, k=1)
        if topology == "skip":
            transitions += advance / 4 * np.eye(states, k=2)
        transitions /= transitions.sum(axis=1, keepdims=True)
    else:
        raise ValueError(f"transitions must be a matrix or one of {TOPOLOGIES}, not {topology!r}.")
    return Chain(start, transitions, end)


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
            if not can_explain(chain, steps):
                raise ValueError(
                    f"Image {index} has {steps} pixels on axis {axis}, and no path of that length "
                    f"crosses the axis's {len(chain.start)} states. Use fewer states, larger "
                    "images, or transitions that skip."
                )


def linear_segmentation(steps: int, states: int) -> np.ndarray:
    """Equal runs of steps for the states (section 6), as a (steps, states) posterior."""
    return np.eye(states, dtype=np.float32)[(2 * np.arange(steps) + 1) * states // (2 * steps)]
