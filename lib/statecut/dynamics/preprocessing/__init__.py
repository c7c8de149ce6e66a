"""Pose features, keypoint alignment and PCA: transformers of one sequence or a list of them."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from statecut.core.breaks import part_starts
from statecut.core.record import Record
from statecut.core.validation import check_count
from statecut.dynamics.preprocessing.alignment import Alignment, fit_alignments
from statecut.dynamics.preprocessing.bodies import chosen_anchors, find_bodies
from statecut.dynamics.preprocessing.gaussian_gaps import fill_gaps, gaussian_with_gaps
from statecut.dynamics.preprocessing.pose import Description
from statecut.dynamics.preprocessing.skeleton import Skeleton, Track
from statecut.dynamics.preprocessing.transformer import (
    SequenceTransformer,
    in_blocks,
    items_of,
)
from statecut.dynamics.sequences import Sequences, as_sequences, varying_channels

_ROUNDING_SHARE = 1e-14  # a component with less of the variance is only rounding error
_UNKNOWN_SHARE = 0.1  # of a component's variance, past which a frame's gaps make it missing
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
        self.description_ = Description.fit(
            given.arrays, starts, scene, anchors, self.n_components, self.arena
        )
        if scene.unseen:
            warnings.warn(_UNSEEN_NOTE.format(", ".join(scene.unseen)), stacklevel=3)

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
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


class SequencePCA(SequenceTransformer):
    """Principal component analysis (PCA) of all the frames, with missing values allowed.

    A missing channel is replaced by its expectation given the frame's other channels. A component
    is missing in a frame where that leaves more than a tenth of its variance unknown.

    Parameters
    ----------
    n_components : int or float
        How many to keep or, under 1, the share of the variance that they must hold. Components
        with no variance are never kept.
    standardise : bool
        Whether to give every channel unit variance first, for channels in mixed units.

    Attributes
    ----------
    components_ : array of (components, channels)
    explained_variance_, explained_variance_ratio_ : arrays of (components,)
    mean_, scale_ : arrays of (channels,)

    Examples
    --------
    >>> from statecut.datasets.eye import eye_track
    >>> from statecut.dynamics.preprocessing import SequencePCA
    >>> list(SequencePCA(2).fit_transform(eye_track()))
    ['pc1', 'pc2']
    """

    def __init__(self, n_components: int | float = 0.99, standardise: bool = False) -> None:
        self.n_components = n_components
        self.standardise = standardise

    def inverse_transform(self, sequences: Any) -> Any:
        """Components back to channels, as arrays."""
        check_is_fitted(self)
        given = as_sequences(sequences, allow_missing=True, n_channels=len(self.components_))
        return given.like_input(
            [self.mean_ + scores @ self.components_ * self.scale_ for scores in given.arrays]
        )

    def _fit(self, given: Sequences, items: list[Any]) -> None:
        frames = np.concatenate(given.arrays) if given.several else given.arrays[0]
        mean, covariance = gaussian_with_gaps(frames)
        deviations = np.sqrt(covariance.diagonal())
        varies = varying_channels(np.array([mean, mean + deviations]))
        scale = np.where(varies & self.standardise, deviations, 1.0)
        covariance *= np.outer(varies / scale, varies / scale)
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = np.maximum(variances[::-1], 0), axes.T[::-1]
        if variances[0] == 0:
            raise ValueError("No channel varies, so there are no principal components.")
        shares = variances / variances.sum()
        kept = self._component_count(shares)
        signs = np.sign(axes[np.arange(kept), np.abs(axes[:kept]).argmax(axis=1)])
        self.mean_, self.scale_ = mean, scale
        self.covariance_, self.components_ = covariance, signs[:, None] * axes[:kept]
        self.explained_variance_, self.explained_variance_ratio_ = variances[:kept], shares[:kept]

    def _component_count(self, shares: np.ndarray) -> int:
        wanted = self.n_components
        if isinstance(wanted, Integral) and 1 <= wanted <= len(shares):
            count = int(wanted)
        elif isinstance(wanted, Real) and 0 < wanted <= 1:
            count = int(np.searchsorted(shares.cumsum(), wanted)) + 1
        else:
            raise ValueError(
                f"n_components must be a count from 1 to the {len(shares)} channels, "
                f"or a share of the variance between 0 and 1, not {wanted!r}."
            )
        return min(count, int((shares > _ROUNDING_SHARE).sum()))

    def _transform(self, frames: np.ndarray, item: Any) -> np.ndarray:
        return in_blocks(self._scores, frames)

    def _scores(self, frames: np.ndarray) -> np.ndarray:
        centred = frames - self.mean_
        if self.standardise:
            centred /= self.scale_
        scores = centred @ self.components_.T
        for rows, lost, filled, doubt in fill_gaps(centred, self.covariance_):
            loadings = self.components_[:, lost]
            unknown = ((loadings @ doubt) * loadings).sum(axis=1) / self.explained_variance_
            scores[rows] = np.where(unknown > _UNKNOWN_SHARE, np.nan, filled @ self.components_.T)
        return scores

    def _output_names(self, names: list[str]) -> list[str]:
        return [f"pc{k + 1}" for k in range(len(self.components_))]

    def _state(self) -> dict[str, Any]:
        names = ["mean", "scale", "covariance", "components"]
        names += ["explained_variance", "explained_variance_ratio"]
        return super()._state() | {name: getattr(self, f"{name}_") for name in names}

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        positive = np.finfo(float).tiny
        self.mean_ = state.array("mean", ("channels",))
        self.scale_ = state.array("scale", ("channels",), least=positive)
        self.covariance_ = state.array("covariance", ("channels", "channels"))
        self.components_ = state.array("components", ("components", "channels"))
        self.explained_variance_ = state.array(
            "explained_variance", ("components",), least=positive
        )
        self.explained_variance_ratio_ = state.array(
            "explained_variance_ratio", ("components",), least=0
        )

    def _notes(self) -> list[str]:
        return [
            f"The {self.n_features_in_} channels are reduced to {len(self.components_)} principal "
            f"components, with {self.explained_variance_ratio_.sum():.0%} of their variance."
        ]

    def _summary(self) -> dict[str, object]:
        return {
            "components": f"{len(self.components_)}, from {self.n_features_in_} channels",
            "variance kept": f"{self.explained_variance_ratio_.sum():.1%}",
        }
