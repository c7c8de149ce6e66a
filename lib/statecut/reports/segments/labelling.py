"""One pass over a study: every frame is labelled and written, and only its bouts are kept."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statecut.datasets.clock import clock_of, own_frame_rate
from statecut.datasets.sequence_files.recording import Recording
from statecut.dynamics.hybrid import HybridSystem
from statecut.dynamics.scoring import confusion
from statecut.dynamics.segmenter import RecordingSegmenter
from statecut.dynamics.summaries.bouts import bout_table
from statecut.reports.segments.csv_stream import csv_stream
from statecut.reports.study import Study

_RATE_TOLERANCE = 1.1


@dataclass(frozen=True)
class Segmentation:
    """What a report needs of a labelled study.

    A segmenter with a bare `HybridSystem` has one level, whose systems stand in for behaviours.
    """

    segmenter: RecordingSegmenter
    frame_rate: float | None
    files: pd.DataFrame  # by name: frames, channels, missing, frame_rate, breaks, clock, notes
    left_out: dict[str, str]  # a column's name, and why
    bouts: pd.DataFrame  # `bout_table`, behaviours by number, with file, missing, onset and offset
    composition: pd.DataFrame  # frames by behaviour and system
    systems_by_file: pd.DataFrame  # frames
    interval_lengths: pd.Series  # how many of the systems' intervals have each length
    confusions: dict[str, pd.DataFrame]  # known labels against "behaviour" and "system"

    @property
    def hybrid(self) -> HybridSystem:
        return hybrid_of(self.segmenter)

    @property
    def has_behaviours(self) -> bool:
        return self.hybrid is not self.segmenter.system_

    @property
    def levels_differ(self) -> bool:
        """Whether the systems cut the frames otherwise than the behaviours do."""
        return bool(np.count_nonzero(self.composition) > min(self.composition.shape))

    @property
    def noun(self) -> str:
        return "behaviour" if self.has_behaviours else "system"

    @property
    def is_taught(self) -> bool:
        return getattr(self.segmenter.system_, "taught_", False)

    @cached_property
    def classes(self) -> pd.Index:
        """What the CSV files call each behaviour."""
        return classes_of(self.segmenter)

    @cached_property
    def names(self) -> list[str]:
        """What the page calls each behaviour."""
        return [str(name) if self.is_taught else f"{self.noun} {name}" for name in self.classes]

    @cached_property
    def shares(self) -> pd.Series:
        """Of the tracked frames, for each behaviour that occurs."""
        frames = self.bouts.groupby("behaviour").tracked.sum()
        return frames / max(frames.sum(), 1)

    @property
    def median_interval(self) -> float:
        """Of the systems, in frames."""
        so_far = self.interval_lengths.cumsum()
        middles = so_far.searchsorted([so_far.iloc[-1] / 2, so_far.iloc[-1] // 2 + 1])
        return float(so_far.index[middles].to_numpy().mean())

    def duration(self, frames: float) -> str:
        if not self.frame_rate:
            return f"{frames:,.0f} frame" + "s" * (round(frames) != 1)
        seconds = frames / self.frame_rate
        unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
        value = seconds / size
        return f"{value:,.0f} {unit}" if value >= 10 else f"{value:.2g} {unit}"


def hybrid_of(segmenter: RecordingSegmenter) -> HybridSystem:
    return getattr(segmenter.system_, "hybrid_", segmenter.system_)


def classes_of(segmenter: RecordingSegmenter) -> pd.Index:
    model = segmenter.system_
    return pd.Index(range(model.n_systems_) if isinstance(model, HybridSystem) else model.classes_)


def shared_frame_rate(
    recordings: Mapping[str, Recording], stated: object = None, of_model: float | None = None
) -> float | None:
    """The stated rate, else that which the files show. A model has one step of time.

    Examples
    --------
    >>> shared_frame_rate({}, stated=30)
    30.0
    """
    if stated is not None:
        if not (isinstance(stated, Real) and 0 < float(stated) < np.inf):
            raise ValueError(f"frame_rate must be a number above 0, not {stated!r}.")
        return float(stated)
    rates = {file: own_frame_rate(one.signal) for file, one in recordings.items()}
    _check_alike(rates | {"the model's training data": of_model})
    own = pd.Series(rates, dtype=float).dropna()
    return float(own.median()) if len(own) else None


def _check_alike(rates: Mapping[str, float | None]) -> None:
    known = pd.Series(rates, dtype=float)
    if known.max() > _RATE_TOLERANCE * known.min():
        raise ValueError(
            f"{known.idxmin()} has {known.min():.4g} frames a second, and {known.idxmax()} has "
            f"{known.max():.4g}. Resample them, or set `frame_rate` to treat them alike."
        )


def label_study(
    study: Study,
    segmenter: RecordingSegmenter,
    folder: str | Path,
    frame_rate: float | None = None,
    *,
    check_rates: bool = True,
) -> Segmentation:
    """Label every recording, one at a time, and write the CSV files of frames and of bouts.

    Examples
    --------
    >>> from statecut import HybridSystem
    >>> from statecut.datasets.simulated_animals import write_study
    >>> _ = write_study("mice", n_each=1, n_frames=300, random_state=0)
    >>> study = Study("mice")
    >>> tracks = [recording.signal for recording in study.sample().values()]
    >>> result = label_study(study, RecordingSegmenter(HybridSystem(3)).fit(tracks), "results")
    >>> result.files.frames.tolist()
    [300, 300]
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # A model of behaviours fits its systems when first asked. Ask here, and not in each worker.
    getattr(segmenter.system_, "composition_", None)
    kept: list[_Summary] = []
    with ExitStack() as stack:
        streams: dict[str, Any] = {}
        work = partial(_label, segmenter, frame_rate, study.has_labels)
        for summary, tables in study.map(work, "labelling"):
            if check_rates:
                _check_alike({summary.file: summary.facts["frame_rate"], "the rest": frame_rate})
            for name, table in tables.items():
                if name not in streams:
                    streams[name] = stack.enter_context(csv_stream(folder / f"{name}.csv"))
                streams[name](table)
            kept.append(summary)

    def total(tables: list[Any]) -> Any:
        return pd.concat(tables).groupby(level=0).sum().astype(np.int64)

    files = pd.DataFrame([one.facts for one in kept], pd.Index([one.file for one in kept]))
    bouts = pd.concat([one.bouts for one in kept], ignore_index=True)
    of_file = np.repeat(np.arange(len(kept)), [len(one.bouts) for one in kept])
    bouts["file"] = pd.Categorical.from_codes(of_file, files.index)
    scored = [one.confusions for one in kept if one.confusions]
    return Segmentation(
        segmenter,
        frame_rate,
        files.rename_axis("file"),
        {name: why for one in kept for name, why in one.left_out.items()},
        bouts,
        total([one.composition for one in kept]).sort_index(axis=1),
        total([one.composition.sum().to_frame(one.file).T for one in kept]).loc[files.index],
        total([one.interval_lengths for one in kept]),
        {
            level: total([one[level] for one in scored]).sort_index(axis=1)
            for level in (scored[0] if scored else ())
        },
    )


