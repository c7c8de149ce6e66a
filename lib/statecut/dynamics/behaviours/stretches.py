"""The search for long behaviours: cut the blocks into pieces, merge those, and relabel."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from statecut.dynamics.behaviours.blocks import Blocks
from statecut.dynamics.behaviours.chain import (
    Chain,
    edges_of,
    in_order_of_appearance,
    memberships,
)
from statecut.dynamics.behaviours.codebooks import Codebooks, Encoded
from statecut.dynamics.behaviours.cycles import holds_oscillations, is_one_waveform, is_periodic
from statecut.dynamics.behaviours.merging import ward_merges
from statecut.kernels.dynamics import change_points

_BLOCKS = 128
_BLOCKS_IN_A_BOUT = 6
_SHORTEST_FINER_BLOCK = 10
_LEAST_Z = 6.5
_CLEAR_CONTRAST = 2.0
_RECURRENT, _UNMISTAKABLE = 4, 8.0  # bouts of each behaviour, and the F ratio between behaviours
_PRIOR_BLOCKS = 6.0
# As shares of the strongest change's gain:
_FIRST_PENALTY = 0.07
_LEAST_CUT = 0.22
_LEAST_MERGE = 0.25
_SWITCH_PENALTY = 0.2


@dataclass(frozen=True)
class Segmentation:
    blocks: Blocks
    labels: np.ndarray  # of each block
    pieces: np.ndarray  # each block's piece in a finer cut
    penalty: float  # what a switch cost

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def n_bouts(self) -> int:
        return len(edges_of(self.labels)) - 1

    @cached_property
    def contrast(self) -> float:
        """The F ratio: the mean square between bouts over that within them."""
        sums, edges = self.blocks.sums, edges_of(self.labels)
        squares, freedom = _variations(sums, edges).sum(axis=0)
        starts, ends = edges[:-1], edges[1:]
        between = (sums[ends, ends] + sums[starts, starts] - 2 * sums[ends, starts]) / (
            ends - starts
        )
        return between.sum() / max(self.n_bouts - 1, 1) * freedom / max(squares, 1e-9)

    @cached_property
    def is_significant(self) -> bool:
        """Whether the behaviours differ by more than chance, and are not the phases of a cycle."""
        if self.count == 1 or self.are_phases:
            return False
        if self.is_clear:
            return True
        shares = memberships(self.labels) / np.bincount(self.labels)
        residuals = self.blocks.gram
        for _ in range(2):
            residuals = (residuals - (shares.T @ residuals)[self.labels]).T
        distant = residuals[np.triu_indices(len(residuals), min(4, len(residuals) - 1))]
        chance = distant.std() / (np.diag(residuals).mean() + 1e-9)
        return (self.contrast - 1) * np.sqrt(max(self.n_bouts / 3, 1)) > _LEAST_Z * chance

    @cached_property
    def are_phases(self) -> bool:
        """Whether they come round periodically, as the parts of one waveform."""
        if self.count == 1 or not is_periodic(self.labels) or self.is_recurrent:
            return False
        phase = self.blocks.length * len(self.labels) / self.n_bouts
        return is_one_waveform(self.blocks.signal, phase)

    @cached_property
    def is_recurrent(self) -> bool:
        """Whether the bouts are many, hold whole cycles, and are unmistakable taken together."""
        if self.count == 1 or self.n_bouts < _RECURRENT * self.count:
            return False
        blocks = self.blocks
        squares, freedom = _variations(blocks.sums, edges_of(self.labels)).sum(axis=0)
        between = self.gain * len(blocks) * blocks.length / (self.count - 1)
        bout = blocks.length * np.median(np.diff(edges_of(self.labels)))
        return between * freedom > _UNMISTAKABLE * squares and holds_oscillations(
            blocks.signal, bout
        )

    @property
    def is_clear(self) -> bool:
        return self.count > 1 and self.contrast >= _CLEAR_CONTRAST and not self.are_phases

    @property
    def gain(self) -> float:
        return self.blocks.explained(memberships(self.labels))


def find_stretches(
    codebooks: Codebooks, recordings: list[Encoded], wanted: int | None, timescale: float | None
) -> Segmentation:
    """Begin with coarse blocks, and take finer ones while the bouts are too brief for them."""
    frames = sum(int((~np.isnan(own.signal).all(axis=1)).sum()) for own in recordings)
    length = frames / max(_BLOCKS, 4 * (wanted or 0))
    if timescale is not None:
        length = max(min(length, timescale / _BLOCKS_IN_A_BOUT), 1)
        return segment(Blocks.of(codebooks, recordings, length), round(timescale / length))
    best = segment(Blocks.of(codebooks, recordings, max(length, 1)))
    while (length := length / 4) >= _SHORTEST_FINER_BLOCK:
        if best.is_clear and np.diff(edges_of(best.labels)).min() >= _BLOCKS_IN_A_BOUT:
            break
        finer = segment(Blocks.of(codebooks, recordings, length))
        is_better = not best.is_significant or finer.gain > best.gain
        if finer.is_significant and is_better:
            best = finer
        elif best.is_significant:
            break
    return best


def segment(blocks: Blocks, longest: int | None = None) -> Segmentation:
    """`longest` is the most blocks on either side of a change that count towards its strength."""
    strongest = _strongest_change(blocks, longest)
    fine = _cut(blocks, _FIRST_PENALTY * strongest, 0)
    edges = fine.copy()
    kept = change_points.prune(blocks.sums, edges, _PRIOR_BLOCKS, _LEAST_CUT * strongest)
    penalty = _SWITCH_PENALTY * strongest

    def merged(edges: np.ndarray) -> Segmentation:
        labels = _relabelled(blocks, _merged(blocks, _pieces(edges), None), penalty)
        return Segmentation(blocks, _merged(blocks, labels, None), _pieces(fine), penalty)

    found = merged(edges[:kept])
    if found.is_clear:
        return found
    unpruned = merged(fine)  # brief bouts may be doubtful one by one, and yet sure together
    return unpruned if unpruned.is_recurrent and unpruned.gain > found.gain else found


def with_count(found: Segmentation, wanted: int) -> Segmentation:
    """Merge the behaviours, or else the pieces of a finer cut, down to `wanted`."""
    blocks, labels, penalty = found.blocks, found.labels, found.penalty
    if wanted <= found.count:
        return replace(found, labels=_merged(blocks, labels, wanted))
    pieces = _pieces(_cut(blocks, penalty * _FIRST_PENALTY / _SWITCH_PENALTY, 2 * wanted))
    labels = _merged(blocks, pieces, wanted)
    relabelled = _relabelled(blocks, labels, penalty)
    return replace(
        found, labels=relabelled if relabelled.max() == labels.max() else labels, pieces=pieces
    )


def _variations(sums: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.array([change_points.variation(sums, *ends) for ends in pairwise(edges)])


def _pieces(edges: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def _strongest_change(blocks: Blocks, longest: int | None) -> float:
    """The greatest mean gain of any set of cuts, by Dinkelbach's iteration."""
    gain = 0.1 * np.trace(blocks.gram) / len(blocks) + 1e-6
    for _ in range(6):
        edges, score = change_points.best_cuts(blocks.sums, _PRIOR_BLOCKS, 0.9999 * gain)
        if len(edges) < 3:
            break
        gain = score / (len(edges) - 2)
    if longest and 2 * longest <= len(blocks):
        places = np.arange(len(blocks) - 2 * longest + 1)[:, None] + longest * np.arange(3)
        contrast = np.array([1, -2, 1])
        squares = blocks.sums[places[:, :, None], places[:, None]] @ contrast @ contrast
        gain = min(gain, squares.max() / (2 * (longest + _PRIOR_BLOCKS)) + 1e-6)
    return float(gain)


