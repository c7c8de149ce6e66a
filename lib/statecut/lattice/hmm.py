"""The separable lattice HMM of paper B."""

from typing import Any, Self

import numpy as np

from statecut.lattice.chains import check_lengths, new_chain
from statecut.lattice.gaussians import Features
from statecut.lattice.image_model import (
    ImageModel,
    check_states,
    check_stopping,
    map_images,
    standard_batches,
)
from statecut.lattice.images import Units, check_images
from statecut.lattice.inference import Alignments, Gallery
from statecut.lattice.training import train_lattice


class LatticeHMM(ImageModel):
    """One Markov chain along each axis, and a Gaussian for each combination of their states."""

    def __init__(
        self,
        n_states: tuple[int, ...] = (32, 32),
        annealing: bool = True,
        covariance: str = "diagonal",
        variance_floor: float = 0.01,
        max_iter: int = 30,
        tol: float | None = 1e-4,
    ) -> None:
        self.n_states = n_states
        self.annealing = annealing
        self.covariance = covariance
        self.variance_floor = variance_floor
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, images: Any, y: None = None) -> Self:
        states = check_states(self.n_states)
        check_stopping(self.max_iter, self.tol)
        checked = check_images(images, len(states))
        size = np.mean([image.shape[:-1] for image in checked], axis=0)
        chains = [new_chain(count, steps) for count, steps in zip(states, size, strict=True)]
        check_lengths(chains, checked)
        units = Units.of(checked)
        gaussians = self._first_gaussians(states, len(units.scale))
        gaussians, self.chains_, self.history_ = train_lattice(
            [Features.of(batch, gaussians.full) for batch in standard_batches(checked, units)],
            gaussians,
            chains,
            np.geomspace(0.01, 1, 5) if self.annealing else [1.0],
            self.variance_floor,
            self.max_iter,
            None if self.tol is None else self.tol * size.prod() * len(checked),
        )
        self._set_gaussians(gaussians, units)
        return self

    def score_samples(self, images: Any) -> np.ndarray:
        checked = self._check_like_training(images)
        check_lengths(self.chains_, checked)
        gaussians, units = self._standard_gaussians()
        gallery = Gallery.of(gaussians.weights()[None], [self.chains_])
        betas = [0.01, 0.03, 0.1, 0.3] + [1.0] * 10

        def score(batch: np.ndarray) -> np.ndarray:
            return Alignments(Features.of(batch, gaussians.full), gallery).sweep(betas, 0.5)

        return map_images(score, checked, units) + units.log_jacobian(checked)
