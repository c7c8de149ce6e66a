"""Two ways to compare images that need no lattice in common: rigidly, and under the local warp."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statecut.core.threads import map_threads
from statecut.lattice.features import (
    N_EDGES,
    blur_matrix,
    blurred,
    edges_and_ridges,
    in_batches,
    local_features,
    without_light,
)
from statecut.lattice.model.warp import LocalWarp
from statecut.lattice.recognition.metric import Templates
from statecut.lattice.recognition.pose import posed

CELLS, PATCHES = 20, 4  # along a side: of a map that is warped, and of an image's shading
WARP = LocalWarp(reach=2, patch=2, penalty=0.01)
_ROLLS = (0.0, 0.2, -0.2)  # radians
_SHORTLIST = 20  # exemplars that a probe is warped onto
_COHORT, _COHORT_PAIRS = (6, 20), 2000  # other classes' exemplars tell how easily one is matched
_SOFTNESS = 8  # the power mean over rolls and exemplars: nearly their least cost
_UNUSUAL_LIGHT = (1.5, 2.5)  # times the training images' spread of shading: not at all, and fully
_SHADING_SPREAD = (0.18, 0.4)  # nepers: harsher light is unusual even if training has seen it
_HARSH_TRAINING = (0.55, 0.65)  # nepers of that spread


def shading(canvases: np.ndarray) -> np.ndarray:
    """(images, patches × patches): the log-brightness of large patches, less its mean."""
    levels = np.log(blurred(canvases[:, 0], 5.0, PATCHES) + 0.05).reshape(len(canvases), -1)
    return levels - levels.mean(axis=1, keepdims=True)


class RigidMatcher(NamedTuple):
    """Correlation of `fine_ridges` with each class's mean. No light can steer it."""

    means: np.ndarray  # (classes, length)
    centre: np.ndarray
    templates: Templates
    usual_shading: np.ndarray
    shading_spread: float

    @classmethod
    def of(cls, means: np.ndarray, usual_shading: np.ndarray, spread: float) -> "RigidMatcher":
        centre = means.mean(axis=0)
        return cls(means, centre, Templates.of(means - centre), usual_shading, spread)

    @property
    def harshness(self) -> float:
        """From 0 to 1: how far the training images themselves lie in shadows."""
        return float(np.interp(self.shading_spread, _HARSH_TRAINING, (0, 1)))

    def scores(self, ridges: np.ndarray) -> np.ndarray:
        vectors = ridges - self.centre
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        return vectors @ self.templates.rows.T / lengths

    def unusual_light(self, canvases: np.ndarray) -> np.ndarray:
        """From 0, for an image that is lit as mildly lit training images are, to 1."""
        distances = np.sqrt(np.square(shading(canvases) - self.usual_shading).mean(axis=1))
        spreads = distances / np.clip(self.shading_spread, *_SHADING_SPREAD)
        return np.interp(spreads, _UNUSUAL_LIGHT, (self.harshness, 1))


def warp_maps(canvases: np.ndarray, relight: bool) -> np.ndarray:
    """(images, cells, cells, 16): edges and ridges, pooled again and scaled to unit size."""
    if relight:
        squares = np.square(edges_and_ridges(without_light(canvases[:, 0], 3.0, 0.4)))
    else:
        squares = np.square(local_features(canvases[:, :1])[..., : 2 * N_EDGES])
    count, side, _, channels = squares.shape
    pool = blur_matrix(side, CELLS, 0.9)
    pooled = pool @ (pool @ squares.reshape(count, side, -1)).reshape(count, CELLS, side, channels)
    return (pooled / (pooled.mean(axis=(1, 2, 3), keepdims=True) + 1e-9)) ** np.float32(0.35)


