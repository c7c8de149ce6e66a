"""The transformer that removes each body's position, rotation and size."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.preprocessing.alignment import Alignment, fit_alignments
from statecut.dynamics.preprocessing.bodies import find_bodies
from statecut.dynamics.preprocessing.transformer import (
    SequenceTransformer,
    in_blocks,
)
from statecut.dynamics.sequences import Sequences


class KeypointAligner(SequenceTransformer):
    """Generalised Procrustes alignment: removes each body's position, rotation and size.

    That leaves the change of shape alone, with no speed. To segment behaviour, use `PoseFeatures`.
    Bodies are found as it finds them, and each is aligned by itself. The arena's fixed points and
    all other channels pass through. A frame with too few anchors becomes missing.

    Parameters
    ----------
    anchors : list of names or numbers, optional
        The points that are brought as near as possible to their mean shape. The default is all.
        Two anchors in the plane are laid along the x axis. Anchors that are fixed points, or
        that belong to different bodies, move all the points as one.
    scale : bool
        Whether size is removed. Either way the result keeps the data's units.
    dimensions : 2 or 3, optional
        The default comes from the channels' names. Unnamed channels are x, y, x, y, ...

    Examples
    --------
    >>> from statecut.datasets.eye import EYE_CORNERS, eye_track
    >>> from statecut.dynamics.preprocessing import KeypointAligner
    >>> aligned = KeypointAligner(EYE_CORNERS).fit_transform(eye_track())
    >>> aligned["inner_corner_x"].nunique()
    1
    """

    def __init__(
        self,
        anchors: Sequence[str | int] | None = None,
        scale: bool = True,
        dimensions: int | None = None,
    ) -> None:
        self.anchors = anchors
        self.scale = scale
        self.dimensions = dimensions

    def _fit(self, given: Sequences, items: list[Any]) -> None:
        scene = find_bodies(given, items, insist=True, dimensions=self.dimensions)
        self.alignments_ = fit_alignments(
            np.concatenate(given.arrays), scene, self.anchors, self.scale
        )

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
        result = frames.copy()
        for body in self.alignments_:
            result[:, body.channels] = in_blocks(partial(body.aligned, scale=self.scale), frames)
        return result

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"bodies": [body.state() for body in self.alignments_]}

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        self.alignments_ = [Alignment.restore(body) for body in state.parts("bodies")]

    def _notes(self) -> list[str]:
        return ["Each frame's points are aligned, which removes their position, rotation and size."]

    def _summary(self) -> dict[str, object]:
        bodies = self.alignments_
        return {
            "points": "; ".join(
                f"{len(body.points)}, in {body.channels.shape[1]} dimensions" for body in bodies
            ),
            "anchors": "; ".join(
                ", ".join(body.points[k] for k in body.anchors) for body in bodies
            ),
        }
