"""A tracked body's movements, brought to one place, heading and size so that they compare."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_MOST_FRAMES = 5000
_KEEPS_ITS_HEADING = 0.9  # the mean resultant length of the headings of a body that never turns
_DEPTH = 0.35 * np.exp(0.6j)  # how a step away from the viewer is drawn


class BodyView(NamedTuple):
    """How to draw a body. `shape` is its full Procrustes mean on the floor, as complex numbers."""

    floor: list[int]  # the file's two horizontal axes
    up: int | None
    shape: np.ndarray | None  # None for a body that is best drawn as the camera saw it

    @classmethod
    def of(cls, tracks: np.ndarray, front: int, back: int) -> "BodyView":
        """From (frames, points, 2 or 3). Up is the axis along which the pose changes least."""
        poses = _centred(tracks[:: len(tracks) // _MOST_FRAMES + 1])
        floor, up = [0, 1], None
        if tracks.shape[2] == 3:
            lasting = (poses.mean(axis=0) ** 2).sum(axis=0) / (
                (poses**2).sum(axis=1).mean(0) + 1e-300
            )
            # In a body that never turns all axes last, and the longest is taken.
            up = int((poses.var(axis=(0, 1)) * (lasting >= 0.9 * lasting.max())).argmax())
            floor = [axis for axis in range(3) if axis != up]
        flat = poses[..., floor] @ [1, 1j]
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-300
        shape = np.linalg.svd(flat, full_matrices=False)[2][0]
        headings = np.exp(1j * np.angle(flat @ shape.conj()))
        if up is None and abs(headings.mean()) > _KEEPS_ITS_HEADING:
            return cls(floor, up, None)
        # From above the head points up the page. From the side, the longest extent lies across.
        across = np.angle((shape**2).sum()) / 2
        angle = np.angle(shape[front] - shape[back]) + np.pi / 2 if up is None else across
        return cls(floor, up, shape * np.exp(-1j * angle))

    def draw(self, window: np.ndarray, n_own: int, size: float) -> np.ndarray:
        """(frames, points, 2 or 3) as complex places on the page, in units of `size`.

        The first `n_own` points are this body's, and the rest its partners'. The body starts at 0,
        facing as `shape` does, and all its later travel and turning is kept.
        """
        first = window[np.isfinite(window[:, :n_own, 0]).any(axis=1).argmax(), :n_own]
        moved = (window - _middle(first)) / size
        flat = moved[..., self.floor] @ [1, 1j]
        if self.shape is not None:
            start = _centred(first[None])[0][:, self.floor] @ [1, 1j]
            flat = flat * np.exp(-1j * np.angle(start @ self.shape.conj()))
        if self.up is None:
            return flat.conj()  # an image's y runs downward
        return flat.real + 1j * moved[..., self.up] + _DEPTH * flat.imag


def body_size(tracks: np.ndarray) -> float:
    """The median distance of the points from their centre, in the root-mean-square sense."""
    radii = np.sqrt((_centred(tracks[:: len(tracks) // _MOST_FRAMES + 1]) ** 2).sum(2).mean(1))
    return float(np.median(radii[radii > 0])) if radii.any() else 1.0


def medoid(movements: Sequence[np.ndarray]) -> int:
    """Which movement is most like the others.

    A real one is shown rather than their mean, in which left and right turns, and the phases of a
    stride, would cancel. Points that are missing count as far away.
    """
    shortest = min(map(len, movements))
    starts = np.array([own[:shortest].ravel() for own in movements])
    distances = np.array([np.abs(starts - one) for one in starts])
    far = np.fmax.reduce(distances, axis=None, initial=1.0)
    return int(np.nan_to_num(distances, nan=far).sum(axis=(1, 2)).argmin())


def _middle(points: np.ndarray) -> np.ndarray:
    seen = np.maximum(np.isfinite(points).sum(axis=-2, keepdims=True), 1)
    return np.nansum(points, axis=-2, keepdims=True) / seen


def _centred(tracks: np.ndarray) -> np.ndarray:
    return np.nan_to_num(tracks - _middle(tracks))
