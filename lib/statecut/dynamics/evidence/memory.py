"""Whether the clustering needs a second lag.

Smooth motion is always better predicted with two, but one usually tells its regimes apart as well
and has far fewer parameters. Two are needed where a frame hides the velocity, or is noisy.
"""

import numpy as np

from statecut.dynamics.evidence.judge import Level
from statecut.dynamics.evidence.ladder import Ladder
from statecut.dynamics.evidence.sample import Sample, Source
from statecut.dynamics.evidence.weight import excess_at
from statecut.kernels.statistics import labelled_statistics

_MOST_CHANNELS = 16  # more would make rows wider than the widest with one lag
_COMPARED_COUNT = 8
_BLIND = 0.45  # share of the two-lag labels' gain that one lag's labels fall short of


def with_due_lags(ladder: Ladder, source: Source) -> Ladder:
    """The given one-lag ladder, or one with two lags on the same frames."""
    sample = ladder.judge.sample
    shared = source.has_second_lag(sample.frames)
    if sample.channels > _MOST_CHANNELS or np.count_nonzero(shared) < max(0.75 * len(shared), 2):
        return ladder
    coarse = ladder.no_finer_than(_COMPARED_COUNT)
    longer = source.with_second_lag(sample)
    if not _second_lag_predicts(longer, coarse, shared):
        return ladder
    rival = Ladder(longer, ladder.judge.weight, ladder.wanted)
    if excess_at(ladder)[0] < 1:  # residuals that undo each other: measurement noise
        return rival
    judge, single = rival.judge, rival.scores[1]
    own = judge.score(judge.level(coarse.labels[shared])) - single
    offered = judge.score(rival.no_finer_than(_COMPARED_COUNT)) - single
    return rival if own < _BLIND * offered else ladder


def _second_lag_predicts(longer: Sample, level: Level, shared: np.ndarray) -> bool:
    """Within the level's clusters, by Schwarz's criterion."""
    channels, width = longer.channels, longer.rows.shape[1]
    labels = level.labels[shared]
    sizes = np.bincount(labels, minlength=level.count)
    large = sizes > 2 * width
    moments = labelled_statistics(longer.raw_rows, labels, level.count)[large]
    without = np.r_[:channels, 2 * channels : width]

    def log_noise(statistics: np.ndarray) -> np.ndarray:
        factors = np.linalg.cholesky(statistics + 1e-12 * np.eye(statistics.shape[1]))
        return np.log(factors.diagonal(axis1=1, axis2=2)[:, -channels:]).sum(axis=1)

    gains = sizes[large] * (log_noise(moments[:, without][:, :, without]) - log_noise(moments))
    return bool(gains.sum() > channels**2 * np.log(sizes[large]).sum() / 2)
