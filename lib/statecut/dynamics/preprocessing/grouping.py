"""Which tracked points form a body, and which are fixed in the arena, from how they move."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from statecut.dynamics.preprocessing.keypoints import repeated_parts

Group = list[int]

MOST_POINTS = 1000  # every pair is measured
_MOST_RECORDINGS, _MOST_FRAMES, _MOST_DISTANCES = 8, 500, 2e7
_TOGETHER = 0.25  # a distance that varies by less, of its points' own range, is within one body
_FIXED = 0.1  # of a body's range
_LIMB = 2  # times a body's extent
_COVERED = 0.75  # of the moving points, by names that stand for animals


class Grouping(NamedTuple):
    bodies: list[Group]
    fixed: Group
    is_evident: bool  # whether the motion alone shows that these are bodies


@dataclass(frozen=True)
class _Ranges:
    """How far each point ranges, and the 10th, 50th and 90th percentile of each distance."""

    spread: np.ndarray
    near: np.ndarray
    usual: np.ndarray
    far: np.ndarray

    @classmethod
    def of(cls, tracks: list[np.ndarray]) -> Self:
        """Each recording is measured by itself, since the camera may move between them."""
        tracks = tracks[:: -(-len(tracks) // _MOST_RECORDINGS)]
        budget = min(_MOST_FRAMES, _MOST_DISTANCES / len(tracks) / tracks[0].shape[1] ** 2)
        measured = []
        for track in tracks:
            points = track[:: int(len(track) / max(budget, 5)) + 1].transpose(2, 1, 0)
            low, _, high = _quantiles(points, 0.03)
            distances = np.sqrt(sum((axis[:, None] - axis) ** 2 for axis in points))
            measured.append((np.linalg.norm(high - low, axis=0), *_quantiles(distances, 0.1)))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # never both seen
            return cls(*(np.nanmedian(own, axis=0) for own in zip(*measured, strict=True)))

    @property
    def together(self) -> np.ndarray:
        return self.far - self.near < _TOGETHER * np.minimum.outer(self.spread, self.spread)

    def extent(self, group: Group) -> float:
        return float(np.nan_to_num(self.usual[np.ix_(group, group)]).max())

    def takes_in(self, body: Group, piece: Group) -> bool:
        """Whether the piece stays in touch; or, if small or at a steady distance, within a limb."""
        pairs, reach = np.ix_(body, piece), max(self.extent(body), self.extent(piece))
        is_limb = (self.far[pairs] < 2 * self.near[pairs]) | (2 * len(piece) <= len(body))
        return bool((self.far[pairs] < reach * np.where(is_limb, _LIMB, 1)).any())

    def freedom(self, body: Group) -> float:
        """How far the body ranges, over its usual distance from the nearest other point."""
        others = np.delete(self.usual[body], body, axis=1)
        nearest = np.nan_to_num(others, nan=np.inf).min(initial=np.inf)
        return float(np.nan_to_num(self.spread[body].max() / max(nearest, 1e-300)))


def group_points(tracks: list[np.ndarray], names: list[str], owners: list[str | None]) -> Grouping:
    """`tracks` are (frames, points, dimensions). Points of different `owners` never join."""
    everyone = list(range(len(names)))
    stated = _groups(owners, everyone)
    if len(names) > MOST_POINTS:
        return Grouping(stated, [], False)
    ranges = _Ranges.of(tracks)
    codes = np.unique(np.array(owners, dtype=str), return_inverse=True)[1]
    links = ranges.together & (codes[:, None] == codes)
    moving_as_one = [group for group in _connected(links, everyone) if len(group) > 1]
    spread = np.nan_to_num(ranges.spread)
    roaming = max((np.median(spread[group]) for group in moving_as_one), default=spread.max())
    moves = spread >= _FIXED * roaming
    individuals = _stated_individuals(stated, names)
    individuals = individuals or _named_individuals(names, ranges, links, int(moves.sum()))
    named = {point for group in individuals for point in group}
    fixed = [k for k in everyone if not moves[k] and k not in named]
    others = [k for k in everyone if k not in named and k not in fixed]
    bodies = _joined(individuals, _connected(links, others), ranges, codes)
    is_evident = any(len(group) > 2 for group in moving_as_one) or (
        len(moving_as_one) == len(bodies) == max(1, len(individuals))
    )
    if not individuals and _stays_in_place(bodies, fixed, ranges):
        return Grouping(stated, [], is_evident)
    if moving_as_one:  # beside an animal that hardly travels, the arena is fixed all the same
        still = [one for one in bodies if len(one) == 1 and ranges.freedom(one) < _FIXED]
        fixed += [one[0] for one in still]
        bodies = [one for one in bodies if one not in still]
    return Grouping(sorted(map(sorted, bodies)), fixed, is_evident)


def _quantiles(values: np.ndarray, tail: float) -> np.ndarray:
    """Along the last axis, without NaN. Many times faster than `np.nanquantile`."""
    ordered, last = np.sort(values), np.maximum((~np.isnan(values)).sum(axis=-1) - 1, 0)
    places = np.rint(last[..., None] * np.array([tail, 0.5, 1 - tail])).astype(int)
    return np.moveaxis(np.take_along_axis(ordered, places, axis=-1), -1, 0)


def _groups(keys: Iterable[object], points: Group) -> list[Group]:
    groups: dict[object, Group] = {}
    for key, point in zip(keys, points, strict=True):
        groups.setdefault(key, []).append(point)
    return list(groups.values())


def _connected(links: np.ndarray, points: Group) -> list[Group]:
    return _groups(connected_components(links[np.ix_(points, points)])[1], points) if points else []


def _stated_individuals(stated: list[Group], names: list[str]) -> list[Group]:
    """Bodies that the file gives the same parts are animals, even one that never moves."""
    uses = Counter(names)
    return [group for group in stated if 2 * sum(uses[names[k]] > 1 for k in group) > len(group)]


def _named_individuals(
    names: list[str], ranges: _Ranges, links: np.ndarray, n_moving: int
) -> list[Group]:
    """Names also repeat from limb to limb (index_tip, thumb_tip), so the motion must agree."""

    is_rigid = links & (ranges.far - ranges.near < _TOGETHER * ranges.usual)

    def are_apart(first: Group, second: Group) -> bool:
        pairs = np.ix_(first, second)
        within = ranges.usual[np.ix_(first, first)][np.triu_indices(len(first), 1)]
        between = np.nan_to_num(ranges.usual[pairs], nan=np.inf)
        return np.median(between) > np.median(np.nan_to_num(within)) and not is_rigid[pairs].any()

    for groups, is_certain in repeated_parts(names):
        covers = sum(map(len, groups)) >= _COVERED * n_moving
        if is_certain or (covers and all(are_apart(*pair) for pair in combinations(groups, 2))):
            return groups
    return []


def _joined(
    individuals: list[Group], pieces: list[Group], ranges: _Ranges, owners: np.ndarray
) -> list[Group]:
    """Each body takes in the pieces that stay with it, such as a swinging tail."""
    bodies, pieces = [], sorted(pieces, key=len, reverse=True)
    seeds = list(individuals)
    while seeds or pieces:
        body = list((seeds or pieces).pop(0))
        while taken := [
            piece
            for piece in pieces
            if owners[piece[0]] == owners[body[0]] and ranges.takes_in(body, piece)
        ]:
            body += [point for piece in taken for point in piece]
            pieces = [piece for piece in pieces if piece not in taken]
        bodies.append(body)
    return bodies


def _stays_in_place(bodies: list[Group], fixed: Group, ranges: _Ranges) -> bool:
    """A seated person or a head-fixed mouse has points that hardly move, and are no arena."""
    if len(bodies) + len(fixed) > 1 and max(map(len, bodies)) < 3:
        return bool(np.median([ranges.freedom(body) for body in bodies]) < 1)
    for body in bodies:
        pairs = np.ix_(fixed, body)
        is_tied = ranges.far[pairs] - ranges.near[pairs] < _TOGETHER * ranges.spread[body]
        if (is_tied & (ranges.usual[pairs] < ranges.extent(body))).any():
            return True
    return False
