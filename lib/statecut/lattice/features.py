"""Local image features that survive changes of light, as scikit-learn transformers."""

from functools import cache
from math import prod
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.utils import Tags, TransformerTags

from statecut.core.model import Model
from statecut.core.threads import map_threads
from statecut.kernels.lattice.blur import Band, blur
from statecut.kernels.lattice.local_features import normalise_groups, pool_responses
from statecut.lattice.canvas import SIDE, check_photographs, to_canvases

Batched = TypeVar("Batched", np.ndarray, list[np.ndarray])

N_EDGES = 8
GREY_CHANNELS = 17  # edges, ridges and brightness; two channels of colour may follow
_BATCH = 32  # images: some milliseconds of work, in a few megabytes
# The channel that each one becomes in a mirror.
_MIRRORED = np.array([4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 11, 10, 12, 13, 15, 14, 16, 17, 18])
_BLACK_LEVEL = 0.1  # keeps the square root from magnifying the noise of the darkest pixels
_CONTRAST_REACH = 2.0  # cells
_CONTRAST_FLOOR = 0.5  # of the image's mean contrast
_BRIGHTNESS_WEIGHT = 0.5
_COLOUR_WEIGHT = 0.3


def in_batches(items: Batched) -> list[Batched]:
    return [items[first : first + _BATCH] for first in range(0, len(items), _BATCH)]


def local_features(canvases: np.ndarray) -> np.ndarray:
    """(images, cells, cells, channels), a cell for every 2 × 2 pixels of the canvases.

    Eight channels hold the strength of edges by direction, and eight that of valleys and crests.
    Each group is divided by its contrast nearby, and square roots even out the variances.
    """
    _, planes, side, _ = canvases.shape
    cells = side // 2
    amplitude = np.sqrt(canvases[:, 0] + np.float32(_BLACK_LEVEL))
    features = edges_and_ridges(amplitude, GREY_CHANNELS - 1 + planes)
    features[..., GREY_CHANNELS - 1] = _BRIGHTNESS_WEIGHT * blurred(amplitude, 1.1, cells)
    colours = _COLOUR_WEIGHT * blurred(canvases[:, 1:], 1.1, cells)
    features[..., GREY_CHANNELS:] = colours.transpose(0, 2, 3, 1)
    return features


