"""The evidence clustering from start to end: the lags, the offsets, the timescale, the levels."""

from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from statecut.core.threads import serial_blas
from statecut.dynamics.search.filling import fillable, filled
from statecut.dynamics.search.objective import SHORTEST_USUAL_DURATION, Level, Objective, ridged
from statecut.dynamics.search.sample import SLIGHT_LOSS, Sample
from statecut.dynamics.search.split_merge import CLEAR_EXCESS, MOST_FOUND, SplitMerge
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.observed import statistics_by_label
from statecut.dynamics.switching.offsets import Offsets, offsets_by_label
from statecut.dynamics.switching.prior import whitening
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.dynamics.switching.systems import learn_prior
from statecut.kernels.dynamics.rows import row_layout
from statecut.kernels.dynamics.statistics import labelled_statistics

_FRAMES = 12_000  # in the sample, for each MOST_FOUND systems
_LEAST_FRAMES_A_SYSTEM = 8
_MOST_LAGGED_CHANNELS = 8
_LAGS = 1, 2, 4


class Clustering(NamedTuple):
    """The frames that were clustered and, for each count, their labels and how well these fit."""

    frames: np.ndarray
    labels: dict[int, np.ndarray]
    scores: dict[int, float]
    log_likelihoods: dict[int, float]
    weight: float
    lags: int
    offsets: Offsets | None = None

    def joined_labels(self, count: int, frames: int) -> np.ndarray:
        """For all the frames, with -1 for those that were not clustered."""
        labels = np.full(frames, -1)
        labels[self.frames] = self.labels[count]
        return labels


