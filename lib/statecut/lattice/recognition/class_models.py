"""Recognition as Kurata et al. do it: a model for each class, trained on that class alone."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from statecut.core.threads import map_jobs
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.recognition.calibration import temperature_scaling
from statecut.lattice.recognition.strangers import Strangers

_USUAL_SHARPNESS, _DOUBT = 2.4, 0.7  # nats for a lead of one gap
_RUNNERS_UP, _TAIL = 8, 6.0
_CLASSES, _MOST_PROBES = (5, 16), 120  # that calibrate: half the classes, within this range


class ClassModels(NamedTuple):
    """Scores are log-likelihoods or their bounds, which say nothing of strangers by themselves."""

    prototype: Any
    models: list[Any]
    sharpness: float = 1.0
    gap: float | None = None  # the usual one among runners-up; None takes the scores as they are
    strangers: Strangers | None = None

    @classmethod
    def fitted(
        cls, prototype: Any, groups: dict[Any, list[Any]], order: Sequence[int]
    ) -> "ClassModels":
        whole = cls(prototype, []).changed(groups, range(len(groups)))
        return whole._calibrated(groups).changed({}, order)

    def with_strangers(self, strangers: Strangers) -> "ClassModels":
        return self._replace(strangers=strangers)

    def changed(self, added: dict[Any, list[Any]], order: Sequence[int]) -> "ClassModels":
        """With more classes after the present ones, and then only those at `order`."""
        fitted = map_jobs(partial(_fitted, self.prototype), list(added.items()), "classes")
        models = self.models + fitted
        return self._replace(models=[models[c] for c in order])

    def scores(self, images: list[np.ndarray]) -> np.ndarray:
        columns = map_jobs(lambda model: model.score_samples(images), self.models, "scoring")
        return np.stack(columns, axis=1)

    def align(self, images: list[np.ndarray]) -> list[Alignment]:
        if not hasattr(self.prototype, "align"):
            raise TypeError(f"{type(self.prototype).__name__} has no lattice to align.")
        best = self.scores(images).argmax(axis=1)
        return [self.models[c].align([image])[0] for c, image in zip(best, images, strict=True)]

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return (
            self.sharpness * scores
            if self.gap is None
            else _logits(scores, self.gap, self.sharpness)
        )

    def _calibrated(self, groups: dict[Any, list[Any]]) -> "ClassModels":
        """Some classes are trained again without a third of their images, and compete for those."""
        several = [label for label, own in groups.items() if len(own) > 1]
        if len(several) < 2:
            probes = [own[0] for own in groups.values()][: _CLASSES[1]]
            scores = self._replace(models=self.models[: len(probes)]).scores(probes)
            return self._replace(sharpness=_USUAL_SHARPNESS, gap=_usual_gap(scores))
        tried = several[: np.clip(len(groups) // 2, *_CLASSES)]
        counts = [np.clip(len(groups[own]) // 3, 1, _MOST_PROBES // len(tried)) for own in tried]
        splits = list(zip(tried, counts, strict=True))
        rest = {label: groups[label][:-count] for label, count in splits}
        rivals = ClassModels(self.prototype, []).changed(rest, range(len(tried)))
        scores = rivals.scores([own for label, count in splits for own in groups[label][-count:]])
        truth, gap = np.arange(len(tried)).repeat(counts), _usual_gap(scores)
        logits = partial(_logits, scores, gap)
        sharpness, _ = temperature_scaling(logits, truth, _USUAL_SHARPNESS, _DOUBT)
        return self._replace(sharpness=sharpness, gap=gap)


def _logits(scores: np.ndarray, usual_gap: float, sharpness: float) -> np.ndarray:
    """Bayes' rule takes neighbouring pixels for independent evidence, and is far too sure.

    So a lead is measured by the gaps among the image's runners-up, and counts by a power law.
    """
    excesses = _excesses(scores)
    gaps = (excesses.sum(axis=1, keepdims=True) + usual_gap) / (excesses.shape[1] + 1)
    behind = (scores.max(axis=1, keepdims=True) - scores) / gaps
    return -_TAIL * np.log1p(sharpness * behind / _TAIL)


def _excesses(scores: np.ndarray) -> np.ndarray:
    """How far the first few runners-up are above the next. Two classes give none."""
    runners_up = -np.sort(-scores, axis=1)[:, 1 : _RUNNERS_UP + 2]
    return runners_up[:, :-1] - runners_up[:, -1:]


def _usual_gap(scores: np.ndarray) -> float:
    gaps = _excesses(scores).mean(axis=1) if scores.shape[1] > 2 else np.ptp(scores, axis=1) / 4
    return float(np.median(gaps)) or 1.0


def _fitted(prototype: Any, group: tuple[Any, list[Any]]) -> Any:
    label, images = group
    try:
        return clone(prototype).fit(images)
    except ValueError as error:
        raise ValueError(f"In class {label!r}: {error}") from error
