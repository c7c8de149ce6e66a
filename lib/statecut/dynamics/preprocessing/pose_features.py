"""The transformer from tracked points to pose features."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from statecut.core.breaks import part_starts
from statecut.core.record import Record
from statecut.core.threads import serial_blas
from statecut.core.validation import check_count
from statecut.dynamics.preprocessing.bodies import chosen_anchors, find_bodies
from statecut.dynamics.preprocessing.pose import Description
from statecut.dynamics.preprocessing.skeleton import Skeleton, Track
from statecut.dynamics.preprocessing.transformer import (
    SequenceTransformer,
    items_of,
)
from statecut.dynamics.sequences import Sequences

_UNSEEN_NOTE = "Points that are missing in all or nearly all frames are left out: {}."


class PoseFeatures(SequenceTransformer):
    """Egocentric pose and kinematic features of tracked bodies, from their keypoints.

    It finds the bodies among the channels, in 2-D or 3-D, and describes each by its speed, turning,
    stretch and shape, and neighbours by their distance and bearing. No feature depends on a body's
    place, heading or size. Channels that are not tracked points pass through. docs/pose.md has
    the method.

    Parameters
    ----------
    anchors : list of names or numbers, optional
        The points that give a body's centre, heading and size. The default is all.
    n_components : int, optional
        Principal components of each body's shape. The default is one for 4 points, from 2 to 8.
    arena : bool
        Whether to add each head's distances to the fixed points, and to the wall through them.
    dimensions : 2 or 3, optional
        The default comes from the channels' names. Unnamed channels are x, y, x, y, ...

    Attributes
    ----------
    bodies_ : dict
        For each body, its points and their columns.
    skeletons_ : dict
        For each body: its `points`, their mean shape `template`, the `edges` to draw between
        them, and the numbers of its `front` and `back` points.
    fixed_points_, unseen_points_ : list of str
        The points that belong to the arena, and those that the tracker hardly ever found.

    See Also
    --------
    KeypointAligner : keeps the coordinates, and only removes position, rotation and size.

    Examples
    --------
    >>> from statecut.datasets.simulated_animals import simulated_animals
    >>> from statecut.dynamics.preprocessing import PoseFeatures
    >>> tracks = simulated_animals(600, n_animals=2, corners=True, random_state=0).tracks
    >>> pose = PoseFeatures().fit(tracks)
    >>> list(pose.bodies_), len(pose.fixed_points_)
    (['mouse1', 'mouse2'], 4)
    >>> list(pose.transform(tracks))[:2]
    ['mouse1 speed', 'mouse1 turning']
    """

    def __init__(
        self,
        anchors: Sequence[str | int] | None = None,
        n_components: int | None = None,
        arena: bool = False,
        dimensions: int | None = None,
    ) -> None:
        self.anchors = anchors
        self.n_components = n_components
        self.arena = arena
        self.dimensions = dimensions

    @property
    def skeletons_(self) -> dict[str, Skeleton]:
        return {name: body.skeleton for name, body in self.description_.bodies.items()}

    @property
    def bodies_(self) -> dict[str, dict[str, list[Any]]]:
        columns = np.array(self.channel_names_ or range(self.n_features_in_), dtype=object)
        return {
            name: dict(zip(body.points, columns[body.channels].tolist(), strict=True))
            for name, body in self.skeletons_.items()
        }

    @property
    def fixed_points_(self) -> list[str]:
        return self.description_.fixed_points

    @property
    def unseen_points_(self) -> list[str]:
        return self.description_.unseen_points

    def tracks(self, sequences: Any) -> Any:
        """For each body, (frames, points, dimensions) in the data's units, with faults mended.

        Lost points are estimates. A body that has long been out of sight is NaN.
        """
        return self._of_tracks(sequences, lambda track: track.points)

    def poses(self, sequences: Any) -> Any:
        """As `tracks`, but egocentric: centred, facing along +x, and in units of its radius."""
        return self._of_tracks(sequences, Track.egocentric)

    def _of_tracks(self, sequences: Any, view: Callable[[Track], np.ndarray]) -> Any:
        given, results = self._read(sequences), []
        for frames, item in zip(given.arrays, items_of(sequences, given), strict=True):
            tracks = self.description_.tracks(frames, part_starts(item))
            results.append(
                {
                    name: np.where(track.absent, np.nan, view(track)).transpose(2, 0, 1)
                    for name, track in tracks.items()
                }
            )
        return given.like_input(results)

    def _fit(self, given: Sequences, items: list[Any]) -> None:
        if self.n_components is not None:
            check_count("n_components, if not None,", self.n_components, 0)
        scene = find_bodies(given, items, insist=True, dimensions=self.dimensions)
        starts, anchors = list(map(part_starts, items)), chosen_anchors(scene, self.anchors)
        with serial_blas:
            self.description_ = Description.fit(
                given.arrays, starts, scene, anchors, self.n_components, self.arena
            )
        if scene.unseen:
            warnings.warn(_UNSEEN_NOTE.format(", ".join(scene.unseen)), stacklevel=3)

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
        with serial_blas:
            return self.description_.features(frames, part_starts(item))

    def _output_names(self, names: list[str]) -> list[str]:
        return self.description_.names(names)

    def _state(self) -> dict[str, Any]:
        return super()._state() | self.description_.state()

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        self.description_ = Description.restore(state)

    def _notes(self) -> list[str]:
        bodies = self.skeletons_
        has_neighbours = len({body.template.shape[1] for body in bodies.values()}) < len(bodies)
        notes = [
            f"The tracked points form {len(bodies)} {'bodies' if len(bodies) > 1 else 'body'} "
            f"({self._summary()['bodies']}), described by speed, turning, stretch and shape"
            f"{', and by distance and bearing' * has_neighbours}, whatever the place and size."
        ]
        if self.fixed_points_:
            use = "used for distances" if len(self.description_.landmarks) else "left out"
            notes.append(f"Fixed points of the arena are {use}: {', '.join(self.fixed_points_)}.")
        if self.unseen_points_:
            notes.append(_UNSEEN_NOTE.format(", ".join(self.unseen_points_)))
        return notes

    def _summary(self) -> dict[str, object]:
        bodies = [f"{name}: {len(body.points)} points" for name, body in self.skeletons_.items()]
        summary = {
            "bodies": "; ".join(bodies),
            "fixed points": ", ".join(self.fixed_points_),
            "points left out": ", ".join(self.unseen_points_),
            "features": len(self.get_feature_names_out()),
        }
        return {caption: value for caption, value in summary.items() if value}
