"""What training images say of the settings: mirror symmetry, and how sure scores should make us."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_softmax

from statecut.lattice.features import mirrored
from statecut.lattice.recognition.cross_validation import deal_folds
from statecut.lattice.recognition.metric import Metric

_FOLDS, _ENOUGH_HELD_OUT = 4, 100
_CLEAR_MATCH = 0.12  # of an image's score for itself
_FACTORS = np.geomspace(1 / 30, 30, 121)


def symmetry(described: np.ndarray) -> float:
    """The share of mirror images that clearly match their own class. One description a class."""
    classes = np.arange(len(described))
    metric = Metric.learn(described, classes, mirror=False, whiten=False)
    templates = metric.templates(described)
    plain, flipped = (metric.cosines(own, templates) for own in (described, mirrored(described)))
    clear = flipped.diagonal() > _CLEAR_MATCH * plain.diagonal()
    return float(np.mean(clear & (flipped.argmax(axis=1) == classes)))


def temperature_scaling(
    logits: Callable[[float], np.ndarray], truth: np.ndarray, prior: float, doubt: float
) -> tuple[float, float]:
    """The factor whose `logits` of held-out images have the least log loss, and that loss.

    The factor has a log-normal prior, with median `prior` and standard deviation `doubt`.
    """
    own = np.arange(len(truth)), truth
    losses = 0.5 * (np.log(_FACTORS) / doubt) ** 2 - [
        log_softmax(logits(prior * factor), axis=1)[own].sum() for factor in _FACTORS
    ]
    return float(prior * _FACTORS[losses.argmin()]), float(losses.min())


def held_out_folds(classes: np.ndarray) -> Sequence[np.ndarray]:
    """Masks of images to hold out in turn. Every class keeps an image, so there may be none."""
    fold_of = deal_folds(classes, _FOLDS)
    folds: list[np.ndarray] = []
    for fold in range(fold_of.max() + 1):
        if np.sum(folds) < _ENOUGH_HELD_OUT:
            folds.append(fold_of == fold)
    return folds
