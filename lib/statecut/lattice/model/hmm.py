"""The separable lattice HMM of Kurata et al."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from statecut.core.record import Record
from statecut.core.validation import check_count
from statecut.lattice.images import Units, check_images
from statecut.lattice.model import margins
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.chains import Chain, check_lengths, new_chains, read_chain, sample_paths
from statecut.lattice.model.gaussians import Features, Gaussians
from statecut.lattice.model.image_model import (
    BATCH_VALUES,
    LEAST_VARIANCE,
    ImageModel,
    check_like,
    check_states,
    check_stopping,
    map_images,
    read_gaussians,
    standard_batches,
    standardised,
)
from statecut.lattice.model.inference import Alignments, Lattice, annealing_schedule
from statecut.lattice.model.training import train_lattice

_MOST_SWEEPS = 20
_SWEEP_TOLERANCE = 1e-4  # nats a pixel


class LatticeHMM(ImageModel):
    """Separable lattice hidden Markov model (SL-HMM), trained by variational EM or DAEM.

    One Markov chain runs along each axis, and each combination of their states has a Gaussian, so
    the model matches an image elastically by whole rows and columns. Images are arrays with as many
    axes as `n_states` has entries, and optionally channels last. They may differ in size. The
    defaults are the configuration of section 6 of Kurata et al.

    Parameters
    ----------
    n_states : tuple of int
        The number of states along each axis.
    annealing : bool
        Train by deterministic annealing EM (section 5) rather than variational EM (section 4).
        The posteriors are then annealed in scoring too.
    covariance : {"diagonal", "full"}
        Among the channels of a pixel.
    transitions : {"no-skip", "skip", "ergodic"}, matrix, or a list with one for each axis
        "skip" may pass over one state. A matrix is the one to start from, and its zeros stay.
    free_end : bool, or a list with one for each axis
        Let a chain finish in any state, as equation 6 does. By default it finishes in its last, so
        that the whole lattice covers the image.
    margins : bool
        In scoring and aligning, look for the object inside a larger frame. Training images are
        always the object alone.
    variance_floor : float
        The least variance, as a share of the training pixels' variance.
    max_iter : int
        The most iterations at each temperature.
    tol : float or None
        A temperature ends once an iteration gains fewer nats a pixel. None never ends early.
    random_state : int, Generator or None
        The default seed of `sample`. Training draws no random numbers.

    Attributes
    ----------
    means_, covariances_ : ndarray
        Each state's, with no channel axes for one channel. An edit takes effect, or raises.
    chains_ : tuple
        Each axis's `start`, `transitions` and `end`. Likewise.
    history_ : named tuple
        `objective`, `bound` and `beta` at each iteration, and `stop_reason`: "converged",
        "max_iter" or "objective fell".
    image_size_ : tuple of int
        The mean size of the training images.

    See Also
    --------
    LatticeClassifier : Recognition.
    LatticeTemplate : Registration of photographs and drawings.
    EmbeddedHMM, PixelGaussian : The paper's baselines.

    References
    ----------
    Kurata, Nankaku, Tokuda, Kitamura and Ghahramani, "Face recognition based on separable
    lattice HMMs".

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeHMM
    >>> blocks = np.array([[0, 9], [5, 2]])
    >>> images = [blocks.repeat([n, 6 - n], axis=0).repeat(3, axis=1) for n in (2, 3, 4)]
    >>> model = LatticeHMM(n_states=(2, 2)).fit(images)
    >>> model.means_.round().astype(int).tolist()
    [[0, 9], [5, 2]]
    >>> model.align(images[0]).states[0].tolist()
    [0, 0, 1, 1, 1, 1]
    """

    def __init__(
        self,
        n_states: tuple[int, ...] = (32, 32),
        annealing: bool = True,
        covariance: str = "diagonal",
        transitions: Any = "no-skip",
        free_end: bool | Sequence[bool] = False,
        margins: bool = False,
        variance_floor: float = 0.05,
        max_iter: int = 30,
        tol: float | None = 1e-4,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.n_states = n_states
        self.annealing = annealing
        self.covariance = covariance
        self.transitions = transitions
        self.free_end = free_end
        self.margins = margins
        self.variance_floor = variance_floor
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @classmethod
    def from_parameters(
        cls, n_states: tuple[int, ...], means: ArrayLike, covariances: ArrayLike, **options: Any
    ) -> Self:
        """A ready model with these states, shaped like `means_` and `covariances_`.

        One variance may serve every state. `options` go to the constructor; a chain named there
        rather than given as a matrix leaves each state with probability one half.
        """
        model, states = cls(n_states, **options), check_states(n_states)
        gaussians = Gaussians.checked(states, means, covariances)
        channels = gaussians.means.shape[-1]
        model.covariance = "full" if gaussians.full else "diagonal"
        model.image_size_ = tuple(2 * count for count in states)
        model.chains_ = new_chains(states, model.image_size_, model.transitions, model.free_end)
        model._set_gaussians(gaussians, Units.unchanged(channels))
        if standardised(gaussians)[0].least_variance() < LEAST_VARIANCE:
            raise ValueError(
                f"No variance may be under {LEAST_VARIANCE} of that of all states together, "
                "since lattices work in single precision."
            )
        return model

    def fit(self, images: Any, y: None = None) -> Self:
        """Train from a linear segmentation of each image."""
        states = check_states(self.n_states)
        check_stopping(self.max_iter, self.tol)
        checked = check_images(images, len(states))
        first = self._first_gaussians(states, checked)
        size = np.mean([image.shape[:-1] for image in checked], axis=0)
        chains = new_chains(states, size, self.transitions, self.free_end)
        check_lengths(chains, checked)
        units = Units.of(checked)
        batches = [Features.of(own, first.full) for own in standard_batches(checked, units)]

        schedules = [annealing_schedule(size, len(units.scale), 2.5)] if self.annealing else []
        # Heat can merge states that have no order, for good. Plain EM then serves as a fallback.
        if not self.annealing or any(chain.turns_back for chain in chains):
            schedules.append(np.ones(1))
        runs = [
            train_lattice(
                batches, first, chains, betas, self.variance_floor, self.max_iter, self.tol
            )
            for betas in schedules
        ]
        gaussians, self.chains_, history = max(runs, key=lambda run: run[2].bound[-1])
        self.image_size_ = tuple(round(steps) for steps in size)
        self._set_gaussians(gaussians, units)
        self._set_history(history, units.log_jacobian(checked).sum())
        return self

    def score_samples(self, images: Any) -> np.ndarray:
        """The lower bound on each image's log-likelihood (equation 9)."""
        return np.array(self._infer(images, 1.0, lambda aligned, bounds: bounds))

    def align(self, images: Any, temperature: float = 1.0) -> Any:
        """An `Alignment` for one image, or a list of them: its states, grid, box and posteriors.

        `temperature` is the 1/β of section 5. Above 1 it blurs the posteriors.
        """
        if not 1e-3 <= temperature <= 1e9:
            raise ValueError(f"temperature must be from 1e-3 to 1e9, not {temperature!r}.")
        if self._is_one_image(images):
            return self.align([images], temperature)[0]
        chains = self._parameters()[1]
        if self.margins:
            chains = tuple(map(margins.chain_with_margins, chains))

        def decode(aligned: Alignments, bounds: np.ndarray) -> list[Alignment]:
            by_image = zip(*map(aligned.posteriors, range(len(chains))), strict=True)
            return [
                Alignment.decode(posteriors, chains, bound, self.margins)
                for posteriors, bound in zip(by_image, bounds, strict=True)
            ]

        return self._infer(images, 1 / temperature, decode)

    def warp(self, images: Any) -> np.ndarray:
        """One image, or each of several, averaged into the lattice's states: shaped like `means_`.

        This undoes the image's shift and stretch. A state that holds no pixel shows its own mean.
        """
        if self._is_one_image(images):
            return self.warp([images])[0]
        gaussians = self._gaussians()
        checked, means = check_like(gaussians, images), gaussians.means
        pairs = zip(self.align(checked), checked, strict=True)
        warped = [alignment.average(image, means) for alignment, image in pairs]
        return np.reshape(warped, (len(checked), *np.shape(self.means_)))

    def sample(
        self,
        n_images: int = 1,
        size: Sequence[int] | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> np.ndarray:
        """Draw (n_images, *size) images by equation 6, without margins, at the training size."""
        (gaussians, chains), count = self._parameters(), check_count("n_images", n_images)
        size = [
            check_count("size", steps) for steps in (self.image_size_ if size is None else size)
        ]
        if len(size) != len(chains):
            raise ValueError(f"size needs {len(chains)} entries, not {len(size)}.")
        check_lengths(chains, [np.broadcast_to(0, size)])
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        paths = [sample_paths(*own, count, rng) for own in zip(chains, size, strict=True)]
        images = np.array([gaussians.draw(np.ix_(*own), rng) for own in zip(*paths, strict=True)])
        return images[..., 0] if self.n_channels_ == 1 else images

    def _state(self) -> dict[str, Any]:
        chains = [Chain(*chain)._asdict() for chain in self.chains_]
        return super()._state() | {"chains": chains, "image_size": self.image_size_}

    def _restore(self, state: Record) -> None:
        super()._restore(state)
        self.chains_ = _read_parameters(state)[1]
        size = state.array("image_size", (len(self.chains_),), np.int64, least=1)
        self.image_size_ = tuple(size.tolist())

    def _parameters(self) -> tuple[Gaussians, tuple[Chain, ...]]:
        return _read_parameters(self._attributes())

    def _is_one_image(self, images: Any) -> bool:
        self._check_fitted()
        return getattr(images, "ndim", None) == np.ndim(self.means_)

    def _infer(
        self, images: Any, beta: float, read: Callable[[Alignments, np.ndarray], Any]
    ) -> list[Any]:
        """Sweep each batch until it settles at `beta`; `read` gives a result for each image."""
        gaussians, chains = self._parameters()
        checked = check_like(gaussians, images)
        check_lengths(chains, checked)
        gaussians, units = standardised(gaussians)
        if self.margins:
            lattice = margins.lattice_with_margins(gaussians, chains)
        else:
            lattice = Lattice.of(gaussians.weights(), chains)
        # Sharp states trap the chains sooner, so they are annealed from a higher temperature.
        contrast = 4 * (1 / gaussians.variances).sum(axis=-1).mean()

        def infer(batch: np.ndarray) -> Any:
            size, betas = batch.shape[1:-1], [beta] * _MOST_SWEEPS
            if self.margins:
                features = margins.features_with_background(batch, gaussians.full)
                start = margins.locate(features, gaussians, chains)
                aligned = Alignments(features, lattice, start=start)
            else:
                aligned = Alignments(Features.of(batch, gaussians.full), lattice)
                if self.annealing:
                    warmer = annealing_schedule(size, contrast, 4)
                    betas = [*warmer[warmer < beta], *betas]
            bounds = aligned.sweep(betas, _SWEEP_TOLERANCE * prod(size))
            return read(aligned, bounds + units.log_jacobian(list(batch)))

        return map_images(infer, checked, units, BATCH_VALUES // (8 if self.margins else 1))


def _read_parameters(state: Record) -> tuple[Gaussians, tuple[Chain, ...]]:
    gaussians = read_gaussians(state)
    states = check_states(gaussians.means.shape[:-1])
    return gaussians, tuple(map(read_chain, state.parts("chains", len(states)), states))
