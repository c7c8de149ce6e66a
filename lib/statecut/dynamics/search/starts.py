"""The labels that EM starts from. A negative one is unknown."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.dynamics.search.counts import best_counts
from statecut.dynamics.search.search import Found, cluster_by_evidence
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.training import trial_fit

_RANDOM_INTERVAL = 10
_GLITCH_FRAMES, _GLITCH_SHARE, _MOST_GLITCHES = 6, 0.03, 4


class Start(NamedTuple):
    labels: np.ndarray
    n_systems: int
    weight: float
    evidence: dict[int, float]
    lags: int = 1


def from_clustering(
    recording: Recording,
    channels: Channels,
    wanted: int | None,
    weight: float | None,
    one_lag: bool,
) -> Start:
    found = cluster_by_evidence(recording, channels, weight, wanted or 1, one_lag)
    count = min(wanted, max(found.labels)) if wanted else best_counts(found.scores)[0]
    if wanted and count < wanted:
        warnings.warn(
            f"{wanted} systems were asked for, but {len(found.frames)} usable frames can bear only "
            f"{count}. The model has {count}.",
            stacklevel=4,
        )

    def likelihood(labels: np.ndarray) -> float:
        e_step, automaton = trial_fit(recording, channels, labels, found.lags, found.weight)
        return automaton.infer(e_step.log_densities()[0], recording.bounds)[0]

    labels = found.joined_labels(count, len(recording.frames))
    if wanted and (rival := _without_glitches(found, count, len(labels))) is not None:
        labels = max(labels, rival, key=likelihood)
    return Start(labels, count, found.weight, found.scores, found.lags)


def _without_glitches(found: Found, count: int, frames: int) -> np.ndarray | None:
    """If a few jumps have taken one of the systems, a finer level's labels with theirs unknown.

    The clustering has no notion of an outlier. EM has, and may put that system to better use.
    """
    for finer in range(count, min(count + _MOST_GLITCHES, max(found.labels)) + 1):
        labels = found.labels[finer]
        sizes, firsts = np.bincount(labels), labels[np.diff(labels, prepend=-1) != 0]
        kept = sizes > np.minimum(_GLITCH_FRAMES * np.bincount(firsts), _GLITCH_SHARE * len(labels))
        if kept.all():
            break
        if kept.sum() == count:
            numbers = np.r_[np.where(kept, kept.cumsum() - 1, -1), -1]
            return numbers[found.joined_labels(finer, frames)]
    return None


def at_random(frames: int, wanted: int | None, weight: float, random_state: Any) -> Start:
    """Short intervals dealt out evenly among the systems."""
    if wanted is None:
        raise ValueError('init="random" cannot choose the count: give n_systems a number.')
    if frames < 2 * wanted:
        raise ValueError(f"{wanted} systems cannot be fitted to {frames} frames.")
    length = min(_RANDOM_INTERVAL, frames // wanted)
    dealt = np.random.default_rng(random_state).permutation(-(-frames // length)) % wanted
    return Start(dealt.repeat(length)[:frames], wanted, weight, {})


def from_labels(given: Any, lengths: np.ndarray, wanted: int | None, weight: float) -> Start:
    """Numbers from 0 to n_systems - 1 keep their meaning; others are numbered in sorted order."""
    several = isinstance(given, list | tuple) and len(given) > 0 and np.ndim(given[0]) > 0
    parts = [np.asarray(part).ravel() for part in (given if several else [given])]
    sizes = [len(part) for part in parts]
    if sizes != (lengths.tolist() if several else [lengths.sum()]):
        raise ValueError(
            f'init must be "clustering", "random" or a label for each frame: the data has '
            f"{lengths.tolist()} frames, and init has {sizes} labels."
        )
    labels = np.concatenate(parts)
    if labels.dtype.kind in "iuf":
        labels = np.where(labels >= 0, labels, np.nan)
    codes, names = pd.factorize(labels, sort=True)
    if len(names) == 0 or len(names) > (wanted or len(names)):
        raise ValueError(
            f"init has {len(names)} different labels, but n_systems is {wanted or 'auto'}."
        )
    count = wanted or len(names)
    if names.dtype.kind == "f" and np.isin(names, np.arange(count)).all():
        codes = np.r_[names, -1][codes]
    return Start(codes.astype(np.int64), count, weight, {})
