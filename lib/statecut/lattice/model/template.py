"""A template learnt from a pile of images, to which any image can be brought."""

from collections.abc import Sequence
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.core.threads import map_threads, serial_blas
from statecut.core.validation import check_count
from statecut.lattice.canvas import check_photographs
from statecut.lattice.model.registration import (
    Registration,
    in_pixels,
    to_image,
    to_template,
    warped,
)

LEAST_SIDE = 8  # pixels; it also tells one colour image from several grey ones
MOST_VALUES = 2**31  # in the result of one `warp`
_MOST_LEARNT = 100  # images


class LatticeTemplate(Model):
    """Non-rigid groupwise image registration (congealing, or atlas building).

    `fit` learns the mean shape and look of images that show one kind of thing, with no landmarks
    and no labels. An image is aligned with that template by a separable lattice HMM, which finds
    its shift and stretch, and then by a local warp (discrete optical flow) from coarse to fine.
    Images may be photographs or drawings, of any sizes and units, grey or colour.

    Attributes
    ----------
    template_ : ndarray
        The mean of the warped training images, in their units, at the size of the largest. It is a
        picture of the model, and read-only.

    See Also
    --------
    LatticeHMM : The separable alignment alone, as a probabilistic model.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeTemplate
    >>> square = np.pad(np.ones((20, 20)), 22)
    >>> shifted = np.roll(square, (5, -8), axis=(0, 1))
    >>> template = LatticeTemplate().fit([square, shifted])
    >>> template.transfer([[22, 22]], square, shifted).round().tolist()
    [[27.0, 14.0]]
    >>> template.warp([square, shifted]).shape
    (2, 64, 64)
    """

    def fit(self, images: Any, y: None = None) -> Self:
        """One image is enough. Of more than 100, that many are taken at even steps."""
        checked = _checked(images)
        size = max((image.shape[:2] for image in checked), key=prod)
        channels = _common_channels(checked)
        chosen = np.linspace(0, len(checked) - 1, min(len(checked), _MOST_LEARNT))
        sample = [checked[round(place)] for place in chosen]
        with serial_blas:
            registration, fields = Registration.learn(sample, max(size))

        total, weight = np.zeros((*size, channels)), np.zeros((*size, 1))
        for image, field in zip(sample, fields[:, None], strict=True):
            seen = _in_frame(field, size)[..., None] + 1e-6  # a repeated edge is the last resort
            total += seen * _warp(image, field, size, channels)
            weight += seen
        self._keep(registration, (total / weight).astype(_float_type(sample)))
        return self

    def transfer(self, points: ArrayLike, source: Any, target: Any) -> np.ndarray:
        """Carry points from one image to the same places of another.

        Both are aligned with the template, and then with each other.

        Parameters
        ----------
        points : array of shape (..., 2)
            (row, column) in the source; (0, 0) is its first pixel's centre. NaN stays NaN.
        source, target : image or None
            None stands for `template_`.

        Returns
        -------
        ndarray
            (row, column) in the target, shaped like `points`.
        """
        self._check_fitted()
        given = np.array(points, dtype=float)
        if given.shape[-1:] != (2,):
            raise ValueError(f"points must be (row, column) pairs, not of shape {given.shape}.")
        if (np.abs(given) > 1e9).any():
            raise ValueError("points must be finite pixel positions, or NaN where unknown.")
        ends = _one(source, "source"), _one(target, "target")
        source_size, target_size = (
            (self._picture if own is None else own).shape[:2] for own in ends
        )
        with serial_blas:  # whose rounding would otherwise depend on the cores, and move the field
            source_field, target_field = self._fields(*ends)
        known = ~np.isnan(given).any(axis=-1)
        places = to_template(source_field, (given[known] + 0.5) / source_size)
        carried = np.full(given.shape, np.nan)
        carried[known] = to_image(target_field, places) * target_size - 0.5
        return carried

    def warp(self, images: Any, size: Sequence[int] | None = None) -> np.ndarray:
        """One image, or each of several, resampled from its own pixels into the template's frame.

        Parameters
        ----------
        images : image, or an array or list of them
            If they differ in their channels, all become RGB or all grey, with no alpha.
        size : (rows, columns), optional
            By default that of `template_`. Give it for images that are larger than those of `fit`.

        Returns
        -------
        ndarray
            Floats in the images' units. An image's edge is repeated where it does not reach.
        """
        self._check_fitted()
        if _is_one_image(images):
            return self.warp([images], size)[0]
        checked = _checked(images)
        size = self.template_.shape[:2] if size is None else _check_size(size)
        shape = (len(checked), *size, _common_channels(checked))
        if prod(shape) > MOST_VALUES:
            raise ValueError(
                f"The result, of shape {shape}, is past the limit of {MOST_VALUES:,} values. "
                "Warp fewer images at a time, or give a smaller size."
            )
        result = np.empty(shape, _float_type(checked))

        def fill(index: int) -> None:
            field = self._registration.field(checked[index])
            result[index] = _warp(checked[index], field, size, shape[-1])

        map_threads(fill, range(len(checked)))
        return result[..., 0] if shape[-1] == 1 else result

    @property
    def template_(self) -> np.ndarray:
        self._check_fitted()
        picture = self._picture[..., 0] if self._picture.shape[-1] == 1 else self._picture.view()
        picture.flags.writeable = False
        return picture

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_picture")

    def _keep(self, registration: Registration, picture: np.ndarray) -> None:
        self._registration, self._picture = registration, picture

    def _fields(self, source: np.ndarray | None, target: np.ndarray | None) -> Sequence[np.ndarray]:
        if source is not None and target is not None:
            return self._registration.paired_fields(source, target)
        still = np.zeros((1, 2, 2, 2), np.float32)
        return [still if own is None else self._registration.field(own) for own in (source, target)]

    def _state(self) -> dict[str, Any]:
        return {
            "template": self._picture,
            "template_shape": self._picture.shape,
            **self._registration.state(),
        }

    def _restore(self, state: Record) -> None:
        kind = _float_type([np.asarray(state.value("template"))])
        shape = tuple(state.array("template_shape", (3,), np.int64).tolist())
        picture = state.array("template", shape, kind)
        if min(picture.shape[:2]) < LEAST_SIDE or not 1 <= picture.shape[2] <= 4:
            state.refuse("template", f"must be an image, not of shape {picture.shape}")
        self._keep(Registration.read(state), picture)

    def _summary(self) -> dict[str, object]:
        rows, columns, channels = self._picture.shape
        cells = max(self._registration.maps)
        return {
            "Template": f"{rows} × {columns}",
            "Channels": channels,
            "Finest warp": f"{cells} × {cells} cells",
        }


