"""An image shifted, scaled and turned by known amounts."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import affine_transform


def moved(
    image: ArrayLike, down: float = 0, across: float = 0, scale: float = 1, rotation: float = 0
) -> np.ndarray:
    """A grey image, scaled and turned about its centre and then shifted. Its edge is repeated.

    Shifts are in pixels, and `rotation` is in degrees, anticlockwise.

    Examples
    --------
    >>> from statecut.datasets.moved import moved
    >>> moved([[0, 9, 0]], across=1).tolist()
    [[0.0, 0.0, 9.0]]
    """
    pixels = np.asarray(image, dtype=float)
    if pixels.ndim != 2 or not scale > 0:
        raise ValueError(
            f"Expected a grey image and a positive scale, not {pixels.shape}, {scale}."
        )
    cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
    back, centre = np.array([[cos, sin], [-sin, cos]]) / scale, (np.array(pixels.shape) - 1) / 2
    offset = centre - back @ (centre + np.array([down, across]))
    return affine_transform(pixels, back, offset, order=1, mode="nearest")
