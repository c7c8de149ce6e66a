"""The recordings that the notebook segment_recording works on."""

import glob
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from statecut.core.files import natural_order
from statecut.datasets.sequence_files import SUFFIXES, read_recording
from statecut.datasets.sequence_files.recording import Recording


def read_recordings(
    data: object, channels: Sequence[str] | None = None, **options: Any
) -> dict[str, Recording]:
    """Files by name. `data` is a file, a folder or a pattern, or a list of those.

    All come with the same channels: `channels`, or else those that have a value in any file.
    The options are `read_recording`'s.
    """
    items = data if isinstance(data, list | tuple) else [data]
    paths = dict.fromkeys(path for item in items for path in _files(str(item)))
    root = os.path.commonpath([Path(os.path.abspath(path)).parent for path in paths])
    recordings = {
        Path(os.path.relpath(path, root)).as_posix(): read_recording(path, **options)
        for path in paths
    }
    seen = (one.signal.columns[one.signal.notna().any()] for one in recordings.values())
    every = dict.fromkeys(name for names in seen for name in names)
    if not every:
        raise ValueError(f"Every value in {data} is missing, or is under `min_confidence`.")
    wanted = list(channels or every)
    return {file: _with_channels(one, wanted, file) for file, one in recordings.items()}


def _files(name: str) -> list[Path]:
    path = Path(name).expanduser()
    if path.is_dir():
        found = _without_notes(_visible(f for f in path.iterdir() if f.suffix.lower() in SUFFIXES))
    elif path.exists():
        return [path]
    else:
        found = _visible(map(Path, glob.glob(str(path), recursive=True)))
    if not found:
        raise FileNotFoundError(f"No recording was found at {name}.")
    return found


def _visible(paths: Iterable[Path]) -> list[Path]:
    """Excel keeps a file that starts with ~$ beside an open workbook."""
    files = (path for path in paths if path.is_file() and not path.name.startswith((".", "~$")))
    return sorted(files, key=natural_order)


def _without_notes(files: list[Path]) -> list[Path]:
    """Beside other formats, a .txt file is a read-me, or the details that OpenFace writes."""
    notes = [file for file in files if file.suffix.lower() == ".txt"]
    if len(notes) in (0, len(files)):
        return files
    warnings.warn(
        f"Text files such as {notes[0]} are passed over. To read them, give a pattern: *.txt",
        stacklevel=2,
    )
    return [file for file in files if file not in notes]


def _with_channels(recording: Recording, channels: list[Any], file: str) -> Recording:
    """A point that was never tracked in one file is missing there, which is no error."""
    signal, left_out = recording.signal, recording.left_out
    lacking = [name for name in channels if name not in signal and left_out.get(name) != "empty"]
    if lacking:
        raise ValueError(
            f"{file} has no channels {lacking[:10]}, which the other files or the model have."
        )
    unused = {
        str(name): "not used by the model" if signal[name].notna().any() else "never tracked"
        for name in signal.columns.difference(channels)
    }
    left_out = {name: why for name, why in left_out.items() if name not in channels} | unused
    return replace(recording, signal=signal.reindex(columns=channels), left_out=left_out)
