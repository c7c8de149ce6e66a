"""A grid of Gaussian states: their features, weights and M-step, diagonal or full."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statecut.kernels.lattice.gaussian_states import (
    LEAST_COUNT,
    diagonal_weights,
    expand_features,
    fit_diagonal,
)


class Gaussians(NamedTuple):
    """Means (*states, channels), with variances of that shape or (*states, channels, channels)."""

    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def standard(cls, states: tuple[int, ...], channels: int, full: bool = False) -> "Gaussians":
        unit = np.eye(channels) if full else np.ones(channels)
        return cls(np.zeros((*states, channels)), np.tile(unit, states + (1,) * unit.ndim))

    @classmethod
    def checked(
        cls, states: tuple[int, ...], means: ArrayLike, covariances: ArrayLike
    ) -> "Gaussians":
        """From a user's arrays, which may leave out the channel axes or give one variance."""
        centres, spreads = np.array(means, float), np.array(covariances, float)
        if centres.shape[: len(states)] != states or centres.ndim > len(states) + 1:
            raise ValueError(f"means must have shape {states}, then channels, not {centres.shape}.")
        if spreads.shape not in ((), centres.shape, centres.shape + centres.shape[len(states) :]):
            raise ValueError(f"covariances of shape {spreads.shape} do not match the means.")
        if not (np.isfinite(centres).all() and np.isfinite(spreads).all()):
            raise ValueError("means and covariances must be finite.")
        full = spreads.ndim > centres.ndim and centres.shape[-1] > 1
        centres = centres.reshape(*states, -1)
        if not full:
            spreads = np.resize(spreads, centres.shape)
        gaussians = cls(centres, (spreads + spreads.mT) / 2 if full else spreads)
        if gaussians.least_variance() <= 0:
            raise ValueError("covariances must be positive definite.")
        return gaussians

    @property
    def full(self) -> bool:
        return self.covariances.ndim > self.means.ndim

    @property
    def variances(self) -> np.ndarray:
        return self.covariances.diagonal(axis1=-2, axis2=-1) if self.full else self.covariances

    def least_variance(self) -> float:
        return (np.linalg.eigvalsh(self.covariances) if self.full else self.covariances).min()

    def weights(self) -> np.ndarray:
        """(*states, features) float32, whose product with a pixel's features is its log-density."""
        *states, channels = self.means.shape
        if self.full:
            return self._full_weights()
        weights = np.empty((self.means.size // channels, 1 + 2 * channels), np.float32)
        diagonal_weights(*(array.reshape(-1, channels) for array in self), weights)
        return weights.reshape(*states, -1)

    def linear_weights(self) -> np.ndarray:
        """Without those of the squares, which do not move the alignment if states share them."""
        return self.weights()[..., : 1 + self.means.shape[-1]].copy()

    def _full_weights(self) -> np.ndarray:
        precisions = np.linalg.inv(self.covariances)
        linear = (precisions @ self.means[..., None])[..., 0]
        log_determinants = np.linalg.slogdet(2 * np.pi * self.covariances).logabsdet
        constant = -0.5 * (log_determinants + (linear * self.means).sum(axis=-1))
        i, j = np.triu_indices(self.means.shape[-1])
        quadratic = precisions[..., i, j] * np.where(i == j, -0.5, -1.0)
        return np.concatenate([constant[..., None], linear, quadratic], axis=-1, dtype=np.float32)

    def draw(self, states: tuple[np.ndarray, ...], rng: np.random.Generator) -> np.ndarray:
        """A pixel from each of the states that an index picks out of the grid."""
        means = self.means[states]
        noise = rng.normal(size=means.shape)
        if self.full:
            return means + (np.linalg.cholesky(self.covariances)[states] @ noise[..., None])[..., 0]
        return means + np.sqrt(self.covariances)[states] * noise

    def refit(self, sums: np.ndarray, floor: float) -> "Gaussians":
        """The M-step from sums (*states, features), with no variance under `floor` anywhere.

        A state that holds no pixels stays as it is. So do all variances, given sums of no squares.
        """
        shape, channels = self.means.shape, self.means.shape[-1]
        if sums.shape[-1] == 1 + channels:
            counts, means = sums[..., :1], self.means.copy()
            np.divide(sums[..., 1:], counts, out=means, where=counts > LEAST_COUNT)
            return Gaussians(means, self.covariances)
        if not self.full:
            flat = self.means.reshape(-1, channels), self.covariances.reshape(-1, channels)
            means, covariances = fit_diagonal(sums.reshape(-1, sums.shape[-1]), floor, *flat)
            return Gaussians(means.reshape(shape), covariances.reshape(shape))
        means, covariances = self.means.copy(), self.covariances.copy()
        seen = sums[..., 0] > LEAST_COUNT
        moments = sums[seen] / sums[seen][:, :1]
        means[seen] = mean = moments[:, 1 : 1 + channels]
        i, j = np.triu_indices(channels)
        upper = np.zeros_like(covariances[seen])
        upper[:, i, j] = moments[:, 1 + channels :] - mean[:, i] * mean[:, j]
        values, vectors = np.linalg.eigh(upper, UPLO="U")
        covariances[seen] = (vectors * np.maximum(values, floor)[:, None]) @ vectors.mT
        return Gaussians(means, covariances)


def count_features(channels: int, full: bool) -> int:
    return 1 + channels + (channels * (channels + 1) // 2 if full else channels)


def pixel_features(images: np.ndarray, full: bool) -> np.ndarray:
    """From float32 (..., channels), each pixel's features: (..., features)."""
    channels = images.shape[-1]
    features = np.ones((count_features(channels, full), images.size // channels), np.float32)
    one_line = features[1:].reshape(1, 1, 1, 1, -1, features.shape[1])
    expand_features(images.reshape(1, 1, -1, 1, channels), full, one_line, 0)
    return features.T.reshape(*images.shape[:-1], -1)


class Features(NamedTuple):
    """Images of one size, as the lattice kernels take them."""

    values: np.ndarray  # (images, axes, pixels × features) float32; see kernels.lattice.products
    size: tuple[int, ...]

    @classmethod
    def of(cls, images: np.ndarray, full: bool = False) -> "Features":
        """From (images, *size, channels). Values should be of about unit size."""
        images = np.require(images, np.float32, ["C", "W"])
        count, *size, channels = images.shape
        n_features = count_features(channels, full) - 1
        values = np.empty((count, len(size), images[0].size // channels * n_features), np.float32)
        for axis, steps in enumerate(size):
            outer = int(np.prod(size[:axis]))
            pixels = images.reshape(count, outer, steps, -1, channels)
            lines = values.reshape(count, len(size), outer, -1, n_features, steps)
            expand_features(pixels, full, lines, axis)
        return cls(values, tuple(size))

    @classmethod
    def linear(cls, images: np.ndarray) -> "Features":
        """Without the squares, for `Gaussians.linear_weights`: half the work."""
        count, *size, _ = images.shape
        values = np.empty((count, len(size), images[0].size), np.float32)
        for axis in range(len(size)):
            lines = np.moveaxis(images, 1 + axis, -1)
            values[:, axis].reshape(lines.shape)[:] = lines
        return cls(values, tuple(size))
