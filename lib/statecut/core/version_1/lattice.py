"""Version 1 of the lattice HMM and its baselines."""

from collections.abc import Callable
from typing import Any

from statecut.core.encoding import Saved
from statecut.core.version_1.objects import Old, is_fitted, settings_of

_GAUSSIAN_SETTINGS = ("covariance", "variance_floor")
_CHAIN_SETTINGS = (*_GAUSSIAN_SETTINGS, "n_states", "max_iter", "tol")


def chain_state(old: Old) -> dict[str, Any]:
    return {"start": old.start, "transitions": old.transitions, "end": old.end}


def _gaussian_state(old: Old) -> dict[str, Any]:
    history = None
    if hasattr(old, "history_"):
        history = settings_of(old.history_, "objective", "bound", "beta", "stop_reason")
    return {
        "n_channels": old.n_channels_,
        "means": old.means_,
        "covariances": old.covariances_,
        "history": history,
    }


def _lattice_hmm(old: Old) -> Saved:
    names = (*_CHAIN_SETTINGS, "annealing", "transitions", "free_end", "margins", "random_state")
    state = {}
    if is_fitted(old):
        chains = [chain_state(chain) for chain in old.chains_]
        state = _gaussian_state(old) | {"chains": chains, "image_size": old.image_size_}
    return Saved("LatticeHMM", settings_of(old, *names), state)


def _embedded_hmm(old: Old) -> Saved:
    state = {}
    if is_fitted(old):
        state = _gaussian_state(old) | {
            "super_axis": old.super_axis_,
            "super_chain": chain_state(old.super_chain_),
            "chains": [chain_state(chain) for chain in old.chains_],
        }
    return Saved("EmbeddedHMM", settings_of(old, *_CHAIN_SETTINGS, "super_states"), state)


def _pixel_gaussian(old: Old) -> Saved:
    state = _gaussian_state(old) if is_fitted(old) else {}
    return Saved("PixelGaussian", settings_of(old, *_GAUSSIAN_SETTINGS, "n_axes"), state)


def _binary_patterns(old: Old) -> Saved:
    return Saved("BinaryPatterns", settings_of(old, "side"), {})


def _binary_pattern_recogniser(old: Old) -> Saved:
    state = {}
    if is_fitted(old):
        state = {"histograms": old.histograms_, "classes": old.classes_, "columns": old.columns_}
    return Saved("BinaryPatternRecogniser", {}, state)


CONVERTERS: dict[str, Callable[[Old], Saved]] = {
    "LatticeHMM": _lattice_hmm,
    "EmbeddedHMM": _embedded_hmm,
    "PixelGaussian": _pixel_gaussian,
    "BinaryPatterns": _binary_patterns,
    "BinaryPatternRecogniser": _binary_pattern_recogniser,
}
