"""The labels that EM starts from. A negative one is unknown."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.dynamics.search.counts import best_counts
from statecut.dynamics.search.search import cluster_by_evidence
from statecut.dynamics.search.split_merge import MOST_FOUND
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.offsets import Offsets
from statecut.dynamics.switching.recording import Recording

_RANDOM_INTERVAL = 10


class Start(NamedTuple):
    labels: np.ndarray
    n_systems: int
    weight: float
    evidence: dict[int, float]
    lags: int = 1
    offsets: Offsets | None = None


def from_clustering(
    recording: Recording,
    channels: Channels,
    wanted: int | None,
    timescale: float | None,
    one_lag: bool,
) -> Start:
    found = cluster_by_evidence(recording, channels, timescale, wanted or 0, one_lag=one_lag)
    count = min(wanted, max(found.labels)) if wanted else best_counts(found.scores)[0]
    if wanted and count < wanted:
        warnings.warn(
            f"{wanted} systems were asked for, but {len(found.frames)} usable frames can bear only "
            f"{count}. The model has {count}.",
            stacklevel=5,
        )
    if not wanted and count >= MOST_FOUND:
        warnings.warn(
            f"The search reached its limit of about {MOST_FOUND} systems, and the data may hold "
            "more. Give n_systems a number to go further.",
            stacklevel=5,
        )
    labels = found.joined_labels(count, len(recording.frames))
    return Start(labels, count, found.weight, found.scores, found.lags, found.offsets)


def at_random(frames: int, wanted: int | None, random_state: Any) -> Start:
    """Short intervals dealt out evenly among the systems."""
    if wanted is None:
        raise ValueError('init="random" cannot choose the count: give n_systems a number.')
    if frames < 2 * wanted:
        raise ValueError(f"{wanted} systems cannot be fitted to {frames} frames.")
    length = min(_RANDOM_INTERVAL, frames // wanted)
    dealt = np.random.default_rng(random_state).permutation(-(-frames // length)) % wanted
    return Start(dealt.repeat(length)[:frames], wanted, 1.0, {})


def from_labels(given: Any, lengths: np.ndarray, wanted: int | None) -> Start:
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
    return Start(codes.astype(np.int64), count, 1.0, {})
