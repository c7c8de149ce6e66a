"""Recognition as in the paper: a model for each class, trained on that class's images alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from statecut.core.threads import map_jobs
from statecut.lattice.model.alignment import Alignment


class ClassModels(NamedTuple):
    """Scores are log-likelihoods, or their bounds, so they need no factor and have no threshold."""

    prototype: Any
    models: list[Any]
    sharpness: float = 1.0
    threshold: None = None

    def changed(self, added: dict[Any, list[Any]], order: Sequence[int]) -> "ClassModels":
        """With more classes after the present ones, and then only those at `order`."""
        fitted = map_jobs(partial(_fitted, self.prototype), list(added.items()), "classes")
        models = self.models + fitted
        return self._replace(models=[models[c] for c in order])

    def scores(self, images: list[np.ndarray]) -> np.ndarray:
        columns = map_jobs(lambda model: model.score_samples(images), self.models, "scoring")
        return np.stack(columns, axis=1)

    def best(self, images: list[np.ndarray]) -> np.ndarray:
        return self.scores(images).argmax(axis=1)

    def align(self, images: list[np.ndarray]) -> list[Alignment]:
        if not hasattr(self.prototype, "align"):
            raise TypeError(f"{type(self.prototype).__name__} has no lattice to align.")
        best = self.best(images)
        return [self.models[c].align([image])[0] for c, image in zip(best, images, strict=True)]


def _fitted(prototype: Any, group: tuple[Any, list[Any]]) -> Any:
    label, images = group
    try:
        return clone(prototype).fit(images)
    except ValueError as error:
        raise ValueError(f"In class {label!r}: {error}") from error