def _cut(blocks: Blocks, penalty: float, fewest: int) -> np.ndarray:
    """The best cut, at a lower penalty if that is needed for `fewest` pieces."""
    for prior in (_PRIOR_BLOCKS, 1.0, 0.0, 0.0, 0.0, 0.0):
        edges = change_points.best_cuts(blocks.sums, prior, penalty)[0]
        if len(edges) > fewest:
            break
        penalty /= 2
    return edges


def _merged(blocks: Blocks, labels: np.ndarray, wanted: int | None) -> np.ndarray:
    """Merge down to `wanted`, or until a merge would lose a difference that is large and sure."""
    members, edges = memberships(labels), edges_of(labels)
    products, sizes = members.T @ blocks.gram @ members, members.sum(axis=0)
    within = members[edges[:-1]].T @ _variations(blocks.sums, edges)
    merges = list(ward_merges(products, sizes))
    gains = np.cumsum([merge.loss for merge in reversed(merges)]) / np.arange(1, len(sizes))
    for count, merge in zip(range(len(sizes), 1, -1), merges, strict=True):
        squares, freedom = within[merge.kept] = within[merge.kept] + within[merge.gone]
        strength = merge.loss * (merge.loss * freedom / max(squares, 1e-9) - 1)
        if count <= wanted if wanted else strength >= _LEAST_MERGE * gains.max():
            return in_order_of_appearance(merge.groups[labels])
    return np.zeros_like(labels)


def _relabelled(blocks: Blocks, labels: np.ndarray, penalty: float) -> np.ndarray:
    """Viterbi, in which no block is compared with itself."""
    chain = Chain.uniform(labels.max() + 1, 1.0)
    return in_order_of_appearance(chain.best_path(blocks.held_out_scores(labels), 1 / penalty))
