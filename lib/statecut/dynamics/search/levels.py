"""The evidence clustering's result, read as a hierarchy over every frame."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from statecut.core.record import Record
from statecut.core.threads import map_threads
from statecut.dynamics.linear.generation import frame_ages, generate_intervals
from statecut.dynamics.linear.system import LinearSystem
from statecut.dynamics.paper.hierarchy import linkage_matrix
from statecut.dynamics.search.counts import best_counts
from statecut.dynamics.search.search import Clustering, check_timescale, cluster_by_evidence
from statecut.dynamics.search.split_merge import MOST_FOUND
from statecut.dynamics.sequences import Sequences
from statecut.dynamics.switching.automaton import Automaton
from statecut.dynamics.switching.channels import Channels
from statecut.dynamics.switching.model import SwitchingModel
from statecut.dynamics.switching.observed import OUTLIER_SHARE, ObservedSystems
from statecut.dynamics.switching.offsets import Offsets
from statecut.dynamics.switching.recording import Recording
from statecut.dynamics.switching.systems import LEAST_DEGREES, unwhitened

_LONGEST_FILLED_GAP = 10


@dataclass(frozen=True)
class EvidenceLevels:
    """Levels are re-segmented, and so not nested: each keeps its own labels."""

    found: Clustering
    channels: Channels
    frames: np.ndarray  # all the sequences, joined, in the user's units
    lengths: np.ndarray
    least_degrees: float = LEAST_DEGREES
    outlier_share: float = OUTLIER_SHARE
    errors_cover_all: bool = False  # or only the frames that were clustered

    @classmethod
    def cluster(cls, given: Sequences, timescale: float | None) -> Self:
        check_timescale(timescale)
        channels, frames = Channels.measure(given)
        recording = Recording(frames, given.lengths)
        found = cluster_by_evidence(recording, channels, timescale, finest=MOST_FOUND)
        frames, is_short = np.concatenate(given.arrays), 2 * len(found.frames) > len(frames)
        return cls(found, channels, frames, given.lengths, errors_cover_all=is_short)

    def state(self) -> dict[str, Any]:
        found = self.found
        return {
            "channels": self.channels.state(),
            "clustered": found.frames,
            "labels": np.array([found.labels[count] for count in range(1, self.finest + 1)]),
            "evidence": found.scores,
            "log_likelihoods": found.log_likelihoods,
            "frame_weight": found.weight,
            "lags": found.lags,
            "offsets": found.offsets and found.offsets.state(),
            "least_degrees": self.least_degrees,
            "outlier_share": self.outlier_share,
            "errors_cover_all": self.errors_cover_all,
        }

    @classmethod
    def restored(cls, saved: Record, frames: np.ndarray, lengths: np.ndarray) -> Self:
        lags = saved.count("lags", 1, len(frames))
        clustered = saved.array("clustered", ("clustered",), np.int64, lags, len(frames) - 1)
        labels = dict(enumerate(saved.array("labels", (None, "clustered"), np.int64, 0), 1))
        scores, fits = saved.by_count("evidence"), saved.by_count("log_likelihoods")
        if not labels or not labels.keys() == fits.keys() >= scores.keys():
            saved.refuse("labels", "must have a row for each count that has a score")
        if any(own.max() >= count for count, own in labels.items()):
            saved.refuse("labels", "must be under each row's count")
        weight = saved.number("frame_weight", np.finfo(float).tiny, 1)
        channels = Channels.restored(saved.part("channels"))
        found = Clustering(clustered, labels, scores, fits, weight, lags, Offsets.restored(saved))
        share = saved.number("outlier_share", np.finfo(float).tiny, 1)
        degrees, covers = saved.number("least_degrees", 0), saved.value("errors_cover_all", bool)
        return cls(found, channels, frames, lengths, degrees, share, covers)

    @property
    def scores(self) -> dict[int, float]:
        return self.found.scores

    @property
    def candidates(self) -> list[int]:
        return best_counts(self.scores)

    def linkage(self) -> np.ndarray:
        """Over the finest level's systems. A height is the log-likelihood lost since that level.

        Between two levels, the system that has no successor joins the one that took most of it.
        """
        labels, fits = self.found.labels, self.found.log_likelihoods
        finest = self.finest
        slots, pairs = np.arange(finest), []
        for count in range(finest, 1, -1):
            shared = np.bincount(labels[count] * count + labels[count - 1], minlength=count**2)
            shared = shared.reshape(count, count)[:, :-1]
            successors = linear_sum_assignment(shared.T, maximize=True)[1]
            (gone,) = np.setdiff1d(np.arange(count), successors)
            pairs.append((slots[gone], slots[successors[shared[gone].argmax()]]))
            slots = slots[successors]
        losses = np.array([fits[finest] - fits[count] for count in range(finest - 1, 0, -1)])
        return linkage_matrix(np.array(pairs), losses)

    def labels_at(self, count: int) -> np.ndarray:
        """An unclustered frame takes its neighbours' label, or is decoded if they are far."""
        labels = self._known_labels(count)
        filled = labels[self._neighbours]
        if (filled < 0).any():
            recording = self._recording
            fitted = self._fitted(recording, labels, count)
            emissions = fitted.bind(recording).log_densities()[0]
            filled = fitted.automaton.best_path(emissions, recording.bounds)
        return np.where(labels >= 0, labels, filled)

    def systems_at(self, count: int) -> list[LinearSystem]:
        return self._fitted(self._recording, self._known_labels(count), count).systems()

    @property
    def finest(self) -> int:
        return max(self.found.labels)

    @cached_property
    def errors(self) -> dict[int, float]:
        """Err(N), over all the frames or, of a long recording, those that were clustered."""
        own = np.unique(self.found.frames - np.arange(self.found.lags + 1)[:, None])
        if self.errors_cover_all:
            own = np.arange(len(self.frames))
        ages = frame_ages(self.lengths)[own]
        starts = np.flatnonzero((ages == 0) | (np.diff(own, prepend=-2) > 1))
        part = replace(
            self,
            found=self.found._replace(frames=np.searchsorted(own, self.found.frames)),
            frames=self.frames[own],
            lengths=np.diff(starts, append=len(own)),
        )
        counts = sorted(self.found.labels)
        return dict(zip(counts, map_threads(part._error, counts), strict=True))

    def _error(self, count: int) -> float:
        recording = self._recording
        model = self._model(recording, self._known_labels(count), count)
        maps = [(both[:, :-1], both[:, -1]) for both in unwhitened(model.whiteners)[0]]
        generated = generate_intervals(recording.frames, self.lengths, self.labels_at(count), maps)
        if recording.offsets is not None:
            generated += recording.offsets.repeat(self.lengths, axis=0)
        errors = self.channels.unwrapped(self.frames) - self.channels.restore(generated)
        return float(np.sqrt(np.nansum(errors**2)))

    @cached_property
    def _neighbours(self) -> np.ndarray:
        """For each frame, a clustered one near it in its sequence, or else itself."""
        frames = pd.Series(np.arange(len(self.frames)))
        sequences = np.arange(len(self.lengths)).repeat(self.lengths)
        near = frames.where(self._known_labels(1) == 0).groupby(sequences)
        filled = near.bfill(_LONGEST_FILLED_GAP).fillna(near.ffill(_LONGEST_FILLED_GAP))
        return filled.fillna(frames).to_numpy(np.int64)

    @cached_property
    def _recording(self) -> Recording:
        recording = Recording(self.channels.standardise(self.frames), self.lengths)
        return self.found.offsets.removed(recording) if self.found.offsets else recording

    def _known_labels(self, count: int) -> np.ndarray:
        return self.found.joined_labels(count, len(self.frames))

    def _model(self, recording: Recording, labels: np.ndarray, count: int) -> ObservedSystems:
        settings = self.found.lags, self.found.weight, self.channels, self.least_degrees
        family = ObservedSystems.from_labels(recording, labels, count, *settings)[0]
        return replace(family, outlier_share=self.outlier_share)

    def _fitted(self, recording: Recording, labels: np.ndarray, count: int) -> SwitchingModel:
        model, weight = self._model(recording, labels, count), self.found.weight
        automaton = Automaton.from_labels(labels, recording.ages, count, explicit=False)
        return SwitchingModel.of(
            self.channels, model, automaton, weight, recording.frames, labels, recording.ages
        )