def edges_and_ridges(images: np.ndarray, channels: int = 2 * N_EDGES) -> np.ndarray:
    """The first 16 channels of `local_features`, of images (n, side, side). Others are not set.

    Eight `channels` are the ridges alone.
    """
    count, cells = len(images), images.shape[1] // 2
    if images.shape[1:] != (2 * cells, 2 * cells) or not cells or channels < N_EDGES:
        raise ValueError(f"Images must be square, with an even side, not {images.shape[1:]}.")
    features = np.empty((count, cells, cells, channels), np.float32)
    energies = np.empty((count, min(channels // N_EDGES, 2), cells, cells), np.float32)
    pool_responses(np.ascontiguousarray(images, np.float32), features, energies)
    floors = _CONTRAST_FLOOR * energies.mean(axis=(2, 3), keepdims=True) + np.float32(1e-3)
    normalise_groups(features, blurred(energies, _CONTRAST_REACH) + floors)
    return features


def without_light(grey: np.ndarray, detail: float = 1.0, floor: float = 0.1) -> np.ndarray:
    """Brightness (n, rows, columns) with least 0 and mean 1, as it would look under any light.

    As in Tan and Triggs's preprocessing, a low power turns light into a summand, and a high-pass
    filter of `detail` pixels removes it. Division by the contrast nearby then lifts the shadows,
    down to a `floor`, which is a share of the mean contrast.
    """
    fine = grey + np.float32(0.01)
    fine **= np.float32(0.2)  # in place, since fresh memory would cost more than the arithmetic
    fine -= blurred(fine, detail)
    contrast = blurred(np.abs(fine), 1 + detail)
    contrast += floor * contrast.mean(axis=(1, 2), keepdims=True) + np.float32(1e-4)
    return np.divide(fine, contrast, out=fine)


def mirrored(features: np.ndarray) -> np.ndarray:
    """The features (..., columns, channels) that the mirror image would have."""
    return features[..., ::-1, :].take(_MIRRORED[: features.shape[-1]], axis=-1)


@cache
def blur_matrix(steps: int, cells: int, deviation: float) -> np.ndarray:
    """The (cells, steps) matrix of a Gaussian blur that is read at the centres of equal cells."""
    centres = (np.arange(cells) + 0.5) * steps / cells - 0.5
    distances = (centres[:, None] - np.arange(steps)) / deviation
    weights = np.exp(-0.5 * distances**2) * (np.abs(distances) < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def blurred(planes: np.ndarray, deviation: float, side: int | None = None) -> np.ndarray:
    """A Gaussian blur of the last two axes, read at `side` places along each if that is given."""
    *others, rows, columns = planes.shape
    bands = (_band(steps, side or steps, deviation) for steps in (rows, columns))
    out = np.empty((prod(others), side or rows, side or columns), np.float32)
    blur(np.ascontiguousarray(planes, np.float32).reshape(len(out), rows, columns), *bands, out)
    return out.reshape(*others, *out.shape[1:])


@cache
def _band(steps: int, cells: int, deviation: float) -> Band:
    return Band.of(blur_matrix(steps, cells, deviation))


class GreyCanvas(Model):
    """Any photographs to one array (images, side, side) of grey levels with least 0 and mean 1.

    A stateless scikit-learn transformer. Sizes, units, types and colour may be mixed.

    Parameters
    ----------
    side : int
        Each image is first resized to this many pixels a side. It must be even.

    Examples
    --------
    >>> import numpy as np
    >>> GreyCanvas(16).transform([np.eye(20), np.ones((9, 30, 3))]).shape
    (2, 16, 16)
    """

    def __init__(self, side: int = SIDE) -> None:
        self.side = side

    def fit(self, images: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, images: Any) -> np.ndarray:
        if not isinstance(self.side, Integral) or self.side % 2 or not 8 <= self.side <= 1024:
            raise ValueError(f"side must be an even number from 8 to 1024, not {self.side!r}.")
        checked = check_photographs(images)
        batches = in_batches(checked)
        return np.concatenate(
            map_threads(lambda batch: self._convert(to_canvases(batch, side=self.side)), batches)
        )

    def fit_transform(self, images: Any, y: Any = None) -> np.ndarray:
        """As `transform`. scikit-learn's mixin would try to make a table of the images."""
        return self.transform(images)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each number of a transformed image, in the order of `ravel`."""
        count = self.transform([np.zeros((2, 2))]).size
        return np.array([f"{type(self).__name__.lower()}{k}" for k in range(count)], object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Images are no table, so they stay an array in a pipeline that asks for DataFrames."""
        return self

    def _convert(self, canvases: np.ndarray) -> np.ndarray:
        return canvases[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags


class LocalFeatures(GreyCanvas):
    """Any photographs to (images, side / 2, side / 2, 17): edges, ridges and brightness.

    Dense, contrast-normalised descriptors in the manner of HOG and SIFT.

    Parameters
    ----------
    side : int
        Each image is first resized to this many pixels a side. It must be even.

    Examples
    --------
    >>> import numpy as np
    >>> LocalFeatures(16).transform([np.eye(20), np.ones((9, 30, 3))]).shape
    (2, 8, 8, 17)
    """

    def _convert(self, canvases: np.ndarray) -> np.ndarray:
        return local_features(canvases)


class GradientOrientations(GreyCanvas):
    """Any photographs to (images, side / 2, side / 2, 8): the strength of edges by direction.

    Histograms of oriented gradients (HOG), one for every 2 × 2 pixels.

    Parameters
    ----------
    side : int
        Each image is first resized to this many pixels a side. It must be even.

    Examples
    --------
    >>> import numpy as np
    >>> GradientOrientations(16).transform([np.eye(20), np.ones((9, 30, 3))]).shape
    (2, 8, 8, 8)
    """

    def _convert(self, canvases: np.ndarray) -> np.ndarray:
        return local_features(canvases)[..., :N_EDGES]
