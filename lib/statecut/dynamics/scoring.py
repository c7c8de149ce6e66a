"""Comparing a segmentation with known labels, whatever each calls its classes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


def confusion(truth: Any, found: Any) -> pd.DataFrame:
    """Frames counted by true label (rows) and found label (columns).

    Either may be a list with an array for each sequence. Frames with no true label are left out.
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
    """The one-to-one map from found labels to true ones under which most frames agree."""
    counts = confusion(truth, found)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return dict(zip(counts.columns[columns].tolist(), counts.index[rows].tolist(), strict=True))


def matched_accuracy(truth: Any, found: Any) -> float:
    """The share of frames that agree under `match_labels`."""
    counts = confusion(truth, found).to_numpy()
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / counts.sum())


def _joined(labels: Any) -> np.ndarray:
    several = isinstance(labels, list | tuple) and len(labels) > 0 and np.ndim(labels[0]) > 0
    return np.concatenate(labels) if several else np.ravel(labels)
