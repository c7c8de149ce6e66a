"""What a body does, in numbers that depend on neither its place, its heading nor its size."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.ndimage import correlate1d
from scipy.spatial.distance import pdist, squareform

from statecut.core.record import Record
from statecut.dynamics.preprocessing.skeleton import Skeleton, Track, unit
from statecut.dynamics.preprocessing.transformer import blocks_of
from statecut.kernels.dynamics.tracks import add_squared_slopes, pair_distances

_OFFSETS = np.arange(-3.0, 4.0)  # a velocity is the slope of a line through these frames
_FEW_POINTS = 16  # of more, only some pairs are measured
_NEIGHBOURS = 3
_SHORT = 0.3  # of a pair's usual distance, under which its ratio hardly changes
# Slight components hold a resting animal's chance postures, which outweigh its stillness.
_POINTS_A_COMPONENT, _FEWEST_COMPONENTS, _MOST_COMPONENTS = 4, 2, 8
_SAMPLE_FRAMES = 4000
_DECIMALS = 9
_ROUNDING = 10.0**-_DECIMALS


@dataclass(frozen=True)
class Descriptor:
    """The speeds' floors, and the principal components of the log distances between points."""

    skeleton: Skeleton
    speed_floors: np.ndarray  # below its floor, a speed is mostly the tracker's jitter
    pairs: np.ndarray  # (pairs, 2)
    shape_mean: np.ndarray  # (pairs,)
    shape_components: np.ndarray  # (components, pairs)
    up: np.ndarray  # in the body's axes: the direction that keeps still as the body turns

    @classmethod
    def fit(cls, skeleton: Skeleton, tracks: list[Track], n_components: int | None) -> Self:
        pairs = _pairs(skeleton.template)
        step = sum(len(track.absent) for track in tracks) // _SAMPLE_FRAMES + 1
        speeds, shapes, ups = [], [], np.zeros(2 * skeleton.template.shape[1:])
        for track in tracks:
            rows = np.flatnonzero(~track.absent)[::step]
            speeds.append(_speeds(skeleton, track)[:, rows])
            points = track.points[..., rows] / track.size
            shapes.append(_log_distances(points, pairs, skeleton.template).T)
            ups += (mean_axes := track.axes.mean(axis=2)) @ mean_axes.T
        speed, shape = np.concatenate(speeds, axis=1), np.concatenate(shapes)
        floors = np.quantile(speed, 0.1, axis=1) + 0.02 * speed.mean(axis=1) + _ROUNDING**0.5
        mean, up = shape.mean(axis=0), np.linalg.eigh(ups)[1][:, -1]
        if n_components is None:
            n_components = len(skeleton.points) // _POINTS_A_COMPONENT
            n_components = min(max(n_components, _FEWEST_COMPONENTS), _MOST_COMPONENTS)
        components = _principal_components(shape - mean, n_components)
        return cls(skeleton, floors, pairs, mean, components, up * np.sign(up[abs(up).argmax()]))

    @property
    def names(self) -> list[str]:
        points, dimensions = self.skeleton.template.shape
        names = _speed_names(points)
        if points > 1:
            names += ["stretch"] + ["tilt"] * (dimensions == 3)
        return names + [f"shape {k + 1}" for k in range(len(self.shape_components))]

    def describe(self, track: Track) -> np.ndarray:
        """(features, frames), in the order of `names`."""
        features = np.empty((len(self.names), len(track.absent)))
        speeds, rest = np.split(features, [len(self.speed_floors)])
        np.add(_speeds(self.skeleton, track), self.speed_floors[:, None], out=speeds)
        np.log(speeds, out=speeds)
        if len(track.points) > 1:
            stretch, shapes = rest[0], rest[len(rest) - len(self.shape_components) :]
            for block in blocks_of(len(stretch)):
                points = track.points[..., block] / track.size
                stretch[block], shapes[:, block] = _stretch(points), self._shape(points)
            if len(track.centre) == 3:
                rest[1] = unit(self.up @ track.axes.mean(axis=2)) @ track.axes[0]
        # A rigid body's stretch must be constant, not rounding noise for a model to magnify.
        features.round(_DECIMALS, out=features)
        features[:, track.absent] = np.nan
        return features

    def state(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "skeleton"}
        return self.skeleton.state() | own | {"n_components": len(self.shape_components)}

    @classmethod
    def restore(cls, state: Record) -> Self:
        skeleton = Skeleton.restore(state)
        count, positive = len(skeleton.points), np.finfo(float).tiny
        return cls(
            skeleton,
            state.array("speed_floors", (len(_speed_names(count)),), least=positive),
            state.array("pairs", ("pairs", 2), np.int64, 0, count - 1),
            state.array("shape_mean", ("pairs",)),
            state.array("shape_components", (state.count("n_components"), "pairs")),
            state.array("up", ("dimensions",)),
        )

    def _shape(self, points: np.ndarray) -> np.ndarray:
        ratios = _log_distances(points, self.pairs, self.skeleton.template)
        return self.shape_components @ ratios - (self.shape_components @ self.shape_mean)[:, None]


