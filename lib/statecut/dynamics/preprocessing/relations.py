"""How a body stands to its nearest neighbour and to the arena: distances and bearings."""

import warnings
from contextlib import suppress

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from statecut.dynamics.preprocessing.descriptors import heading
from statecut.dynamics.preprocessing.skeleton import Skeleton, Track, lengths, unit

_TOUCHING = 0.3  # body radii, under which a distance's logarithm hardly changes
_NEAR = 3.0  # body radii, past which a neighbour's distance and bearing count less and less
_REACH = 2.0  # body radii; farther from a wall, the distance would only tell the place
_MUTUAL = ["distance", "head to head", "same heading"]
_DIRECTED = ["head to neighbour", "head to tail", "facing neighbour"]


def social_names(bodies: list[str]) -> list[str]:
    """Two bodies have each other as neighbours, so what is mutual is given once."""
    if len(bodies) < 2:
        return []
    if len(bodies) == 2:
        return _MUTUAL + [f"{body} {name}" for body in bodies for name in _DIRECTED]
    return [f"{body} {name}" for body in bodies for name in _MUTUAL + _DIRECTED]


def social_features(skeletons: list[Skeleton], tracks: list[Track]) -> list[np.ndarray]:
    """A row for each of `social_names`."""
    if len(tracks) < 2:
        return []
    headings = [heading(track) for track in tracks]
    each = [_to_nearest(number, skeletons, tracks, headings) for number in range(len(tracks))]
    if len(tracks) == 2:
        return [*each[0], *each[1][len(_MUTUAL) :]]
    return [row for own in each for row in own]


def arena_names(fixed: np.ndarray) -> list[str]:
    """`fixed` has the channels of each fixed point."""
    has_wall = len(fixed) > 2 and fixed.shape[1] == 2
    return ["head to landmark"] * (len(fixed) > 0) + ["head to wall"] * has_wall


def arena_features(
    frames: np.ndarray, fixed: np.ndarray, skeleton: Skeleton, track: Track
) -> np.ndarray:
    """A row for each of `arena_names`. The wall is the fixed points' convex hull."""
    features = np.full((len(arena_names(fixed)), len(frames)), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one is never seen
        places = np.nanmedian(frames[:: len(frames) // 1000 + 1][:, fixed], axis=0)
    places, head = places[~np.isnan(places).any(axis=1)], track.points[skeleton.front]
    if len(places):
        features[0] = lengths(head - places[..., None]).min(axis=0)
    if len(features) > 1 and len(places) > 2:
        with suppress(QhullError):  # the points lie on a line
            sides = ConvexHull(places).equations
            features[1] = -(sides[:, :2] @ head + sides[:, 2:]).max(axis=0)
    return np.where(track.absent, np.nan, np.minimum(features / track.size, _REACH))


def _to_nearest(
    number: int, skeletons: list[Skeleton], tracks: list[Track], headings: list[np.ndarray]
) -> np.ndarray:
    own = tracks[number]
    head, forward = own.points[skeletons[number].front], headings[number]
    apart = np.array([np.where(t.absent, np.inf, lengths(t.centre - own.centre)) for t in tracks])
    apart[number] = np.inf
    nearest = np.where(own.absent | np.isinf(apart).all(axis=0), -1, apart.argmin(axis=0))
    features = np.full((len(_MUTUAL + _DIRECTED), len(nearest)), np.nan)
    for other, (skeleton, track) in enumerate(zip(skeletons, tracks, strict=True)):
        if len(rows := np.flatnonzero(nearest == other)):
            reach = lengths(track.points[..., rows] - head[:, rows])
            front, back = reach[[skeleton.front, skeleton.back]]
            radii = np.array([apart[other, rows], front, reach.min(axis=0), back])
            radii /= (own.size + track.size) / 2
            centres, heads, closest, tail = -np.log(1 / (radii + _TOUCHING) + 1 / _NEAR)
            directions = headings[other][:, rows], unit((track.centre - own.centre)[:, rows])
            cosines = (np.array(directions) * forward[:, rows]).sum(axis=1)
            alike, facing = cosines / (1 + (radii[0] / _NEAR) ** 2)
            features[:, rows] = centres, heads, alike, closest, tail, facing
    return features
