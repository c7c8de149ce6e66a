"""Version 1 of the classifier and the image features."""

from collections.abc import Callable
from typing import Any

from statecut.core.encoding import Saved
from statecut.core.version_1.lattice import chain_state
from statecut.core.version_1.objects import Old, is_fitted, settings_of

_SETTINGS = ("model", "mirror", "whiten", "perturb", "straighten", "random_state")


def _recogniser(old: Old) -> dict[str, Any]:
    describer, metric = old.describer, old.metric
    return {
        "background": {
            "means": describer.background.means,
            "chains": [chain_state(chain) for chain in describer.background.chains],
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
        "class_means": old.means,
        "sharpness": old.sharpness,
        "threshold": old.threshold,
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
    return Saved("LatticeClassifier", settings_of(old, *_SETTINGS), state)


def _transformer(old: Old) -> Saved:
    return Saved(old.kind_, settings_of(old, "side"), {})


CONVERTERS: dict[str, Callable[[Old], Saved]] = {
    "LatticeClassifier": _classifier,
    "GreyCanvas": _transformer,
    "LocalFeatures": _transformer,
    "GradientOrientations": _transformer,
}
