"""From a request to a list of runs, each with its parameters and a name of its own."""

import ast
import glob
import hashlib
import itertools
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from statecut.reports import UsageError
from statecut.reports.catalogue import Notebook

MOST_RUNS = 1000
_MOST_FILES_STAMPED = 200_000
_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ANSWERS = {"yes": True, "on": True, "no": False, "off": False}
_Stamp = tuple[str, int, int]  # a file's path, size and time of change


@dataclass(frozen=True)
class Run:
    notebook: Notebook
    overrides: dict[str, Any]  # the parameters that differ from their defaults
    name: str
    folder: str  # where relative paths start
    data: str = ""  # the files that the parameters name, in words

    @property
    def parameters(self) -> dict[str, Any]:
        return _with_defaults(self.notebook, self.overrides)


class Typed(str):
    """A value as typed on the command line, whose type is yet to be decided."""


def plan_runs(
    notebook: Notebook,
    parameters: Mapping[str, Any],
    sweep: Mapping[str, Sequence[Any]],
    out: Path,
) -> list[Run]:
    """One run for each combination of the swept values that this notebook knows."""
    choices = {name: [value] for name, value in parameters.items()} | dict(sweep)
    choices = {name: values for name, values in choices.items() if name in notebook.parameters}
    count = math.prod(len(values) for values in choices.values())
    if not 0 < count <= MOST_RUNS:
        raise UsageError(f"A sweep makes from 1 to {MOST_RUNS:,} runs, and this one {count:,}.")
    runs = {}
    for values in itertools.product(*choices.values()):
        given = {
            name: _convert(value, notebook.parameters[name].default)
            for name, value in zip(choices, values, strict=True)
        }
        _check_switches(given, notebook)
        overrides = {
            name: value
            for name, value in given.items()
            if repr(value) != repr(_convert(notebook.parameters[name].default, None))
        }
        files = _input_files(list(_with_defaults(notebook, overrides).values()), out.resolve())
        stamps = sorted(_stamp(path) for path in itertools.islice(files, _MOST_FILES_STAMPED))
        name = _run_name(notebook, overrides, stamps)
        runs[name] = Run(notebook, overrides, name, os.getcwd(), _in_words(stamps))
    return list(runs.values())


def check_known(names: Sequence[str], notebooks: Sequence[Notebook]) -> None:
    """papermill only warns of a misspelt parameter, and runs with the default."""
    for name in names:
        if not any(name in notebook.parameters for notebook in notebooks):
            known = (
                f"{notebook.name} has: {', '.join(notebook.parameters) or 'no parameters'}."
                for notebook in notebooks
            )
            raise UsageError(f"Unknown parameter {name!r}. " + " ".join(known))


def short_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def _check_switches(given: dict[str, Any], notebook: Notebook) -> None:
    """Any text counts as true in Python, so a misspelt "false" would turn a switch on."""
    for name, value in given.items():
        if isinstance(notebook.parameters[name].default, bool) and isinstance(value, str):
            raise UsageError(f"{name} must be true or false, not {value!r}.")


def _with_defaults(notebook: Notebook, overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in notebook.parameters.items()} | overrides


def _convert(value: Any, default: Any) -> Any:
    """A value that papermill can write into a cell. It would turn a tuple into a string."""
    if isinstance(value, Typed):
        return _convert(_parse(str(value), default), default)
    if isinstance(value, list | tuple | range):
        return [_convert(item, default) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _parse(text: str, default: Any) -> Any:
    """A Python literal, unless the default is "" or the text names a file: 007 may be a name."""
    if os.path.exists(text) and (default is None or default == ""):
        return text
    words = _WORDS | _ANSWERS if isinstance(default, bool) else _WORDS
    try:
        value = words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
    if default == "":
        is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
        return value if is_names else text
    return value if isinstance(value, int | float | list | tuple | dict | None) else text


def _run_name(notebook: Notebook, overrides: dict[str, Any], stamps: list[_Stamp]) -> str:
    """The notebook's name; with other parameters or data, also a hint of them and a digest."""
    if not overrides and not stamps:
        return notebook.name
    hints = (
        Path(os.path.abspath(value)).stem
        if isinstance(value, str) and os.path.exists(value)
        else f"{name}-{value}"
        for name, value in sorted(overrides.items())
    )
    hint = re.sub(r"[^\w.]+", "-", "-".join(hints))[:40].strip("-.")
    digest = short_digest((sorted(_with_defaults(notebook, overrides).items()), stamps))
    return "-".join(filter(None, (notebook.name, hint, digest)))


def _in_words(stamps: list[_Stamp]) -> str:
    """Enough to tell a file from its edited self, or from its namesake in another folder."""
    if not stamps:
        return ""
    paths, sizes, times = zip(*stamps, strict=True)
    first = Path(paths[0])
    what = f"{len(paths):,} files" if paths[1:] else f"{first.parent.name}/{first.name}"
    changed = datetime.fromtimestamp(max(times) // 10**9, UTC)
    return f"{what}, {sum(sizes):,} bytes, last changed {changed:%Y-%m-%d %H:%M:%S} UTC"


def _input_files(value: Any, out: Path) -> Iterator[Path]:
    """The files that a parameter may name: directly, by a pattern, or by their folder."""
    if isinstance(value, list):
        for item in value:
            yield from _input_files(item, out)
    elif isinstance(value, str) and value:
        name = os.path.expanduser(value)
        if os.path.isdir(name):
            for parent, folders, files in os.walk(os.path.realpath(name), followlinks=True):
                folders[:] = sorted(f for f in folders if f[0] != "." and Path(parent, f) != out)
                yield from filter(Path.is_file, (Path(parent, file) for file in files))
        else:
            names = [name] if os.path.exists(name) else glob.iglob(name, recursive=True)
            yield from filter(Path.is_file, map(Path, names))


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return os.path.abspath(path), status.st_size, status.st_mtime_ns