def _is_one_image(images: Any) -> bool:
    shape: tuple[int, ...] = getattr(images, "shape", ())
    return isinstance(images, Image.Image) or len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)


def _checked(images: Any) -> list[np.ndarray]:
    checked = check_photographs([images] if _is_one_image(images) else images)
    for index, image in enumerate(checked):
        if min(image.shape[:2]) < LEAST_SIDE:
            raise ValueError(
                f"Image {index} has {image.shape[0]} × {image.shape[1]} pixels, but registration "
                f"needs {LEAST_SIDE} or more along each side. Channels come last."
            )
    return checked


def _one(image: Any, name: str) -> np.ndarray | None:
    try:
        return None if image is None else _checked([image])[0]
    except (TypeError, ValueError) as error:
        raise type(error)(f"The {name} must be one image. {error}") from None


def _check_size(size: Any) -> tuple[int, ...]:
    if np.shape(size) != (2,):
        raise ValueError(f"size must be (rows, columns), not {size!r}.")
    return tuple(check_count("size", steps, LEAST_SIDE) for steps in size)


def _float_type(images: Sequence[np.ndarray]) -> np.dtype:
    return np.result_type(np.float32, *{image.dtype for image in images})


def _common_channels(images: Sequence[np.ndarray]) -> int:
    counts = {image.shape[-1] for image in images}
    return counts.pop() if len(counts) == 1 else 3 if max(counts) > 2 else 1


def _warp(image: np.ndarray, field: np.ndarray, size: Sequence[int], channels: int) -> np.ndarray:
    """(*size, channels), or one channel that stands for them all."""
    values = image.astype(_float_type([image]))
    if image.shape[-1] in (2, 4) and image.shape[-1] != channels:
        values, alpha = values[..., :-1], values[..., -1:]
        white = alpha.max()
        values += (white - values) * (white - alpha) / (white or np.inf)
    least, spread = values.min(), np.ptp(values) or 1  # the kernel has single precision
    planes = ((values - least) / spread).transpose(2, 0, 1).astype(np.float32, order="C")
    if planes.shape[1:] != tuple(size):
        resized = (
            Image.fromarray(own).resize((size[1], size[0]), Image.Resampling.BILINEAR)
            for own in planes
        )
        planes = np.array(list(resized))
    return warped(planes[None], field)[0].transpose(1, 2, 0) * spread + least


def _in_frame(field: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Which of the template's pixels the image shows."""
    down, across = in_pixels(field, size)[0]
    rows, columns = np.ogrid[: size[0], : size[1]]
    return (abs(rows + down + 0.5 - size[0] / 2) <= size[0] / 2) & (
        abs(columns + across + 0.5 - size[1] / 2) <= size[1] / 2
    )
