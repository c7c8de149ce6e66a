"""Finding the object in a larger frame: it is the detail that no recurring scene explains.

This is background subtraction, with the scenes taken from the training frames themselves, and then
normalisation by moments. Ink on paper and a head before a plain wall need no scene.
"""

from typing import NamedTuple

import numpy as np

from statecut.lattice.canvas import SIDE, normalised
from statecut.lattice.features import N_EDGES, blurred, local_features
from statecut.lattice.model.warp import LocalWarp, displaced

FRAME, CELLS = 2 * SIDE, SIDE // 2
_WARP, _NEIGHBOURS = LocalWarp(reach=2, patch=2), 6
_SAME = 0.2  # a patch's cost, as a share of its contrast, under which it is the same patch
_SHARED = 0.25  # of a frame's detail: what two frames have in common if their scene is the same
_FAINT = 0.15  # of a frame's strong edges: anything fainter is noise or shading
_EXTENT = 2.0  # standard deviations of the detail, from the window's centre to its edge
_GROUND = 0.5  # of the pixels: with so many of one shade, the object is the rest
_LARGEST = 0.87  # of the frame's side: objects whose usual window is larger fill their frames


class Locator(NamedTuple):
    """The training frames that share a scene with another class, and where they do."""

    scenes: np.ndarray  # (scenes, cells, cells, edges)
    recurs: np.ndarray  # (scenes, cells, cells), from 0 to 1

    @classmethod
    def learn(cls, canvases: np.ndarray, classes: np.ndarray) -> "Locator | None":
        """None if the objects fill their frames."""
        edges, detail = _edges(canvases), _detail(canvases)
        everywhere = cls(edges, np.ones_like(detail))
        small = np.quantile(_sizes(_by_moments(detail)), 0.8) < _LARGEST
        if small or ground_share(canvases) > _GROUND:  # no scene is needed
            return cls(edges[:0], detail[:0])
        recurs = everywhere._explained(edges, detail, classes[:, None] != classes)
        sharing = recurs.any(axis=(1, 2))
        locator = cls(edges[sharing], recurs[sharing])
        fits = sharing.mean() > 0.5 and np.median(_sizes(locator.windows(canvases))) < _LARGEST
        return locator if fits else None

    def windows(self, canvases: np.ndarray) -> np.ndarray:
        """(images, 2, 3): affine maps from window to frame, which both run from -1 to 1."""
        detail = _detail(canvases)
        if not len(self.scenes):
            return _by_moments(detail)
        scene = self._explained(_edges(canvases), detail, np.array(True))
        novel = blurred(detail * (1 - scene), 1.0)
        return _by_moments(novel**2)

    def _explained(self, edges: np.ndarray, detail: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """(images, cells, cells): how surely each cell shows one of the `allowed` scenes."""
        own, others = (
            (maps - maps.mean(axis=-1, keepdims=True)).reshape(len(maps), -1)
            for maps in (edges, self.scenes)
        )
        likeness = np.where(
            allowed, own @ others.T / (np.linalg.norm(others, axis=1) + 1e-6), -np.inf
        )
        nearest = np.argsort(-likeness, axis=1)[:, :_NEIGHBOURS]
        pairs = np.stack(np.broadcast_arrays(np.arange(len(edges))[:, None], nearest), axis=-1)
        costs = _WARP.costs(edges, self.scenes, pairs)[:, 0].reshape(*nearest.shape, CELLS, CELLS)
        contrast = blurred(np.square(own).reshape(edges.shape).sum(axis=-1), 1.5)[:, None] + 1e-6
        same = (2 - costs / (_SAME * contrast)).clip(0, 1) * self.recurs[nearest]
        shared = (same * detail[:, None]).sum(axis=(2, 3)) > _SHARED * detail.sum(axis=(1, 2))[
            :, None
        ]
        shared &= np.isfinite(np.take_along_axis(likeness, nearest, axis=1))
        return (same * shared[..., None, None]).max(axis=1)


def ground_share(canvases: np.ndarray) -> float:
    """How much of nearly every canvas has its lightest, or its darkest, shade."""
    grey = canvases[:, 0] / (canvases[:, 0].max(axis=(1, 2), keepdims=True) + 1e-9)
    shares = np.maximum((grey < 0.03).mean(axis=(1, 2)), (grey > 0.97).mean(axis=(1, 2)))
    return float(np.quantile(shares, 0.2))


def cropped(frames: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The canvas in each window, from canvases of side `FRAME`."""
    places = (np.indices((FRAME, FRAME), np.float32) + 0.5) * (2 / FRAME) - 1
    moves = (windows - np.eye(2, 3)).astype(np.float32) * (FRAME / 2)
    fields = np.tensordot(moves[..., :2], places, 1) + moves[..., 2, None, None]
    return normalised(blurred(displaced(frames, fields), 1.2, SIDE))


def _edges(canvases: np.ndarray) -> np.ndarray:
    return local_features(canvases[:, :1])[..., :N_EDGES]


def _detail(canvases: np.ndarray) -> np.ndarray:
    """(images, cells, cells): from 0 where the frame is plain to 1 at its stronger edges."""
    slopes = blurred(np.hypot(*np.gradient(canvases[:, 0], axis=(1, 2))), 0.8, CELLS)
    strong = np.quantile(slopes, 0.98, axis=(1, 2), keepdims=True) + 1e-6
    return (2 * (slopes / strong - _FAINT)).clip(0, 1)


def _sizes(windows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.linalg.det(windows[..., :2]))


def _by_moments(weights: np.ndarray) -> np.ndarray:
    """Half of an object's slant and elongation is taken out, since the rest may tell its class."""
    places = (np.indices((CELLS, CELLS)).reshape(2, -1) + 0.5) * (2 / CELLS) - 1
    shares = weights.reshape(len(weights), -1) + 1e-6
    shares /= shares.sum(axis=1, keepdims=True)
    centres = shares @ places.T
    offsets = places - centres[..., None]
    covariances = (offsets * shares[:, None]) @ offsets.mT * [[1, 0.5], [0.5, 1]]
    variances, axes = np.linalg.eigh(covariances + np.eye(2) / CELLS**2)
    lengths = _EXTENT * (variances * variances.mean(axis=1, keepdims=True)) ** 0.25
    return np.concatenate([(axes * lengths[:, None]) @ axes.mT, centres[..., None]], axis=-1)
