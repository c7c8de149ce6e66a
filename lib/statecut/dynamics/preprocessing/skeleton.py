"""One body's usual shape, and its track with the tracker's faults mended and a heading found.

Tracks here are (points, dimensions, frames), so that work along time runs over contiguous memory.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import cophenet, single
from scipy.spatial.distance import pdist, squareform

from statecut.core.record import Record
from statecut.dynamics.preprocessing.alignment import mean_shape, point_names, saved_points
from statecut.dynamics.preprocessing.body_size import BodySize
from statecut.dynamics.preprocessing.keypoints import Points, words_of
from statecut.dynamics.preprocessing.transformer import blocks_of
from statecut.kernels.dynamics.tracks import bridge_gaps, median_of_three

_SAMPLE_FRAMES = 1000
_STRAY = 2.0  # body radii beyond its place in the template, past which a point is a false one
_MEMORY_FRAMES = 10  # after so many, a lost point is as much the template's as its own
_LONGEST_ABSENCE = 30  # frames from the nearest sighting, past which a body is missing
_HEAD = {"nose", "snout", "head", "beak"}
_TINY = 1e-12


class Track(NamedTuple):
    points: np.ndarray  # (points, dimensions, frames), with no gaps
    centre: np.ndarray  # (dimensions, frames)
    axes: np.ndarray  # (the body's axes, dimensions, frames); the first is the heading
    size: float
    absent: np.ndarray  # (frames,)
    starts: np.ndarray  # the rows at which a new part of the recording begins

    def in_own_axes(self, points: np.ndarray) -> np.ndarray:
        """(..., dimensions, frames) about the centre, along the body's own axes."""
        return np.einsum("...dt,adt->...at", points - self.centre, self.axes)

    def egocentric(self) -> np.ndarray:
        """The points in the body's own axes, and in units of its size."""
        return self.in_own_axes(self.points) / self.size


