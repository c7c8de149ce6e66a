"""The lattice HMM of all classes together, which brings any image into register with the rest."""

from typing import NamedTuple

import numpy as np

from statecut.lattice.chains import Chain, new_chain
from statecut.lattice.features import N_EDGES, in_batches, mirrored
from statecut.lattice.gaussians import Features, Gaussians
from statecut.lattice.inference import Alignments, Gallery
from statecut.lattice.training import train_lattice

STATES = (16, 16)
# Neighbouring cells repeat one another's evidence. Tempering allows for that, and leaves soft
# posteriors, which interpolate between cells.
_BETA = 0.02
_VARIANCE_FLOOR = 0.02
_ITERATIONS, _SWEEPS = 7, 3


class Background(NamedTuple):
    """A separable lattice HMM over the edge channels of the local features."""

    gaussians: Gaussians
    chains: tuple[Chain, ...]

    @classmethod
    def train(cls, features: np.ndarray, symmetric: bool) -> "Background":
        """By variational EM. If `symmetric`, the mirror images are trained on too."""
        edges = features[..., :N_EDGES]
        if symmetric:
            edges = np.concatenate([edges, mirrored(edges)])
        chains = [new_chain(*axis) for axis in zip(STATES, edges.shape[1:3], strict=True)]
        batches = [Features.of(batch) for batch in in_batches(edges, 32)]
        first = Gaussians.standard(STATES, N_EDGES)
        trained = train_lattice(batches, first, chains, [_BETA], _VARIANCE_FLOOR, _ITERATIONS, None)
        return cls(*trained[:2])

    def posteriors(self, features: np.ndarray) -> list[np.ndarray]:
        """For rows and then columns, (images, cells, states)."""
        gallery = Gallery.of(self.gaussians.weights()[None], [self.chains])
        aligned = Alignments(Features.of(features[..., :N_EDGES]), gallery)
        aligned.sweep([_BETA] * _SWEEPS)
        return [aligned.posteriors(axis) for axis in range(2)]

    def describe(self, features: np.ndarray) -> np.ndarray:
        """(images, *states, channels): the state means that one M-step would give each image."""
        rows, columns = (
            np.ascontiguousarray((posterior / posterior.sum(axis=1, keepdims=True)).mT)
            for posterior in self.posteriors(features)
        )
        count, cells, _, channels = features.shape
        by_row = (rows @ features.reshape(count, cells, -1)).reshape(count, -1, cells, channels)
        return columns[:, None] @ by_row