class WarpMatcher(NamedTuple):
    """Nearest neighbours among some training images of each class, under the local warp."""

    maps: np.ndarray  # (exemplars, cells, cells, 16)
    classes: np.ndarray
    usual_costs: np.ndarray  # each one's, against other classes: a plain shape is near everything
    relight: bool  # whether the maps are of images without their light

    @classmethod
    def of(cls, maps: np.ndarray, classes: np.ndarray, relight: bool) -> "WarpMatcher":
        return cls(maps[:0], classes[:0], np.zeros(0), relight).added(maps, classes)

    def added(self, maps: np.ndarray, classes: np.ndarray) -> "WarpMatcher":
        maps, classes = np.concatenate([self.maps, maps]), np.concatenate([self.classes, classes])
        size = int(np.clip(_COHORT_PAIRS // len(maps), *_COHORT))

        def usual(batch: np.ndarray) -> np.ndarray:
            others = [np.flatnonzero(classes != classes[new]) for new in batch]
            cohorts = [own[:: -(-len(own) // size)] for own in others]
            probes = np.arange(len(batch)).repeat([len(own) for own in cohorts])
            costs = _costs(maps[batch], maps, probes, np.concatenate(cohorts))
            return np.bincount(probes, costs) / np.bincount(probes)

        found = map_threads(usual, in_batches(np.arange(len(self.maps), len(maps))))
        return WarpMatcher(maps, classes, np.concatenate([self.usual_costs, *found]), self.relight)

    def scores(
        self, canvases: np.ndarray, prior: np.ndarray, rank: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """(images, classes), from minus the log-cost. `rank` standardises rows of scores.

        The shortlist goes by rigid likeness and the `prior` scores, in which NaN rules a class out.
        A class that is not on it scores as the worst that is.
        """
        rolls = np.repeat(_ROLLS, len(canvases))[:, None]
        turned = posed(np.tile(canvases[:, :1], (len(_ROLLS), 1, 1, 1)), rolls)
        rolled = warp_maps(turned, self.relight)
        by_class, likeness = self._nearest(rolled[: len(canvases)], prior.shape[1])
        count = min(_SHORTLIST, np.isfinite(prior[0]).sum())
        shortlist = np.argsort(-(prior + 2 * rank(likeness)), axis=1)[:, :count]
        chosen = np.take_along_axis(by_class, shortlist[..., None], axis=1)
        chosen = chosen.reshape(len(chosen), -1)
        probes = np.arange(len(rolled)).repeat(chosen.shape[1])
        costs = _costs(rolled, self.maps, probes, np.tile(chosen.ravel(), len(_ROLLS)))
        costs = costs.reshape(-1, *chosen.shape) / np.sqrt(self.usual_costs[chosen])
        closeness = (costs**-_SOFTNESS).reshape(len(_ROLLS), *shortlist.shape, -1).mean(axis=(0, 3))
        listed = rank(np.log(closeness) / _SOFTNESS)
        scores = np.where(np.isnan(prior), np.nan, listed.min(axis=1, keepdims=True))
        np.put_along_axis(scores, shortlist, listed, axis=1)
        return scores

    def _nearest(self, maps: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Each class's few exemplars (images, classes, few) by rigid distance, and its likeness."""
        probes, own = maps.reshape(len(maps), -1), self.maps.reshape(len(self.maps), -1)
        likeness = probes @ own.T / own.shape[1]
        order = np.lexsort((-likeness, np.broadcast_to(self.classes, likeness.shape)))
        counts = np.bincount(self.classes, minlength=n_classes)
        few = np.arange(np.clip(2 * _SHORTLIST // n_classes, 1, min(3, counts.max())))
        nearest = order[:, (counts.cumsum() - counts)[:, None] + few % counts[:, None]]
        return nearest, np.take_along_axis(likeness, nearest[..., 0], axis=1)


def _costs(
    sources: np.ndarray, maps: np.ndarray, probes: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """Of `sources[probes]` against `maps[chosen]`. A stroke that either one lacks is dear."""
    used, places = np.unique(chosen, return_inverse=True)
    cells = WARP.costs(sources, maps[used], np.column_stack([probes, places]))
    cells = cells.reshape(len(cells), 2, -1)
    each_way = np.vecdot(cells, cells).astype(float) / cells.shape[2]
    return np.square(each_way).sum(axis=1) ** 0.25 + 1e-2
