""" "Gauss" of Kurata et al.: an independent Gaussian at each pixel, with no states to move."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from statecut.core.validation import check_count
from statecut.lattice.images import Units, check_images, same_size_batches
from statecut.lattice.model.gaussians import pixel_features
from statecut.lattice.model.image_model import (
    BATCH_VALUES,
    ImageModel,
    check_like,
    map_images,
    standardised,
)

_MOST_CHANNELS = 4


class PixelGaussian(ImageModel):
    """An independent Gaussian at each pixel (Gaussian naive Bayes): a rigid template.

    It is the baseline "Gauss" of Kurata et al. All images must have one size.

    Parameters
    ----------
    covariance : {"diagonal", "full"}
        Among the channels of a pixel.
    variance_floor : float
        The least variance, as a share of the training pixels' variance.
    n_axes : int, optional
        2 for images and 3 for volumes. By default a third or later axis that comes last and is at
        most 4 long holds channels. It matters only for full covariances and floors.

    Attributes
    ----------
    means_, covariances_ : ndarray
        Each pixel's.

    See Also
    --------
    LatticeHMM : The same, with rows and columns that stretch.

    Examples
    --------
    >>> from statecut import PixelGaussian
    >>> PixelGaussian().fit([[[0, 4]], [[2, 8]]]).means_.round(3).tolist()
    [[1.0, 6.0]]
    """

    def __init__(
        self, covariance: str = "diagonal", variance_floor: float = 0.05, n_axes: int | None = None
    ) -> None:
        self.covariance = covariance
        self.variance_floor = variance_floor
        self.n_axes = n_axes

    def fit(self, images: Any, y: None = None) -> Self:
        """Each pixel's mean and variance."""
        if isinstance(images, Iterator):  # counting axes would use up the first image
            images = list(images)
        n_axes = _count_axes(images) if self.n_axes is None else check_count("n_axes", self.n_axes)
        checked = check_images(images, n_axes)
        size = checked[0].shape[:-1]
        _check_size(checked, size)
        gaussians, units = self._first_gaussians(size, checked), Units.of(checked)
        sums = sum(
            pixel_features(units.standardise([checked[i] for i in batch]), gaussians.full).sum(
                axis=0, dtype=float
            )
            for batch in same_size_batches(checked, BATCH_VALUES)
        )
        self._set_gaussians(gaussians.refit(np.asarray(sums), self.variance_floor), units)
        return self

    def score_samples(self, images: Any) -> np.ndarray:
        """The log-likelihood of each image."""
        gaussians, units = standardised(self._gaussians())
        checked = check_like(gaussians, images)
        _check_size(checked, gaussians.means.shape[:-1])
        weights = gaussians.weights().astype(float).ravel()

        def score(batch: np.ndarray) -> np.ndarray:
            return pixel_features(batch, gaussians.full).reshape(len(batch), -1) @ weights

        return map_images(score, checked, units) + units.log_jacobian(checked)


def _count_axes(images: Any) -> int:
    shape = np.shape(next(iter(images), ())) if np.iterable(images) else ()
    return max(2, len(shape) - (len(shape) > 2 and shape[-1] <= _MOST_CHANNELS))


def _check_size(images: list[np.ndarray], size: tuple[int, ...]) -> None:
    for index, image in enumerate(images):
        if image.shape[:-1] != size:
            raise ValueError(
                f"PixelGaussian is rigid: image {index} has size {image.shape[:-1]}, not {size}. "
                "Resize the images, or use LatticeHMM."
            )
