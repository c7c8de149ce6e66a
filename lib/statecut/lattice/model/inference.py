"""The variational E-step (section 4) on prepared images.

Nothing here validates, converts units or starts a thread.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statecut.kernels.lattice.products import Geometry, add_state_sums
from statecut.kernels.lattice.sweeps import Batch, sweep_images
from statecut.kernels.simd.lanes import LANES
from statecut.lattice.model.chains import Chain, linear_segmentation, log_tables
from statecut.lattice.model.gaussians import Features

_NO_COUNTS = np.zeros((0, 0, 0))


class Lattice(NamedTuple):
    """A model's parameters, as the kernels take them."""

    weights: np.ndarray  # (*states, features) float32
    tables: np.ndarray  # (axes, most states + 2, most states); see chains.log_tables
    bands: tuple[tuple[int, int], ...]
    dense: np.ndarray | None

    @classmethod
    def of(cls, weights: np.ndarray, chains: Sequence[Chain]) -> "Lattice":
        bands = [band_of(chain) for chain in chains]
        dense = np.array([band is None for band in bands])
        counts = weights.shape[:-1]
        filled = tuple(band or (count - 1, 0) for band, count in zip(bands, counts, strict=True))
        weights = np.require(weights, np.float32, ["C", "W"])
        return cls(weights, log_tables(chains), filled, dense if dense.any() else None)


def band_of(chain: Chain) -> tuple[int, int] | None:
    """The last first state and the first last state of a no-skip chain; None for any other."""
    if chain.turns_back or np.triu(chain.transitions, 2).any():
        return None
    return int(np.flatnonzero(chain.start)[-1]), int(np.flatnonzero(chain.end)[0])


def annealing_schedule(size: Sequence[float], contrast: float, ratio: float) -> np.ndarray:
    """Betas that rise to 1 by about `ratio`, from where a whole line's evidence is worth one nat.

    `contrast` is about how many nats a pixel gives.
    """
    evidence = max(1.0, prod(size) / min(size) * contrast)
    return np.geomspace(1, 1 / evidence, 1 + round(np.log(evidence) / np.log(ratio)))[::-1]


@lru_cache(maxsize=64)
def _geometry(
    size: tuple[int, ...], shape: tuple[int, ...], bands: tuple[tuple[int, int], ...]
) -> Geometry:
    states, n_features = shape[:-1], shape[-1] - 1
    places = np.arange(prod(shape), dtype=np.uint32).reshape(shape)
    areas = prod(states) // np.array(states)
    constants = np.zeros((len(size), areas.max()), np.uint32)
    room = prod(size) if len(size) == 1 else 0
    for axis in range(len(size)):
        constants[axis, : areas[axis]] = np.moveaxis(places, axis, 0)[0, ..., 0].ravel()
        left = prod(size)
        for other in range(len(size)):
            if other != axis:
                left = left // size[other] * states[other]
                room = max(room, left)
    columns = constants[..., None] + np.arange(1, 1 + n_features, dtype=np.uint32)
    return Geometry(
        steps=np.array(size),
        states=np.array(states),
        bands=np.array(bands),
        strides=np.array(places.strides[:-1]) // places.itemsize,
        widths=areas * n_features,
        columns=columns.reshape(len(size), -1),
        constants=constants,
        room=room * n_features,
        most_steps=max(size),
        most_states=max(states),
    )


class Alignments:
    """Q(S) of equation 10 for each image under one lattice. It starts as a linear segmentation.

    `images` picks among the features, and may repeat. `start` gives other posteriors: for each
    axis (steps, states), or (images, steps, states). `sweep` replaces the first axis's unread.
    """

    def __init__(
        self,
        features: Features,
        lattice: Lattice,
        images: ArrayLike | None = None,
        start: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.features, self.lattice = features, lattice
        images = np.arange(len(features.values)) if images is None else images
        self.images = np.array(images, np.int64)
        self.shapes = list(zip(features.size, lattice.weights.shape[:-1], strict=True))
        self._geometry = _geometry(features.size, lattice.weights.shape, lattice.bands)
        blocks = -(-len(self.images) // LANES)
        room = LANES * max(map(prod, self.shapes))
        self._posteriors = np.zeros((blocks, len(self.shapes), room), np.float32)
        for axis, shape in enumerate(self.shapes):
            first = linear_segmentation(*shape) if start is None else start[axis]
            if first.ndim == 2:
                self._blocks(axis)[:] = first[..., None].repeat(LANES, axis=-1)
            else:
                padded = np.resize(first, (blocks, LANES, *shape))
                self._blocks(axis)[:] = padded.transpose(0, 2, 3, 1)

    def _blocks(self, axis: int) -> np.ndarray:
        shape = (*self.shapes[axis], LANES)
        return self._posteriors[:, axis, : prod(shape)].reshape(-1, *shape)

    def sweep(
        self, betas: ArrayLike, tolerance: float = -np.inf, counts: np.ndarray = _NO_COUNTS
    ) -> np.ndarray:
        """One sweep for each beta, under `self.lattice`. Returns each image's bound, or its -F_β.

        An image stops once a sweep that repeats the last beta gains less than `tolerance` nats.
        Expected transitions are added to `counts`, if given, which is shaped like a model's tables.
        """
        weights, tables, _, dense = self.lattice
        batch = Batch(self.features.values, self.images, weights.reshape(-1), tables)
        bounds = np.empty(len(self.images))
        schedule = np.array(betas, dtype=float, ndmin=1)
        sweep_images(
            self._geometry, batch, dense, schedule, tolerance, self._posteriors, bounds, counts
        )
        return bounds

    def posteriors(self, axis: int) -> np.ndarray:
        """(images, steps, states): the probability of each state at each step along an axis."""
        by_image = self._blocks(axis).transpose(0, 3, 1, 2).reshape(-1, *self.shapes[axis])
        return by_image[: len(self.images)]

    def sums(self) -> np.ndarray:
        """(*states, features): sufficient statistics, the features summed into the states."""
        sums = np.zeros(self.lattice.weights.shape)
        add_state_sums(
            self._geometry, self.features.values, self.images, self._posteriors, sums.reshape(-1)
        )
        return sums
