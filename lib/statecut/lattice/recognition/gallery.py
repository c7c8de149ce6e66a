"""The default recogniser with the images behind it, so that it can be trained again without some.

Whatever classes share is learnt from all of them, and would give a removed person away.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from statecut.core.threads import map_threads, serial_blas
from statecut.lattice.canvas import reduced
from statecut.lattice.features import in_batches
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.recognition.locator import FRAME
from statecut.lattice.recognition.recogniser import Group, Recogniser
from statecut.lattice.recognition.strangers import Strangers
from statecut.lattice.recognition.training import Steps, train

_GROWTH = 1.5  # times the images of the last training: enrolling so stays linear on the whole


class Gallery(NamedTuple):
    recogniser: Recogniser  # its classes are in the order of their arrival
    order: np.ndarray  # the recogniser's class for each column of the scores
    steps: Steps
    groups: list[Group] | None  # None in a model that was saved without its images
    n_trained: int  # images

    @classmethod
    def fitted(
        cls, groups: list[Group], order: Sequence[int], steps: Steps, seed: int
    ) -> "Gallery":
        return _trained(_kept(groups), np.array(order), steps, seed)

    @property
    def sharpness(self) -> float:
        return self.recogniser.sharpness

    @property
    def strangers(self) -> Strangers:
        return self.recogniser.strangers

    def with_strangers(self, strangers: Strangers) -> "Gallery":
        return self._replace(recogniser=self.recogniser._replace(strangers=strangers))

    def changed(self, added: dict[Any, Group], order: Sequence[int]) -> "Gallery":
        """With more columns after the present ones, and then only those at `order`."""
        present, new = len(self.order), list(added.values())
        classes = np.r_[self.order, present + np.arange(len(new))][list(order)]
        kept, places = np.unique(classes, return_inverse=True)
        groups = None
        if self.groups is not None:
            new = _kept(new)
            groups = [own for c, own in enumerate(self.groups + new) if c in kept]
            if not new or sum(map(len, groups)) >= _GROWTH * self.n_trained:
                again = _trained(groups, places, self.steps, self.recogniser.describer.seed)
                examples = self.strangers.examples
                return again.with_strangers(again.strangers._replace(examples=examples))
        elif not new:
            warnings.warn(
                "This classifier was saved without its images. To forget a class it has dropped "
                "all that it learnt of changes within classes, and errs more: fit it again.",
                stacklevel=4,
            )
        with serial_blas:
            recogniser = self.recogniser.added(new) if new else self.recogniser.rebuilt(kept)
        return self._replace(recogniser=recogniser, order=places, groups=groups)

    def scores(self, images: list[np.ndarray]) -> np.ndarray:
        return self.recogniser.scores(images)[:, self.order]

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return self.sharpness * scores

    def align(self, images: list[np.ndarray]) -> list[Alignment]:
        return self.recogniser.align(images, self.groups)


def _trained(groups: list[Group], order: np.ndarray, steps: Steps, seed: int) -> Gallery:
    with serial_blas:
        return Gallery(train(groups, steps, seed), order, steps, groups, sum(map(len, groups)))


def _kept(groups: list[Group]) -> list[Group]:
    batches = in_batches([image for own in groups for image in own])
    small = map_threads(lambda batch: [reduced(image, FRAME) for image in batch], batches)
    images = (image for batch in small for image in batch)
    return [[next(images) for _ in own] for own in groups]
