"""Comparing a segmentation with known labels, whatever each calls its classes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import entropy, hypergeom


def confusion(truth: Any, found: Any) -> pd.DataFrame:
    """Frames counted by true label (rows) and found label (columns).

    Either may be a list with an array for each sequence. Frames with no true label are left out.

    Examples
    --------
    >>> confusion(["run", "run", "sit", None], [0, 1, 1, 1]).to_numpy().tolist()
    [[1, 1], [0, 1]]
    """
    truth, found = _joined(truth), _joined(found)
    if len(truth) != len(found):
        raise ValueError(f"There are {len(truth)} true labels, but {len(found)} found ones.")
    known = ~pd.isna(truth)
    if not known.any():
        raise ValueError("No frame has a true label.")
    rows, true_names = pd.factorize(truth[known], sort=True)
    columns, found_names = pd.factorize(found[known], sort=True, use_na_sentinel=False)
    counts = np.zeros((len(true_names), len(found_names)), dtype=np.int64)
    np.add.at(counts, (rows, columns), 1)
    return pd.DataFrame(
        counts, pd.Index(true_names, name="true"), pd.Index(found_names, name="found")
    )


def match_labels(truth: Any, found: Any) -> dict[Any, Any]:
    """The one-to-one map from found labels to true ones under which most frames agree.

    Examples
    --------
    >>> match_labels(["run", "run", "sit"], [7, 7, 2])
    {7: 'run', 2: 'sit'}
    """
    counts = confusion(truth, found)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return dict(zip(counts.columns[columns].tolist(), counts.index[rows].tolist(), strict=True))


def matched_accuracy(truth: Any, found: Any) -> float:
    """The share of frames that agree under `match_labels`: clustering accuracy.

    Examples
    --------
    >>> matched_accuracy(["run", "run", "sit", "sit"], [7, 7, 2, 7])
    0.75
    """
    return _matched_share(confusion(truth, found).to_numpy())


def agreement(counts: pd.DataFrame) -> dict[str, float]:
    """The usual scores of a clustering, from its `confusion` table alone.

    Tables of several recordings can be added up, so no study is too long to score. The
    definitions are scikit-learn's, with the arithmetic mean in the adjusted mutual information.

    Returns
    -------
    `accuracy` (matched one to one), `adjusted_rand_index`, `adjusted_mutual_information` and
    `homogeneity` (1 where each found label holds one true label only).

    Examples
    --------
    >>> scores = agreement(confusion(["run", "run", "sit", "sit"], [0, 1, 2, 2]))
    >>> scores["accuracy"], round(scores["homogeneity"], 6)
    (0.75, 1.0)
    """
    table = counts.to_numpy(dtype=float)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    both, true, found, every = ((n * (n - 1)).sum() for n in (table, rows, columns, table.sum()))
    chance = true * found / max(every, 1)
    information = max(entropy(rows) + entropy(columns) - entropy(table.ravel()), 0)
    most_information = (entropy(rows) + entropy(columns)) / 2
    return {
        "accuracy": _matched_share(table),
        "adjusted_rand_index": _adjusted(both, chance, (true + found) / 2),
        "adjusted_mutual_information": _adjusted(
            information, _chance_information(rows, columns), most_information
        ),
        "homogeneity": _adjusted(information, 0, entropy(rows)),
    }


def label_scores(counts: pd.DataFrame, named: bool = False) -> pd.DataFrame:
    """Precision, recall and F1 of each true label, from a `confusion` table.

    Each found label stands for the true label that is commonest in it, so several may stand for
    one; `found as` lists them. With `named`, as for a taught model, each stands for its own name.

    Examples
    --------
    >>> label_scores(confusion(["run", "run", "sit", "sit"], [0, 1, 2, 2])).F1.tolist()
    [1.0, 1.0]
    """
    counts = counts.loc[counts.any(axis=1), counts.any(axis=0)]
    meanings = counts.columns if named else pd.Index(counts.idxmax())
    stands_for = counts.index.get_indexer(meanings) == np.arange(len(counts))[:, None]
    right, true = (counts * stands_for).sum(axis=1), counts.sum(axis=1)
    claimed = stands_for @ counts.sum().to_numpy()
    return pd.DataFrame(
        {
            "frames": true,
            "found as": [counts.columns[own].tolist() for own in stands_for],
            "precision": right / np.where(claimed > 0, claimed, np.nan),
            "recall": right / true,
            "F1": 2 * right / (true + claimed),
        }
    )


def _matched_share(counts: np.ndarray) -> float:
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def _adjusted(value: float, chance: float, best: float) -> float:
    """0 at chance and 1 at best. Where chance cannot miss, the labellings are the same."""
    return float((value - chance) / (best - chance)) if best - chance > 1e-12 * best else 1.0


def _chance_information(rows: np.ndarray, columns: np.ndarray) -> float:
    """The mutual information expected of shuffled labels (Vinh, Epps and Bailey, 2010).

    Each cell is hypergeometric, and has no mass to speak of beyond ten deviations of its mean.
    """
    total, expected = rows.sum(), 0.0
    for row in rows:
        for column in columns:
            mean = row * column / total
            reach = 10 * np.sqrt(mean) + 10
            cell = np.arange(max(1, int(mean - reach)), min(row, column, mean + reach) + 1)
            chances = np.exp(hypergeom.logpmf(cell, total, row, column))
            expected += chances @ (cell / total * np.log(cell / mean))
    return float(expected)


def _joined(labels: Any) -> np.ndarray:
    several = isinstance(labels, list | tuple) and len(labels) > 0 and np.ndim(labels[0]) > 0
    return np.concatenate([_flat(own) for own in labels]) if several else _flat(labels)


def _flat(labels: Any) -> np.ndarray:
    """Text is kept as objects. Among NumPy's own strings, NaN would become the label "nan"."""
    flat = np.ravel(labels)
    return np.asarray(labels, dtype=object).ravel() if flat.dtype.kind == "U" else flat
