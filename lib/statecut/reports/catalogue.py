"""The shipped notebooks, and what any notebook declares: its title and its parameters."""

import ast
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from statecut.core.resources import shipped_folder
from statecut.reports import UsageError

EXPERIMENTS = ("simulated_systems", "eye_motion", "face_recognition")


class Parameter(NamedTuple):
    default: Any
    help: str


@dataclass(frozen=True)
class Notebook:
    name: str
    title: str
    parameters: dict[str, Parameter]
    text: str  # the file's JSON, so that a worker on another machine needs no copy


def shipped_notebooks() -> dict[str, Path]:
    """The experiments first, then the tools, then the lessons."""
    folder = shipped_folder("notebooks")
    paths = [*sorted(folder.glob("*.ipynb")), *sorted(folder.glob("lessons/*.ipynb"))]
    order = {name: place for place, name in enumerate(EXPERIMENTS)}
    paths.sort(key=lambda path: order.get(path.stem, len(order)))
    return {path.stem: path for path in paths}


def open_notebook(name: str | Path) -> Notebook:
    """A notebook file, or a shipped notebook by its name."""
    path = Path(name).expanduser()
    if not (path.suffix == ".ipynb" and path.is_file()):
        shipped = shipped_notebooks()
        if path.stem not in shipped or path.parent.name not in ("", "lessons"):
            raise UsageError(
                f"There is no notebook {str(name)!r}. "
                f"Give the path of an .ipynb file, or one of: {', '.join(shipped)}."
            )
        path = shipped[path.stem]
    try:
        text = path.read_text(encoding="utf-8")
        cells = json.loads(text)["cells"]
        return Notebook(path.stem, _title(cells) or path.stem, _parameters(cells), text)
    except (ValueError, KeyError, TypeError, SyntaxError) as error:
        raise UsageError(f"{name} cannot be read as a notebook: {error}") from error


def copy_notebooks(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the shipped notebooks for editing. Returns the copies, and the files left alone."""
    copied, kept = [], []
    for source in shipped_notebooks().values():
        target = folder / source.relative_to(shipped_folder("notebooks"))
        if target.exists():
            kept.append(target)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            copied.append(shutil.copyfile(source, target))
    return copied, kept


def _title(cells: list[dict[str, Any]]) -> str | None:
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    heading = re.search(r"^# +(.+)", prose, re.MULTILINE)
    return heading[1].strip() if heading else None


def _parameters(cells: list[dict[str, Any]]) -> dict[str, Parameter]:
    """Parsed as Python, since papermill's own inspection drops a line that has a second `=`."""
    tagged = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
    source = "".join(next(tagged, {"source": ""})["source"])
    lines = source.encode().splitlines()
    parameters = {}
    for statement in ast.parse(source).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                try:
                    default = ast.literal_eval(value)
                except ValueError:
                    default = ast.unparse(value)
                comment = lines[(statement.end_lineno or 1) - 1][statement.end_col_offset :]
                parameters[name] = Parameter(default, comment.decode().strip(" #"))
    return parameters
