"""The lattice HMM of all classes together, which brings any image into register with the rest.

Two departures from the paper. All states share one variance, which is wider than the data's, since
neighbouring cells repeat one another's evidence; the soft posteriors that follow also interpolate
between cells. And each chain has only two stay probabilities: for its ends, and for the rest.
"""

from typing import NamedTuple

import numpy as np

from statecut.core.threads import map_threads
from statecut.lattice.features import N_EDGES, in_batches, mirrored
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.chains import Chain
from statecut.lattice.model.gaussians import Features
from statecut.lattice.model.inference import Alignments, Gallery

_STATES = 16
_PRECISION = 1.0
_ITERATIONS, _SWEEPS = 14, 3
_END_STAY = 0.75
# How much likelier an end state is to stay than an inner one. Training leans towards more than
# the counts say, so that the ends become margins wherever the images have some.
_LEAN, _MOST_RATIO = 1.3, 3.0


class Background(NamedTuple):
    """A separable lattice HMM over the edge channels of the local features."""

    means: np.ndarray  # (states, states, edges)
    chains: tuple[Chain, ...]

    @classmethod
    def train(cls, features: np.ndarray, symmetric: bool) -> "Background":
        """Variational EM from a linear segmentation. If `symmetric`, on the mirror images too."""
        edges = features[..., :N_EDGES]
        if symmetric:
            edges = np.concatenate([edges, mirrored(edges)])
        model = cls(np.zeros((_STATES, _STATES, N_EDGES)), (_chain(1.0),) * 2)
        batches = [model._unaligned(batch) for batch in in_batches(edges)]

        def expect(batch: Alignments) -> np.ndarray:
            batch.gallery = gallery
            batch.sweep(1.0)
            return batch.sums()[0]

        for _ in range(_ITERATIONS):
            gallery = model._gallery()
            sums = np.sum(map_threads(expect, batches), axis=0)
            counts = sums[..., 0]
            chains = tuple(_fit_chain(counts.sum(axis), features.shape[1]) for axis in (1, 0))
            model = cls(sums[..., 1:] / counts[..., None], chains)
        return model

    def describe(self, features: np.ndarray) -> np.ndarray:
        """(images, *states, channels): the state means that one M-step would give each image."""
        aligned = self._unaligned(features)
        aligned.sweep([1.0] * _SWEEPS)
        rows, columns = (
            np.ascontiguousarray((posterior / posterior.sum(axis=1, keepdims=True)).mT)
            for posterior in map(aligned.posteriors, (0, 1))
        )
        count, cells, _, channels = features.shape
        by_row = (rows @ features.reshape(count, cells, -1)).reshape(count, -1, cells, channels)
        return columns[:, None] @ by_row

    def align(self, features: np.ndarray) -> list[Alignment]:
        """The alignments that `describe` uses, in cells."""
        aligned = self._unaligned(features)
        bounds = aligned.sweep([1.0] * _SWEEPS)
        squares = np.square(features[..., :N_EDGES]).sum(axis=(1, 2, 3))
        values = features[0, ..., :N_EDGES].size
        bounds -= (_PRECISION * squares + values * np.log(2 * np.pi / _PRECISION)) / 2
        by_image = zip(aligned.posteriors(0), aligned.posteriors(1), bounds, strict=True)
        return [Alignment.decode(own, self.chains, bound, False) for *own, bound in by_image]

    def _gallery(self) -> Gallery:
        """With one variance, the squares of the features weigh the same under every alignment."""
        constants = -0.5 * np.square(self.means).sum(axis=-1, keepdims=True)
        weights = _PRECISION * np.concatenate([constants, self.means], axis=-1)
        return Gallery.of(weights[None], [self.chains])

    def _unaligned(self, features: np.ndarray) -> Alignments:
        count, cells = features.shape[:2]
        lines = np.empty((count, 2, cells, N_EDGES, cells), np.float32)
        lines[:, 0] = features[..., :N_EDGES].transpose(0, 2, 3, 1)
        lines[:, 1] = features[..., :N_EDGES].transpose(0, 1, 3, 2)
        return Alignments(Features(lines.reshape(count, 2, -1), (cells, cells)), self._gallery())


def _chain(ratio: float) -> Chain:
    """No-skip. The last state's missing probability is that of leaving the image."""
    stay = np.full(_STATES, _END_STAY / ratio)
    stay[[0, -1]] = _END_STAY
    start, *_, end = np.eye(_STATES)
    return Chain(start, np.diag(stay) + np.diag(1 - stay[:-1], k=1), end)


def _fit_chain(counts: np.ndarray, cells: int) -> Chain:
    """Every path has equally many stays, so only the ratio of the two probabilities matters."""
    durations = counts * cells / counts.sum()
    ends, inner = 1 - 1 / durations[[0, -1]].mean(), 1 - 1 / durations[1:-1].mean()
    return _chain(float(np.clip(_LEAN * ends / max(inner, 1e-3), 1, _MOST_RATIO)))
