"""Procrustes alignment of one body: each frame's points are moved onto their mean shape."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from statecut.core.record import Record
from statecut.dynamics.preprocessing.bodies import Scene, chosen_anchors, confident
from statecut.dynamics.preprocessing.gaussian_gaps import fill_gaps, gaussian_with_gaps
from statecut.dynamics.preprocessing.keypoints import Points

_TEMPLATE_FRAMES = 1000
_TEMPLATE_ROUNDS = 5
_REALIGNMENTS = 2
_MANY_ANCHORS = 200  # among more, a lost one hardly moves the rest
_SHAPE_RIDGE, _FREE_MOTION = 1e-3, 1e3  # times the mean variance


@dataclass(frozen=True)
class Alignment:
    points: list[str]
    channels: np.ndarray  # (points, dimensions)
    anchors: np.ndarray  # their numbers among the points
    template: np.ndarray  # (anchors, dimensions)
    shape_covariance: np.ndarray

    @classmethod
    def fit(cls, frames: np.ndarray, points: Points, anchors: np.ndarray, scale: bool) -> Self:
        channels = np.array(list(points.values()))
        shapes = frames[:, channels[anchors]]
        template = mean_shape(shapes)
        covariance = shape_covariance(shapes, template, scale)
        return cls(list(points), channels, anchors, template, covariance)

    def aligned(self, frames: np.ndarray, scale: bool) -> np.ndarray:
        """(frames, points, dimensions)."""
        points = frames[:, self.channels]
        aligned = align(points, points[:, self.anchors], self.template, scale)
        aligned = realign(aligned, self.anchors, self.template, self.shape_covariance, scale)
        if self.template.shape == (2, 2):  # constant, not rounding noise for a model to magnify
            fixed = slice(0 if scale else 1, 2)
            lost = np.isnan(aligned[:, self.anchors, fixed])
            aligned[:, self.anchors, fixed] = np.where(lost, np.nan, self.template[:, fixed])
        return aligned

    def state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def restore(cls, state: Record) -> Self:
        channels, anchors = saved_points(state)
        template = state.array("template", ("anchors", "dimensions"), finite=False)
        size = template.size * (len(anchors) <= _MANY_ANCHORS)
        covariance = state.array("shape_covariance", (size, size))
        return cls(point_names(state), channels, anchors, template, covariance)


def fit_alignments(frames: np.ndarray, scene: Scene, anchors: Any, scale: bool) -> list[Alignment]:
    """One for each body that has enough points; or one for all, if the anchors ask for that."""

    def alignable(scene: Scene) -> list[tuple[Points, np.ndarray]]:
        bodies = zip(scene.bodies.values(), chosen_anchors(scene, anchors), strict=True)
        return [(body, own) for body, own in bodies if len(own) >= len(next(iter(body.values())))]

    try:
        bodies = alignable(scene)
    except ValueError:  # the anchors are of the arena, or of several bodies
        bodies = []
    if not (bodies := bodies or alignable(scene.as_one_body())):
        raise ValueError("Alignment needs 2 or more points in the plane, and 3 or more in space.")
    frames = confident(frames, scene.confidence_pairs())
    return [Alignment.fit(frames, body, own, scale) for body, own in bodies]


def point_names(state: Record) -> list[str]:
    return state.names("points", "points") or state.refuse("points", "is missing")


def saved_points(state: Record) -> tuple[np.ndarray, np.ndarray]:
    """A body's channels and anchors."""
    last = state.sizes["channels"] - 1
    channels = state.array("channels", ("points", "dimensions"), np.int64, 0, last)
    if channels.shape[1] not in (2, 3):
        state.refuse("channels", "must have 2 or 3 coordinates for each point")
    anchors = state.array("anchors", ("anchors",), np.int64, 0, len(channels) - 1)
    if len(anchors) == 0:
        state.refuse("anchors", "must not be empty")
    return channels, anchors


