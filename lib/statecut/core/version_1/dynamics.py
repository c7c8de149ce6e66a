"""Version 1 of linear systems, their clustering and the hybrid system."""

from collections.abc import Callable
from typing import Any

import numpy as np

from statecut.core.encoding import Saved
from statecut.core.version_1.objects import Old, is_fitted, settings_of
from statecut.core.version_1.paper import PAPER_SETTINGS, paper_levels

_OUTLIER_SHARE, _LEAST_DEGREES = 1e-3, 4.0


def _linear_system(old: Old) -> Saved:
    names = ("F", "g", "Q", "initial_mean", "initial_covariance", "H", "R")
    return Saved("LinearSystem", settings_of(old, *names), {})


def _channels(old: Old) -> dict[str, Any]:
    names = ("centre", "scale", "kept", "mixing", "rounding", "step", "reach", "skip_repeats")
    count = len(old.centre)
    neutral = {
        "limits": np.outer([-np.inf, np.inf], np.ones(count)),
        "angles": np.zeros((3, count)),
        "unexplained": np.zeros(count),
    }
    return settings_of(old, *names) | neutral | {"period": 1.0, "stride": 1, "notes": []}


def _hybrid_system(old: Old) -> Saved:
    names = ("n_systems", "init", "lags", "durations", "latent", "timescale", "max_iter", "tol")
    settings = settings_of(old, *names, "random_state")
    if not is_fitted(old):
        return Saved("HybridSystem", settings, {})
    fitted = old.fitted_
    family = {"ObservedSystems": "observed", "LatentSystems": "latent"}[fitted.model.kind_]
    emissions = settings_of(fitted.model, "whiteners", "past_precisions", "steps", "H", "noise")
    if family == "observed":
        emissions |= {"outlier_share": _OUTLIER_SHARE, "skips_copies": False}
    state = {
        "channels": _channels(fitted.channels),
        "automaton": settings_of(
            fitted.automaton, "initial", "switches", "hazards", "usual_duration"
        ),
        "emissions": {"family": family, **emissions},
        "frame_weight": fitted.weight,
        "initial_means": fitted.first_means,
        "initial_covariances": fitted.first_covariances,
        "channel_names": old.channel_names_,
        "evidence": old.evidence_,
        "objective": old.history_.objective,
        "stop_reason": old.history_.stop_reason,
    }
    return Saved("HybridSystem", settings, state)


def _evidence_levels(old: Old) -> dict[str, Any]:
    found = old.found
    return {
        "channels": _channels(old.channels),
        "clustered": found.frames,
        "labels": np.array([found.labels[count + 1] for count in range(len(found.labels))]),
        "evidence": found.scores,
        "log_likelihoods": found.log_likelihoods,
        "frame_weight": found.weight,
        "lags": found.lags,
        "least_degrees": _LEAST_DEGREES,
        "errors_cover_all": False,
        "outlier_share": _OUTLIER_SHARE,
    }


def _clustering(old: Old) -> Saved:
    settings = settings_of(old, "method", "timescale", "constraint", "motion_threshold")
    settings |= PAPER_SETTINGS
    if not is_fitted(old):
        return Saved("DynamicsClustering", settings, {})
    levels = old.levels_
    state = {
        "frames": levels.frames,
        "lengths": levels.lengths,
        "several": old.several_,
        "channel_names": old.channel_names_,
        "candidates": old.candidates_,
    }
    if levels.kind_ == "PaperLevels":
        state["paper"] = paper_levels(levels)
    else:
        state["evidence"] = _evidence_levels(levels)
    return Saved("DynamicsClustering", settings, state)


CONVERTERS: dict[str, Callable[[Old], Saved]] = {
    "DynamicsClustering": _clustering,
    "HybridSystem": _hybrid_system,
    "LinearSystem": _linear_system,
}
