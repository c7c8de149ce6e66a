"""Objects pasted on clutter, with their true boxes: data for detection."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_sample_images

CLUTTER_KINDS = ("noise", "clouds", "rectangles", "photographs", "fragments")

_Painter = Callable[[tuple[int, int], np.random.Generator], np.ndarray]


def paste_on_clutter(
    images: Sequence[np.ndarray] | np.ndarray,
    kind: str = "rectangles",
    frame: tuple[int, int] = (128, 128),
    share: tuple[float, float] = (0.4, 0.7),
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Paste each grey image at a random place in its own frame of clutter.

    Its height and its width are drawn separately, as a `share` of the frame's. The clutter spans
    the images' range of values. "fragments" are pieces of the images themselves, and
    "photographs" are crops of scikit-learn's two sample photographs.

    Returns the frames, and the boxes as (images, 2 axes, start and stop).

    Examples
    --------
    >>> frames, boxes = paste_on_clutter([np.eye(8)], frame=(32, 32), random_state=0)
    >>> frames.shape, boxes.shape
    ((1, 32, 32), (1, 2, 2))
    """
    if kind not in CLUTTER_KINDS:
        raise ValueError(f"kind must be one of {CLUTTER_KINDS}, not {kind!r}.")
    if not 0 < share[0] <= share[1] <= 1:
        raise ValueError(f"share must be a range within 0 to 1, not {share!r}.")
    rng = np.random.default_rng(random_state)
    low, high = float(min(map(np.min, images))), float(max(map(np.max, images)))
    paint = _painter(kind, [(image - low) / (high - low or 1) for image in images])
    frames, boxes = [], []
    for image in images:
        size = np.maximum(1, np.round(rng.uniform(*share, 2) * frame)).astype(int)
        top, left = start = rng.integers(0, np.subtract(frame, size) + 1)
        canvas = low + (high - low) * paint(frame, rng)
        canvas[top : top + size[0], left : left + size[1]] = _resize(image, size)
        frames.append(canvas)
        boxes.append(np.stack([start, start + size], axis=1))
    return np.array(frames), np.array(boxes)


def box_overlap(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of boxes shaped (..., axes, start and stop).

    Examples
    --------
    >>> float(box_overlap([[0, 2], [0, 2]], [[0, 2], [0, 4]]))
    0.5
    """
    a, b = np.asarray(first), np.asarray(second)
    shared = np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])
    intersection = shared.clip(0).prod(axis=-1)
    return intersection / (np.diff(a).prod((-2, -1)) + np.diff(b).prod((-2, -1)) - intersection)


def _resize(image: np.ndarray, size: Sequence[int] | np.ndarray) -> np.ndarray:
    picture = Image.fromarray(np.asarray(image, np.float32))
    return np.array(picture.resize((size[1], size[0]), Image.Resampling.BILINEAR), float)


def _painter(kind: str, images: list[np.ndarray]) -> _Painter:
    if kind == "noise":
        return lambda frame, rng: rng.random(frame)
    if kind == "clouds":
        return _clouds
    if kind == "rectangles":
        return lambda frame, rng: _patches(frame, rng, lambda size: rng.random())
    if kind == "fragments":
        return lambda frame, rng: _patches(frame, rng, lambda size: _crop(images, size, 0.3, rng))
    photographs = [photograph.mean(axis=2) / 255 for photograph in load_sample_images().images]
    return lambda frame, rng: _crop(photographs, frame, rng.uniform(0.4, 0.8), rng)


def _clouds(frame: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=frame), min(frame) / 32)
    return (field - field.min()) / np.ptp(field)


def _patches(
    frame: tuple[int, int],
    rng: np.random.Generator,
    fill: Callable[[tuple[int, ...]], np.ndarray | float],
) -> np.ndarray:
    canvas = np.full(frame, 0.5)
    for _ in range(150):
        size = np.ceil(rng.uniform(0.05, 0.3, 2) * frame).astype(int)
        start = rng.integers(1 - size, frame)
        patch = canvas[tuple(map(slice, start.clip(0), start + size))]
        patch[:] = fill(patch.shape)
    return canvas


def _crop(
    sources: list[np.ndarray], size: Sequence[int], share: float, rng: np.random.Generator
) -> np.ndarray:
    source = sources[rng.integers(len(sources))]
    extent = np.ceil(np.multiply(source.shape, share)).astype(int)
    start = rng.integers(0, source.shape - extent + 1)
    return _resize(source[tuple(map(slice, start, start + extent))], size)
