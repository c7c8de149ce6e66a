"""The face experiment of Kurata et al., section 6: square views, their jitter, and the splits."""

from typing import NamedTuple

import numpy as np
from PIL import Image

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
    """A view of each whole photograph in `photographs[..., row, column]`, jittered at random."""
    rng = np.random.default_rng(random_state)
    height, width = photographs.shape[-2:]
    whole = Box(height / 2, width / 2, height, width)
    flat = photographs.reshape(-1, height, width)
    views = [view(photograph, jittered(whole, jitter, rng), side) for photograph in flat]
    return np.reshape(views, (*photographs.shape[:-2], side, side))


def split_shots(
    views: np.ndarray, n_train: int, folds: int = 1, random_state: int | None = 0
) -> list[Split]:
    """Splits of `views[subject, shot]` with `n_train` shots of each subject to train on.

    The shots are shuffled once and then rotated, so that successive folds test different shots
    for as long as there are any left. Labels are the subjects' indices.
    """
    subjects, shots = views.shape[:2]
    if not 0 < n_train < shots:
        raise ValueError(
            f"n_train must be from 1 to {shots - 1} with {shots} shots, not {n_train}."
        )
    if folds < 1:
        raise ValueError(f"folds must be at least 1, not {folds}.")
    labels = np.arange(subjects)
    order = np.random.default_rng(random_state).permuted(np.indices((subjects, shots))[1], axis=1)
    step = min(n_train, shots - n_train)
    splits = []
    for fold in range(folds):
        shuffled = views[labels[:, None], np.roll(order, fold * step, axis=1)]
        train, test = np.concatenate(shuffled[:, :n_train]), np.concatenate(shuffled[:, n_train:])
        splits.append(Split(train, labels.repeat(n_train), test, labels.repeat(shots - n_train)))
    return splits
