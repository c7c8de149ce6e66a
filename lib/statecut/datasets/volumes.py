"""Volumes whose classes survive stretching along each axis: data for three-dimensional lattices."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from statecut.core.validation import check_count


def stretched_volumes(
    n_classes: int = 6,
    n_each: int = 10,
    size: Sequence[int] = (24, 24, 24),
    stretch: float = 0.6,
    noise: float = 0.5,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Noisy volumes, (n_classes × n_each, *size), and their labels, which cycle: 0, 1, 2...

    Every class is one smooth random texture plus a fainter texture of its own. A volume reads its
    class's texture at a speed that wanders along each axis; `stretch` is the standard deviation of
    the speed's logarithm. `size` may have any number of axes.

    Examples
    --------
    >>> from statecut.datasets.volumes import stretched_volumes
    >>> volumes, labels = stretched_volumes(n_classes=2, n_each=2, size=(8, 8, 8))
    >>> volumes.shape, labels.tolist()
    ((4, 8, 8, 8), [0, 1, 0, 1])
    """
    labels = np.tile(np.arange(check_count("n_classes", n_classes)), check_count("n_each", n_each))
    size = [check_count("size", steps, least=2) for steps in size]
    rng = np.random.default_rng(random_state)
    shared = _texture(size, rng)
    textures = [shared + 0.4 * _texture(size, rng) for _ in range(n_classes)]
    volumes = []
    for label in labels:
        places = np.meshgrid(*(_wander(steps, stretch, rng) for steps in size), indexing="ij")
        volume = ndimage.map_coordinates(textures[label], places, order=1, mode="nearest")
        volumes.append(volume + noise * rng.normal(size=size))
    return np.array(volumes), labels


def _texture(size: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=size), np.divide(size, 16), mode="wrap")
    return field / field.std()


def _wander(steps: int, stretch: float, rng: np.random.Generator) -> np.ndarray:
    """Rising places from 0 to steps - 1."""
    log_speed = np.interp(np.linspace(0, 3, steps - 1), range(4), stretch * rng.normal(size=4))
    travelled = np.r_[0, np.exp(log_speed).cumsum()]
    return travelled / travelled[-1] * (steps - 1)
