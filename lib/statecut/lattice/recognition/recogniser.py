"""The default recogniser: every class is the background lattice HMM with state means of its own.

As in the linear scoring of speaker recognition, an image is aligned only to the background, and
that posterior serves every class. All classes are then scored in one matrix product.
"""

from typing import NamedTuple

import numpy as np

from statecut.core.threads import map_jobs, map_threads
from statecut.lattice.features import in_batches
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.background import Background
from statecut.lattice.recognition.description import Describer
from statecut.lattice.recognition.fusion import PHOTOGRAPHS, Scorer
from statecut.lattice.recognition.matching import RigidMatcher, shading, warp_maps
from statecut.lattice.recognition.metric import Metric
from statecut.lattice.recognition.pose import Straightener
from statecut.lattice.recognition.shifts import registered_mean
from statecut.lattice.recognition.strangers import Strangers

Group = list[np.ndarray]  # the images of one class

USUAL_SHARPNESS = 1.8
_EXEMPLARS = 300  # for the local warp, in all; but every class has one
_REGISTERED = 32  # images of a class in its mean ridges


class Recogniser(NamedTuple):
    describer: Describer
    means: np.ndarray  # (classes, *states, channels)
    scorer: Scorer
    sharpness: float  # turns scores into log-probabilities
    strangers: Strangers

    def added(self, groups: list[Group]) -> "Recogniser":
        """With more classes after the present ones. What all classes share stays as it is."""
        describer, scorer, present = self.describer, self.scorer, len(self.means)
        found = map_jobs(describer.class_mean, list(enumerate(groups, present)), "classes")
        means = np.concatenate([self.means, found])
        rigid, warp, strangers = scorer.rigid, scorer.warp, self.strangers
        if rigid is not None:
            ridges = np.concatenate([rigid.means, mean_ridges(describer, groups)])
            rigid = RigidMatcher.of(ridges, rigid.usual_shading, rigid.shading_spread)
        if warp is not None:
            maps, classes = exemplars(describer, groups, len(means), warp.relight)
            warp = warp.added(maps, present + classes)
        if scorer.weights is not None:
            strangers = strangers.among(len(means) / present)
        scorer = scorer._replace(templates=scorer.metric.templates(means), rigid=rigid, warp=warp)
        return Recogniser(describer, means, scorer, self.sharpness, strangers)

    def rebuilt(self, kept: np.ndarray) -> "Recogniser":
        """From the kept classes' means alone, for want of images. The whitening is lost."""
        old, means = self.describer, self.means[kept]
        metric = Metric.learn(means, np.arange(len(means)), self.scorer.metric.mirror, False)
        edges = metric.centre[..., : old.background.means.shape[-1]].astype(float)
        describer = old._replace(
            background=Background.of(edges, old.background.chains),
            usual=metric.centre,
            usual_colour=None if old.usual_colour is None else np.zeros_like(old.usual_colour),
            straightener=old.straightener and Straightener.of(edges),
        )
        scorer = Scorer(metric, metric.templates(means), PHOTOGRAPHS, None, None)
        return Recogniser(describer, means, scorer, USUAL_SHARPNESS, Strangers.usual(len(means)))

    def scores(self, images: list[np.ndarray]) -> np.ndarray:
        def score(batch: list[np.ndarray]) -> np.ndarray:
            canvases = self.describer.canvases(batch)
            return self.scorer.scores(canvases, self.describer.describe(canvases))

        return np.concatenate(map_threads(score, in_batches(images)))

    def align(self, images: list[np.ndarray], groups: list[Group] | None) -> list[Alignment]:
        """A cast shadow would bend the lattice, so there the class's best lit image guides it."""
        rigid, describer = self.scorer.rigid, self.describer

        def align(batch: list[np.ndarray]) -> list[Alignment]:
            twins: list[np.ndarray | None] = [None] * len(batch)
            if rigid is not None and groups is not None:
                for n in np.flatnonzero(rigid.unusual_light(describer.canvases(batch)) > 0.5):
                    own = _some(groups[self.scores([batch[n]]).argmax()], _REGISTERED)
                    twins[n] = own[shading(describer.canvases(own)).std(axis=1).argmin()]
            return describer.align(list(zip(batch, twins, strict=True)))

        return [one for batch in map_threads(align, in_batches(images)) for one in batch]


def mean_ridges(describer: Describer, groups: list[Group]) -> np.ndarray:
    def mean(images: Group) -> np.ndarray:
        return registered_mean(describer.canvases(_some(images, _REGISTERED)))

    return np.array(map_threads(mean, groups))


def exemplars(
    describer: Describer, groups: list[Group], n_classes: int, relight: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The maps of some images of each group, and the group of each, for a `WarpMatcher`."""
    quota = max(1, _EXEMPLARS // n_classes)
    chosen = [_some(own, quota) for own in groups]
    maps = map_threads(
        lambda batch: warp_maps(describer.canvases(batch), relight),
        in_batches([image for own in chosen for image in own]),
    )
    return np.concatenate(maps), np.arange(len(groups)).repeat([len(own) for own in chosen])


def _some(images: Group, most: int) -> Group:
    return images[:: -(-len(images) // most)]
