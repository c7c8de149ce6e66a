"""The local warp, which follows what whole rows and columns cannot: a stroke, a mouth.

Each cell of a feature map may move by a few cells, and is matched by the patch around it. With free
cells this is the image distortion model of Keysers et al., which gives recognition its cost. With
neighbours tied together it is discrete optical flow, which gives registration its field.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from statecut.kernels.lattice.local_features import resample
from statecut.kernels.lattice.warp import SLACK, cost_volume, coupled_means, least_costs
from statecut.lattice.features import blurred

_STIFFNESSES = (0.02, 0.05, 0.1, 0.2, 0.4)  # nats for a squared cell, in turn
_TEMPERATURE = 0.05  # of the mean rise of a cell's costs above its least: worth one nat


class _Grid(NamedTuple):
    """Where the kernels find the cells of maps of one size."""

    margin: int
    inside: np.ndarray
    cells: np.ndarray  # the places that are inside
    layout: tuple[int, int, int, int]
    moves: np.ndarray  # (displacements, 2)
    offsets: np.ndarray
    areas: np.ndarray  # the cells in each cell's patch, which the border cuts short


@cache
def _grid(rows: int, columns: int, reach: int, half: int) -> _Grid:
    margin = max(reach, half)
    width = columns + 2 * margin
    inside = np.pad(np.pad(np.ones((rows, columns), np.float32), margin).ravel(), (0, SLACK))
    cells = np.flatnonzero(inside)
    moves = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    moves = moves[np.square(moves).sum(axis=1) <= reach * (reach + 1)]
    spans = [
        np.minimum(np.arange(n), half) + 1 + np.arange(n)[::-1].clip(0, half)
        for n in (rows, columns)
    ]
    layout = int(cells[0]), int(cells[-1]) + 1, width, half
    areas = np.outer(*spans).ravel().astype(np.float32)
    return _Grid(margin, inside, cells, layout, moves.astype(np.float32), moves @ [width, 1], areas)


class LocalWarp(NamedTuple):
    """A local warp between feature maps, which are (maps, rows, columns, channels).

    Attributes
    ----------
    reach : int
        How many cells a cell may move.
    patch : int
        A cell is matched by the cells up to this far from it along each axis.
    penalty : float
        What `costs` charges a cell for each squared cell that it moves.

    Examples
    --------
    >>> import numpy as np
    >>> source = np.random.default_rng(0).random((1, 16, 16, 4))
    >>> field = LocalWarp().displacements(source, np.roll(source, 2, axis=2))
    >>> field[0, :, 8, 8].round().astype(int).tolist()
    [0, 2]
    """

    reach: int = 3
    patch: int = 3
    penalty: float = 0.0

    def costs(
        self, sources: np.ndarray, targets: np.ndarray, pairs: np.ndarray | None = None
    ) -> np.ndarray:
        """(pairs, 2, rows, columns): each cell's mean squared difference from its best match.

        The source's cells come first, then the target's. `pairs` holds rows of (source, target);
        by default the maps are paired in order.
        """
        grid = self._grid(sources, targets)
        pairs = np.arange(len(sources)).repeat(2) if pairs is None else pairs
        pairs = np.array(pairs, np.int64).reshape(-1, 2)
        if ((pairs < 0) | (pairs >= [len(sources), len(targets)])).any():
            raise ValueError(
                f"pairs must number {len(sources)} sources and {len(targets)} targets."
            )
        charge = self.penalty * (2 * self.patch + 1) ** 2
        penalties = (charge * np.square(grid.moves).sum(axis=1)).astype(np.float32)
        least = np.empty((len(pairs), 2, len(grid.inside)), np.float32)
        flat = _flat(sources, grid), _flat(targets, grid)
        least_costs(*flat, pairs, grid.inside, grid.layout, grid.offsets, penalties, least)
        return (least.take(grid.cells, axis=2) / grid.areas).reshape(-1, 2, *sources.shape[1:3])

    def displacements(
        self,
        sources: np.ndarray,
        targets: np.ndarray,
        smoothness: float = 2.0,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """(maps, 2, rows, columns): a smooth field, so that source(x) resembles target(x + field).

        Mean-field inference: each cell's posterior mean is blurred over `smoothness` cells, and
        becomes the centre of an ever narrower prior. The field is in fractions of a cell. With a
        field to `start` from, the reach counts from there, so that one can go from coarse to fine.
        """
        if start is not None:
            nearer = displaced(targets.transpose(0, 3, 1, 2), start).transpose(0, 2, 3, 1)
            rest = self.displacements(sources, nearer, smoothness)
            return rest + displaced(start, rest)
        grid, (rows, columns) = self._grid(sources, targets), sources.shape[1:3]
        padded = np.empty((len(grid.moves), len(grid.inside)), np.float32)
        fields = np.zeros((len(sources), 2, rows, columns), np.float32)
        means = np.empty((2, rows * columns), np.float32)
        flat = _flat(sources, grid), _flat(targets, grid)
        for field, source, target in zip(fields, *flat, strict=True):
            cost_volume(source, target, grid.inside, grid.layout, grid.offsets, padded)
            volume = padded.take(grid.cells, axis=1) / grid.areas
            volume -= volume.min(axis=0)
            volume /= _TEMPERATURE * volume.mean() + np.float32(1e-12)
            for stiffness in _STIFFNESSES:
                coupled_means(volume, grid.moves, field.reshape(2, -1), stiffness, means)
                field[:] = blurred(means.reshape(field.shape), smoothness)
        return fields

    def _grid(self, sources: np.ndarray, targets: np.ndarray) -> _Grid:
        if sources.ndim != 4 or sources.shape[1:] != targets.shape[1:] or 0 in sources.shape[1:]:
            raise ValueError(
                "Feature maps must be (maps, rows, columns, channels), and of one size, "
                f"not {sources.shape} and {targets.shape}."
            )
        if min(self.reach, self.patch) < 0:
            raise ValueError(f"reach and patch cannot be negative, as in {self}.")
        return _grid(sources.shape[1], sources.shape[2], int(self.reach), int(self.patch))


def _flat(maps: np.ndarray, grid: _Grid) -> np.ndarray:
    """As the kernels take them. The border's cells are repeated outwards."""
    count, rows, columns, channels = maps.shape
    m = grid.margin
    flat = np.empty((count, channels, len(grid.inside)), np.float32)
    flat[..., -SLACK:] = 0
    padded = flat[..., :-SLACK].reshape(count, channels, rows + 2 * m, columns + 2 * m)
    middle = padded[:, :, m : m + rows]
    middle[..., m : m + columns] = maps.transpose(0, 3, 1, 2)
    middle[..., :m], middle[..., m + columns :] = middle[..., m, None], middle[..., -m - 1, None]
    padded[:, :, :m], padded[:, :, m + rows :] = middle[:, :, :1], middle[:, :, -1:]
    return flat


def displaced(planes: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Planes (n, p, rows, columns) read at x + field, for fields (n, 2, rows, columns): bilinear.

    With the field of `LocalWarp.displacements`, this brings the target onto the source.

    Examples
    --------
    >>> import numpy as np
    >>> displaced(np.array([[[[0, 2], [0, 2]]]]), np.full((1, 2, 2, 2), 0.5)).tolist()
    [[[[1.0, 2.0], [1.0, 2.0]]]]
    """
    if planes.ndim != 4 or fields.shape != (len(planes), 2, *planes.shape[2:]):
        raise ValueError(f"Fields of shape {fields.shape} do not fit planes of {planes.shape}.")
    if min(planes.shape[2:]) < 2 or not np.isfinite(fields).all():
        raise ValueError("Planes need 2 × 2 cells or more, and fields must be finite.")
    moved = np.empty(planes.shape, np.float32)
    resample(*(np.ascontiguousarray(own, np.float32) for own in (planes, fields)), moved)
    return moved
