"""Class labels of any hashable type, and the images that each one names."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np


def group_by_label(images: list[Any], labels: Any) -> dict[Any, list[Any]]:
    """Classes come in order of first appearance, so that renaming them changes nothing."""
    if getattr(labels, "shape", ())[1:] == (1,):
        labels = np.ravel(labels)
    if isinstance(labels, str | bytes) or not np.iterable(labels):
        raise TypeError(f"Expected an array or a list of labels, not {type(labels).__name__}.")
    labels = list(labels)
    if len(labels) != len(images):
        raise ValueError(f"There are {len(images)} images but {len(labels)} labels.")
    groups: dict[Any, list[Any]] = {}
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        if not isinstance(label, Hashable):
            raise TypeError(f"Label {index} is a {type(label).__name__}; give one label an image.")
        label = label.item() if isinstance(label, np.generic) else label
        if label is None or (label == label) is not True:  # NaN and pandas' NA equal nothing
            raise ValueError(f"Label {index} is missing: it is {label}.")
        groups.setdefault(label, []).append(image)
    return groups


def sorted_classes(labels: Iterable[Any]) -> np.ndarray:
    """Sorted as scikit-learn expects. Tuples and mixed types are kept as they are, as objects."""
    labels = list(labels)
    for kind in (int | float, str, bytes):
        if all(isinstance(label, kind) for label in labels):
            return np.array(sorted(labels))
    return np.fromiter(sorted(labels, key=lambda label: (str(type(label)), str(label))), object)
