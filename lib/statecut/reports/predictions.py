"""A classifier's predictions as a table, and what a report says of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import binomtest


def prediction_table(
    files: Sequence[str],
    labels: np.ndarray,
    classes: np.ndarray,
    probabilities: np.ndarray,
    rejected: np.ndarray | None = None,
) -> pd.DataFrame:
    """A row for each image that has probabilities. `correct` is missing for an unknown class.

    With the images that were `rejected` as strangers, it adds `stranger`, and `mistake`: a wrong
    name for an image of a known class, or any name for one of a class that is not enrolled.

    Examples
    --------
    >>> prediction_table(["1.png"], np.array(["b"]), np.array(["a", "b"]), np.array([[0.9, 0.1]]))
        file class predicted  probability runner_up  correct
    0  1.png     b         a          0.9         b    False
    """
    names = np.asarray(classes).astype(str)
    second, best = np.argsort(probabilities, axis=1, kind="stable")[:, -2:].T
    table = pd.DataFrame(
        {
            "file": files,
            "class": pd.Series(labels).mask(labels == ""),
            "predicted": names[best],
            "probability": probabilities.max(axis=1).round(4),
            "runner_up": names[second],
            "correct": pd.Series(names[best] == labels, dtype="boolean"),
        }
    )
    table.loc[~np.isin(labels, names), "correct"] = pd.NA
    if rejected is not None:
        admitted = table["class"].notna() & ~rejected
        table = table.assign(
            stranger=rejected, mistake=(~table.correct).fillna(admitted).astype(bool)
        )
    return table[table.probability.notna()]


def captions(predictions: pd.DataFrame) -> pd.Series:
    """For each row of a `prediction_table`, its name and file. A wrong name follows the true one.

    Examples
    --------
    >>> names, chances = np.array(["a", "b"]), np.array([[0.9, 0.1]])
    >>> captions(prediction_table(["1.png"], np.array(["b"]), names, chances)).tolist()
    ['b\\ntaken for a, 90%\\n1.png']
    """
    wrong = predictions.get("mistake", ~predictions.correct).fillna(False).astype(bool)
    truth = (predictions["class"] + "\ntaken for ").where(wrong, "")
    doubt = np.where(predictions.get("stranger", False), "stranger?\n", "")
    chance = predictions.probability.map(", {:.0%}\n".format)
    return truth + predictions.predicted + chance + doubt + predictions.file


def stranger_rates(
    trials: Mapping[str, tuple[ArrayLike, ArrayLike]],
) -> tuple[dict[str, dict[str, float]], pd.DataFrame]:
    """The false positive and false negative identification rates, as shares and in words.

    Each set of trials says of each image whether it is a stranger, and whether it was named.

    Examples
    --------
    >>> stranger_rates({"new": ([True, True, False], [True, False, True])})[0]
    {'new': {'strangers admitted': 0.5, 'enrolled turned away': 0.0}}
    """
    shares, words = {}, {}
    for name, pair in trials.items():
        is_stranger, named = (np.asarray(own, bool) for own in pair)
        errors = {
            "strangers admitted": named[is_stranger],
            "enrolled turned away": ~named[~is_stranger],
        }
        shares[name] = {kind: float(own.mean()) for kind, own in errors.items() if len(own)}
        words[name] = {
            kind: accuracy_in_words(pd.Series(own)).replace("*", "") if len(own) else "none to test"
            for kind, own in errors.items()
        }
    return shares, pd.DataFrame(words).T


def confusions(predictions: pd.DataFrame, most_classes: int = 40) -> pd.DataFrame:
    """Counts of class by prediction. Of many classes, those that are in most mistakes.

    Examples
    --------
    >>> table = pd.DataFrame({"class": ["a", "b"], "predicted": "a", "correct": [True, False]})
    >>> confusions(table).to_numpy().tolist()
    [[1, 0], [1, 0]]
    """
    pairs = predictions[["class", "predicted"]]
    names = pairs.to_numpy().ravel()
    mistakes = (~predictions.correct).repeat(2).groupby(names).sum()
    shown = sorted(mistakes.nlargest(most_classes).index)
    counts = pd.crosstab(pairs["class"], pairs["predicted"])
    return counts.reindex(index=shown, columns=shown, fill_value=0)


def accuracy_in_words(correct: pd.Series) -> str:
    """Markdown: the share that is right, with Wilson's 95% interval.

    Examples
    --------
    >>> accuracy_in_words(pd.Series([True] * 9 + [False]))
    '**90.0%** (9 of 10; 95% interval 60% to 98%)'
    """
    right, count = int(correct.sum()), int(correct.count())
    low, high = binomtest(right, count).proportion_ci(method="wilson")
    return f"**{right / count:.1%}** ({right:,} of {count:,}; 95% interval {low:.0%} to {high:.0%})"
