"""A study's files, read one at a time: a bounded sample to learn from, and a pass over them all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import SequentialBackend, ThreadingBackend, get_active_backend

from statecut.core.progress import progress
from statecut.core.threads import limit_threads, serial_blas, thread_count
from statecut.core.validation import check_count
from statecut.datasets.recordings import (
    find_label_files,
    find_recordings,
    read_labelled,
    with_channels,
)
from statecut.datasets.sequence_files.recording import Recording

Result = TypeVar("Result")

SAMPLE_FRAMES = 200_000
_SAMPLED_FILES, _SAMPLED_BYTES = 24, 2e8  # more files are sampled only while they are this small
_BLOCK_FRAMES = 1000
_BYTES_IN_WORK = 2e8  # of files, at once on one machine; each takes about ten times its size
_BYTES_KEPT = 3e8  # of recordings that were read here, so that they need not be read again


class Study:
    """Many recordings that need not fit in memory together. Making one reads nothing.

    Parameters
    ----------
    data : path, list of paths, or dict
        A file, a folder or a pattern, a list of those, or ``{name: path}``.
    channels : list of str, optional
        The columns that every recording comes with, such as a saved model's `channel_names_`.
        The default is those that have a value in the sampled files.
    labels : path or list of paths, optional
        Annotation files, matched to the recordings by name.
    frame_rate : float, optional
        For annotations in seconds, where the recordings have only frame numbers.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers see the files at the same paths.
    **options
        As for `read_sequence`.

    Attributes
    ----------
    paths, label_files : dict
        Each recording's file, and its annotation file if it has one.
    has_labels : bool
        Whether annotation files or a `label` column were given.
    sample_is_whole : bool
        Whether the last sample held every frame of every file.

    Examples
    --------
    >>> from statecut.datasets.simulated_animals import write_study
    >>> from statecut.reports.study import Study
    >>> files = write_study("mice", n_each=2, n_frames=100, random_state=0)
    >>> study = Study("mice/*/*.csv")
    >>> list(study.map(lambda name, recording: len(recording.signal)))
    [100, 100, 100, 100]
    """

    def __init__(
        self,
        data: Any,
        channels: Sequence[str] | None = None,
        *,
        labels: Any = None,
        frame_rate: float | None = None,
        scheduler: str | None = None,
        **options: Any,
    ) -> None:
        paths = data if isinstance(data, Mapping) else find_recordings(data, labels)
        if not paths:
            raise ValueError("The study has no recordings.")
        # Absolute, since a worker has a working folder of its own.
        self.paths = {name: Path(path).expanduser().absolute() for name, path in paths.items()}
        found = find_label_files(labels, paths, options.get("encoding"))
        self.label_files = {name: Path(path).absolute() for name, path in found.items()}
        self.has_labels = bool(found) or options.get("label") is not None
        self.channels = None if channels is None else list(channels)
        self._insisted = self.channels or []
        self.scheduler, self.sample_is_whole = scheduler, False
        self._options = options | {"frame_rate": frame_rate}
        self._kept: dict[str, Recording] = {}
        self._bytes_kept = 0

    def sample(self, most_frames: int = SAMPLE_FRAMES) -> dict[str, Recording]:
        """Recordings to fit a model to, with at most `most_frames` frames together.

        A small study comes whole. Of a large one, files from all through it give a stretch each,
        with its own index, and each from another part of its file. Files with annotations come
        first, and give their best-labelled stretches, with breaks between them.
        """
        names = self._sampled_names()[: check_count("most_frames", most_frames)]
        sizes = np.array([self.paths[name].stat().st_size for name in names], dtype=float)
        # A file's frames are not known until it is read, so each first keeps more than its share.
        limits = np.ceil(most_frames * np.minimum(2 * sizes / sizes.sum() + 1 / len(names), 1))
        places = dict(zip(names, np.arange(1, len(names) + 1) * 0.618 % 1, strict=True))
        jobs = {
            name: partial(_first_stretch, int(limit), places[name])
            for name, limit in zip(names, limits, strict=True)
        }
        read = dict(zip(names, self._run(jobs, self.channels, "sampling"), strict=True))
        lengths = [length for _, length, _ in read.values()]
        if self.channels is None:
            self.channels = list(dict.fromkeys(c for _, _, seen in read.values() for c in seen))
            if not self.channels:
                raise ValueError("Every value is missing, or is under `min_confidence`.")
        longest = _longest_allowed([len(one.signal) for one, _, _ in read.values()], most_frames)
        sample = {
            name: with_channels(_stretch(read[name][0], longest, places[name]), self.channels, name)
            for name in self.paths
            if name in read
        }
        n_frames = sum(len(one.signal) for one in sample.values())
        self.sample_is_whole = len(names) == len(self.paths) and n_frames == sum(lengths)
        return sample

    def read(self, name: str) -> Recording:
        """One whole recording, with the study's channels."""
        channels = self._channels()
        return with_channels(self._read_here(name), channels, name)

    def map(
        self, function: Callable[[str, Recording], Result], description: str = "recordings"
    ) -> Iterator[Result]:
        """``function(name, recording)`` for every file, in order, with a progress bar.

        It runs on threads, on the `scheduler`, or on the joblib backend that is active. There each
        worker reads its files itself, and sends back only what `function` returns.
        """
        return self._run(dict.fromkeys(self.paths, function), self._channels(), description)

    def _channels(self) -> list[str]:
        if self.channels is None:
            self.sample()
        return self.channels or []

    def _sampled_names(self) -> list[str]:
        size = sum(path.stat().st_size for path in self.paths.values()) / len(self.paths)
        count = max(_SAMPLED_FILES, int(_SAMPLED_BYTES / max(size, 1)))
        others = [name for name in self.paths if name not in self.label_files]
        chosen = _spread(list(self.label_files), count)
        return chosen + _spread(others, count - len(chosen))

    def _reader(self, name: str) -> Callable[[], Recording]:
        files = self.paths[name], self.label_files.get(name)
        return partial(_read, *files, self._insisted, self._options)

    def _read_here(self, name: str) -> Recording:
        if name in self._kept:
            return self._kept[name]
        recording = self._reader(name)()
        size = recording.signal.memory_usage().sum()
        if self._bytes_kept + size <= _BYTES_KEPT:
            self._bytes_kept += size
            self._kept[name] = recording
        return recording

    def _run(
        self, jobs: Mapping[str, Callable[..., Result]], channels: list[str] | None, doing: str
    ) -> Iterator[Result]:
        with ExitStack() as stack:
            # The backend is this call's alone: the caller's code between results keeps its own.
            with _on_cluster(self.scheduler, stack) if self.scheduler else nullcontext():
                backend = get_active_backend(prefer="threads")[0]
                is_local = isinstance(backend, ThreadingBackend | SequentialBackend)
                largest = max(self.paths[name].stat().st_size for name in jobs)
                bearable = max(2, int(_BYTES_IN_WORK / (largest + 1)))
                workers = min(thread_count(), len(jobs), bearable) if is_local else -1
                parallel = Parallel(workers, prefer="threads", batch_size=1, return_as="generator")
            threads = thread_count() // workers if is_local else 1
            reader = (lambda name: partial(self._read_here, name)) if is_local else self._reader
            calls = (
                delayed(_job)(job, name, reader(name), channels, threads)
                for name, job in jobs.items()
            )
            yield from progress(parallel(calls), doing, len(jobs))


