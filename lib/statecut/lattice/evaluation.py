"""Measures of a recogniser: its rate, its calibration, its ranks and its errors in verification."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.metrics import roc_curve

from statecut.core.threads import map_jobs


def recognition_rates(
    recognisers: Mapping[str, Any], conditions: Mapping[Any, Sequence[Sequence[Any]]]
) -> pd.DataFrame:
    """Train and test each recogniser on each condition's splits, which are pooled.

    A split is (training images, their labels, test images, their labels). The table has a row
    for each (condition, recogniser): `right`, `tested`, `rate`, and Wilson's 95% interval from
    `low` to `high`, which takes the test images for independent.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut import LatticeClassifier, PixelGaussian
    >>> from statecut.lattice.evaluation import recognition_rates
    >>> split = ([np.eye(8), np.tri(8)], ["a", "b"]) * 2
    >>> recognisers = {"Gauss": LatticeClassifier(PixelGaussian())}
    >>> recognition_rates(recognisers, {"seen before": [split]})["rate"].tolist()
    [1.0]
    """
    counts = {}
    for condition, splits in conditions.items():
        tested = sum(len(split[3]) for split in splits)
        for name, recogniser in recognisers.items():
            right = sum(map_jobs(partial(_count_right, recogniser), splits, "folds"))
            counts[condition, name] = right, tested
    return rates_table(counts)


def rates_table(counts: Mapping[tuple[Any, str], tuple[int, int]]) -> pd.DataFrame:
    """The table of `recognition_rates`, from each row's images named rightly and tested."""
    rows = {
        key: (
            right,
            tested,
            right / tested,
            *binomtest(right, tested).proportion_ci(0.95, "wilson"),
        )
        for key, (right, tested) in counts.items()
    }
    index = pd.MultiIndex.from_tuples(rows, names=["condition", "recogniser"])
    return pd.DataFrame(list(rows.values()), index, ["right", "tested", "rate", "low", "high"])


def _count_right(recogniser: Any, split: Sequence[Any]) -> int:
    train_images, train_labels, test_images, test_labels = split
    found = clone(recogniser).fit(train_images, train_labels).predict(test_images)
    return int(np.sum(found == np.asarray(test_labels)))


def calibration_error(probabilities: np.ndarray, columns: ArrayLike, bins: int = 10) -> float:
    """The expected calibration error: how far confidence is from accuracy, in bins of confidence.

    `columns` holds the column of each image's true class, here and below.

    Examples
    --------
    >>> import numpy as np
    >>> from statecut.lattice.evaluation import calibration_error
    >>> calibration_error(np.array([[0.75, 0.25], [0.75, 0.25]]), columns=[0, 1])
    0.25
    """
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == columns)
    sums, _ = np.histogram(confidence, bins, range=(0, 1), weights=gaps)
    return float(np.abs(sums).sum() / len(confidence))


def rank_rates(scores: np.ndarray, columns: ArrayLike) -> np.ndarray:
    """Entry k is the share of images whose class is among the best k + 1. Ties count against it."""
    own = scores[np.arange(len(scores)), np.asarray(columns)]
    ahead = (scores >= own[:, None]).sum(axis=1) - 1
    return np.bincount(ahead, minlength=scores.shape[1]).cumsum() / len(scores)


def error_tradeoff(genuine: ArrayLike, impostor: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The shares of impostors accepted and of genuine claims rejected, as the threshold falls."""
    scores = np.concatenate([np.ravel(genuine), np.ravel(impostor)])
    accepted, found, _ = roc_curve(np.arange(len(scores)) < np.size(genuine), scores)
    return accepted, 1 - found


def equal_error_rate(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """Where the two shares of `error_tradeoff` cross.

    Examples
    --------
    >>> from statecut.lattice.evaluation import equal_error_rate
    >>> equal_error_rate(genuine=[1, 3], impostor=[0, 2])
    0.5
    """
    accepted, rejected = error_tradeoff(genuine, impostor)
    return float(np.interp(0, accepted - rejected, accepted))