def cluster_by_evidence(
    recording: Recording,
    channels: Channels,
    timescale: float | None,
    wanted: int = 0,
    finest: int = 1,
    one_lag: bool = False,
) -> Clustering:
    """Levels of up to at least `finest` systems, if the data can bear so many.

    Most effort goes to the count `wanted` or, if that is 0, to the one with most evidence.
    """
    seen = ~np.isnan(recording.frames).all(axis=1)
    usable = seen & np.roll(seen, 1) & (recording.ages > 0)
    if np.count_nonzero(usable) < 2:
        raise ValueError("Too little data: at least three frames in a row must be present.")
    with serial_blas:
        most = _FRAMES * max(wanted, MOST_FOUND) // MOST_FOUND
        sample = Sample.of(recording, channels, most).without_white_noise()
        bearable = max(len(sample.recording.frames) // _LEAST_FRAMES_A_SYSTEM, 1)
        duration = timescale and max(timescale / channels.rate.frames_a_step, 2)
        objective = Objective(sample, 1, duration or SHORTEST_USUAL_DURATION)
        search = SplitMerge(objective, min(wanted, bearable))
        search = _with_due_regressors(search, one_lag or channels.rate.period > 1)
        search.run()
        shifted = _with_offsets(search)
        search = shifted or search
        if duration:
            _slow_down(search, duration)
        search.fill(min(max(finest, wanted), bearable))
        scores = _with_mixed_noise(search, _scores_with_longer_past(search))

    objective, levels = search.objective, dict(sorted(search.levels.items()))
    frames = np.flatnonzero((sample.places >= 0) & (recording.ages >= objective.lags))
    labels = {count: level.labels[sample.places[frames]] for count, level in levels.items()}
    counts = range(1, _finest_whole(labels, bearable) + 1)
    found = Clustering(
        frames,
        {count: pd.factorize(labels[count])[0] for count in counts},
        {count: scores[count] for count in counts},
        {count: objective.log_likelihood(levels[count]) for count in counts},
        objective.weight / channels.rate.stride,
        objective.lags,
    )
    if shifted is None:
        return found
    best = found.joined_labels(min(search.winner.count, counts[-1]), len(recording.frames))
    return found._replace(offsets=Offsets.from_labels(recording, best, found.weight, channels))


def check_timescale(timescale: float | None) -> None:
    is_number = isinstance(timescale, Real) and not isinstance(timescale, bool)
    if timescale is not None and not (is_number and 1 <= timescale < np.inf):
        raise ValueError(f"timescale must be None or at least 1 frame, not {timescale!r}.")


def _finest_whole(labels: dict[int, np.ndarray], bearable: int) -> int:
    """The count up to which every level's systems all have frames."""
    short = (count for count, own in labels.items() if np.count_nonzero(np.bincount(own)) < count)
    return min(next(short, len(labels) + 1) - 1, bearable)


def _restarted(search: SplitMerge, sample: Sample, lags: int) -> SplitMerge:
    earlier = search.seed if lags > search.objective.lags else None
    objective = Objective(sample, lags, search.objective.least_duration)
    return SplitMerge(objective, search.wanted, earlier)


def _with_due_regressors(search: SplitMerge, one_lag: bool) -> SplitMerge:
    """Begun again with more lags, or else with its gaps filled, if either is needed."""
    sample = search.objective.sample
    if not one_lag and (lags := _due_lags(search)) > 1:
        return _restarted(search, sample, lags)
    if fillable(sample.recording.frames).any(axis=1).mean() < SLIGHT_LOSS:
        return search
    sample = filled(search.objective, search.seed).without_white_noise()
    search = _restarted(search, sample, 1)
    return (
        search if one_lag or (lags := _due_lags(search)) == 1 else _restarted(search, sample, lags)
    )


def _due_lags(search: SplitMerge) -> int:
    """By Schwarz's criterion within a few systems, unless the frames are much tempered.

    Smooth motion is always better predicted with more lags, but one tells its regimes apart better.
    """
    objective, seed = search.objective, search.seed
    recording, size = objective.sample.recording, objective.channels
    labels = np.where(_after(seed.outliers, _LAGS[-1]), -1, seed.labels)
    is_plain = search.excess < CLEAR_EXCESS and size <= _MOST_LAGGED_CHANNELS
    if not is_plain or np.mean((labels >= 0) & (recording.ages >= _LAGS[-1])) < 0.5:
        return 1
    statistics = statistics_by_label(recording, labels, seed.count, _LAGS[-1])
    layout = row_layout(size, _LAGS[-1])
    rows = statistics[:, layout.bias, layout.bias]
    statistics, rows = statistics[rows > 2 * layout.width], rows[rows > 2 * layout.width]

    def cost(lags: int) -> float:
        columns = np.r_[: lags * size, layout.bias : layout.width]
        root = whitening(statistics[:, columns][:, :, columns] / rows[:, None, None])
        noise = np.log(root.diagonal(axis1=1, axis2=2)[:, -size:]).sum(axis=1)
        return (rows * noise + lags * size**2 * np.log(rows) / 2).sum()

    one, two, four = map(cost, _LAGS)
    halving = np.log(2) * size * rows.sum()  # of the noise: one frame then hid a velocity
    if one - two > halving > two - four:
        return 2
    return 1 if one <= min(two, four) else _LAGS[-1]


def _with_offsets(search: SplitMerge) -> SplitMerge | None:
    """The search with an offset for each sequence, if fewer systems then have more evidence."""
    objective, winner = search.objective, search.winner
    sample, recording = objective.sample, objective.sample.recording
    sequences = sample.sequences.repeat(recording.lengths)
    if sequences[0] == sequences[-1]:
        return None
    counts = {winner.count * quarters // 4 for quarters in (1, 2, 3)} & {*search.levels} - {1}
    starts = [search.levels[count] for count in sorted(counts)]
    if _share_of_commonest(sequences, winner.labels) > 0.75:  # each system keeps to one sequence
        means = pd.DataFrame(recording.frames).groupby(sequences).transform("mean").to_numpy()
        centred = sample.with_frames(recording.frames - means, sample.rounding)
        rival = _restarted(search, centred, objective.lags)
        rival.run()
        starts.append(rival.winner)
    best, chosen = search.scores[winner.count], None
    for level in starts:
        for _ in range(2):
            offsets, cost = offsets_by_label(recording, sequences, level.labels, objective.weight)
            shifted = sample.with_frames(recording.frames - offsets[sequences], sample.rounding)
            other = objective.on(shifted)
            level = other.refined(other.labelled(level), 3)
        # Where a sequence keeps to one system, an offset could be the regime itself.
        is_shared = _share_of_commonest(level.labels, sequences) < 0.75
        if is_shared and level.count < winner.count and other.score(level) - cost > best:
            best, chosen = other.score(level) - cost, shifted
    if chosen is None:
        return None
    search = _restarted(search, chosen, objective.lags)
    search.run()
    return search


def _scores_with_longer_past(search: SplitMerge) -> dict[int, float]:
    """Where lags were needed, a count may have a longer past still, or systems stand in for it."""
    objective, winner = search.objective, search.winner
    sample, lags = objective.sample, objective.lags
    if lags == 1:
        return search.scores
    frames, rows = objective.rows(winner)
    longest = _LAGS[-1] ** 2
    inliers = ~_after(search.levels[1].outliers, longest)[frames]
    if inliers.mean() < 0.5:
        return search.scores
    frames, rows = frames[inliers], rows[inliers]
    bridged, ages = interpolated(sample.recording.frames), sample.recording.ages[frames]
    earlier = [bridged[frames - ages.clip(max=back)] for back in range(lags + 1, longest + 1)]
    wide = np.hstack([*earlier, rows])

    def statistics(own: np.ndarray, level: Level) -> np.ndarray:
        bare = labelled_statistics(own, level.labels[frames], level.count)
        return objective.weight * ridged(bare, objective.channels)

    prior, gains = learn_prior(statistics(wide, winner), objective.channels), {}
    for count, level in sorted(search.levels.items()):
        if count <= winner.count:
            gain = prior.log_evidence(statistics(wide, level)).sum()
            gain -= objective.prior.log_evidence(statistics(rows, level)).sum()
        gains[count] = search.scores[count] + max(gain, 0)
    return gains


def _with_mixed_noise(search: SplitMerge, scores: dict[int, float]) -> dict[int, float]:
    """Systems that flicker may only be the parts of one system's skewed noise."""
    objective, winner = search.objective, search.winner
    usual = objective.weight / max(objective.least_duration, SHORTEST_USUAL_DURATION)
    flickers = winner.switches > usual * len(winner.labels)
    if flickers and (gain := objective.gain_without_memory(winner)) > 0:
        return scores | {1: max(scores.values()) + gain}
    return scores


def _after(events: np.ndarray, frames: int) -> np.ndarray:
    """Whether each frame is an event's, or one of so many after it."""
    return np.convolve(events, np.ones(frames + 1))[: len(events)] > 0


def _share_of_commonest(values: np.ndarray, groups: np.ndarray) -> float:
    """Of the frames, those that have the commonest value in their group."""
    counts = np.zeros((groups.max() + 1, values.max() + 1))
    np.add.at(counts, (groups, values), 1)
    return float(counts.max(axis=1).sum() / len(values))


def _slow_down(search: SplitMerge, duration: float) -> None:
    """Lighten the frames for as long as intervals are under half of the stated duration."""
    objective = search.objective
    while (found := len(search.best.labels) / (search.best.switches + 1)) < duration / 2:
        if search.best.switches < search.best.count:
            return
        objective.weight *= min(max(found / duration, 0.25) ** 0.5, 0.7)
        objective.learn_prior(search.seed)
        search.run()
