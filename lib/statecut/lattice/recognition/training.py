"""Training the default recogniser, and choosing its settings on the training images."""

from functools import partial
from typing import NamedTuple

import numpy as np

from statecut.core.threads import map_jobs, map_threads
from statecut.lattice.canvas import has_colour, to_canvases
from statecut.lattice.features import N_EDGES, in_batches, local_features, mirrored
from statecut.lattice.model.background import Background
from statecut.lattice.recognition.calibration import (
    held_out_folds,
    symmetry,
    temperature_scaling,
)
from statecut.lattice.recognition.description import STATES, Describer, located, state_means
from statecut.lattice.recognition.fusion import DRAWINGS, MIXTURES, PHOTOGRAPHS, Scorer, Weights
from statecut.lattice.recognition.locator import Locator, ground_share
from statecut.lattice.recognition.matching import (
    RigidMatcher,
    WarpMatcher,
    shading,
    warp_maps,
)
from statecut.lattice.recognition.metric import Metric, class_means
from statecut.lattice.recognition.pose import Straightener
from statecut.lattice.recognition.recogniser import (
    USUAL_SHARPNESS,
    Group,
    Recogniser,
    exemplars,
    mean_ridges,
)
from statecut.lattice.recognition.shifts import registered_mean
from statecut.lattice.recognition.strangers import Strangers

# What classes share is learnt from a sample, so that fitting grows linearly with the gallery.
_SCENE_SAMPLE, _BACKGROUND_SAMPLE, _METRIC_SAMPLE, _LEAST_OF_A_CLASS = 64, 128, 800, 4
_STRANGER_SAMPLE = 160
_COPIES_WANTED = 1000
_MOST_COPIES = (8, 25)  # of an image: one for each class, within this range
# Clutter and light spoil a photograph's symmetry, while many characters have some by chance.
_SYMMETRIC, _SYMMETRIC_ON_PLAIN_GROUND = 0.18, 0.62
_PLAIN_GROUND = 0.3  # of the pixels of tightly cropped images
_SWITCH = 4.0  # nats of held-out log loss that other weights must save
_SMALL_LOSS = 0.15  # nats an image: a stray mistake or two is not worth the warp's time
_SHARPNESS_DOUBT = 0.3


class Steps(NamedTuple):
    """The classifier's arguments of the same names."""

    mirror: bool | str
    whiten: bool
    perturb: bool
    straighten: bool
    locate: bool
    relight: bool
    warp: bool


class _Sample(NamedTuple):
    canvases: np.ndarray
    described: np.ndarray  # (images, 1 + copies, *states, channels)
    classes: np.ndarray  # numbered from 0 within the sample