class _Summary(NamedTuple):
    file: str
    facts: dict[str, Any]
    left_out: dict[str, str]
    bouts: pd.DataFrame
    composition: pd.DataFrame
    interval_lengths: pd.Series
    confusions: dict[str, pd.DataFrame]


def _label(
    segmenter: RecordingSegmenter,
    frame_rate: float | None,
    has_labels: bool,
    file: str,
    recording: Recording,
) -> tuple[_Summary, dict[str, pd.DataFrame]]:
    """A worker's job: what is kept of one recording, and its rows of each CSV file."""
    signal, classes = recording.signal, classes_of(segmenter)
    found = segmenter.label(signal).reset_index(drop=True)
    codes, clock = classes.get_indexer(found.label), clock_of(signal, frame_rate)
    two_levels = "system" in found
    systems = found.system.to_numpy() if two_levels else codes
    missing = missing_share(without_fills(signal, segmenter), segmenter)
    bouts = bout_table(codes.astype(np.int16), clock.breaks, missing < 1)
    intervals = bout_table(systems, clock.breaks)

    def named(table: pd.DataFrame) -> pd.DataFrame:
        files = pd.Categorical.from_codes(np.zeros(len(table), np.int8), [file])
        table.insert(0, "file", files)
        return table

    when = "frame" if signal.index.name == "frame" else "time"

    def spans(runs: pd.DataFrame, **labels: Any) -> pd.DataFrame:
        ends = {
            f"first_{when}": signal.index.take(runs.start),
            f"last_{when}": signal.index.take(runs.end - 1),
        }
        return named(runs[["start", "end"]].assign(**labels, **ends))

    frames = pd.DataFrame({"row": np.arange(len(signal)), when: signal.index})
    tables = {"intervals": spans(intervals, system=intervals.behaviour)}
    if two_levels:
        frames["behaviour"] = pd.Categorical.from_codes(codes, classes)
        frames["behaviour_probability"] = found.probability.round(4)
        tables["bouts"] = spans(bouts, behaviour=classes.take(bouts.behaviour))
        tables["bouts"]["tracked_frames"] = bouts.tracked
    frames["system"] = systems
    frames["probability"] = found["system_probability" if two_levels else "probability"].round(4)
    known = recording.labels
    if has_labels:
        frames["known_label"] = None if known is None else known.array
    confusions = {}
    if known is not None and known.notna().any():
        levels = {"behaviour": codes, "system": systems}
        confusions = {k: confusion(known.to_numpy(dtype=object), own) for k, own in levels.items()}

    facts = {
        "frames": len(signal),
        "channels": signal.shape[1],
        "missing": missing.mean(),
        "frame_rate": own_frame_rate(signal),
        "breaks": len(clock.breaks),
        "clock": clock.label,
        "notes": " ".join(recording.notes),
    }
    kept = bouts.astype(dict.fromkeys(["start", "end", "part", "tracked"], np.int32)).assign(
        missing=(np.add.reduceat(missing, bouts.start) / (bouts.end - bouts.start)).astype("f4"),
        onset=clock.times[bouts.start],
        offset=clock.times[bouts.end - 1] + clock.step,
    )
    lengths = (intervals.end - intervals.start).value_counts()
    summary = _Summary(
        file, facts, recording.left_out, kept, confusion(codes, systems), lengths, confusions
    )
    return summary, tables | {"labels": named(frames)}


def without_fills(signal: pd.DataFrame, segmenter: RecordingSegmenter) -> pd.DataFrame:
    """With NaN for the values, such as -9999, that the model takes as missing."""
    if segmenter.steps_:  # the model's channels are not the file's
        return signal
    least, most = hybrid_of(segmenter).model_.channels.limits
    signal = segmenter.features(signal)
    return signal.mask((signal < least) | (signal > most))


def missing_share(signal: pd.DataFrame, segmenter: RecordingSegmenter) -> np.ndarray:
    """Of each frame's values: of the bodies' points, if there are bodies, since an arena's tracked
    corners are no sign that an animal was seen."""
    points = [name for body in segmenter.bodies_.values() for own in body.values() for name in own]
    return np.isnan((signal[points] if points else signal).to_numpy(dtype=float)).mean(axis=1)
