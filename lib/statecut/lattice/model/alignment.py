"""How a lattice lies over one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from statecut.kernels.chains.dense_chain import viterbi
from statecut.lattice.model.chains import Chain

MARGIN = -1


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a lattice lies over one image. Each tuple has an entry for each axis.

    Attributes
    ----------
    states : tuple of ndarray
        The state at each pixel along the axis, or -1 in a margin. The chain allows this path.
    posteriors : tuple of ndarray
        (pixels, states), the Q of equation 10. What a row lacks of 1 is in a margin.
    bound : float
        The evidence lower bound (ELBO), or -F_β at a temperature other than 1.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeHMM
    >>> model = LatticeHMM.from_parameters((1, 2), means=[[0, 5]], covariances=1.0)
    >>> model.align(np.array([[0, 0, 0, 5]])).grid[1].tolist()
    [0, 3, 4]
    """

    states: tuple[np.ndarray, ...]
    posteriors: tuple[np.ndarray, ...]
    bound: float

    @classmethod
    def decode(
        cls, posteriors: Sequence[np.ndarray], chains: Sequence[Chain], bound: float, margins: bool
    ) -> Self:
        """With `margins`, the first and last state of the posteriors and chains are margins."""
        for own, chain in zip(posteriors, chains, strict=True):
            states = np.shape(own)[-1]
            if [np.shape(weights) for weights in chain] != [(states,), (states, states), (states,)]:
                raise ValueError(f"A posterior over {states} states needs a chain of as many.")
            if np.ndim(own) != 2 or not np.size(own):
                raise ValueError(f"A posterior is (pixels, states), not of shape {np.shape(own)}.")
        paths = [_likeliest_path(own, chain) for own, chain in zip(posteriors, chains, strict=True)]
        if margins:
            posteriors = [own[:, 1:-1] for own in posteriors]
            paths = [
                np.where(path > own.shape[1], MARGIN, path - 1)
                for path, own in zip(paths, posteriors, strict=True)
            ]
        return cls(tuple(paths), tuple(own.astype(float) for own in posteriors), float(bound))

    @property
    def grid(self) -> tuple[np.ndarray, ...]:
        """The pixel at which each run of one state starts, then the end of the last run."""
        padded = (np.pad(path, 1, constant_values=MARGIN) for path in self.states)
        return tuple(np.flatnonzero(np.diff(path)) for path in padded)

    @property
    def box(self) -> np.ndarray:
        """(axes, 2): where the object starts and stops, as in [[top, bottom], [left, right]]."""
        return np.array([cuts[[0, -1]] for cuts in self.grid])

    def average(self, image: np.ndarray, empty: np.ndarray) -> np.ndarray:
        """Each state's mean of `image` (*size, channels), or of `empty` if it holds no pixel."""
        sums = np.concatenate([np.ones((*image.shape[:-1], 1)), image], axis=-1)
        for axis, posterior in enumerate(self.posteriors):
            sums = np.moveaxis(np.tensordot(posterior, sums, (0, axis)), 0, axis)
        counts = sums[..., :1]
        return np.divide(sums[..., 1:], counts, out=empty.copy(), where=counts > 1e-3)


def _likeliest_path(posterior: np.ndarray, chain: Chain) -> np.ndarray:
    """Among the paths that the chain allows, the one with the greatest product of posteriors."""
    start, transitions, end = (np.where(weights > 0, 0.0, -np.inf) for weights in chain)
    path = np.empty(len(posterior), np.int64)
    viterbi(start, transitions, end, np.log(posterior + 1e-30, dtype=float, order="C"), path)
    return path
