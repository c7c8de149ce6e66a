"""Photographs of any size, type and colour, brought to one square float canvas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from statecut.lattice.images import check_each_image, same_size_batches, true_colours

SIDE = 64
_VALUES_AT_ONCE = 2**16
_RED, _BLUE = 0.299, 0.114  # their shares of brightness
_DARK = 0.3  # of the mean brightness: darker pixels than this have little colour to measure


def as_images(images: Any, flat: bool = True) -> list[Any]:
    """A list, with Pillow's images as arrays of their true colours.

    One colour image stands for a list of one, if images are `flat`: of two axes.
    """
    shape: tuple[int, ...] = getattr(images, "shape", ())
    in_colour = flat and len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4
    if in_colour or isinstance(images, Image.Image):
        images = [images]
    if isinstance(images, str | bytes) or not np.iterable(images):
        raise TypeError(f"Expected an array or a list of images, not {type(images).__name__}.")
    listed = [true_colours(own) if isinstance(own, Image.Image) else own for own in images]
    if not listed:
        raise ValueError("No images were given.")
    return listed


def check_photographs(images: Any) -> list[np.ndarray]:
    """Grey, RGB and either with alpha may be mixed."""
    checked = check_each_image(as_images(images))
    for index, image in enumerate(checked):
        if image.shape[-1] > 4:
            raise ValueError(
                f"Image {index} has shape {image.shape}, but a photograph has at most 4 channels, "
                "which come last. For volumes or your own features, give the classifier a model, "
                "such as LatticeHMM(n_states=(8, 8, 8))."
            )
    return checked


def has_colour(image: np.ndarray) -> bool:
    return image.shape[-1] > 2 and bool((image[..., 1:3] != image[..., :1]).any())


def to_canvases(images: Sequence[np.ndarray], colour: bool = False, side: int = SIDE) -> np.ndarray:
    """(images, planes, side, side): brightness with least 0 and mean 1, then two planes of colour.

    The result does not depend on an image's units or offset. A blank image gives zeros.
    """
    canvases = np.zeros((len(images), 3 if colour else 1, side, side), np.float32)
    for batch in same_size_batches(images, _VALUES_AT_ONCE):
        planes = _resized(_planes(np.stack([images[i] for i in batch])), (side, side))
        if planes.shape[1] == 1:
            canvases[batch, :1] = planes
            continue
        red, green, blue = planes.swapaxes(0, 1)
        canvases[batch, 0] = luma = green + _RED * (red - green) + _BLUE * (blue - green)
        if colour:
            level = luma + _DARK * luma.mean(axis=(1, 2), keepdims=True) + 1e-9
            canvases[batch, 1], canvases[batch, 2] = (red - green) / level, (blue - green) / level
    return normalised(canvases)


def reduced(image: np.ndarray, side: int) -> np.ndarray:
    """A copy with no alpha and at most `side` pixels along an axis, in bytes or single floats."""
    if image.dtype == np.uint8 and image.shape[-1] in (1, 3) and max(image.shape[:2]) <= side:
        return image.copy()
    size = tuple(np.minimum(image.shape[:2], side).tolist())
    small = _resized(_planes(image[None]), size)[0].transpose(1, 2, 0)
    return np.rint(255 * small).astype(np.uint8) if image.dtype == np.uint8 else small.copy()


def normalised(canvases: np.ndarray) -> np.ndarray:
    """The same array, with each brightness brought to least 0 and mean 1."""
    brightness = canvases[:, 0]
    brightness -= brightness.min(axis=(1, 2), keepdims=True)
    brightness /= brightness.mean(axis=(1, 2), keepdims=True) + 1e-9
    return canvases


def _planes(images: np.ndarray) -> np.ndarray:
    """(images, 1 or 3, rows, columns) from 0 to 1, with anything transparent laid on white."""
    planes = images.transpose(0, 3, 1, 2).astype(float, order="C")
    if planes.shape[1] in (2, 4):
        planes, alpha = planes[:, :-1], planes[:, -1:]
        white = alpha.max(axis=(1, 2, 3), keepdims=True)
        planes += (white - planes) * (white - alpha) / np.where(white > 0, white, np.inf)
    low, high = (extreme(planes, axis=(1, 2, 3), keepdims=True) for extreme in (np.min, np.max))
    planes -= low
    planes *= 1 / np.where(high - low > 1e-12 * np.abs(high), high - low, np.inf)
    return planes.astype(np.float32)


def _resized(planes: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    if planes.shape[2:] == size:
        return planes
    resized = np.empty((*planes.shape[:2], *size), np.float32)
    for index in np.ndindex(planes.shape[:2]):
        picture = Image.fromarray(planes[index])
        resized[index] = np.asarray(picture.resize((size[1], size[0]), Image.Resampling.BILINEAR))
    return resized
