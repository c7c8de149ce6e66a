"""Groupwise registration (congealing): the separable lattice, then the local warp, coarse to fine.

A field is (images, 2, cells, cells). It says how far from each place of the template the same place
lies in an image, as a share of the frame, so that one field serves every resolution.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.lattice.canvas import to_canvases
from statecut.lattice.features import N_EDGES, blur_matrix, blurred, edges_and_ridges
from statecut.lattice.model.background import Background
from statecut.lattice.model.chains import read_chain
from statecut.lattice.model.warp import LocalWarp, displaced

_LATTICE_CELLS, _STATES, _VARIANCE, _SWEEPS = 32, 16, 2.0, 4
_BEND_REACH = 1 / 16  # of the frame: the lattice's uneven stretch is smoothed over this
_DETAIL = 1 / 64  # of the frame: slower changes of brightness are taken for light
_CANVAS_SIDES = (128, 256)
_PAIRED_STAGES = 3
_NEWTON_STEPS = 12


class Stage(NamedTuple):
    """One use of the local warp, on a map of `cells` × `cells`."""

    cells: int
    reach: int
    patch: int
    smoothness: float
    affine: bool  # keep only the field's affine part, which carries a rotation into blank regions


_STAGES = (
    Stage(32, 4, 3, 3.0, True),
    Stage(32, 4, 3, 5.0, False),
    Stage(32, 4, 3, 3.0, True),
    Stage(32, 3, 3, 3.0, False),
    Stage(64, 2, 2, 2.0, False),
    Stage(128, 1, 2, 3.0, False),
)


class Registration(NamedTuple):
    """What brings an image to the template."""

    background: Background
    places: np.ndarray  # (2, states): where each state lies in the template, from 0 to 1
    stages: tuple[Stage, ...]
    maps: dict[int, np.ndarray]  # by cells: the template's features, (cells, cells, channels)

    @classmethod
    def learn(cls, images: Sequence[np.ndarray], longest_side: int) -> tuple[Self, np.ndarray]:
        """With the images' fields. These average zero, so the template has the mean shape."""
        stages = tuple(own for own in _STAGES if own.cells <= max(32, 1.5 * longest_side))
        canvases = map_threads(partial(_canvases, finest=stages[-1].cells), images)
        edges = np.concatenate(map_threads(_edges, canvases))
        background = Background.train(edges, (_STATES, _STATES), _VARIANCE)
        places = _state_places(background, edges)
        mean_places = places.mean(axis=0)
        fields = [_separable_field(mean_places, own) for own in places]

        def features(cells: int) -> list[np.ndarray]:
            pairs = list(zip(canvases, fields, strict=True))
            return map_threads(lambda pair: _features(*pair, cells), pairs)

        for stage in stages:
            maps = features(stage.cells)
            mean = np.mean(maps, axis=0)
            steps = map_threads(partial(_step, stage), [(mean, own) for own in maps])
            fields = list(map(_composed, fields, steps))
            drift = np.mean(fields, axis=0)
            fields = [_composed(own, -drift) for own in fields]
        means = {n: np.mean(features(n), axis=0)[0] for n in sorted({own.cells for own in stages})}
        return cls(background, mean_places, stages, means), np.concatenate(fields)

    def field(self, image: np.ndarray) -> np.ndarray:
        """(1, 2, cells, cells), for a checked photograph."""
        return self._aligned(image)[1]

    def paired_fields(self, first: np.ndarray, second: np.ndarray) -> Sequence[np.ndarray]:
        """Their fields, after the last stages have also drawn each halfway towards the other.

        Two images may share detail that the template lacks. Swapping them swaps the results.
        """
        canvases, fields = zip(*map_threads(self._aligned, [first, second]), strict=True)
        for stage in self.stages[-_PAIRED_STAGES:]:
            maps = [_features(*own, stage.cells) for own in zip(canvases, fields, strict=True)]
            back, forth = map_threads(partial(_step, stage), [maps[::-1], maps])
            half = (forth - back) / 4
            fields = _composed(fields[0], -half), _composed(fields[1], half)
        return fields

    def _aligned(self, image: np.ndarray) -> tuple[dict[int, np.ndarray], np.ndarray]:
        canvases = _canvases(image, max(self.maps))
        field = _separable_field(self.places, _state_places(self.background, _edges(canvases))[0])
        for stage in self.stages:
            maps = self.maps[stage.cells][None], _features(canvases, field, stage.cells)
            field = _composed(field, _step(stage, maps))
        return canvases, field

    def state(self) -> dict[str, Any]:
        return {
            "means": self.background.means,
            "chains": [chain._asdict() for chain in self.background.chains],
            "places": self.places,
            "stages": [stage._asdict() for stage in self.stages],
            "maps": {f"cells_{cells}": own for cells, own in self.maps.items()},
        }

    @classmethod
    def read(cls, saved: Record) -> Self:
        means = saved.array("means", (_STATES, _STATES, N_EDGES), least=0, most=1e3)
        chains = [read_chain(own, _STATES) for own in saved.parts("chains", 2)]
        places = saved.array("places", (2, _STATES), least=0, most=1)
        if (np.diff(places) <= 0).any():
            saved.refuse("places", "must rise along each axis")
        stages = tuple(
            Stage(
                own.choice("cells", (32, 64, 128)),
                own.count("reach", most=8),
                own.count("patch", most=8),
                own.number("smoothness", 0.5, 64),
                own.value("affine", bool),
            )
            for own in saved.parts("stages")
        )
        if not stages:
            saved.refuse("stages", "must not be empty")
        maps = {
            n: saved.part("maps").array(f"cells_{n}", (n, n, 2 * N_EDGES), np.float32, 0, 1e3)
            for n in sorted({stage.cells for stage in stages})
        }
        return cls(Background.of(means, chains, _VARIANCE), places, stages, maps)


