"""How far a fit can be trusted, measured on frames that the model did not learn from."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import entropy
from sklearn.base import clone

from statecut.core.breaks import part_starts
from statecut.core.progress import progress
from statecut.core.threads import map_threads
from statecut.datasets.sequence_files.recording import Recording
from statecut.dynamics.behaviours.model import BehaviourModel
from statecut.dynamics.reproducibility import reproducibility
from statecut.dynamics.scoring import confusion, label_scores
from statecut.dynamics.segmenter import RecordingSegmenter
from statecut.dynamics.summaries.bouts import bout_table
from statecut.reports.study import Study

_STRETCHES = 16
_FEWEST_FRAMES, _MOST_FRAMES = 160, 100_000
_FOLDS = 3
_TEACHING_FRAMES, _STRETCH = 150_000, 1000


def check_by_refits(
    segmenter: RecordingSegmenter, signals: Sequence[pd.DataFrame], n_refits: int
) -> tuple[pd.Series, float | None]:
    """Each behaviour's `reproducibility`, and the `held_out_score`."""
    steadiness, score = _refit_side_by_side(
        partial(reproducibility, segmenter, signals, n_refits),
        partial(held_out_score, segmenter, signals),
    )
    return steadiness, score


def _refit_side_by_side(*jobs: Callable[[], Any]) -> list[Any]:
    with warnings.catch_warnings(action="ignore"):  # they would be of a part of the data
        return map_threads(call, jobs)


