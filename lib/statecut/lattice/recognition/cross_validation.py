"""Predictions for training images, each from a classifier that has not seen it."""

from typing import Any

import numpy as np
from sklearn.base import clone

from statecut.core.threads import map_jobs
from statecut.core.validation import check_count


def deal_folds(labels: Any, folds: int, random_state: int = 0) -> np.ndarray:
    """Each image's fold, with every class dealt evenly. The only image of a class gets -1.

    Unlike scikit-learn's splitters, this takes classes with fewer images than there are folds,
    and leaves every class something to train on.
    """
    folds = check_count("folds", folds, least=2)
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(random_state).permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
    dealt = by_class[sizes[classes[by_class]] > 1]
    fold_of = np.full(len(classes), -1)
    fold_of[dealt] = np.arange(len(dealt)) % folds
    return fold_of


def held_out_probabilities(
    classifier: Any, images: Any, labels: Any, folds: int, random_state: int = 0
) -> np.ndarray:
    """(images, sorted classes). An image that cannot be held out has a row of NaN.

    As scikit-learn's `cross_val_predict`, but a class may have fewer images than there are folds.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeClassifier, PixelGaussian
    >>> images = np.random.default_rng(0).random((5, 4, 4))
    >>> held_out_probabilities(LatticeClassifier(PixelGaussian()), images, [0, 0, 0, 1, 1], 2).shape
    (5, 2)
    """
    labels = np.asarray(labels)
    fold_of = deal_folds(labels, folds, random_state)

    def run(fold: int) -> np.ndarray:
        train, test = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        fitted = clone(classifier).fit([images[i] for i in train], labels[train])
        return fitted.predict_proba([images[i] for i in test])

    probabilities = np.full((len(labels), len(np.unique(labels))), np.nan)
    for fold, found in enumerate(map_jobs(run, range(fold_of.max() + 1), "Folds")):
        probabilities[fold_of == fold] = found
    return probabilities


def held_out_strangers(
    classifier: Any, images: Any, labels: Any, folds: int, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Open-set cross-validation: each fold leaves out some whole classes, and images of the rest.

    Returns, for each trial, whether the image was a stranger and whether `identify` named it.
    There are no trials with fewer than three classes.

    Examples
    --------
    >>> from statecut import LatticeClassifier
    >>> from statecut.datasets.orl import orl_faces
    >>> is_stranger, named = held_out_strangers(LatticeClassifier(), orl_faces()[:3, 0], "abc", 3)
    >>> is_stranger.tolist()
    [True, True, True]
    """
    classes = np.unique(list(labels), return_inverse=True)[1]
    n_classes, fold_of = classes.max() + 1, deal_folds(classes, folds, random_state)
    absent_in = np.random.default_rng(random_state).permutation(n_classes)[classes] % max(folds, 3)

    def run(fold: int) -> np.ndarray:
        out = (absent_in == fold) | (fold_of == fold)
        fitted = clone(classifier).fit([images[i] for i in np.flatnonzero(~out)], classes[~out])
        found = fitted.identify([images[i] for i in np.flatnonzero(out)])
        return np.array([absent_in[out] == fold, [name is not None for name in found]])

    trials = map_jobs(run, range(absent_in.max() + 1 if n_classes > 2 else 0), "Strangers")
    is_stranger, named = np.hstack([np.zeros((2, 0), bool), *trials])
    return is_stranger, named
