"""What held-out training images say: whether to mirror, and how sure the scores should make us."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from statecut.core.threads import map_threads
from statecut.lattice.features import mirrored
from statecut.lattice.recognition.cross_validation import deal_folds
from statecut.lattice.recognition.metric import Metric, class_means

_FOLDS, _ENOUGH_HELD_OUT = 4, 100
_SHARPNESSES = np.geomspace(5, 160, 36)
# What is assumed with one image a class. Otherwise the sharpness has a log-normal prior about it.
_PRIOR_SHARPNESS, _PRIOR_SPREAD = 50.0, 0.35
_LEAST_THRESHOLD = 0.17  # about 1 stranger in 20 scores more than this for some class
_CLEAR_MATCH = 0.38  # of a training image's score for its own class
_FEW = 0.05  # of the classes


class Calibration(NamedTuple):
    mirror: bool
    sharpness: float  # turns scores into log-probabilities
    threshold: float  # halfway from a stranger's usual score, 0, to that of the right person


def calibrate(
    described: np.ndarray, classes: np.ndarray, mirror: bool | str, whiten: bool
) -> Calibration:
    """The settings with the least held-out log loss, or the priors when no image can be held out.

    `described` is (images, 1 + copies, ...), and an image is held out with all its copies.
    """
    folds = _folds(classes)
    if not folds:
        if mirror == "auto":
            mirror = not _mirror_swaps_classes(described, classes, whiten)
        return Calibration(bool(mirror), _PRIOR_SHARPNESS, _LEAST_THRESHOLD)

    def held_out_scores(trial: tuple[bool, np.ndarray]) -> np.ndarray:
        choice, out = trial
        return _scores(described[~out], classes[~out], described[out, 0], choice, whiten)

    choices = [True, False] if mirror == "auto" else [bool(mirror)]
    trials = [(choice, held_out) for choice in choices for held_out in folds]
    truth = np.concatenate([classes[held_out] for held_out in folds])
    own = np.arange(len(truth)), truth
    by_choice = np.split(np.concatenate(map_threads(held_out_scores, trials)), len(choices))
    losses = 0.5 * (np.log(_SHARPNESSES / _PRIOR_SHARPNESS) / _PRIOR_SPREAD) ** 2 - [
        [log_softmax(sharpness * scores, axis=1)[own].sum() for sharpness in _SHARPNESSES]
        for scores in by_choice
    ]
    choice, best = np.unravel_index(losses.argmin(), losses.shape)
    threshold = max(float(np.median(by_choice[choice][own])) / 2, _LEAST_THRESHOLD)
    return Calibration(choices[choice], float(_SHARPNESSES[best]), threshold)


def _mirror_swaps_classes(described: np.ndarray, classes: np.ndarray, whiten: bool) -> bool:
    """Whether mirror images pass for other classes, as b does for d."""
    probes = np.concatenate([described[:, 0], mirrored(described[:, 0])])
    plain, flipped = np.split(_scores(described, classes, probes, False, whiten), 2)
    clear = flipped.max(axis=1) > _CLEAR_MATCH * plain.max(axis=1)
    swapped = clear & (flipped.argmax(axis=1) != classes)
    return bool(swapped.mean() > _FEW)


def _scores(
    described: np.ndarray, classes: np.ndarray, probes: np.ndarray, mirror: bool, whiten: bool
) -> np.ndarray:
    flat, flat_classes = np.concatenate(described), classes.repeat(described.shape[1])
    metric = Metric.learn(flat, flat_classes, mirror, whiten)
    return metric.scores(probes, metric.templates(class_means(flat, flat_classes)))


def _folds(classes: np.ndarray) -> list[np.ndarray]:
    """Masks of images to hold out in turn. Every class keeps an image, so there may be none."""
    fold_of = deal_folds(classes, _FOLDS)
    folds: list[np.ndarray] = []
    for fold in range(fold_of.max() + 1):
        if np.sum(folds) < _ENOUGH_HELD_OUT:
            folds.append(fold_of == fold)
    return folds
