"""Version 1 of the classifier and the image features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from statecut.core.encoding import Saved
from statecut.core.version_1.lattice import chain_state
from statecut.core.version_1.objects import Old, is_fitted, settings_of

_SETTINGS = ("model", "mirror", "whiten", "perturb", "straighten", "random_state")
_STRANGER_RATE, _SCALE = 0.02, 0.025


def _recogniser(old: Old) -> dict[str, Any]:
    describer, metric = old.describer, old.metric
    return {
        "order": np.arange(len(old.means)),
        "steps": dict.fromkeys(("locate", "relight", "warp"), False)
        | {
            "mirror": metric.mirror,
            "whiten": bool(metric.nuisances),
            "perturb": describer.n_copies > 0,
            "straighten": describer.straightener is not None,
        },
        "n_trained": 0,
        "background": {
            "means": describer.background.means,
            "chains": [chain_state(chain) for chain in describer.background.chains],
        },
        "mean_description": describer.usual,
        "mean_colour": describer.usual_colour,
        "n_copies": describer.n_copies,
        "seed": describer.seed,
        "centre": metric.centre,
        "state_weights": metric.weights,
        "mirror": metric.mirror,
        "nuisances": [{"count": len(own), "directions": own} for own in metric.nuisances],
        "class_means": old.means,
        "sharpness": old.sharpness,
        # The old threshold at the default rate, under Gumbel's law with a usual scale.
        "strangers": {
            "location": old.threshold + _SCALE * np.log(-np.log1p(-_STRANGER_RATE)),
            "scale": _SCALE,
            "examples": np.zeros(0),
            "n_examples": 0,
        },
    }


def _classifier(old: Old) -> Saved:
    state = {}
    if is_fitted(old):
        gallery = old.gallery_
        if gallery.kind_ == "ClassModels":
            state = {"prototype": gallery.prototype, "models": gallery.models, "sharpness": 1.0}
        else:
            state = _recogniser(gallery)
        state["classes"] = old.classes_
    return Saved(
        "LatticeClassifier", settings_of(old, *_SETTINGS) | {"stranger_rate": _STRANGER_RATE}, state
    )


def _transformer(old: Old) -> Saved:
    return Saved(old.kind_, settings_of(old, "side"), {})


CONVERTERS: dict[str, Callable[[Old], Saved]] = {
    "LatticeClassifier": _classifier,
    "GreyCanvas": _transformer,
    "LocalFeatures": _transformer,
    "GradientOrientations": _transformer,
}
