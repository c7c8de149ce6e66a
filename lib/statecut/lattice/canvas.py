"""Photographs of any size, type and colour, brought to one square float canvas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from statecut.lattice.images import _check_image

SIDE = 64
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_DARK = 0.3  # of the mean brightness: darker pixels than this have little colour to measure


def check_photographs(images: Any) -> list[np.ndarray]:
    """As `check_images`, but grey, RGB and either with alpha may be mixed."""
    checked = [_check_image(np.asarray(image), i, 2) for i, image in enumerate(images)]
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
    for canvas, image in zip(canvases, images, strict=True):
        planes = [_resized(plane, side) for plane in _planes(image)]
        if len(planes) == 1:
            canvas[0] = planes[0]
            continue
        red, green, blue = planes
        canvas[0] = _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue
        if colour:
            canvas[1:] = [red - green, blue - green] / (canvas[0] + _DARK * canvas[0].mean() + 1e-9)
    brightness = canvases[:, 0]
    brightness -= brightness.min(axis=(1, 2), keepdims=True)
    brightness /= brightness.mean(axis=(1, 2), keepdims=True) + 1e-9
    return canvases


def _planes(image: np.ndarray) -> np.ndarray:
    """One or three planes from 0 to 1, with anything transparent laid on white."""
    if image.shape[-1] in (2, 4):
        alpha = image[..., -1:].astype(float)
        white = alpha.max()
        image = white + (image[..., :-1] - white) * alpha / white if white > 0 else image[..., :-1]
    planes = (image if has_colour(image) else image[..., :1]).transpose(2, 0, 1)
    low, high = float(planes.min()), float(planes.max())
    if high - low <= 1e-12 * abs(high):
        return np.zeros(planes.shape, np.float32)
    return (np.subtract(planes, low, dtype=float) / (high - low)).astype(np.float32)


def _resized(plane: np.ndarray, side: int) -> np.ndarray:
    if plane.shape == (side, side):
        return plane
    return np.asarray(Image.fromarray(plane).resize((side, side), Image.Resampling.BILINEAR))