def align(points: np.ndarray, anchors: np.ndarray, template: np.ndarray, scale: bool) -> np.ndarray:
    """Move each frame's `points` as its `anchors` must move to lie nearest to `template`.

    Arrays are (frames, points, dimensions). Missing anchors are left out, and a frame whose other
    anchors do not fix the motion becomes missing. Nothing is mirrored.
    """
    dimensions = template.shape[1]
    present = np.isfinite((anchors + template) @ np.ones((dimensions, 1))).astype(float)
    count = present.sum(axis=1, keepdims=True)

    def centred(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shapes = np.where(np.isnan(shapes), 0, shapes)
        centre = present.mT @ shapes / np.maximum(count, 1)
        return present * (shapes - centre), centre

    (source, source_centre), (target, target_centre) = centred(anchors), centred(template)
    cross = source.mT @ target
    motion = _best_rotations(cross)
    size = np.einsum("tpd,tpd->t", source, source)
    size[(count.ravel() < dimensions) | (size <= 1e-24 * (source_centre**2).sum(axis=(1, 2)))] = (
        np.nan
    )
    motion *= ((np.einsum("tij,tij->t", cross, motion) if scale else size) / size)[:, None, None]
    return (points - source_centre) @ motion + target_centre


def mean_shape(shapes: np.ndarray) -> np.ndarray:
    """The centred mean of `shapes`, at their usual size, by generalised Procrustes analysis.

    Two points in the plane are laid along the x axis.
    """
    sizes = np.nansum(np.diff(shapes, axis=1, prepend=shapes[:, -1:]) ** 2, axis=(1, 2))
    counts = (~np.isnan(shapes).any(axis=2)).sum(axis=1) * (sizes > 0)
    if counts.max() < shapes.shape[2]:
        raise ValueError("No frame holds enough distinct anchors to align it.")
    template = shapes[counts.argmax()] - np.nanmean(shapes[counts.argmax()], axis=0)
    shapes = shapes[counts >= shapes.shape[2]]
    shapes = shapes[:: len(shapes) // _TEMPLATE_FRAMES + 1]

    def aligned_mean(scale: bool) -> np.ndarray:
        aligned = align(shapes, shapes, template, scale)
        return np.ma.masked_invalid(aligned).mean(axis=0).filled(np.nan)

    for _ in range(_TEMPLATE_ROUNDS):
        template = aligned_mean(scale=True)
    template *= np.sqrt(np.nansum(aligned_mean(scale=False) ** 2) / np.nansum(template**2))
    if template.shape == (2, 2):
        return np.array([[-0.5, 0], [0.5, 0]]) * np.linalg.norm(template[1] - template[0])
    return template


def shape_covariance(shapes: np.ndarray, template: np.ndarray, scale: bool) -> np.ndarray:
    """Of the aligned shapes' coordinates, in the order of `template.ravel()`, unless many."""
    if len(template) > _MANY_ANCHORS:
        return np.zeros((0, 0))
    shapes = shapes[(~np.isnan(shapes).any(axis=2)).sum(axis=1) >= shapes.shape[2]]
    shapes = shapes[:: len(shapes) // _TEMPLATE_FRAMES + 1]
    aligned = align(shapes, shapes, template, scale)

    def covariance() -> np.ndarray:
        return gaussian_with_gaps(aligned.reshape(len(shapes), -1))[1]

    for _ in range(_REALIGNMENTS if np.isnan(aligned).any() else 0):
        aligned = realign(aligned, np.arange(len(template)), template, covariance(), scale)
    return covariance()


def realign(
    points: np.ndarray,
    anchors: np.ndarray,
    template: np.ndarray,
    covariance: np.ndarray,
    scale: bool,
) -> np.ndarray:
    """Aligned `points` again, with each lost anchor where the others' shape suggests that it is.

    Aligning by the others alone makes every point jump when an anchor is lost or found.
    """
    changes = (points[:, anchors] - template).reshape(len(points), -1)
    gapped = np.isnan(changes).any(axis=1) & ~np.isnan(changes).all(axis=1)
    if not gapped.any() or not covariance.any():
        return points
    changes, motions = changes[gapped], _motions(np.nan_to_num(template), scale)
    # The first alignment was off by some small motion, which must not pass for a change of shape.
    doubt = _SHAPE_RIDGE * np.eye(template.size) + _FREE_MOTION * motions.T @ motions
    for rows, _, filled, _ in fill_gaps(changes, covariance + covariance.diagonal().mean() * doubt):
        changes[rows] = filled
    result = points.copy()
    whole = template + changes.reshape(-1, *template.shape)
    result[gapped] = align(points[gapped], whole, template, scale)
    return result


def _motions(shape: np.ndarray, scale: bool) -> np.ndarray:
    """The directions, of unit length, in which shifting, turning and scaling move a shape."""
    axes = np.eye(shape.shape[1])
    turns = [shape @ (np.outer(a, b) - np.outer(b, a)) for a, b in combinations(axes, 2)]
    shifts = [np.broadcast_to(axis, shape.shape) for axis in axes]
    motions = np.reshape([*shifts, *turns, *[shape] * scale], (-1, shape.size))
    return motions / (np.linalg.norm(motions, axis=1, keepdims=True) + 1e-300)


def _best_rotations(cross: np.ndarray) -> np.ndarray:
    if cross.shape[1] == 2:  # the closed form is many times faster than a decomposition a frame
        angle = np.arctan2(cross[:, 0, 1] - cross[:, 1, 0], cross[:, 0, 0] + cross[:, 1, 1])
        cos, sin = np.cos(angle), np.sin(angle)
        return np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
    left, _, right = np.linalg.svd(cross)
    left[:, :, -1] *= np.linalg.det(left @ right)[:, None]
    return left @ right
