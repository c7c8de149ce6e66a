"""The face experiment of Kurata et al., section 6: square views, their jitter, and the splits."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from statecut.core.validation import check_count

VIEW_SIDE = 64
CROP_SIDE = 550  # the middle of the paper's crops of 500 to 600 pixels
# The paper's variation as shares of that crop: size, place down, place across.
_VARIATION = np.array([50, 20, 40]) / CROP_SIDE


class Box(NamedTuple):
    """A part of a photograph, in pixels: its centre and its extent."""

    row: float
    column: float
    height: float
    width: float


class Split(NamedTuple):
    """Images and labels to train on, and others to test on."""

    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray


def view(photograph: np.ndarray, box: Box, side: int = VIEW_SIDE) -> np.ndarray:
    """`box` resampled to `side` x `side` pixels. The photograph's edge is repeated outside it."""
    centre, half = np.array([box.row, box.column]), np.array([box.height, box.width]) / 2
    overhang = np.concatenate([half - centre, centre + half - photograph.shape, [0]])
    border = int(np.ceil(overhang.max()))
    (top, left), (bottom, right) = centre - half + border, centre + half + border
    padded = Image.fromarray(np.pad(photograph, border, mode="edge"))
    corners = (max(left, 0), max(top, 0), min(right, padded.width), min(bottom, padded.height))
    return np.asarray(padded.resize((side, side), Image.Resampling.BILINEAR, corners))


def jittered(box: Box, jitter: float, rng: np.random.Generator) -> Box:
    """`box` under `jitter` times the paper's variation: size ±9%, place ±7% across, ±4% down.

    The paper's draws are Gaussian and "almost within" those ranges. We read a range as two
    standard deviations, and clip to it.
    """
    largest = 1 / _VARIATION[0]
    if not 0 <= jitter < largest:
        raise ValueError(f"jitter must be at least 0 and under {largest:g}, not {jitter}.")
    size, down, across = jitter * _VARIATION * rng.normal(scale=0.5, size=3).clip(-1, 1)
    return Box(
        box.row + down * box.height,
        box.column + across * box.width,
        box.height * (1 + size),
        box.width * (1 + size),
    )


def jittered_views(
    photographs: np.ndarray, jitter: float, random_state: int | None = 0, side: int = VIEW_SIDE
) -> np.ndarray:
    """A view of each whole photograph in `photographs[..., row, column]`, jittered at random.

    Examples
    --------
    >>> from statecut.datasets.face_protocol import jittered_views
    >>> from statecut.datasets.orl import orl_faces
    >>> jittered_views(orl_faces()[0], jitter=1).shape
    (10, 64, 64)
    """
    rng = np.random.default_rng(random_state)
    height, width = photographs.shape[-2:]
    whole = Box(height / 2, width / 2, height, width)
    flat = photographs.reshape(-1, height, width)
    views = [view(photograph, jittered(whole, jitter, rng), side) for photograph in flat]
    return np.reshape(views, (*photographs.shape[:-2], side, side))


def split_shots(
    views: np.ndarray | Sequence[np.ndarray],
    n_train: int,
    folds: int = 1,
    random_state: int | None = 0,
) -> list[Split]:
    """Splits of `views[subject, shot]` with `n_train` shots of each subject to train on.

    The shots are shuffled once and then rotated, so that successive folds test different shots
    for as long as there are any left. Labels are the subjects' indices.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.datasets.face_protocol import split_shots
    >>> (split,) = split_shots(np.zeros((2, 3, 8, 8)), n_train=2)
    >>> split.train_labels.tolist(), split.test_labels.tolist()
    ([0, 0, 1, 1], [0, 1])
    """
    fewest = min(map(len, views))
    if not 0 < n_train < fewest:
        raise ValueError(
            f"n_train must be from 1 to {fewest - 1} with {fewest} shots, not {n_train}."
        )
    check_count("folds", folds)
    rng = np.random.default_rng(random_state)
    shuffled = [own[rng.permutation(len(own))] for own in views]
    labels, n_test = np.arange(len(views)), [len(own) - n_train for own in views]
    splits = []
    for fold in range(folds):
        rolled = [np.roll(own, fold * min(n_train, len(own) - n_train), axis=0) for own in shuffled]
        train = np.concatenate([own[:n_train] for own in rolled])
        test = np.concatenate([own[n_train:] for own in rolled])
        splits.append(Split(train, labels.repeat(n_train), test, labels.repeat(n_test)))
    return splits


class FaceSet(NamedTuple):
    """Grey photographs of people, of any sizes and in any numbers. `face_set` reads one.

    Attributes
    ----------
    name : str
    people : list of str
    photographs : list
        Indexed [person][shot].
    crop : float or None
        The side in pixels of the central square that is viewed. None views the whole photograph.
    placed : mapping
        (person, shot) to the `Box` that normalises that face, where it is known.
    left_out : tuple of str
        People with too few photographs.
    """

    name: str
    people: list[str]
    photographs: list[list[np.ndarray]]
    crop: float | None = None
    placed: Mapping[tuple[int, int], Box] = MappingProxyType({})
    left_out: tuple[str, ...] = ()

    @property
    def most_train(self) -> int:
        """The most training images that leave everybody one to test."""
        return min(map(len, self.photographs)) - 1

    def first(self, count: int) -> "FaceSet":
        """The set of the first `count` people."""
        return self._replace(people=self.people[:count], photographs=self.photographs[:count])

    def views(
        self, jitter: float, random_state: Any = 0, side: int = VIEW_SIDE
    ) -> list[np.ndarray]:
        """(shots, side, side) for each person. With no jitter, faces are normalised if possible."""
        rng = np.random.default_rng(random_state)

        def cut(person: int, shot: int, photograph: np.ndarray) -> np.ndarray:
            height, width = photograph.shape
            box = Box(height / 2, width / 2, self.crop or height, self.crop or width)
            box = jittered(box, jitter, rng) if jitter else self.placed.get((person, shot), box)
            return view(photograph, box, side)

        return [
            np.array([cut(person, *numbered) for numbered in enumerate(own)])
            for person, own in enumerate(self.photographs)
        ]

    def splits(
        self,
        n_train: int,
        jitter: float,
        folds: int = 1,
        random_state: int = 0,
        side: int = VIEW_SIDE,
    ) -> list[Split]:
        """`split_shots` of views that are jittered afresh for each fold.

        One seed divides the shots in one way, whatever the jitter, so that results can be paired.
        """
        rng = np.random.default_rng(random_state)
        return [
            split_shots(self.views(jitter, rng, side), n_train, fold + 1, random_state)[fold]
            for fold in range(check_count("folds", folds))
        ]
