"""The emissions of an AR-HMM: the state is measured directly, so H = I and R = 0."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import Any, ClassVar, Self

import numpy as np

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.switching import systems
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.interacting import InteractingFilter
from statecut.dynamics.switching.prior import Prior
from statecut.dynamics.switching.rate import repeated_frames
from statecut.dynamics.switching.recording import Recording, interpolated
from statecut.kernels.dynamics import gaps, observed_frames
from statecut.kernels.dynamics.densities import tiled
from statecut.kernels.dynamics.rows import layout_of, row_layout
from statecut.kernels.dynamics.statistics import labelled_statistics, lagged_rows

OUTLIER_SHARE = 0.02

_POOLED_FRAMES = 3.0  # of all systems, which steady each one's Gaussian over its regressors
_LONGEST_GAP = 1000  # frames that a filter keeps, to carry its uncertainty through
_RUN_UP = 16  # frames before a gap, which tell the system that led into it
_LEAST_NOISE = 1e-10
_PARTIAL_ROWS_A_TASK, _MOST_TASKS = 500, 16
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class ObservedSystems:
    name: ClassVar[str] = "observed"
    whiteners: np.ndarray
    past_precisions: np.ndarray  # of each system's regressors, to integrate out missing ones
    steps: np.ndarray  # the scale of an outlier's Cauchy step, in each channel
    outlier_share: float = OUTLIER_SHARE
    skips_copies: bool = False  # whether a frame that equals the last gives no evidence

    @classmethod
    def from_labels(
        cls,
        recording: Recording,
        labels: np.ndarray,
        count: int,
        lags: int,
        weight: float,
        channels: Channels,
        degrees: float = systems.LEAST_DEGREES,
    ) -> tuple[Self, Prior]:
        """Systems for labelled frames, and the prior that they suggest. -1 is unknown."""
        size = recording.frames.shape[1]
        if has_copies := channels.rate.period > 1:
            labels = np.where(repeated_frames(recording.frames), -1, labels)
        statistics = weight * statistics_by_label(recording, labels, count, lags)
        counts = systems.row_counts(statistics, size)
        rounding = np.insert(np.tile(channels.rounding, lags + 1), row_layout(size, lags).bias, 0)
        statistics += counts[:, None, None] * np.diag(rounding)
        prior = systems.learn_prior(statistics, size, degrees)
        whiteners = systems.fit_systems(statistics, prior)
        past = past_precisions(statistics, size)
        return cls(whiteners, past, channels.step, skips_copies=has_copies), prior

    @classmethod
    def stated(
        cls, whiteners: np.ndarray, recording: Recording, labels: np.ndarray, channels: Channels
    ) -> Self:
        """Given systems, with a labelled run of them to show what their regressors look like."""
        count, size, _ = whiteners.shape
        statistics = statistics_by_label(recording, labels, count, systems.lag_count(whiteners))
        return cls(whiteners, past_precisions(statistics, size), channels.step)

    @cached_property
    def row_precisions(self) -> np.ndarray:
        """Of each system's Gaussian over a whole row, its regressors included."""
        joint, size = systems.precisions(self.whiteners), len(self.steps)
        joint[:, :-size, :-size] += self.past_precisions
        return joint

    def state(self) -> dict[str, Any]:
        names = "past_precisions", "steps", "outlier_share", "skips_copies"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, whiteners: np.ndarray, saved: Record) -> Self:
        if whiteners.shape[1] != saved.sizes["kept"]:
            saved.refuse("whiteners", "must have a row for each kept channel")
        regressors = layout_of(*whiteners.shape[1:]).present
        return cls(
            whiteners,
            saved.array("past_precisions", ("systems", regressors, regressors)),
            saved.array("steps", ("kept",), least=np.finfo(float).tiny),
            saved.number("outlier_share", np.finfo(float).tiny, 1),
            bool(saved.array("skips_copies", (), bool)),
        )

    def filter(self, automaton: Automaton, weight: float, rounding: np.ndarray) -> "ObservedFilter":
        return ObservedFilter(self, automaton, weight, rounding)

    def bind(
        self, recording: Recording, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> "ObservedEmissions":
        return ObservedEmissions(self, recording, weight, rounding)

    def in_user_units(self, standard: LinearSystem, channels: Channels) -> LinearSystem:
        return channels.restore_system(standard)

    def state_reach(self, reach: np.ndarray) -> np.ndarray:
        return reach

    def signal(self, states: np.ndarray) -> np.ndarray:
        return states

    def measure(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return states


class _Densities:
    """One set of parameters in the form that the kernels take."""

    def __init__(self, family: ObservedSystems, weight: float, rounding: np.ndarray) -> None:
        self._family, self._weight = family, weight
        self._tiles = tiled(family.whiteners, rounding)

    @cached_property
    def _integrals(self) -> list[tuple[np.ndarray, float]]:
        signed = (self._family.row_precisions, 1.0), (self._family.past_precisions, -1.0)
        return [(gaps.systems_in_lanes(precisions), sign) for precisions, sign in signed]

    def write(self, described: tuple, emissions: np.ndarray, span: slice) -> None:
        """Partial frames then need `integrate`."""
        own = self._tiles, self._weight, emissions[span]
        observed_frames.frame_emissions(described, span.start, *own)

    def integrate(self, described: tuple, emissions: np.ndarray, times: np.ndarray) -> None:
        width = self._family.whiteners.shape[2]
        for precisions, sign in self._integrals:
            gaps.add_gap_terms(described, times, precisions, width, sign, emissions)
        observed_frames.finish_partial(described[3], times, self._weight, emissions)


def _described(family: ObservedSystems, frames: np.ndarray, ages: np.ndarray, lags: int) -> tuple:
    """The `recording` of kernels.dynamics.observed_frames."""
    outliers = family.steps, family.outlier_share
    kinds, floors = observed_frames.describe_frames(frames, ages, lags, *outliers)
    if family.skips_copies:
        kinds[repeated_frames(frames)] = observed_frames.BLANK
    return frames, ages, kinds, floors


class ObservedEmissions:
    """Systems at work on one recording: their emissions, and their M-step."""

    def __init__(
        self,
        model: ObservedSystems,
        recording: Recording,
        weight: float,
        rounding: np.ndarray,
        least_age: int = 1,
    ) -> None:
        """A frame gives evidence only if `least_age` others precede it in its sequence."""
        self.family, self.weight, self.rounding = model, weight, rounding
        self.states = recording.frames
        lags = systems.lag_count(model.whiteners)
        self._recording = _described(model, recording.frames, recording.ages, lags)
        self._recording[2][recording.ages < least_age] = observed_frames.BLANK
        partial = np.flatnonzero(self._recording[2] == observed_frames.PARTIAL)
        self._divide, self._partial = recording.spans, _by_gaps(recording.frames, partial)
        self._emissions = np.empty((0, 0))

    def log_densities(self) -> tuple[np.ndarray, float]:
        """Weighted log emissions (frames, systems), and the rest of the objective: nothing."""
        whiteners = self.family.whiteners
        if self._emissions.shape[1] != len(whiteners):
            self._spans = self._divide(whiteners.size)
            self._emissions = np.empty((len(self.states), len(whiteners)))
        latest = _Densities(self.family, self.weight, self.rounding)
        where = self._recording, self._emissions
        map_threads(lambda span: latest.write(*where, span), self._spans)
        if self._partial:
            map_threads(lambda times: latest.integrate(*where, times), self._partial)
        return self._emissions, 0.0

    def values_scored(self) -> np.ndarray:
        """How many of each channel's values the likelihood covers."""
        frames, _, kinds, _ = self._recording
        return np.count_nonzero(
            ~np.isnan(frames) & (kinds != observed_frames.BLANK)[:, None], axis=0
        )

    def m_step(self, posteriors: np.ndarray, prior: Prior) -> None:
        old = self.family
        whiteners = systems.fit_systems(self.statistics(posteriors), prior, old.whiteners)
        self.family = ObservedSystems(  # `replace` would take a twentieth of a small iteration
            whiteners, old.past_precisions, old.steps, old.outlier_share, old.skips_copies
        )

    def statistics(self, posteriors: np.ndarray) -> np.ndarray:
        """Each system's tempered, expected S, for posteriors from the latest log densities."""
        width = self.family.whiteners.shape[2]

        def gather(span: slice) -> np.ndarray:
            own = self.weight, self._emissions[span], posteriors[span]
            return observed_frames.expected_statistics(self._recording, span.start, width, *own)

        def gather_partial(times: np.ndarray) -> np.ndarray:
            precisions, own = self.family.row_precisions, (self.weight, self._emissions, posteriors)
            total = np.zeros_like(precisions)
            gaps.add_gap_statistics(self._recording, times, precisions, *own, total)
            return total

        statistics = reduce(iadd, map_threads(gather, self._spans))
        if self._partial:
            statistics += reduce(iadd, map_threads(gather_partial, self._partial))
        observed_frames.add_rounding(statistics, self.rounding)
        return statistics

    def outliers(self, labels: np.ndarray) -> np.ndarray:
        """Whether each frame's system left it at the floor, in the latest log densities."""
        emissions = self._emissions
        own = emissions.take(np.arange(0, emissions.size, emissions.shape[1]) + labels)
        _, _, kinds, floors = self._recording
        return (own <= self.weight * floors) & (kinds != observed_frames.BLANK)

    def completed_rows(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames that give evidence, and their rows, with gaps drawn from their systems."""
        frames, ages, kinds, _ = self._recording
        lags = systems.lag_count(self.family.whiteners)
        used = np.flatnonzero((kinds != observed_frames.BLANK) & (ages >= lags))
        rows = lagged_rows(frames, lags)[used - lags]
        if lacking := np.count_nonzero(np.isnan(rows)):
            noise = np.random.default_rng(0).standard_normal(lacking)
            gaps.draw_gaps(rows, self.family.row_precisions, labels[used], noise)
        return used, rows


class ObservedFilter:
    """Emissions of frames that arrive in turn."""

    def __init__(
        self, model: ObservedSystems, automaton: Automaton, weight: float, rounding: np.ndarray
    ) -> None:
        self._automaton = automaton
        self._model, self._weight, self._rounding = model, weight, rounding
        self._lags = systems.lag_count(model.whiteners)
        self._densities, self._ages = _Densities(model, weight, rounding), np.arange(self._lags + 1)
        self._latest = np.empty((self._lags + 1, len(model.whiteners))), slice(self._lags, None)
        self._frames, self._end = np.full((2 * _LONGEST_GAP, len(model.steps)), np.nan), self._lags

    def advance(self, frames: np.ndarray) -> np.ndarray:
        lags, end = self._lags, self._end
        if len(frames) == 1 and end < len(self._frames):  # a live update cannot wait for set-up
            self._frames[end], self._end = frames, end + 1
            described = _described(
                self._model, self._frames[end - lags : end + 1], self._ages, lags
            )
            emissions, last = self._latest
            self._densities.write(described, emissions, last)
            if described[2].item(lags) == observed_frames.PARTIAL:
                self._densities.integrate(described, emissions, self._ages[last])
            return emissions[last]
        joined = np.concatenate([self._frames[end - lags : end], frames])
        recording = Recording(joined, np.array([len(joined)]))
        recent = np.concatenate([self._frames[:end], frames[-_LONGEST_GAP:]])[-_LONGEST_GAP:]
        self._frames[: len(recent)], self._end = recent, len(recent)
        e_step = ObservedEmissions(self._model, recording, self._weight, self._rounding)
        return e_step.log_densities()[0][lags:]

    def draw_past(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each label, the latest frames, oldest first, with a draw for each missing value."""
        model, lags, recent = self._model, self._lags, self._frames[: self._end][-_LONGEST_GAP:]
        latest = np.broadcast_to(recent[-lags:], (len(labels), lags, recent.shape[1]))
        if not np.isnan(latest[0]).any():
            return latest
        whole = np.convolve(np.isnan(recent).any(axis=1), np.ones(lags), "valid") == 0
        start = (
            whole[: max(0, whole.nonzero()[0].max(initial=0) - _RUN_UP)].nonzero()[0].max(initial=0)
        )
        sensors = np.eye(recent.shape[1]), np.maximum(self._rounding, _LEAST_NOISE)
        bridge = InteractingFilter(model.whiteners, *sensors, self._automaton, self._weight)
        bridge.restart(recent[start : start + lags])
        if len(recent) > start + lags:
            bridge.advance(recent[start + lags :])
        return np.where(np.isnan(latest), bridge.draw_past(labels, rng), latest)


def _by_gaps(frames: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
    """Tasks of these frames, in which those that lack the same values follow one another."""
    if len(times) < _PARTIAL_ROWS_A_TASK:
        return [times] if len(times) else []
    patterns = np.packbits(np.isnan(np.hstack([frames[times], frames[times - 1]])), axis=1)
    tasks = min(len(times) // _PARTIAL_ROWS_A_TASK, _MOST_TASKS)
    return np.array_split(times[np.lexsort(patterns.T)], tasks)


def past_precisions(statistics: np.ndarray, size: int) -> np.ndarray:
    counts, past = systems.row_counts(statistics, size), statistics[:, :-size, :-size]
    past = past + _POOLED_FRAMES * past.sum(axis=0) / counts.sum()
    return np.linalg.inv(past / (counts + _POOLED_FRAMES)[:, None, None])


def statistics_by_label(
    recording: Recording, labels: np.ndarray, count: int, lags: int
) -> np.ndarray:
    """S of each label's complete rows; of all its rows, interpolated, where few are complete."""
    frames = recording.frames
    lacking = np.r_[0, np.isnan(frames).any(axis=1).cumsum()]
    labelled = (labels >= 0) & (recording.ages >= lags)
    complete = labelled.copy()
    complete[lags:] &= lacking[lags + 1 :] == lacking[: -lags - 1]
    if not labelled.any():
        raise ValueError(f"Too little data: with lags={lags}, a sequence needs {lags + 1} frames.")
    if 2 * np.count_nonzero(complete) <= np.count_nonzero(labelled):
        frames, complete = interpolated(frames), labelled
    labels = np.where(complete, labels, count)

    def gather(start: int) -> np.ndarray:
        end = start + _ROWS_AT_ONCE
        rows = lagged_rows(frames[start - lags : end], lags)
        return labelled_statistics(rows, labels[start:end], count + 1)[:count]

    return np.add.reduce(map_threads(gather, range(lags, len(frames), _ROWS_AT_ONCE)))
