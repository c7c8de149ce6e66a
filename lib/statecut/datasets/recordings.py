"""The recordings that the notebook segment_recording works on, and their label files."""

import glob
import os
import warnings
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from statecut.core.files import natural_order
from statecut.datasets.file_names import match_names
from statecut.datasets.label_files import read_labels, recordings_in
from statecut.datasets.sequence_files import read_recording
from statecut.datasets.sequence_files.formats.choice import PACKED_SUFFIXES, SUFFIXES
from statecut.datasets.sequence_files.recording import Recording, facts

BACKGROUND = "other"  # the label of an ethogram's time between events
# Beside other formats, these are a read-me, the details that OpenFace writes, the video's sound,
# and the SLEAP project that the others were exported from.
_SIDE_SUFFIXES = (".txt", ".wav", ".slp")


def read_recordings(
    data: object,
    channels: Sequence[str] | None = None,
    labels: object = None,
    frame_rate: float | None = None,
    **options: Any,
) -> dict[str, Recording]:
    """Recordings by name. `data` and `labels` are each a file, a folder, a pattern, or a list.

    All come with the same channels: `channels`, or else those that have a value in any file.
    `frame_rate` is for `read_labels`, and the options are `read_recording`'s.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("day1.csv").write_text("frame,a\\n0,1.5\\n1,2.5\\n")
    >>> _ = Path("day1_labels.csv").write_text("label\\nrest\\nwalk\\n")
    >>> read_recordings("day1*.csv", labels="*_labels.csv")["day1.csv"].labels.tolist()
    ['rest', 'walk']
    """
    paths = find_recordings(data, labels)
    label_files = find_label_files(labels, paths, options.get("encoding"))
    recordings = {
        name: read_labelled(path, label_files.get(name), frame_rate, **options)
        for name, path in paths.items()
    }
    seen = (one.signal.columns[one.signal.notna().any()] for one in recordings.values())
    every = dict.fromkeys(name for names in seen for name in names)
    if not every:
        raise ValueError(f"Every value in {data} is missing, or is under `min_confidence`.")
    wanted = list(channels or every)
    return {file: with_channels(one, wanted, file) for file, one in recordings.items()}


def find_recordings(data: object, labels: object = None) -> dict[str, Path]:
    """The files by their names below the folder that they share, without the label files.

    Examples
    --------
    >>> from pathlib import Path
    >>> for group in ("control", "treated"):
    ...     Path("cohort", group).mkdir(parents=True)
    ...     Path("cohort", group, "m1.csv").touch()
    >>> list(find_recordings("cohort"))
    ['control/m1.csv', 'treated/m1.csv']
    """
    label_files = {path.resolve() for item in _items(labels) for path in _files(item, "label file")}
    found = (_files(item, "recording", label_files) for item in _items(data))
    if not (paths := [path for own in found for path in own]):
        raise ValueError("`data` names no recording.")
    return _by_name(paths)


def find_label_files(
    labels: object, names: Iterable[str], encoding: str | None = None
) -> dict[str, Path]:
    """The label file of each recording that has one, by its name or by the names inside it.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("m2_boris.csv").write_text("start,end,name\\n0,5,rest\\n")
    >>> list(find_label_files("*_boris.csv", ["m1.h5", "m2.h5"]))
    ['m2.h5']
    """
    names = list(names)
    files = _by_name([path for item in _items(labels) for path in _files(item, "label file")])
    if len(files) == len(names) == 1:
        return dict(zip(names, files.values(), strict=True))
    matched = {name: files[file] for name, file in match_names(names, list(files)).items()}
    for file, path in files.items():
        if path not in matched.values() or len(files) == 1:
            inside = match_names(names, recordings_in(path, encoding))
            matched = dict.fromkeys(inside, path) | matched
        if path not in matched.values():
            warnings.warn(f"The label file {file} goes with no recording's name.", stacklevel=2)
    if files and not matched:
        raise ValueError(
            f"No label file, such as {next(iter(files))}, is named after a recording, such as "
            f"{names[0]}. Name them alike, or add a column `file`."
        )
    return {name: matched[name] for name in names if name in matched}


def read_labelled(
    path: Path, label_file: Path | None = None, frame_rate: float | None = None, **options: Any
) -> Recording:
    """One recording, with the labels of its label file.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("m3.csv").write_text("frame,a\\n0,1.5\\n1,2.5\\n")
    >>> _ = Path("bouts.csv").write_text("start,end,name\\n0,1,rest\\n")
    >>> read_labelled(Path("m3.csv"), Path("bouts.csv")).labels.tolist()
    ['rest', 'rest']
    """
    if label_file is not None and options.get("label") is not None:
        raise ValueError("Give a `label` column or label files, not both.")
    recording = read_recording(path, **options)
    if label_file is None:
        return recording
    labels = read_labels(
        label_file,
        recording.signal,
        frame_rate=frame_rate,
        recording=str(path),
        encoding=options.get("encoding"),
    )
    notes = [*recording.notes, f"Its labels are from {label_file.name}."]
    if labels.attrs["is_ethogram"] and labels.hasnans:
        labels = labels.fillna(BACKGROUND).astype(str)
        notes.append(f"Time between the annotated events is labelled {BACKGROUND!r}.")
    return replace(recording, labels=labels, notes=notes)


