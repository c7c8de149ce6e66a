"""One lattice HMM for images of every class, which brings each into register with the rest.

Speaker recognition calls it a universal background model. It departs from Kurata et al. twice.
All states share one fixed variance, which is wider than the data's, since neighbouring cells repeat
one another's evidence; the soft posteriors that follow also interpolate between cells. And each
chain has only two stay probabilities: one for its two ends, and one for the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from statecut.lattice.images import Units
from statecut.lattice.model.chains import Chain, check_lengths, log_tables
from statecut.lattice.model.gaussians import Features, Gaussians
from statecut.lattice.model.hmm import LatticeHMM
from statecut.lattice.model.inference import Alignments, Lattice
from statecut.lattice.model.training import train_lattice

_BATCH = 32  # images
_END_STAY = 0.75
# How much likelier an end state is to stay than an inner one. Training leans towards more than
# the counts say, so that the ends become margins wherever the images have some.
_LEAN, _MOST_RATIO = 1.3, 3.0


class Background(NamedTuple):
    """A `LatticeHMM` whose states share a variance, laid out once for the kernels.

    It takes feature maps (images, *size, channels) whose values are of about unit size.
    """

    model: LatticeHMM
    lattice: Lattice

    @classmethod
    def of(cls, means: np.ndarray, chains: Sequence[Chain], variance: float = 1.0) -> Self:
        """From means (*states, channels) and a chain an axis, which are checked."""
        model = LatticeHMM(means.shape[:-1], annealing=False)
        gaussians = Gaussians(means, np.full(means.shape, variance))
        model._set_gaussians(gaussians, Units.unchanged(means.shape[-1]))
        model.chains_, model.image_size_ = tuple(chains), tuple(2 * n for n in means.shape[:-1])
        gaussians, chains = model._parameters()
        return cls(model, Lattice.of(gaussians.linear_weights(), chains))

    @classmethod
    def train(
        cls,
        maps: np.ndarray,
        n_states: tuple[int, ...] = (16, 16),
        variance: float = 1.0,
        n_iter: int = 14,
    ) -> Self:
        """Variational EM from a flat start."""
        chains = [tied_chain(count, 1.0) for count in n_states]
        check_lengths(chains, [maps[0]])
        first = Gaussians.standard(n_states, maps.shape[-1])
        first = first._replace(covariances=variance * first.covariances)
        batches = [Features.linear(maps[i : i + _BATCH]) for i in range(0, len(maps), _BATCH)]

        def refit(tables: np.ndarray, counts: np.ndarray) -> None:
            tables[:] = log_tables(list(map(_fit_tied, counts, n_states)))

        gaussians, fitted, _ = train_lattice(
            batches, first, chains, [1.0], None, n_iter, None, refit
        )
        return cls.of(gaussians.means, fitted, variance)

    @property
    def means(self) -> np.ndarray:
        """(*states, channels)."""
        return self.model.means_.reshape(*self.model.n_states, -1)

    @property
    def chains(self) -> tuple[Chain, ...]:
        return self.model.chains_

    def alignments(self, maps: np.ndarray, start: Sequence[np.ndarray] | None = None) -> Alignments:
        """Not yet swept. Their bounds lack `squares_term`."""
        *states, features = self.lattice.weights.shape
        if (
            maps.shape[1 + len(states) :] != (features - 1,)
            or np.less(maps.shape[1:-1], states).any()
        ):
            raise ValueError(f"Maps of shape {maps.shape} do not suit means {self.means.shape}.")
        return Alignments(Features.linear(maps), self.lattice, start=start)

    def squares_term(self, maps: np.ndarray) -> np.ndarray:
        """The part of each map's log-density that is the same under every alignment."""
        squares = np.square(maps).reshape(len(maps), -1).sum(axis=1, dtype=float)
        return -0.5 * squares / self.model.covariances_.flat[0]


def tied_chain(states: int, ratio: float) -> Chain:
    """No-skip, with ends `ratio` times as likely to stay. The last state may leave the image."""
    stay = np.full(states, _END_STAY / ratio)
    stay[[0, -1]] = _END_STAY
    start, end = np.eye(states)[[0, -1]]
    return Chain(start, np.diag(stay) + np.diag(1 - stay[:-1], k=1), end)


def _fit_tied(counts: np.ndarray, states: int) -> Chain:
    """Every path has equally many stays, so only the ratio of the two probabilities matters."""
    if not counts.any():  # the flat start, in which all states last equally long
        return tied_chain(states, _LEAN)
    durations = 1 + counts.diagonal()[:states] / counts[-2].sum()
    ends, inner = 1 - 1 / durations[[0, -1]].mean(), 1 - 1 / durations[1:-1].mean()
    return tied_chain(states, float(np.clip(_LEAN * ends / max(inner, 1e-3), 1, _MOST_RATIO)))
