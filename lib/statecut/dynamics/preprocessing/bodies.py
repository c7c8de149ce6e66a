"""Finding the tracked bodies among a table's channels: by what the file says, names and motion."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from statecut.dynamics.preprocessing.grouping import group_points
from statecut.dynamics.preprocessing.keypoints import (
    INDIVIDUALS,
    Points,
    confidence_channels,
    find_keypoints,
    is_place,
    shared_and_own,
    words_of,
)
from statecut.dynamics.sequences import Sequences

MIN_CONFIDENCE = 0.6  # DeepLabCut's own cut-off, and the readers' default
_RARELY_SEEN = 0.02  # of the frames in which the best-tracked point is seen
_FRAMES_INSPECTED = 5000


class Point(NamedTuple):
    name: str  # within its owner, where the file states one
    channels: list[int]
    owner: str | None = None

    @property
    def full_name(self) -> str:
        return self.name if self.owner is None else f"{self.owner}_{self.name}"


@dataclass
class Scene:
    """What the channels show. Each value gives points by name, with their channels."""

    bodies: dict[str, Points] = field(default_factory=dict)
    fixed: Points = field(default_factory=dict)
    unseen: Points = field(default_factory=dict)
    confidences: dict[int, list[int]] = field(default_factory=dict)  # the channels each vouches for
    aliases: dict[int, set[str]] = field(default_factory=dict)  # by a point's first channel

    def as_one_body(self) -> "Scene":
        """All the points in the first body's dimensions, under names that tell them apart."""
        groups = (*self.bodies.values(), self.fixed)
        size = len(next(iter(groups[0].values())))
        channels = sorted(own for group in groups for own in group.values() if len(own) == size)
        points = {max(sorted(self.aliases[own[0]]), key=len): own for own in channels}
        return replace(self, bodies={"body": points}, fixed={})

    def confidence_pairs(self) -> np.ndarray:
        pairs = [(sure, channel) for sure, own in self.confidences.items() for channel in own]
        return np.array(pairs, np.int64).reshape(-1, 2)


