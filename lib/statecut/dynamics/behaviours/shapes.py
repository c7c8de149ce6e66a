"""Behaviours as profiles: how often each shape of window occurs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.behaviours.blocks import Residuals
from statecut.dynamics.behaviours.chain import (
    Chain,
    edges_of,
    in_order_of_appearance,
    memberships,
)
from statecut.dynamics.behaviours.codebooks import Codebooks, Encoded
from statecut.dynamics.behaviours.emissions import Emissions, Hierarchy
from statecut.dynamics.behaviours.merging import nested_levels, ward_merges
from statecut.dynamics.behaviours.stretches import Segmentation
from statecut.kernels.dynamics.symbols import SYMBOLS

_FEWEST_TO_TRIM = 4  # blocks in a bout, for those at its ends to be left out of the profile
_MOST_HALVINGS = 6
_FRAMES_TO_CHECK = 2**17


@dataclass(frozen=True)
class Shapes(Emissions):
    """In state k a block scores x·m - |m|²/2, with x its vector and m their mean."""

    basis = "shapes"

    codebooks: Codebooks
    residuals: Residuals
    totals: np.ndarray  # (states, streams * SYMBOLS + signals): the sum of x
    sizes: np.ndarray  # (states,): over how many blocks
    products: np.ndarray  # (states, states): the totals' inner products, less their bias
    penalty: float  # what a switch costs, in twice the units of the scores

    def scores(self, frames: np.ndarray) -> np.ndarray:
        return self.of_encoded(self.codebooks.encode(frames))

    def of_encoded(self, recording: Encoded) -> np.ndarray:
        tables, linear, constant = self._weights
        scores, lost = self.codebooks.look_up(recording, tables), np.isnan(recording.signal)
        if not lost.any():
            return scores + recording.signal @ linear + constant
        return (
            scores
            + np.where(lost, 0, recording.signal) @ linear
            + ~lost.all(axis=1)[:, None] * constant
        )

    @cached_property
    def _weights(self) -> tuple[np.ndarray, ...]:
        """The scores of each symbol's run and of any window; of each signal; and of any frame."""
        rates, scales, windows, level, level_scale, length = self.residuals
        means = self.totals.T / self.sizes
        unbiased = np.diag(self.products) / self.sizes**2 / ((means**2).sum(axis=0) + 1e-12)
        counts, levels = (
            means[: rates.size].reshape(*rates.shape, len(unbiased)),
            means[rates.size :],
        )
        runs, linear = counts * scales[..., None], levels * level_scale
        each = (rates[..., None] * runs).sum(axis=1)
        each += unbiased * (counts**2).sum(axis=1) / 2 / windows[:, None]
        constant = -level @ linear - unbiased * (levels**2).sum(axis=0) / 2 / length
        tables = np.concatenate([runs, -each[:, None]], axis=1)
        return tuple(np.ascontiguousarray(own, np.float32) for own in (tables, linear, constant))

    def weight(self, chain: Chain) -> float:
        return 2 * chain.switch_cost / self.penalty

    def pooled(self, groups: np.ndarray) -> Self:
        """A switch becomes cheap enough for the two closest states to be told apart."""
        members = memberships(groups)
        totals, sizes = members.T @ self.totals, members.T @ self.sizes
        closest = next((merge.loss for merge in ward_merges(totals @ totals.T, sizes)), np.inf)
        return replace(
            self,
            totals=totals,
            sizes=sizes,
            products=members.T @ self.products @ members,
            penalty=min(self.penalty, max(closest / 4, 1e-6)),
        )

    def state(self) -> dict[str, Any]:
        names = ("totals", "sizes", "products", "penalty")
        return (
            self.codebooks.state()
            | self.residuals._asdict()
            | {name: getattr(self, name) for name in names}
        )

    @classmethod
    def restore(cls, state: Record) -> Self:
        codebooks = Codebooks.restore(state)
        shape = len(codebooks.streams), SYMBOLS
        signals = codebooks.scaling.n_signals
        residuals = Residuals(
            state.array("rates", shape, np.float32, 0, 1),
            state.array("scales", shape, np.float32, 0),
            state.array("windows", shape[:1], np.float32, 1e-9),
            state.array("level", (signals,), np.float32),
            state.number("level_scale", 0),
            state.number("block_length", 1),
        )
        return cls(
            codebooks,
            residuals,
            state.array("totals", ("states", residuals.rates.size + signals), np.float32),
            state.array("sizes", ("states",), least=1),
            state.array("products", ("states", "states")),
            state.number("penalty", 1e-12),
        )


def shapes_of(found: Segmentation, codebooks: Codebooks, recordings: list[Encoded]) -> Hierarchy:
    """The model of a segmentation, with its behaviours' parts as the finest states."""
    blocks = found.blocks
    states = _finest_states(found)
    families = found.labels[np.unique(states, return_index=True)[1]]
    members = memberships(states)
    members[_beside_changes(found.labels, states)] = (
        0  # or they would hold the change to their edge
    )
    totals = members.T.astype(np.float32) @ blocks.vectors
    shapes = Shapes(
        codebooks,
        blocks.residuals,
        totals,
        members.sum(axis=0),
        members.T @ blocks.distant_gram @ members,
        found.penalty,
    )
    chain = Chain.of([states], len(families), blocks.length)
    if found.count > 1:
        chosen = shapes.pooled(families)
        shapes = replace(shapes, penalty=_least_penalty(chosen, found, recordings))
    return Hierarchy(shapes, chain, *nested_levels(totals @ totals.T, shapes.sizes, families))


def _finest_states(found: Segmentation) -> np.ndarray:
    """The finer cut's pieces within each behaviour, merged to about twice as many states."""
    parts = in_order_of_appearance(found.pieces * found.count + found.labels)
    members, families = memberships(parts), found.labels[np.unique(parts, return_index=True)[1]]
    products = members.T @ found.blocks.gram @ members
    groups = nested_levels(products, members.sum(axis=0), families)[0]
    return groups[min(2 * found.count + 2, len(families))][parts]


def _beside_changes(labels: np.ndarray, states: np.ndarray) -> np.ndarray:
    edges = edges_of(labels)
    is_long = np.diff(edges) >= _FEWEST_TO_TRIM
    beside = np.r_[edges[1:-1][is_long[1:]], edges[1:-1][is_long[:-1]] - 1]
    is_spared = np.bincount(states[beside], minlength=states.max() + 1) < np.bincount(states)
    return beside[is_spared[states[beside]]]


def _least_penalty(shapes: Shapes, found: Segmentation, recordings: list[Encoded]) -> float:
    """Twice the lowest that adds no switch, so that new recordings may have briefer bouts.

    It is tried on the frames, and on blocks that are not compared with themselves.
    """
    rows = np.concatenate(found.blocks.rows)
    scores = np.concatenate([shapes.of_encoded(own) for own in recordings])
    scores = scores[rows >= 0]
    step = len(scores) // _FRAMES_TO_CHECK + 1
    scores = np.add.reduceat(scores, np.arange(0, len(scores), step)) if step > 1 else scores
    trials = scores, found.blocks.held_out_scores(found.labels) / 2
    even = Chain.uniform(found.count, 1.0)

    def switches(penalty: float) -> np.ndarray:
        return np.array([len(edges_of(even.best_path(own, 2 / penalty))) for own in trials])

    usual = switches(shapes.penalty)
    for halvings in range(2, _MOST_HALVINGS + 1):
        if (switches(shapes.penalty / 2**halvings) > usual).any():
            return shapes.penalty / 2 ** (halvings - 2)
    return shapes.penalty / 2 ** (_MOST_HALVINGS - 1)