def train(groups: list[Group], steps: Steps, seed: int) -> Recogniser:
    """The scores will have a column for each group."""
    rng = np.random.default_rng(seed)
    chosen = _choose(groups, rng)
    images = [image for group in chosen.values() for image in group]
    classes = np.arange(len(chosen)).repeat([len(group) for group in chosen.values()])
    few = rng.permutation(len(images))[:_BACKGROUND_SAMPLE]

    locator, colour = None, all(map(has_colour, images))
    if steps.locate:
        frames = few[:_SCENE_SAMPLE]
        locator = Locator.learn(to_canvases([images[i] for i in frames]), classes[frames])
    batches = map_threads(partial(located, colour=colour, locator=locator), in_batches(images))
    canvases = np.concatenate(batches)
    describer, mirror, drawings = _describer(canvases[few], classes[few], locator, steps, seed)
    if steps.perturb:
        most = np.clip(len(groups), *_MOST_COPIES)
        describer = describer._replace(
            n_copies=int(np.clip(_COPIES_WANTED // len(images), 1, most))
        )
    jobs = list(enumerate(batches))
    described = map_jobs(lambda job: describer.with_copies(job[1], (job[0], 0)), jobs, "aligning")
    sample = _Sample(canvases, np.concatenate(described), classes)

    metric, found = _learn_metric(sample.described, classes, mirror, steps.whiten)
    if sum(map(len, groups)) > _METRIC_SAMPLE:  # the copies have taught the metric, and add no more
        describer = describer._replace(n_copies=0)
        found = class_means(sample.described[:, 0], classes)
    by_class = dict(zip(chosen, found, strict=True))
    rest = {c: own for c, own in enumerate(groups) if len(own) > len(chosen.get(c, ()))}
    later = map_jobs(describer.class_mean, list(rest.items()), "classes")
    by_class.update(zip(rest, later, strict=True))
    means = np.array([by_class[c] for c in range(len(groups))])

    rigid = warp = None
    relight = steps.relight and not drawings  # which have no light, only noise to magnify
    if relight:
        shades = shading(canvases)
        spread = float(np.sqrt(shades.var(axis=0, ddof=1).mean()))
        rigid = RigidMatcher.of(mean_ridges(describer, groups), shades.mean(axis=0), spread)
    if steps.warp:
        warp = WarpMatcher.of(*exemplars(describer, groups, len(groups), relight), relight)
    weights = DRAWINGS if drawings and steps.warp else PHOTOGRAPHS
    scorer = Scorer(metric, metric.templates(means), weights, rigid, warp)
    weights, sharpness = _tuned(scorer, weights, sample, steps.whiten)
    scorer = scorer._replace(weights=weights)
    strangers = _strangers(scorer, sample, np.array(list(chosen))[classes], rng)
    return Recogniser(describer, means, scorer, sharpness, strangers)


def _describer(
    canvases: np.ndarray, classes: np.ndarray, locator: Locator | None, steps: Steps, seed: int
) -> tuple[Describer, bool, bool]:
    """Also whether to mirror, and whether these are drawings: lopsided, and on a plain ground."""

    def trained(mirror: bool) -> Describer:
        features = map_threads(local_features, in_batches(canvases))
        edges = np.concatenate(features)[..., :N_EDGES]
        edges = np.concatenate([edges, mirrored(edges)]) if mirror else edges
        background = Background.train(edges, (STATES, STATES))
        usual = np.concatenate(map_threads(partial(state_means, background), features)).mean(axis=0)
        colour = canvases[:, 1:].mean(axis=0) if canvases.shape[1] > 1 else None
        straightener = Straightener.of(background.means) if steps.straighten else None
        return Describer(background, usual, colour, 0, seed, straightener, locator)

    plain_ground = (
        ground_share(canvases) > _PLAIN_GROUND if locator is None else not len(locator.scenes)
    )
    if steps.mirror != "auto" and not plain_ground:
        return trained(bool(steps.mirror)), bool(steps.mirror), False
    describer = trained(True)
    share = symmetry(describer.describe(canvases[np.unique(classes, return_index=True)[1]]))
    symmetric = share > (_SYMMETRIC_ON_PLAIN_GROUND if plain_ground else _SYMMETRIC)
    mirror = symmetric if steps.mirror == "auto" else bool(steps.mirror)
    return describer if mirror else trained(False), mirror, plain_ground and not symmetric


def _learn_metric(
    described: np.ndarray, classes: np.ndarray, mirror: bool, whiten: bool
) -> tuple[Metric, np.ndarray]:
    flat, classes = np.concatenate(described), classes.repeat(described.shape[1])
    return Metric.learn(flat, classes, mirror, whiten), class_means(flat, classes)


def _tuned(scorer: Scorer, usual: Weights, sample: _Sample, whiten: bool) -> tuple[Weights, float]:
    """The weights and sharpness with the least held-out log loss, or the usual ones."""
    canvases, described, classes = sample
    folds = held_out_folds(classes)
    if not folds:
        return usual, USUAL_SHARPNESS
    truth = np.concatenate([classes[out] for out in folds])

    def trained(out: np.ndarray) -> Scorer:
        metric, means = _learn_metric(described[~out], classes[~out], scorer.metric.mirror, whiten)
        return Scorer(metric, metric.templates(means), usual, None, None)

    def with_matchers(part: Scorer, out: np.ndarray) -> Scorer:
        rigid, warp, kept = scorer.rigid, scorer.warp, in_batches(canvases[~out])
        if rigid is not None:
            by_class = [canvases[~out & (classes == c)] for c in range(classes.max() + 1)]
            means = np.array(map_threads(registered_mean, by_class))
            rigid = RigidMatcher.of(means, rigid.usual_shading, rigid.shading_spread)
        if warp is not None:
            maps = np.concatenate(map_threads(partial(warp_maps, relight=warp.relight), kept))
            warp = WarpMatcher.of(maps, classes[~out], warp.relight)
        return part._replace(rigid=rigid, warp=warp)

    def tried(parts: list[Scorer], mixtures: list[Weights]) -> list[tuple[float, float]]:
        def score(job: tuple[Scorer, np.ndarray]) -> np.ndarray:
            return job[0].mixed(mixtures, canvases[job[1]], described[job[1], 0])

        pairs = zip(parts, folds, strict=True)
        jobs = [(part, rows) for part, out in pairs for rows in in_batches(np.flatnonzero(out))]
        scores = np.concatenate(map_threads(score, jobs), axis=1)
        scaled = (partial(np.multiply, own) for own in scores)
        return [
            temperature_scaling(own, truth, USUAL_SHARPNESS, _SHARPNESS_DOUBT) for own in scaled
        ]

    parts = map_threads(trained, folds)
    if usual == PHOTOGRAPHS:  # the lattice alone is quick to try, and often leaves nothing to save
        ((sharpness, loss),) = tried(parts, [usual])
        if loss < 2 * _SWITCH + _SMALL_LOSS * len(truth):
            return usual, sharpness
    mixtures = [
        own for own in MIXTURES if (scorer.rigid or not own.rigid) and (scorer.warp or not own.warp)
    ]
    results = tried([with_matchers(*pair) for pair in zip(parts, folds, strict=True)], mixtures)
    best = np.argmin(np.array(results)[:, 1] + [_SWITCH * (own != usual) for own in mixtures])
    return mixtures[best], results[best][0]


def _strangers(
    scorer: Scorer, sample: _Sample, columns: np.ndarray, rng: np.random.Generator
) -> Strangers:
    """Each training image is a stranger to the classes that are not its own."""
    n_classes = len(scorer.templates.rows)
    harshness = scorer.rigid.harshness if scorer.rigid else 0.0
    usual = Strangers.usual(n_classes, 1.0 if scorer.weights == DRAWINGS else harshness)
    if n_classes < 4:
        return usual

    def best(rows: np.ndarray) -> np.ndarray:
        scores = scorer.scores(sample.canvases[rows], sample.described[rows, 0], columns[rows])
        return np.nanmax(scores, axis=1)

    chosen = rng.permutation(len(columns))[:_STRANGER_SAMPLE]
    scores = np.concatenate(map_threads(best, in_batches(chosen)))
    return usual.updated(scores, len(set(columns[chosen])))


def _choose(groups: list[Group], rng: np.random.Generator) -> dict[int, Group]:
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
