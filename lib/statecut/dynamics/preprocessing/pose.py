"""A fitted description of a scene: each body, each pair of neighbours, and the other channels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.preprocessing import relations
from statecut.dynamics.preprocessing.bodies import Scene, confident
from statecut.dynamics.preprocessing.descriptors import Descriptor
from statecut.dynamics.preprocessing.skeleton import Skeleton, Track

_FIT_FRAMES = 60_000


@dataclass(frozen=True)
class Description:
    bodies: dict[str, Descriptor]
    landmarks: np.ndarray  # (points, dimensions): the fixed points' channels, if they are used
    confidences: np.ndarray  # rows of a confidence's channel, and a channel that it vouches for
    other_channels: np.ndarray
    fixed_points: list[str]
    unseen_points: list[str]

    @classmethod
    def fit(
        cls,
        arrays: list[np.ndarray],
        starts: list[np.ndarray],
        scene: Scene,
        anchors: list[np.ndarray],
        n_components: int | None,
        arena: bool,
    ) -> Self:
        confidences = scene.confidence_pairs()
        arrays = [confident(array, confidences) for array in arrays]
        samples = [
            _sample(*pair, sum(map(len, arrays))) for pair in zip(arrays, starts, strict=True)
        ]
        bodies = {}
        for (name, points), own in zip(scene.bodies.items(), anchors, strict=True):
            skeleton = Skeleton.fit(arrays, points, own)
            tracks = [skeleton.track(*sample) for sample in samples]
            if all(track.absent.all() for track in tracks):  # seen only outside the sample
                tracks = [skeleton.track(*pair) for pair in zip(arrays, starts, strict=True)]
            bodies[name] = Descriptor.fit(skeleton, tracks, n_components)
        size = next(iter(bodies.values())).skeleton.channels.shape[1]
        landmarks = [own for own in scene.fixed.values() if arena and len(own) == size]
        groups = (*scene.bodies.values(), scene.fixed, scene.unseen)
        taken = {k for group in groups for own in group.values() for k in own} | {
            *scene.confidences
        }
        others = [k for k in range(arrays[0].shape[1]) if k not in taken]
        return cls(
            bodies,
            np.array(landmarks, np.int64).reshape(-1, size),
            confidences,
            np.array([k for k in others if not _counts_frames(arrays[0][:, k])], np.int64),
            list(scene.fixed),
            list(scene.unseen),
        )

    def names(self, channels: list[str]) -> list[str]:
        names = []
        for body, descriptor in self.bodies.items():
            own = descriptor.names + relations.arena_names(self._landmarks_of(body))
            names += [f"{body} {name}" for name in own] if len(self.bodies) > 1 else own
        names += [name for group in self._spaces() for name in relations.social_names(group)]
        others = [channels[k] for k in self.other_channels]
        return [f"{name} (pose)" if name in others else name for name in names] + others

    def tracks(self, frames: np.ndarray, starts: np.ndarray) -> dict[str, Track]:
        frames = confident(frames, self.confidences)
        return {name: body.skeleton.track(frames, starts) for name, body in self.bodies.items()}

    def features(self, frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
        tracks, rows = self.tracks(frames, starts), []
        for name, body in self.bodies.items():
            rows += [*body.describe(tracks[name])]
            if len(fixed := self._landmarks_of(name)):
                sure = confident(frames, self.confidences)
                rows += [*relations.arena_features(sure, fixed, body.skeleton, tracks[name])]
        for group in self._spaces():
            skeletons = [self.bodies[name].skeleton for name in group]
            rows += relations.social_features(skeletons, [tracks[name] for name in group])
        return np.array([*rows, *frames.T[self.other_channels]]).T

    def state(self) -> dict[str, Any]:
        bodies = [{"name": name} | body.state() for name, body in self.bodies.items()]
        tables = ("landmarks", "confidences", "other_channels")
        counts = {f"n_{name}": len(getattr(self, name)) for name in tables}
        return vars(self) | {"bodies": bodies} | counts

    @classmethod
    def restore(cls, state: Record) -> Self:
        last = state.sizes["channels"] - 1
        bodies = {one.value("name", str): Descriptor.restore(one) for one in state.parts("bodies")}
        if not bodies:
            state.refuse("bodies", "must not be empty")
        size = next(iter(bodies.values())).skeleton.channels.shape[1]

        def channels(name: str, *width: int) -> np.ndarray:
            return state.array(name, (state.count(f"n_{name}"), *width), np.int64, 0, last)

        return cls(
            bodies,
            channels("landmarks", size),
            channels("confidences", 2),
            channels("other_channels"),
            state.names("fixed_points", "fixed") or [],
            state.names("unseen_points", "unseen") or [],
        )

    def _spaces(self) -> list[list[str]]:
        """Bodies in the plane are no neighbours of those in space."""
        sizes = {name: body.skeleton.channels.shape[1] for name, body in self.bodies.items()}
        return [[name for name in sizes if sizes[name] == size] for size in (2, 3)]

    def _landmarks_of(self, body: str) -> np.ndarray:
        fits = self.bodies[body].skeleton.channels.shape[1] == self.landmarks.shape[1]
        return self.landmarks if fits else self.landmarks[:0]


def _sample(frames: np.ndarray, starts: np.ndarray, total: int) -> tuple[np.ndarray, np.ndarray]:
    """Of long data, stretches from all through the recording, each as a part of its own."""
    if total <= _FIT_FRAMES:
        return frames, starts
    rows = np.flatnonzero(np.arange(len(frames)) // 500 % -(-total // _FIT_FRAMES) == 0)
    return frames[rows], np.flatnonzero((np.diff(rows) > 1) | np.isin(rows[1:], starts)) + 1


def _counts_frames(values: np.ndarray) -> bool:
    """A tracker's table that was loaded without an index has the frame's number as a column."""
    return len(values) > 2 and bool((np.diff(values) == 1).all())