def heading(track: Track) -> np.ndarray:
    """A lone point faces where it goes."""
    return track.axes[0] if len(track.points) > 1 else unit(_rate(track.centre, track.starts))


def _speed_names(n_points: int) -> list[str]:
    return ["speed", "turning"] + ["head speed", "tail speed", "activity", "shape change"] * (
        n_points > 1
    )


def _speeds(skeleton: Skeleton, track: Track) -> np.ndarray:
    """(speeds, frames), in the order of `_speed_names`."""
    speeds = np.zeros((len(_speed_names(len(track.points))), len(track.absent)))
    speeds[0] = _speed(track.centre, track.starts) / track.size
    speeds[1] = _speed(heading(track), track.starts)
    if len(track.points) > 1:
        ends, activity, within = speeds[2:4], speeds[4], speeds[5]
        for number, point in enumerate(track.points):  # one at a time stays in the cache
            own = _speed(point, track.starts)
            ends[[number == skeleton.front, number == skeleton.back]] = own
            activity += own
            within += _speed(track.in_own_axes(point), track.starts)
        ends /= track.size
        speeds[4:] /= track.size * len(track.points)
    return speeds


def _speed(place: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The length of `_rate`: from (dimensions, frames) to (frames,)."""
    place, squares = np.ascontiguousarray(place), np.zeros(place.shape[1])
    for first, end in pairwise([0, *starts, len(squares)]):
        for values in place:
            add_squared_slopes(values[first:end], squares[first:end])
    return np.sqrt(squares, out=squares)


def _stretch(points: np.ndarray) -> np.ndarray:
    offsets = points - points.mean(axis=0)
    return 0.5 * np.log(np.einsum("pdt,pdt->t", offsets, offsets) / len(points) + _SHORT**2)


def _rate(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    slope = _OFFSETS / (_OFFSETS @ _OFFSETS)
    parts = [correlate1d(part, slope, mode="nearest") for part in np.split(values, starts, axis=-1)]
    return np.concatenate(parts, axis=-1) if len(starts) else parts[0]


def _pairs(template: np.ndarray) -> np.ndarray:
    count = len(template)
    if count <= _FEW_POINTS:
        return np.column_stack(np.triu_indices(count if count > 2 else 0, 1))
    order = squareform(pdist(template)).argsort(axis=1, kind="stable")
    partners = order[:, [*range(1, _NEIGHBOURS + 1), count // 2]]
    pairs = np.column_stack([np.arange(count).repeat(partners.shape[1]), partners.ravel()])
    return np.unique(np.sort(pairs), axis=0)


def _log_distances(points: np.ndarray, pairs: np.ndarray, template: np.ndarray) -> np.ndarray:
    """From (points, dimensions, frames) to (pairs, frames).

    Unlike aligned coordinates, distances are the same in a mirror: a mouse seen from the side has
    one shape whichever way it faces. Their logarithms keep a long tail from outweighing the head.
    """
    first, second = pairs.T
    usual = np.linalg.norm(template[first] - template[second], axis=1, keepdims=True)
    distances = np.empty((len(pairs), points.shape[2]))
    pair_distances(np.ascontiguousarray(points), np.ascontiguousarray(pairs), distances)
    distances += _SHORT * usual + _ROUNDING
    return np.log(distances, out=distances)


def _principal_components(centred: np.ndarray, count: int) -> np.ndarray:
    if centred.size == 0:
        return np.zeros((0, centred.shape[1]))
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    axes = axes[singular**2 / len(centred) > _ROUNDING][:count]
    return axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
