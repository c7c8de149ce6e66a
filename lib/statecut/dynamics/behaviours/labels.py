"""A user's labels, checked and numbered."""

from typing import Any

import numpy as np
import pandas as pd

from statecut.dynamics.sequences import Sequences


def checked_labels(labels: Any, given: Sequences) -> list[np.ndarray]:
    """For each sequence, an object for each frame. None stands where a label is masked."""
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise ValueError(f"labels must hold a label for each frame, not {labels!r}.")
    items = list(labels) if given.several else [labels]
    if len(items) != len(given.arrays):
        raise ValueError(
            f"{len(given.arrays)} sequences need a list of as many arrays of labels, with None for "
            f"a sequence that has none, but labels has {len(items)} entries."
        )
    cells = []
    for index, (item, length) in enumerate(zip(items, given.lengths, strict=True)):
        own = np.full(length, None) if item is None else np.array(item, dtype=object)
        if own.shape not in ((length,), (length, 1)):
            where = f"Sequence {index}" if given.several else "The sequence"
            raise ValueError(
                f"{where} has {length} frames, but its labels have the shape {own.shape}. Give one "
                "label for each frame, with None or NaN where it is unknown."
            )
        if isinstance(item, np.ma.MaskedArray):
            own[np.ma.getmaskarray(item)] = None
        cells.append(own.ravel())
    return cells


def numbered(labels: Any, given: Sequences, most: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The names in order, and for each sequence the number of each frame's name, or -1."""
    codes, found = pd.factorize(np.concatenate(checked_labels(labels, given)))
    names = [name for name in found.tolist() if name != ""]
    if len(names) < 2:
        raise ValueError(f"Teaching needs frames of two behaviours or more; labels has {names}.")
    if len(names) > most:
        raise ValueError(
            f"labels has {len(names):,} different values, and the limit is {most}. "
            "A label is the name of a behaviour, not a measurement."
        )
    is_text = [isinstance(name, str) for name in names]
    is_mixed = any(is_text) and not all(is_text)
    classes = np.array(
        sorted(names, key=str if is_mixed else None), object if any(is_text) else None
    )
    codes = np.r_[pd.Index(classes, dtype=object).get_indexer(found), -1][codes]
    return classes, np.split(codes, given.lengths.cumsum()[:-1])
