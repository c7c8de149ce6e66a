"""What the clustering regresses on: which directions of the signal, and how long a past.

Smooth motion is always better predicted with two lags, but one usually tells its regimes apart as
well and has far fewer parameters. More are needed where a frame hides the velocity, or is noisy.
"""

from dataclasses import replace

import numpy as np

from statecut.dynamics.search.judge import Judge, Level
from statecut.dynamics.search.ladder import CAUTION_WITH_CLUSTERS, Ladder
from statecut.dynamics.search.sample import Sample, Source
from statecut.dynamics.search.weight import excess_at
from statecut.dynamics.switching.prior import Prior
from statecut.kernels.dynamics.statistics import labelled_statistics

_MOST_CHANNELS = 16  # more would make rows wider than the widest with one lag
_LAGS = 2, 4
_COMPARED_COUNT = 8
_BLIND = 0.45  # share of the two-lag labels' gain that one lag's labels fall short of


def with_due_channels(ladder: Ladder, source: Source) -> tuple[Ladder, Source]:
    """Directions of pure noise cost every system parameters. They go, if evidence is gained."""
    sample = ladder.judge.sample
    narrower = source.predictable_part(sample)
    if narrower is None:
        return ladder, source
    rival = ladder.like(narrower.with_lags(sample, 1))
    return (rival, narrower) if rival.gain > ladder.gain else (ladder, source)


def with_due_lags(ladder: Ladder, source: Source) -> tuple[Ladder, Source]:
    """The given one-lag ladder, or one with a longer past on the same frames."""
    sample = ladder.judge.sample
    if sample.channels > _MOST_CHANNELS:
        return ladder, source
    # A longer past also helps where a cluster holds several systems, so a fine level must agree.
    if all(_gain_a_row(source, sample, ladder.well_supplied(), lags) <= 0 for lags in _LAGS):
        return ladder, source
    coarse = ladder.no_finer_than(_COMPARED_COUNT)
    second, averaged = (_gain_a_row(source, sample, coarse, lags) for lags in _LAGS)
    if averaged > max(second, 0):
        return ladder.like(source.with_lags(sample, _LAGS[1])), source
    if second <= 0:
        return ladder, source
    if excess_at(ladder)[0] < 1:  # residuals that undo each other: measurement noise
        return ladder.like(source.with_lags(sample, 2)), source

    rough = source.roughened(sample)
    rival = ladder.like(rough.with_lags(sample, 2))
    judge, single = rival.judge, rival.scores[1]
    own = judge.score(judge.level(coarse.labels[source.have_lags(sample.frames, 2)])) - single
    offered = judge.score(rival.no_finer_than(_COMPARED_COUNT)) - single
    return (rival, rough) if own < _BLIND * offered else (ladder, source)


def with_wider_past(ladder: Ladder, source: Source) -> dict[int, float]:
    """The ladder's scores, raised where the components that were left out predict the kept ones.

    Otherwise further systems would stand in for those components.
    """
    sample, weight, winner = ladder.judge.sample, ladder.judge.weight, ladder.winner
    if source.wider is None or sample.lags > 1:
        return ladder.scores
    rows = np.hstack([source.wider[sample.frames - 1], sample.raw_rows[:, sample.channels :]])
    wide = replace(sample, raw_rows=rows)
    judge = Judge(wide, weight, Prior.vague(rows.shape[1], sample.channels))
    judge = judge.taught_by(judge.level(winner.labels), CAUTION_WITH_CLUSTERS)
    offset = weight * (sample.log_scale - wide.log_scale)
    return ladder.scores | {
        count: max(ladder.scores[count], judge.score(judge.level(level.labels)) + offset)
        for count, level in ladder.levels.items()
        if count <= winner.count
    }


def _gain_a_row(source: Source, sample: Sample, level: Level, lags: int) -> float:
    """What the earlier lags add within the level's clusters, by Schwarz's criterion."""
    shared = source.have_lags(sample.frames, lags)
    channels, width, labels = sample.channels, 3 * sample.channels + 1, level.labels[shared]
    sizes = np.bincount(labels, minlength=level.count)
    large = sizes > 2 * width
    if shared.mean() < 0.75 or not large.any():
        return 0.0
    rows = source.with_lags(sample, lags).raw_rows
    moments = labelled_statistics(rows, labels, level.count)[large]
    without = np.r_[:channels, 2 * channels : width]

    def log_noise(statistics: np.ndarray) -> np.ndarray:
        factors = np.linalg.cholesky(statistics + 1e-12 * np.eye(statistics.shape[1]))
        return np.log(factors.diagonal(axis1=1, axis2=2)[:, -channels:]).sum(axis=1)

    gains = sizes[large] * (log_noise(moments[:, without][:, :, without]) - log_noise(moments))
    return float((gains - channels**2 * np.log(sizes[large]) / 2).sum() / sizes[large].sum())
