"""Checking users' images, and bringing them to one form: a list of (*size, channels) arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

_FARTHEST = 1e4  # standard deviations; farther still, rounding would swamp the posteriors
_CODED_MODES = ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB", "RGBX")


def check_each_image(images: Any, n_axes: int = 2) -> list[np.ndarray]:
    """Each image as a view of shape (*size, channels), in its own type. Sizes may differ."""
    if isinstance(images, str | bytes) or not np.iterable(images):
        raise TypeError(f"Expected an array or a list of images, not {type(images).__name__}.")
    checked = [_check_image(true_colours(image), i, n_axes) for i, image in enumerate(images)]
    if not checked:
        raise ValueError("No images were given.")
    return checked


def check_images(images: Any, n_axes: int = 2, channels: int | None = None) -> list[np.ndarray]:
    """Like `check_each_image`, and all must have the same number of channels."""
    checked = check_each_image(images, n_axes)
    expected = channels or checked[0].shape[-1]
    for i, image in enumerate(checked):
        if image.shape[-1] != expected:
            source = "the model was fitted on" if channels else "image 0 has"
            raise ValueError(f"Image {i} has {image.shape[-1]} channels, but {source} {expected}.")
    return checked


def true_colours(image: Any) -> np.ndarray:
    """A Pillow image's own numbers may be places in a palette, or inks."""
    if isinstance(image, Image.Image) and image.mode in _CODED_MODES:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _check_image(image: np.ndarray, index: int, n_axes: int) -> np.ndarray:
    if image.dtype.kind not in "buif":
        raise TypeError(f"Image {index} must hold real numbers, not values of type {image.dtype}.")
    if image.ndim not in (n_axes, n_axes + 1):
        hint = " To pass one image, put it in a list." if image.ndim == n_axes - 1 else ""
        raise ValueError(
            f"Image {index} has shape {image.shape}, but the model takes {n_axes} axes, "
            f"or {n_axes + 1} with channels last.{hint}"
        )
    if image.size == 0:
        raise ValueError(f"Image {index} is empty: its shape is {image.shape}.")
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        place = tuple(np.argwhere(~np.isfinite(image))[0].tolist())
        raise ValueError(f"Image {index} holds {image[place]} at {place}; values must be finite.")
    return image if image.ndim > n_axes else image[..., None]


def same_size_batches(images: Sequence[np.ndarray], most_values: int) -> Iterator[list[int]]:
    """Indices of images of one shape, in batches of about `most_values` numbers or one image."""
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for index, image in enumerate(images):
        by_shape.setdefault(image.shape, []).append(index)
    for indices in by_shape.values():
        size = max(1, most_values // images[indices[0]].size)
        for first in range(0, len(indices), size):
            yield indices[first : first + size]


class Units(NamedTuple):
    """Each channel's centre and scale. Models work on standardised pixels, in single precision."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def unchanged(cls, channels: int) -> "Units":
        return cls(np.zeros(channels), np.ones(channels))

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "Units":
        pixels = [image.reshape(-1, image.shape[-1]) for image in images]
        count = sum(map(len, pixels))
        centre = np.sum([own.sum(axis=0, dtype=float) for own in pixels], axis=0) / count
        scale = np.sqrt(sum(((own - centre) ** 2).sum(axis=0) for own in pixels) / count)
        # A constant channel has no spread of its own, so its scale follows the data's magnitude.
        varies = np.any([(own != pixels[0][0]).any(axis=0) for own in pixels], axis=0)
        magnitude = max(np.abs(centre).max(), scale.max()) or 1e-3
        scale = np.where(varies, scale, 1e-2 * magnitude)
        if not ((scale > 1e-100) & (scale < 1e100)).all():
            raise ValueError("The pixels' spread must lie between 1e-100 and 1e100: rescale them.")
        return cls(centre, scale)

    def standardise(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Images of one size, as one float32 array."""
        values = np.array(images, dtype=float)
        values -= self.centre
        values /= self.scale
        return np.clip(values, -_FARTHEST, _FARTHEST, out=values).astype(np.float32)

    def log_jacobian(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """What turns each image's log-density in standard units into that in the user's."""
        return -np.log(self.scale).sum() * np.array([image[..., 0].size for image in images])
