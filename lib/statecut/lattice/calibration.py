"""What held-out training images say: whether to mirror, and how sure the scores should make us."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from statecut.core.threads import map_threads
from statecut.lattice.cross_validation import deal_folds
from statecut.lattice.metric import Metric, class_means

_FOLDS, _ENOUGH_HELD_OUT = 4, 100
_SHARPNESSES = np.geomspace(4, 400, 100)
# What is assumed with one image a class. Otherwise the sharpness has a log-normal prior about it.
_PRIOR_SHARPNESS, _PRIOR_SPREAD = 40.0, 0.35
_LEAST_THRESHOLD = 0.17  # about 1 stranger in 20 scores more than this for some class


class Calibration(NamedTuple):
    mirror: bool
    sharpness: float  # turns scores into log-probabilities
    threshold: float  # halfway from a stranger's usual score, 0, to that of the right person


def calibrate(
    described: np.ndarray, classes: np.ndarray, mirror_choices: list[bool], whiten: bool
) -> Calibration:
    """The choice with the least held-out log loss, or the first when no image can be held out.

    `described` is (images, 1 + copies, ...), and an image is held out with all its copies.
    """
    folds = _folds(classes)
    if not folds:
        return Calibration(mirror_choices[0], _PRIOR_SHARPNESS, _LEAST_THRESHOLD)

    def held_out_scores(trial: tuple[bool, np.ndarray]) -> np.ndarray:
        mirror, held_out = trial
        kept = np.concatenate(described[~held_out])
        kept_classes = classes[~held_out].repeat(described.shape[1])
        metric = Metric.learn(kept, kept_classes, mirror, whiten)
        templates = metric.templates(class_means(kept, kept_classes))
        return metric.scores(described[held_out, 0], templates)

    trials = [(mirror, held_out) for mirror in mirror_choices for held_out in folds]
    truth = np.concatenate([classes[held_out] for held_out in folds])
    own = np.arange(len(truth)), truth
    by_choice = np.split(np.concatenate(map_threads(held_out_scores, trials)), len(mirror_choices))
    losses = 0.5 * (np.log(_SHARPNESSES / _PRIOR_SHARPNESS) / _PRIOR_SPREAD) ** 2 - [
        [log_softmax(sharpness * scores, axis=1)[own].sum() for sharpness in _SHARPNESSES]
        for scores in by_choice
    ]
    choice, best = np.unravel_index(losses.argmin(), losses.shape)
    threshold = max(float(np.median(by_choice[choice][own])) / 2, _LEAST_THRESHOLD)
    return Calibration(mirror_choices[choice], float(_SHARPNESSES[best]), threshold)


def _folds(classes: np.ndarray) -> list[np.ndarray]:
    """Masks of images to hold out in turn. Every class keeps an image, so there may be none."""
    fold_of = deal_folds(classes, _FOLDS)
    folds: list[np.ndarray] = []
    for fold in range(fold_of.max() + 1):
        if np.sum(folds) < _ENOUGH_HELD_OUT:
            folds.append(fold_of == fold)
    return folds