def _canvases(image: np.ndarray, finest: int) -> dict[int, np.ndarray]:
    """By side: the image's fine detail, in which a low power has turned light into a summand.

    Nothing is divided by the contrast nearby, which would make texture of a plain wall's noise.
    """
    side = max(2 * finest, _CANVAS_SIDES[0])
    compressed = (to_canvases([image], side=side) + np.float32(0.01)) ** np.float32(0.2)
    detail = compressed - blurred(compressed, _DETAIL * side)
    detail /= np.abs(detail).mean() + np.float32(1e-4)
    return {own: _shrunk(detail, own) for own in _CANVAS_SIDES if own <= side}


def _shrunk(canvas: np.ndarray, side: int) -> np.ndarray:
    return canvas if canvas.shape[-1] == side else blurred(canvas, 1.0, side)


def _edges(canvases: dict[int, np.ndarray]) -> np.ndarray:
    canvas = _shrunk(canvases[_CANVAS_SIDES[0]], 2 * _LATTICE_CELLS)
    return edges_and_ridges(canvas[0])[..., :N_EDGES]


def _features(canvases: dict[int, np.ndarray], field: np.ndarray, cells: int) -> np.ndarray:
    """Taken after warping, so that the directions of edges turn with the image."""
    canvas = warped(canvases[max(2 * cells, _CANVAS_SIDES[0])], field)
    return edges_and_ridges(_shrunk(canvas, 2 * cells)[0])


def _state_places(background: Background, edges: np.ndarray) -> np.ndarray:
    """(images, 2, states): the posterior mean place of each state, from 0 to 1."""
    aligned = background.alignments(edges)
    aligned.sweep([1.0] * _SWEEPS)
    posteriors = np.stack([aligned.posteriors(axis) for axis in (0, 1)], axis=1)
    return _centres(_LATTICE_CELLS) @ posteriors / posteriors.sum(axis=2)


