"""The default recogniser: every class is the background lattice HMM with state means of its own.

As in the linear scoring of speaker recognition, an image is aligned only to the background, and
that posterior serves every class. All classes are then scored in one matrix product.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from statecut.core.threads import map_jobs, map_threads
from statecut.lattice.canvas import has_colour, to_canvases
from statecut.lattice.features import N_EDGES, in_batches, local_features, mirrored
from statecut.lattice.model.alignment import Alignment
from statecut.lattice.model.background import Background
from statecut.lattice.recognition.calibration import calibrate
from statecut.lattice.recognition.description import STATES, Describer, state_means
from statecut.lattice.recognition.metric import Metric, class_means
from statecut.lattice.recognition.pose import Straightener

Group = list[np.ndarray]  # the images of one class

# What classes share is learnt from a sample, so that fitting grows linearly with the gallery.
_BACKGROUND_SAMPLE, _METRIC_SAMPLE, _LEAST_OF_A_CLASS = 128, 800, 4
_COPIES_WANTED = 1000
_MOST_COPIES = (8, 25)  # of an image: one for each class, within this range


class Recogniser(NamedTuple):
    describer: Describer
    metric: Metric
    sharpness: float  # turns scores into log-probabilities
    threshold: float  # a score that few strangers reach
    means: np.ndarray  # (classes, *states, channels)
    templates: np.ndarray  # see Metric.templates

    @classmethod
    def train(
        cls,
        groups: list[Group],
        order: Sequence[int],
        mirror: bool | str,
        whiten: bool,
        perturb: bool,
        straighten: bool,
        seed: int,
    ) -> "Recogniser":
        """The scores will have a column for each group, in the given order."""
        rng = np.random.default_rng(seed)
        sample = _sample(groups, rng)
        images = [image for group in sample.values() for image in group]
        classes = np.arange(len(sample)).repeat([len(group) for group in sample.values()])

        few = [images[i] for i in rng.permutation(len(images))[:_BACKGROUND_SAMPLE]]
        colour = all(map(has_colour, images))
        canvases = map_threads(partial(to_canvases, colour=colour), in_batches(few))
        features = map_threads(local_features, canvases)
        edges = np.concatenate(features)[..., :N_EDGES]
        edges = np.concatenate([edges, mirrored(edges)]) if mirror else edges
        background = Background.train(edges, (STATES, STATES))
        copies = np.clip(_COPIES_WANTED // len(images), 1, np.clip(len(groups), *_MOST_COPIES))
        describer = Describer(
            background,
            usual=np.concatenate(map_threads(partial(state_means, background), features)).mean(
                axis=0
            ),
            usual_colour=np.concatenate(canvases)[:, 1:].mean(axis=0) if colour else None,
            n_copies=int(copies) if perturb else 0,
            seed=seed,
            straightener=Straightener.of(background.means) if straighten else None,
        )
        batches = list(enumerate(in_batches(images)))
        described = np.concatenate(
            map_jobs(lambda job: describer.with_copies(job[1], (job[0], 0)), batches, "aligning")
        )

        symmetric, sharpness, threshold = calibrate(described, classes, mirror, whiten)
        if mirror and not symmetric:  # then the background should not be symmetric either
            return cls.train(groups, order, False, whiten, perturb, straighten, seed)
        described, classes = np.concatenate(described), classes.repeat(1 + describer.n_copies)
        metric = Metric.learn(described, classes, symmetric, whiten)

        means = dict(zip(sample, class_means(described, classes), strict=True))
        rest = {c: own for c, own in enumerate(groups) if len(own) > len(sample.get(c, ()))}
        found = map_jobs(describer.class_mean, list(rest.items()), "classes")
        means.update(zip(rest, found, strict=True))
        ordered = np.array([means[c] for c in order])
        return cls(describer, metric, sharpness, threshold, ordered, metric.all_templates(ordered))

    def changed(self, added: dict[Any, Group], order: Sequence[int]) -> "Recogniser":
        """With more classes after the present ones, and then only those at `order`."""
        jobs = list(enumerate(added.values(), len(self.means)))
        means = [*self.means, *map_jobs(self.describer.class_mean, jobs, "classes")]
        ordered = np.array([means[c] for c in order])
        return self._replace(means=ordered, templates=self.metric.all_templates(ordered))

    def scores(self, images: list[np.ndarray]) -> np.ndarray:
        return self._compare(self.metric.scores, images).astype(float)

    def best(self, images: list[np.ndarray]) -> np.ndarray:
        return self._compare(self.metric.best, images)

    def _compare(self, how: Callable[..., np.ndarray], images: list[np.ndarray]) -> np.ndarray:
        def compare(batch: list[np.ndarray]) -> np.ndarray:
            return how(self.describer.describe(batch), self.templates)

        return np.concatenate(map_threads(compare, in_batches(images)))

    def align(self, images: list[np.ndarray]) -> list[Alignment]:
        batches = map_threads(self.describer.align, in_batches(images))
        return [alignment for batch in batches for alignment in batch]


def _sample(groups: list[Group], rng: np.random.Generator) -> dict[int, Group]:
    """Class numbers to some of their images: all of them, unless the gallery is large."""
    if sum(map(len, groups)) <= _METRIC_SAMPLE:
        return dict(enumerate(groups))
    quota = max(_LEAST_OF_A_CLASS, _METRIC_SAMPLE // len(groups))
    sample: dict[int, Group] = {}
    for c in rng.permutation(len(groups)).tolist():
        if sum(map(len, sample.values())) >= _METRIC_SAMPLE:
            break
        sample[c] = [groups[c][i] for i in rng.permutation(len(groups[c]))[:quota]]
    return sample
