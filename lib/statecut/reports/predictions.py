"""A classifier's predictions as a table, and what a report says of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest


def prediction_table(
    files: Sequence[str], labels: np.ndarray, classes: np.ndarray, probabilities: np.ndarray
) -> pd.DataFrame:
    """A row for each image that has probabilities. `correct` is missing for an unknown class."""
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
    return table[table.probability.notna()]


def confusions(predictions: pd.DataFrame, most_classes: int = 40) -> pd.DataFrame:
    """Counts of class by prediction. Of many classes, those that are in most mistakes."""
    pairs = predictions[["class", "predicted"]]
    names = pairs.to_numpy().ravel()
    mistakes = (~predictions.correct).repeat(2).groupby(names).sum()
    shown = sorted(mistakes.nlargest(most_classes).index)
    counts = pd.crosstab(pairs["class"], pairs["predicted"])
    return counts.reindex(index=shown, columns=shown, fill_value=0)


def accuracy_in_words(correct: pd.Series) -> str:
    """Markdown: the share that is right, with Wilson's 95% interval."""
    right, count = int(correct.sum()), int(correct.count())
    low, high = binomtest(right, count).proportion_ci(method="wilson")
    return f"**{right / count:.1%}** ({right:,} of {count:,}; 95% interval {low:.0%} to {high:.0%})"
