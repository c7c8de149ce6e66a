"""A classifier's gallery as the named arrays of docs/recognition.md, and back."""

from itertools import chain
from typing import Any

import numpy as np

from statecut.core.model import Model
from statecut.core.record import Record
from statecut.lattice.canvas import SIDE
from statecut.lattice.features import GREY_CHANNELS, N_EDGES
from statecut.lattice.model.background import Background
from statecut.lattice.model.chains import read_chain
from statecut.lattice.recognition import locator, matching
from statecut.lattice.recognition.class_models import ClassModels
from statecut.lattice.recognition.description import STATES, Describer
from statecut.lattice.recognition.fusion import Scorer, Weights
from statecut.lattice.recognition.gallery import Gallery
from statecut.lattice.recognition.metric import Metric
from statecut.lattice.recognition.pose import Straightener
from statecut.lattice.recognition.recogniser import Group, Recogniser
from statecut.lattice.recognition.strangers import Strangers
from statecut.lattice.recognition.training import Steps


def gallery_state(gallery: Gallery | ClassModels) -> dict[str, Any]:
    calibration = {
        "sharpness": gallery.sharpness,
        "strangers": gallery.strangers
        and gallery.strangers._asdict() | {"n_examples": len(gallery.strangers.examples)},
    }
    if isinstance(gallery, ClassModels):
        return calibration | {
            "prototype": gallery.prototype,
            "models": gallery.models,
            "gap": gallery.gap,
        }
    describer, means, (metric, _, weights, rigid, warp), *_ = gallery.recogniser
    groups = gallery.groups or []
    return calibration | {
        "order": gallery.order,
        "steps": gallery.steps._asdict(),
        "images": [{"shape": own.shape, "pixels": own} for own in chain(*groups)] or None,
        "image_counts": np.array([len(own) for own in groups]) if groups else None,
        "n_trained": gallery.n_trained,
        "locator": describer.locator and describer.locator._asdict(),
        "background": {
            "means": describer.background.means,
            "chains": [own._asdict() for own in describer.background.chains],
        },
        "mean_description": describer.usual,
        "mean_colour": describer.usual_colour,
        "n_copies": describer.n_copies,
        "seed": describer.seed,
        "centre": metric.centre,
        "state_weights": metric.weights,
        "mirror": metric.mirror,
        "nuisances": [{"count": len(own), "directions": own} for own in metric.nuisances],
        "class_means": means,
        "fusion_weights": weights and np.array(weights, float),
        "rigid": rigid
        and {"means": rigid.means, "shading": rigid.usual_shading, "spread": rigid.shading_spread},
        "exemplars": warp and warp._asdict(),
    }


def read_gallery(saved: Record) -> Gallery | ClassModels:
    """`saved` must know the size "classes" already."""
    n_classes, sharpness = saved.sizes["classes"], saved.number("sharpness", least=0)
    if "models" in saved:
        models = saved.value("models", list)
        if len(models) != n_classes or not all(isinstance(own, Model) for own in models):
            saved.refuse("models", "must hold one model for each class")
        gap = saved.number("gap", least=1e-300) if "gap" in saved else None
        strangers = _strangers(saved) if "strangers" in saved else None
        return ClassModels(saved.value("prototype", Model), models, sharpness, gap, strangers)

    order = saved.array("order", ("classes",), np.int64)
    if sorted(order) != list(range(n_classes)):
        saved.refuse("order", "must name each class once")
    chosen = saved.part("steps")
    switches = (chosen.value(name, bool) for name in Steps._fields[1:])
    steps = Steps(chosen.choice("mirror", (True, False, "auto")), *switches)
    describer = _describer(saved, steps.straighten)
    means = saved.array("class_means", ("classes", *describer.usual.shape), np.float32)
    scorer = _scorer(saved, means)
    recogniser = Recogniser(describer, means, scorer, sharpness, _strangers(saved))
    groups = _groups(saved) if "images" in saved else None
    return Gallery(recogniser, order, steps, groups, saved.count("n_trained"))


def _strangers(saved: Record) -> Strangers:
    part = saved.part("strangers")
    examples = np.sort(part.array("examples", (part.count("n_examples"),)))
    return Strangers(part.number("location"), part.number("scale", least=1e-9), examples)


def _groups(saved: Record) -> list[Group]:
    counts = saved.array("image_counts", ("classes",), np.int64, least=1)
    images = []
    for part in saved.parts("images", int(counts.sum())):
        as_bytes = part.value("pixels", np.ndarray).dtype == np.uint8
        shape = tuple(part.array("shape", (3,), np.int64, least=1).tolist())
        images.append(part.array("pixels", shape, np.uint8 if as_bytes else np.float32))
        if images[-1].shape[-1] not in (1, 3):
            part.refuse("pixels", "must be a grey or an RGB image")
    return [
        images[stop - count : stop] for stop, count in zip(counts.cumsum(), counts, strict=True)
    ]


def _describer(saved: Record, straighten: bool) -> Describer:
    colour = finder = None
    if "mean_colour" in saved:
        colour = saved.array("mean_colour", (2, SIDE, SIDE), np.float32)
    if "locator" in saved:
        part, cells = saved.part("locator"), ("scenes", locator.CELLS, locator.CELLS)
        scenes = part.array("scenes", (*cells, N_EDGES), np.float32)
        finder = locator.Locator(scenes, part.array("recurs", cells, np.float32, 0, 1))
    lattice = saved.part("background")
    background = Background.of(
        lattice.array("means", (STATES, STATES, N_EDGES)),
        [read_chain(own, STATES) for own in lattice.parts("chains", 2)],
    )
    shape = (STATES, STATES, GREY_CHANNELS + 2 * (colour is not None))
    return Describer(
        background,
        saved.array("mean_description", shape, np.float32),
        colour,
        saved.count("n_copies", most=100),
        saved.count("seed"),
        Straightener.of(background.means) if straighten else None,
        finder,
    )


def _scorer(saved: Record, means: np.ndarray) -> Scorer:
    mirror, blocks = saved.value("mirror", bool), saved.parts("nuisances")
    if len(blocks) not in (0, 1 + mirror):
        saved.refuse("nuisances", f"must have {1 + mirror} blocks, or none")
    length = means[0].size // (1 + mirror)
    metric = Metric(
        saved.array("centre", means.shape[1:], np.float32),
        saved.array("state_weights", (STATES, STATES, 1), np.float32, least=0),
        mirror,
        [block.array("directions", (block.count("count"), length), np.float32) for block in blocks],
    )
    weights = rigid = warp = None
    if "fusion_weights" in saved:
        weights = Weights(*saved.array("fusion_weights", (3,), least=0).tolist())
    if "rigid" in saved:
        part = saved.part("rigid")
        rigid = matching.RigidMatcher.of(
            part.array("means", ("classes", (SIDE // 2) ** 2 * N_EDGES), np.float32),
            part.array("shading", (matching.PATCHES**2,), np.float32),
            part.number("spread", least=0),
        )
    if "exemplars" in saved:
        part, cells = saved.part("exemplars"), matching.CELLS
        warp = matching.WarpMatcher(
            part.array("maps", ("exemplars", cells, cells, 2 * N_EDGES), np.float32),
            part.array("classes", ("exemplars",), np.int64),
            part.array("usual_costs", ("exemplars",), least=1e-9),
            part.value("relight", bool),
        )
        if set(warp.classes) != set(range(len(means))):
            part.refuse("classes", "must name every class, and no other")
    return Scorer(metric, metric.templates(means), weights, rigid, warp)