@dataclass(frozen=True)
class Skeleton:
    """A body's points, and their mean shape: centred, of unit radius, and facing along +x."""

    points: list[str]
    channels: np.ndarray  # (points, dimensions)
    anchors: np.ndarray  # the numbers of the points that give the centre, heading and size
    template: np.ndarray  # (points, dimensions)
    size: BodySize

    @property
    def front(self) -> int:
        return int(self.template[:, 0].argmax())

    @property
    def back(self) -> int:
        return int(self.template[:, 0].argmin())

    @property
    def edges(self) -> np.ndarray:
        """Pairs of point numbers to draw lines between: the template's minimum spanning tree, with
        its near ties, so that the two sides of a body are drawn alike."""
        if len(self.points) == 1:
            return np.zeros((0, 2), np.int64)
        distances = pdist(self.template)
        return np.argwhere(np.triu(squareform(distances <= 1.2 * cophenet(single(distances)))))

    @classmethod
    def fit(cls, arrays: list[np.ndarray], body: Points, anchors: np.ndarray) -> Self:
        names, channels = list(body), np.array(list(body.values()))
        step = sum(map(len, arrays)) // _SAMPLE_FRAMES + 1
        shapes = np.concatenate([array[::step][:, channels] for array in arrays])
        template = _mean_shape(shapes)
        size = float(np.sqrt((template**2).sum(axis=1).mean()))
        usual = size or 0.1 * float(np.nanstd(shapes)) or 1.0  # a lone point has only its range
        tracks = (array[:: len(array) // _SAMPLE_FRAMES + 1].T[channels] for array in arrays)
        sizes = BodySize.fit(list(tracks), anchors, usual)
        if size == 0:
            return cls(names, channels, anchors, template, sizes)
        axes = np.linalg.eigh(np.cov(template[anchors].T))[1].T[::-1].copy()
        axes[-1] *= np.linalg.det(axes)
        skeleton = cls(names, channels, anchors, template @ axes.T / size, sizes)
        if skeleton._faces_backward(arrays):
            skeleton.template[:, :2] *= -1
        return skeleton

    def track(self, frames: np.ndarray, starts: np.ndarray) -> Track:
        points = np.ascontiguousarray(frames.T[self.channels])
        size = self.size.of(points)
        parts = [self._mended(part, size) for part in np.split(points, starts, axis=2)]
        joined = [np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)]
        points, centre, axes, absent = joined if len(parts) > 1 else parts[0]
        return Track(points, centre, axes, size, absent, starts)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"n_anchors": len(self.anchors), "size": self.size.state()}

    @classmethod
    def restore(cls, state: Record) -> Self:
        state.sizes["anchors"] = state.count("n_anchors")
        channels, anchors = saved_points(state)
        template = state.array("template", ("points", "dimensions"))
        size = BodySize.restored(state.part("size"), len(channels))
        return cls(point_names(state), channels, anchors, template, size)

    def _faces_backward(self, arrays: list[np.ndarray]) -> bool:
        """The head is where its name says, or else where the body mostly goes."""
        is_head = [not _HEAD.isdisjoint(words_of(point)) for point in self.points]
        if any(is_head):
            return bool(self.template[is_head, 0].mean() < 0)
        tracks = (
            self.track(array[: 20 * _SAMPLE_FRAMES], np.zeros(0, int)) for array in arrays[:8]
        )
        return sum((np.diff(one.centre) * one.axes[0, :, 1:]).sum() for one in tracks) < 0

    def _mended(self, points: np.ndarray, size: float) -> tuple[np.ndarray, ...]:
        """The points, centre, axes and absences of one unbroken part. It overwrites `points`."""
        lost = np.isnan(points).any(axis=1)
        if len(points) > 2:
            lost |= self._strays(points, lost, size)
        points, ages = np.ascontiguousarray(points), np.zeros(lost.shape)
        if lost.any():
            bridge_gaps(points, lost, ages)
        if (never := lost.all(axis=1)).any() and not never.all():
            points[never] = points[~never].mean(axis=0)
        median_of_three(points)
        centre, axes = np.empty(points.shape[1:]), np.empty((points.shape[1], *points.shape[1:]))
        for block in blocks_of(points.shape[2]):
            trust = _trust(ages[:, block])
            centre[:, block], axes[..., block] = self._placed(points[..., block], trust, size)
        for point in np.flatnonzero(lost.any(axis=1)):
            rows = np.flatnonzero(lost[point])
            usual = centre[:, rows] + size * np.tensordot(self.template[point], axes[..., rows], 1)
            trust = _trust(ages[point, rows])
            points[point][:, rows] = usual + trust * (points[point][:, rows] - usual)
        return points, centre, axes, ages.min(axis=0) > _LONGEST_ABSENCE

    def _strays(self, points: np.ndarray, lost: np.ndarray, size: float) -> np.ndarray:
        """Points that the tracker put far from the rest: on a reflection, or another animal.

        Points that all lie on one spot are a tracker's zeros for a body that it lost.
        """
        reach = size * (np.linalg.norm(self.template, axis=1, keepdims=True) + _STRAY)
        spans = np.fmax.reduce(points) - np.fmin.reduce(points)
        rows = np.flatnonzero((spans > size * (np.ptp(self.template[:, 0]) + 1)).any(axis=0))
        ordered, strays = np.sort(points[..., rows], axis=0), np.zeros(points.shape[::2], bool)
        count = (~np.isnan(ordered)).sum(axis=0, keepdims=True)
        middle = np.take_along_axis(ordered, (count - 1) // 2, axis=0)
        middle = (middle + np.take_along_axis(ordered, count // 2, axis=0)) / 2
        strays[:, rows] = np.linalg.norm(points[..., rows] - middle, axis=1) > reach
        rows = np.flatnonzero((spans == 0).all(axis=0))
        strays[:, rows] = (~lost[:, rows]).sum(axis=0) > 1
        return strays

    def _placed(
        self, points: np.ndarray, trust: np.ndarray, size: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the axes, by regressing the anchors' places on the template's."""
        design = np.zeros((1 + points.shape[1], len(points)))
        design[0, self.anchors], design[1:, self.anchors] = 1, self.template[self.anchors].T
        weights = trust + _TINY
        totals = design @ weights
        sums = np.tensordot(design, points * weights[:, None], 1) / totals[0]
        mean, usual_mean = sums[0], totals[1:] / totals[0]
        moments = (sums[1:] - usual_mean[:, None] * mean) / size
        axes = _orthonormal(moments)
        return mean - size * np.einsum("at,adt->dt", usual_mean, axes), axes


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of (..., dimensions, frames)."""
    return np.sqrt(np.einsum("...dt,...dt->...t", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Of (dimensions, ...)."""
    return vectors / (np.sqrt((vectors**2).sum(axis=0)) + _TINY)


def _mean_shape(shapes: np.ndarray) -> np.ndarray:
    points, dimensions = shapes.shape[1:]
    if points < dimensions:  # too few to fix a rotation: they lie on the first axis
        length = np.nanmedian(np.linalg.norm(shapes[:, 0] - shapes[:, -1], axis=1))
        return np.nan_to_num(np.outer([0.5, -0.5][:points], length * np.eye(dimensions)[0]))
    template = mean_shape(shapes)
    return np.nan_to_num(template - np.nanmean(template, axis=0))


def _trust(ages: np.ndarray) -> np.ndarray:
    """How far a bridged point is believed, so many frames from a sighting."""
    return _MEMORY_FRAMES**2 / (_MEMORY_FRAMES**2 + ages**2)


def _orthonormal(moments: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on each frame's axes, to a proper rotation. Where they vanish, so does it."""
    forward = unit(moments[0])
    if len(moments) == 2:
        return np.array([forward, [-forward[1], forward[0]]])
    side = unit(moments[1] - forward * (moments[1] * forward).sum(axis=0))
    return np.array([forward, side, np.cross(forward, side, axis=0)])