def _on_cluster(address: str, stack: ExitStack) -> parallel_config:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A `scheduler` needs Dask: pip install ".[dask]"') from None
    return parallel_config(
        "dask", client=stack.enter_context(Client(address, set_as_default=False))
    )


def _job(
    function: Callable[[str, Recording], Result],
    name: str,
    read: Callable[[], Recording],
    channels: list[str] | None,
    threads: int,
) -> Result:
    with serial_blas, limit_threads(threads):
        return function(name, read() if channels is None else with_channels(read(), channels, name))


def _read(
    path: Path, labels: Path | None, insisted: list[str], options: dict[str, Any]
) -> Recording:
    recording = read_labelled(path, labels, **options)
    # A model's channel is signal, even in a file where it looks like a counter or a label.
    if any(recording.left_out.get(channel, "empty") != "empty" for channel in insisted):
        options = options | {"columns": insisted}
        recording = read_labelled(path, labels, **options)
    return recording


def _first_stretch(
    most: int, place: float, name: str, recording: Recording
) -> tuple[Recording, int, list[str]]:
    """A stretch, with the whole file's length and the channels that have a value in it."""
    signal = recording.signal
    return _stretch(recording, most, place), len(signal), list(signal.columns[signal.notna().any()])


def _stretch(recording: Recording, most: int, place: float) -> Recording:
    """At most so many frames. Where they are not successive, the recording gets a break."""
    signal, labels = recording.signal, recording.labels
    if len(signal) <= most:
        return recording
    tracked = signal.notna().to_numpy().any(axis=1)
    if labels is None or labels.isna().all():
        rows = _tracked_rows(tracked, most, place)
    else:
        rows = _labelled_rows(tracked, labels.factorize()[0], most)
    signal = signal.take(rows)
    if len(jumps := np.flatnonzero(np.diff(rows) > 1) + 1):
        signal.attrs["breaks"] = sorted({*signal.attrs.get("breaks", []), *signal.index[jumps]})
    return replace(recording, signal=signal, labels=None if labels is None else labels.take(rows))


def _tracked_rows(tracked: np.ndarray, most: int, place: float) -> np.ndarray:
    """Of the well-tracked stretches, the one nearest to `place`, which runs from 0 to 1."""
    totals = np.r_[0, tracked.cumsum()]
    totals = totals[most:] - totals[:-most]
    good = np.flatnonzero(totals >= 0.9 * totals.max())
    return good[np.abs(good - place * len(totals)).argmin()] + np.arange(most)


def _labelled_rows(tracked: np.ndarray, codes: np.ndarray, most: int) -> np.ndarray:
    """The blocks that teach most. Labels are costly, and a rare one counts for more."""
    worth = tracked * (codes >= 0) / np.bincount(codes + 1)[codes + 1]
    blocks = np.arange(len(codes)) // min(_BLOCK_FRAMES, -(-most // 4))
    return np.sort(np.argsort(-np.bincount(blocks, worth)[blocks], kind="stable")[:most])


def _longest_allowed(lengths: list[int], total: int) -> int:
    """The length to which the longer ones are cut, so that all come to at most `total`."""
    for done, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - done)):
            return share
        total -= length
    return max(lengths)


def _spread(names: list[str], count: int) -> list[str]:
    if len(names) <= count:
        return names
    return [names[k] for k in np.linspace(0, len(names) - 1, count).round().astype(int)]
