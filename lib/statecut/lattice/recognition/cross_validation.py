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
    """(images, sorted classes). An image that cannot be held out has a row of NaN."""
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
