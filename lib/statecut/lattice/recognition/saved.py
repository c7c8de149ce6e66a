"""The default recogniser as the named arrays of docs/recognition.md, and back."""

from typing import Any

import numpy as np

from statecut.core.record import Record
from statecut.lattice.canvas import SIDE
from statecut.lattice.features import GREY_CHANNELS, N_EDGES
from statecut.lattice.model.background import Background
from statecut.lattice.model.chains import read_chain
from statecut.lattice.recognition.description import STATES, Describer
from statecut.lattice.recognition.metric import Metric
from statecut.lattice.recognition.pose import Straightener
from statecut.lattice.recognition.recogniser import Recogniser


def recogniser_state(recogniser: Recogniser) -> dict[str, Any]:
    describer, metric = recogniser.describer, recogniser.metric
    return {
        "background": {
            "means": describer.background.means,
            "chains": [chain._asdict() for chain in describer.background.chains],
        },
        "mean_description": describer.usual,
        "mean_colour": describer.usual_colour,
        "n_copies": describer.n_copies,
        "seed": describer.seed,
        "straighten": describer.straightener is not None,
        "centre": metric.centre,
        "state_weights": metric.weights,
        "mirror": metric.mirror,
        "nuisances": [{"directions": own} for own in metric.nuisances],
        "class_means": recogniser.means,
        "sharpness": recogniser.sharpness,
        "threshold": recogniser.threshold,
    }


def read_recogniser(saved: Record) -> Recogniser:
    colour = None
    if "mean_colour" in saved:
        colour = saved.array("mean_colour", (2, SIDE, SIDE), np.float32)
    shape = (STATES, STATES, GREY_CHANNELS + 2 * (colour is not None))
    lattice = saved.part("background")
    background = Background.of(
        lattice.array("means", (STATES, STATES, N_EDGES)),
        [read_chain(chain, STATES) for chain in lattice.parts("chains", 2)],
    )
    describer = Describer(
        background,
        saved.array("mean_description", shape, np.float32),
        colour,
        saved.count("n_copies", most=100),
        saved.count("seed"),
        Straightener.of(background.means) if saved.value("straighten", bool) else None,
    )
    mirror, blocks = saved.value("mirror", bool), saved.parts("nuisances")
    if len(blocks) not in (0, 1 + mirror):
        saved.refuse("nuisances", f"must have {1 + mirror} blocks, or none")
    length = int(np.prod(shape)) // (1 + mirror)
    metric = Metric(
        saved.array("centre", shape, np.float32),
        saved.array("state_weights", (STATES, STATES, 1), np.float32, least=0),
        mirror,
        [block.array("directions", (None, length), np.float32) for block in blocks],
    )
    means = saved.array("class_means", ("classes", *shape), np.float32)
    sharpness, threshold = saved.number("sharpness", least=0), saved.number("threshold")
    return Recogniser(describer, metric, sharpness, threshold, means, metric.all_templates(means))