def find_bodies(
    given: Sequences, items: list[Any], insist: bool = False, dimensions: int | None = None
) -> Scene:
    """Unless we `insist`, or a tracker clearly wrote them, the points must move as a body does."""
    if given.names is None and not insist:
        return Scene()
    points = _points(given, items, dimensions)
    scene = Scene(confidences=_confidences(given, points))
    frames = [array[:: len(array) // _FRAMES_INSPECTED + 1] for array in given.arrays]
    frames = [confident(array, scene.confidence_pairs()) for array in frames]
    sightings = sum((~np.isnan(array)).sum(axis=0) for array in frames)
    counts = [sightings[point.channels].min() for point in points]  # type: ignore[index]
    least = _RARELY_SEEN * max(counts, default=0)
    seen = [point for point, count in zip(points, counts, strict=True) if count > least]
    scene.unseen = {
        point.full_name: point.channels
        for point, count in zip(points, counts, strict=True)
        if count <= least
    }
    scene.aliases = {point.channels[0]: {point.name, point.full_name} for point in points}
    is_tracked = insist or scene.confidences or any(point.owner is not None for point in points)
    is_tracked = is_tracked or all(INDIVIDUALS & {*words_of(point.name)} for point in points)
    groups: list[list[Point]] = []
    for size in (2, 3):
        if own := [point for point in seen if len(point.channels) == size]:
            names, channels, owners = map(list, zip(*own, strict=True))
            grouping = group_points([array[:, channels] for array in frames], names, owners)
            if is_tracked or grouping.is_evident:
                groups += [[own[k] for k in body] for body in grouping.bodies]
                scene.fixed |= {own[k].name: own[k].channels for k in grouping.fixed}
    if not groups:
        if insist and not points:
            names = (given.names or [])[:8]
            raise ValueError(
                f"No channels are named as coordinates, like nose_x and nose_y: {names}."
            )
        if insist:
            raise ValueError("Every tracked point is missing in every frame.")
        return Scene()
    _name_bodies(scene, groups)
    return scene


def confident(frames: np.ndarray, confidences: np.ndarray) -> np.ndarray:
    """The frames, with NaN for each point that the tracker was unsure of."""
    frames = frames.copy(order="K") if len(confidences) else frames
    for confidence, channel in confidences:
        frames[frames[:, confidence] < MIN_CONFIDENCE, channel] = np.nan
    return frames


def chosen_anchors(scene: Scene, anchors: Sequence[str | int] | str | None) -> list[np.ndarray]:
    """For each body, the numbers of its points that are anchors; all, if it has none of them.

    An anchor is a point's name, with or without its body's, or its number within the body.
    """
    asked = anchors.split(",") if isinstance(anchors, str) else [] if anchors is None else anchors
    found, chosen = set(), list[np.ndarray]()
    for body in scene.bodies.values():
        names = [scene.aliases[channels[0]] for channels in body.values()]
        numbers = []
        for anchor in asked:
            own = [k for k, aliases in enumerate(names) if anchor in aliases]
            if own := own or [k for k in range(len(body)) if k == anchor]:
                numbers.append(own[0])
                found.add(anchor)
        chosen.append(np.array(numbers, np.int64))
    for anchor in asked:
        if anchor not in found:
            points = [point for body in scene.bodies.values() for point in body]
            raise ValueError(f"The anchor {anchor!r} is not among the bodies' points: {points}.")
    for some, body in zip(chosen, scene.bodies.values(), strict=True):
        dimensions = len(next(iter(body.values())))
        if len(some) and len(set(some)) < max(dimensions, len(some)):
            raise ValueError(f"Alignment needs {dimensions} or more anchors, all different.")
    bodies = zip(chosen, scene.bodies.values(), strict=True)
    return [own if len(own) else np.arange(len(body)) for own, body in bodies]


def _points(given: Sequences, items: list[Any], dimensions: int | None) -> list[Point]:
    if dimensions not in (None, 2, 3):
        raise ValueError(f"dimensions must be 2, 3 or None, not {dimensions!r}.")
    if given.names is None:
        size, count = dimensions or 2, given.n_channels
        if count % size:
            raise ValueError(f"{count} channels are not points of {size} coordinates.")
        return [Point(str(k), [*range(size * k, size * (k + 1))]) for k in range(count // size)]
    numbers = {name: channel for channel, name in enumerate(given.names)}
    stated: dict[int, Point] = {}
    for item in items:
        for owner, parts in getattr(item, "attrs", {}).get("bodies", {}).items():
            for part, columns in parts.items():
                channels = [numbers[name] for name in columns if name in numbers]
                if len(channels) in (2, 3):
                    stated.setdefault(channels[0], Point(str(part), channels, str(owner)))
    taken = {channel for point in stated.values() for channel in point.channels}
    points = [*stated.values()] + [
        Point(name, channels)
        for name, channels in find_keypoints(given.names).items()
        if is_place(name) and taken.isdisjoint(channels)
    ]
    return [
        point._replace(channels=point.channels[:dimensions])
        for point in sorted(points, key=lambda point: point.channels)
        if len(point.channels) >= (dimensions or 2)
    ]


def _confidences(given: Sequences, points: list[Point]) -> dict[int, list[int]]:
    named = find_keypoints(given.names or [])
    firsts = {point.channels[0] for point in points}
    return {
        channel: named[name]
        for name, channel in confidence_channels(given.names or [], named).items()
        if named[name][0] in firsts
        # SLEAP's scores can pass 1 a little, and DeepLabCut writes -1 for a point that it lost.
        and not any((np.abs(array[:, channel]) > 1.5).any() for array in given.arrays)
    }


def _name_bodies(scene: Scene, groups: list[list[Point]]) -> None:
    everything = [point.name for group in groups for point in group]
    common = len(shared_and_own(everything)[0])  # such as the name of DeepLabCut's scorer
    for group in groups:
        shared, parts = shared_and_own([point.name for point in group])
        lone = group[0].name if len(group) == 1 and len(groups) > 1 else ""
        wanted = group[0].owner or (shared or lone)[common:].strip("_-. :") or "body"
        wanted = f"body {wanted}" if wanted.isdigit() else wanted
        if wanted in ("x", "X"):  # an axis is no name: OpenFace's X_0 is x_0 in space
            wanted = f"{len(group[0].channels)}-D"
        name, number = wanted, 1
        while name in scene.bodies:
            name = f"{wanted} {(number := number + 1)}"
        scene.bodies[name] = {}
        for part, point in zip(parts, group, strict=True):
            scene.bodies[name][part] = point.channels
            scene.aliases[point.channels[0]].add(part)
