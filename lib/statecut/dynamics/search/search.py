"""The evidence clustering from start to end: the lags, the frame weight, and the levels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from statecut.core.threads import serial_blas
from statecut.dynamics.search import occlusions
from statecut.dynamics.search.counts import best_counts, charged_scores
from statecut.dynamics.search.ladder import Ladder
from statecut.dynamics.search.regressors import with_due_channels, with_due_lags, with_wider_past
from statecut.dynamics.search.sample import Source
from statecut.dynamics.search.weight import reweighed
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.recording import Recording

_ROWS = 12_000  # at full weight; lighter frames make room for more
_ROWS_A_SYSTEM = 300
_MOST_ROWS = 60_000
_FILLINGS = 2


class Found(NamedTuple):
    """The frames that were clustered and, for each count, their labels and how well these fit."""

    frames: np.ndarray
    labels: dict[int, np.ndarray]
    scores: dict[int, float]
    log_likelihoods: dict[int, float]
    weight: float
    lags: int

    def joined_labels(self, count: int, frames: int) -> np.ndarray:
        """For all the frames, with -1 for those that were not clustered."""
        labels = np.full(frames, -1)
        labels[self.frames] = self.labels[count]
        return labels


def cluster_by_evidence(
    recording: Recording,
    channels: Channels,
    stated_weight: float | None,
    wanted: int = 1,
    one_lag: bool = False,
) -> Found:
    """Levels of up to at least `wanted` systems, if the data can bear so many."""
    settings = channels.rounding, stated_weight, wanted, one_lag
    with serial_blas:
        found = _cluster(recording, *settings)
        if occlusions.are_costly(recording, _rows_at(found.weight, wanted)):
            for _ in range(_FILLINGS):
                count = min(max(best_counts(found.scores)[0], wanted), max(found.labels))
                labels = found.joined_labels(count, len(recording.frames))
                filled = occlusions.filled(recording, channels, labels, found.lags, found.weight)
                found = _cluster(filled, *settings)
    return found


def _rows_at(weight: float, wanted: int) -> int:
    return min(int(max(_ROWS, _ROWS_A_SYSTEM * wanted) / weight), _MOST_ROWS)


def _cluster(
    recording: Recording,
    rounding: np.ndarray,
    stated_weight: float | None,
    wanted: int,
    one_lag: bool,
) -> Found:
    def ladder_at(weight: float, lags: int) -> Ladder:
        return Ladder(source.sample(_rows_at(weight, wanted), lags), weight, wanted)

    source = Source.of(recording, rounding, one_lag)
    ladder, source = with_due_channels(ladder_at(stated_weight or 1.0, 1), source)
    if not one_lag:
        ladder, source = with_due_lags(ladder, source)
    lags = ladder.judge.sample.lags
    if not stated_weight:
        ladder = reweighed(ladder, lambda weight: ladder_at(weight, lags))
    ladder.polish()
    ladder.scores = with_wider_past(ladder, source)

    levels = dict(sorted(ladder.levels.items()))
    return Found(
        ladder.judge.sample.frames,
        {count: pd.factorize(level.labels)[0] for count, level in levels.items()},
        charged_scores(ladder),
        {count: ladder.judge.log_likelihood(level) for count, level in levels.items()},
        ladder.judge.weight,
        lags,
    )