def _separable_field(template: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Takes each state's place in the template to that in the image. End states are margins."""
    field = np.empty((1, 2, _LATTICE_CELLS, _LATTICE_CELLS), np.float32)
    centres = _centres(_LATTICE_CELLS)
    for axis, (here, there) in enumerate(zip(template[:, 1:-1], image[:, 1:-1], strict=True)):
        line = np.polyfit(here, there - here, 1)
        bend = np.interp(centres, here, there - here - np.polyval(line, here))
        bend = blur_matrix(_LATTICE_CELLS, _LATTICE_CELLS, _BEND_REACH * _LATTICE_CELLS) @ bend
        field[0, axis] = np.expand_dims(np.polyval(line, centres) + bend, 1 - axis)
    return field


def _step(stage: Stage, maps: Sequence[np.ndarray]) -> np.ndarray:
    """The field that brings the second of two feature maps onto the first."""
    warp = LocalWarp(stage.reach, stage.patch)
    step = warp.displacements(maps[0], maps[1], stage.smoothness) / stage.cells
    return _affine_part(step, maps[0][0]) if stage.affine else step


def _affine_part(field: np.ndarray, means: np.ndarray) -> np.ndarray:
    """By least squares, in which a cell counts by how much the template changes there."""
    weights = np.square(np.gradient(means, axis=(0, 1))).sum(axis=(0, -1)).ravel()
    design = np.vstack([np.indices(means.shape[:2]).reshape(2, -1), np.ones(len(weights))])
    weighted = design * (weights + 1e-6)
    slopes = np.linalg.solve(weighted @ design.T, weighted @ field.reshape(2, -1).T)
    return (slopes.T @ design).reshape(field.shape).astype(np.float32)


def _composed(field: np.ndarray, step: np.ndarray) -> np.ndarray:
    """`field`, under which an image was seen, followed by a `step` that was found on that view."""
    return step + displaced(_resampled(field, step.shape[2:]), step * step.shape[-1])


def _centres(steps: int) -> np.ndarray:
    return (np.arange(steps) + 0.5) / steps


@lru_cache(maxsize=32)
def _interpolation(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix of linear interpolation, which carries on past the outer cells."""
    places = _centres(new) * old - 0.5
    lower, rows = np.floor(places).astype(int).clip(0, old - 2), np.arange(new)
    matrix = np.zeros((new, old), np.float32)
    matrix[rows, lower], matrix[rows, lower + 1] = lower + 1 - places, places - lower
    return matrix


def _resampled(field: np.ndarray, size: Sequence[int]) -> np.ndarray:
    if field.shape[2:] == tuple(size):
        return field
    down, across = map(_interpolation, field.shape[2:], size)
    return down @ field @ across.T


def in_pixels(field: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The field at every pixel of an image of this size, and counted in its pixels."""
    return _resampled(field * np.reshape(size, (2, 1, 1)).astype(np.float32), size)


def warped(planes: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Planes (1, p, rows, columns) of an image, brought to the template. Their edge is repeated."""
    return displaced(planes, in_pixels(field, planes.shape[2:]))


def _read_at(planes: np.ndarray, points: np.ndarray) -> np.ndarray:
    cells = points.T * planes.shape[-1] - 0.5
    return np.transpose(
        [ndimage.map_coordinates(own, cells, float, 1, "nearest") for own in planes]
    )


def to_image(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points (n, 2) of the template lie in the image. Both run from 0 to 1."""
    return points + _read_at(field[0], points)


def to_template(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The inverse of `to_image`: damped Gauss-Newton steps, from the nearest of a grid's points."""
    cells = field.shape[-1]
    grid = (np.indices((32, 32)).reshape(2, -1).T + 0.5) / 32
    landed = to_image(field, grid)
    nearest = KDTree(landed).query(points)[1]
    found = grid[nearest] + points - landed[nearest]
    slopes = cells * np.stack(np.gradient(field[0], axis=(1, 2)), axis=1).reshape(4, cells, cells)
    miss, damping = points - to_image(field, found), np.full(len(points), 1e-3)
    for _ in range(_NEWTON_STEPS):
        inside = np.abs(found - 0.5) < 0.5 - 0.5 / cells  # outside, the field no longer changes
        jacobians = np.eye(2) + _read_at(slopes, found).reshape(-1, 2, 2) * inside[:, None]
        normal = jacobians.mT @ jacobians + damping[:, None, None] * np.eye(2)
        trial = found + np.linalg.solve(normal, jacobians.mT @ miss[..., None])[..., 0]
        left = points - to_image(field, trial)
        better = np.square(left).sum(axis=1) < np.square(miss).sum(axis=1)
        found[better], miss[better] = trial[better], left[better]
        damping[~better] *= 10
        if np.abs(miss).max(initial=0) < 1e-7:
            break
    return found