def held_out_score(segmenter: RecordingSegmenter, signals: Sequence[pd.DataFrame]) -> float | None:
    """How many bits of a frame's label carry over to a model that never saw that frame.

    Up to 100,000 frames are cut into 16 stretches, and dealt alternately to two refits, which then
    label them all. The score is the mutual information of the two labellings, less their variation
    of information. It is 0 for one label and log2(k) for k equal ones that both
    find, and an arbitrary split lowers it. Behaviours and systems each add theirs.

    A held-out likelihood would not do: on real data it rises with every label that is added, and
    it cannot be compared between features. The score is None for under 160 frames.

    Examples
    --------
    >>> from statecut import HybridSystem
    >>> from statecut.datasets.simulated_motion import switching_rotations
    >>> signal = pd.DataFrame(switching_rotations(800, 2, random_state=0).sequence)
    >>> held_out_score(RecordingSegmenter(HybridSystem(2)), [signal]) > 0
    True
    """
    share = min(1, _MOST_FRAMES / sum(map(len, signals)))
    signals = [signal.iloc[: int(share * len(signal))] for signal in signals]
    signals = [signal for signal in signals if len(signal)]
    total = sum(map(len, signals))
    if total < _FEWEST_FRAMES:
        return None
    halves: dict[int, list[pd.DataFrame]] = {0: [], 1: []}
    before = 0
    for signal in signals:
        half_of = (before + np.arange(len(signal))) * _STRETCHES // total % 2
        for run in bout_table(half_of, part_starts(signal)).itertuples():
            if (piece := signal.iloc[run.start : run.end]).notna().any(axis=None):
                halves[run.behaviour].append(piece)
        before += len(signal)
    if not all(halves.values()):
        return None

    def labelled_by(half: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(map(clone(segmenter).fit(half).label, signals))

    one, other = _refit_side_by_side(*(partial(labelled_by, half) for half in halves.values()))
    levels = one.columns.intersection(["label", "system"])
    return sum(_bits_shared(confusion(one[level], other[level]).to_numpy()) for level in levels)


def _bits_shared(counts: np.ndarray) -> float:
    alone = entropy(counts.sum(axis=0), base=2) + entropy(counts.sum(axis=1), base=2)
    information = alone - entropy(counts.ravel(), base=2)
    return float(information - (alone - 2 * information))


class Teaching(NamedTuple):
    """Signals, and for each the known label of every frame, or None."""

    signals: list[pd.DataFrame]
    labels: list[np.ndarray]


def labelled_stretches(study: Study, sample: dict[str, Recording]) -> Teaching:
    """What to teach from: a small study whole, or else stretches that show every label.

    Examples
    --------
    >>> pd.DataFrame({"x": [1, 3, 2], "doing": ["a", None, "b"]}).to_csv("x.csv", index=False)
    >>> study = Study("x.csv", label="doing")
    >>> labelled_stretches(study, study.sample()).labels[0].tolist()
    ['a', None, 'b']
    """
    if not study.has_labels:
        raise ValueError("To teach, give known labels: a `label` column, or files as `labels`.")
    if study.sample_is_whole:
        taken = [(one.signal, _known(one)) for one in sample.values()]
    else:
        names = list(study.label_files or study.paths)
        find = partial(_telling_stretches, max(1, _TEACHING_FRAMES // _STRETCH // len(names)))
        found = (find(study.read(name)) for name in progress(names, "finding labels"))
        taken = [stretch for own in found for stretch in own]
    if not any(pd.notna(labels).any() for _, labels in taken):
        raise ValueError("No frame has a known label, so there is nothing to teach.")
    return Teaching(*map(list, zip(*taken, strict=True)))


def _known(recording: Recording) -> np.ndarray:
    if recording.labels is None:
        return np.full(len(recording.signal), None)
    return recording.labels.astype(object).where(recording.labels.notna(), None).to_numpy()


def _telling_stretches(count: int, recording: Recording) -> list[tuple[Any, np.ndarray]]:
    """Each stretch in turn is the one that adds most to the labels of which least is taken."""
    labels = _known(recording)
    if pd.isna(labels).all():
        return []
    frames = confusion(labels, np.arange(len(labels)) // _STRETCH).T
    have, starts = pd.Series(0, frames.columns), []
    for _turn in range(min(count, len(frames))):
        best = np.log1p(frames + have).sum(axis=1).idxmax()
        have, frames = have + frames.loc[best], frames.drop(best)
        starts.append(best * _STRETCH)
    spans = (slice(start, start + _STRETCH) for start in sorted(starts))
    return [(recording.signal.iloc[span].copy(), labels[span].copy()) for span in spans]


class Taught(NamedTuple):
    """A taught model, and known labels against those given by models that did not see them."""

    model: RecordingSegmenter
    confusion: pd.DataFrame | None  # None if no label has two bouts

    @property
    def mean_f1(self) -> float | None:
        if self.confusion is None:
            return None
        return float(label_scores(self.confusion, named=True).F1.mean())


def teach(segmenter: RecordingSegmenter, teaching: Teaching) -> Taught:
    """Teach a copy of the segmenter, and score that by cross-validation over whole bouts.

    Each label's bouts are split, in their order of time, into three folds. A label with one bout
    is always taught and never scored.
    """
    segmenter = clone(segmenter).set_params(system__n_behaviours="auto")
    return Taught(clone(segmenter).fit(*teaching), _cross_validated(segmenter, teaching))


def offer_teaching(
    segmenter: RecordingSegmenter, study: Study, sample: dict[str, Recording]
) -> Taught | None:
    """`teach`, where nobody asked for it: labels that cannot be taught can still score a model."""
    if not study.has_labels or not isinstance(segmenter.system, BehaviourModel):
        return None
    try:
        return teach(segmenter, labelled_stretches(study, sample))
    except ValueError as error:
        warnings.warn(f"No model was taught the known labels. {error}", stacklevel=2)
        return None


def _cross_validated(segmenter: RecordingSegmenter, teaching: Teaching) -> pd.DataFrame | None:
    known, bounds = np.concatenate(teaching.labels), np.cumsum(list(map(len, teaching.labels)))[:-1]
    bouts = bout_table(pd.factorize(known)[0], bounds)
    by_label = bouts.groupby("behaviour")
    count = by_label.start.transform("size")
    folds = (by_label.cumcount() * _FOLDS // count).where((count > 1) & (bouts.behaviour >= 0), -1)
    fold_of = np.repeat(folds.to_numpy(), bouts.end - bouts.start)
    if not (scored := fold_of >= 0).any():
        return None
    unknown, guessed = np.full((2, len(known)), None)
    for fold in progress(np.unique(fold_of[scored]).tolist(), "scoring the taught model"):
        held = fold_of == fold
        model = clone(segmenter).fit(
            teaching.signals, np.split(np.where(held, unknown, known), bounds)
        )
        guessed[held] = np.concatenate(model.predict(teaching.signals))[held]
    return confusion(known[scored], guessed[scored])