def with_channels(recording: Recording, channels: Sequence[Any], file: str) -> Recording:
    """A point that was never tracked in one file is missing there, which is no error."""
    signal, left_out = recording.signal, recording.left_out
    empty: Container[Any] = {name for name, why in left_out.items() if why == "empty"}
    if signal.columns.dtype.kind == "i":  # with no header; a model has the numbers as text
        channels = [int(name) if str(name).isdigit() else name for name in channels]
        empty = range(signal.shape[1] + list(left_out.values()).count("empty"))
    lacking = [name for name in channels if name not in signal and name not in empty]
    if lacking:
        message = f"{file} has no channels {lacking[:10]}, which the other files or the model have."
        if taken := {name: left_out[name] for name in lacking[:10] if name in left_out}:
            message += f" These columns of it are left out: {taken}."
        raise ValueError(f"{message} Its channels start with {list(signal)[:10]}.")
    if list(signal) == list(channels):
        return recording
    is_seen = signal.drop(columns=channels, errors="ignore").notna().any()
    unused = {
        str(n): "not used by the model" if own else "never tracked" for n, own in is_seen.items()
    }
    left_out = {name: why for name, why in left_out.items() if name not in channels} | unused
    signal = signal.reindex(columns=channels)
    bodies, units = (signal.attrs.pop(name, {}) for name in ("bodies", "units"))
    signal.attrs |= facts(signal.columns, bodies, units)
    return replace(recording, signal=signal, left_out=left_out)


def _items(given: object) -> list[str]:
    items = given if isinstance(given, list | tuple) else [given]
    return [str(item) for item in items if item not in (None, "")]


def _by_name(paths: list[Path]) -> dict[str, Path]:
    root = os.path.commonpath([Path(os.path.abspath(p)).parent for p in paths]) if paths else ""
    return {Path(os.path.relpath(path, root)).as_posix(): path for path in paths}


def _files(name: str, what: str, unwanted: Container[Path] = ()) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_dir():
        found = _in_folder(path, what, unwanted)
    elif path.exists():
        return [path]
    else:
        found = _visible(map(Path, glob.glob(str(path), recursive=True)), unwanted)
    if not found:
        raise FileNotFoundError(f"No {what} was found at {name}, which is {os.path.abspath(path)}.")
    return found


def _in_folder(folder: Path, what: str, unwanted: Container[Path], depth: int = 3) -> list[Path]:
    """Its own files or, if it has none but a read-me, those of its folders: one a group, say."""
    entries = sorted(folder.iterdir(), key=natural_order)
    own = _visible((file for file in entries if _format_suffix(file) in SUFFIXES), unwanted)
    if depth and all(file.suffix.lower() == ".txt" for file in own):
        folders = (inner for inner in entries if inner.is_dir() and inner.name[0] not in "._")
        folders = (inner for inner in folders if not _holds_results(inner))
        below = [f for inner in folders for f in _in_folder(inner, what, unwanted, depth - 1)]
        if len(below) > len(own):
            return below
    return _one_of_each(_without_side_files(own)) if what == "recording" else own


def _holds_results(folder: Path) -> bool:
    """A run from inside a study's folder writes its tables beside the groups."""
    return all((folder / f"{name}.csv").is_file() for name in ("labels", "intervals", "recordings"))


def _visible(paths: Iterable[Path], unwanted: Container[Path]) -> list[Path]:
    """Excel keeps a file that starts with ~$ beside an open workbook."""
    files = (path for path in paths if path.is_file() and not path.name.startswith((".", "~$")))
    return sorted((file for file in files if file.resolve() not in unwanted), key=natural_order)


def _format_suffix(file: Path) -> str:
    return (Path(file.stem) if file.suffix.lower() in PACKED_SUFFIXES else file).suffix.lower()


def _without_side_files(files: list[Path]) -> list[Path]:
    for suffix in _SIDE_SUFFIXES:
        side = [file for file in files if _format_suffix(file) == suffix]
        if 0 < len(side) < len(files):
            warnings.warn(
                f"Files such as {side[0]} are passed over. To read them, give a pattern: *{suffix}",
                stacklevel=2,
            )
            files = [file for file in files if file not in side]
    return files


def _one_of_each(files: list[Path]) -> list[Path]:
    """DeepLabCut writes a video's tracks as HDF5 and as CSV, and again once they are filtered."""
    chosen: dict[str, Path] = {}
    for file in sorted(
        files, key=lambda f: ("_filtered" not in f.name, _format_suffix(f) != ".csv")
    ):
        stem = Path(file.stem).stem if file.suffix.lower() in PACKED_SUFFIXES else file.stem
        chosen.setdefault(stem.casefold().removesuffix("_filtered"), file)
    kept = set(chosen.values())
    if copies := [file for file in files if file not in kept]:
        warnings.warn(
            f"Files such as {copies[0]} are passed over, as other forms of a recording that is "
            "read. To choose the form, give a pattern: *.h5",
            stacklevel=2,
        )
    return [file for file in files if file in kept]
