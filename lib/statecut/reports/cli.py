"""The `statecut` command."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from statecut.reports import UsageError, WriteError
from statecut.reports.catalogue import EXPERIMENTS, copy_notebooks, open_notebook, shipped_notebooks
from statecut.reports.planning import Typed

_EXAMPLES = """examples:
  statecut run
  statecut run segment_recording -p data my_tracks.csv
  statecut run recognise_images -p train people/ -p test new/
  statecut run segment_recording -p data my_tracks.csv --sweep n_behaviours 4 6 8
  statecut parameters segment_recording
  statecut copy my_notebooks"""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if "command" not in options:
        parser.print_help()
        return 0
    try:
        return options.command(options)
    except (UsageError, OSError) as error:
        print(f"statecut: {error}", file=sys.stderr)
        return 1 if isinstance(error, WriteError) else 2
    except KeyboardInterrupt:
        print("statecut: interrupted. Earlier reports are as they were.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    titles = (f"  {name:<26}{open_notebook(name).title}" for name in shipped_notebooks())
    layout: dict[str, Any] = {
        "epilog": "\n".join(["notebooks:", *titles, "", _EXAMPLES]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = argparse.ArgumentParser("statecut", description="Run notebooks to reports.", **layout)
    parser.add_argument("--version", action="version", version=f"statecut {version('statecut')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    run = commands.add_parser("run", help="run notebooks and write their reports", **layout)
    run.set_defaults(command=_run)
    run.add_argument(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK",
        help="a name from below, or an .ipynb file (default: the three experiments)",
    )
    values: dict[str, Any] = {"nargs": "+", "action": "append", "metavar": ("NAME VALUE", "VALUE")}
    run.add_argument(
        "-p", "--parameter", help="set a parameter; several values make a list", **values
    )
    run.add_argument("-s", "--sweep", help="run once for each value, and compare", **values)
    run.add_argument("-o", "--out", default="reports", metavar="DIR", help="default: reports")
    run.add_argument("-j", "--jobs", type=int, metavar="N", help="notebooks to run at a time")

    parameters = commands.add_parser("parameters", help="list a notebook's parameters")
    parameters.set_defaults(command=_list_parameters)
    parameters.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="default: all")

    copy = commands.add_parser("copy", help="copy the notebooks to a folder, for editing")
    copy.set_defaults(command=_copy)
    copy.add_argument("folder", nargs="?", default="notebooks", help="default: notebooks")
    return parser


def _run(options: argparse.Namespace) -> int:
    given = _named_values(options.parameter or [], options.notebooks)
    sweep = _named_values(options.sweep or [], options.notebooks)
    if both := given.keys() & sweep.keys():
        raise UsageError(f"{both.pop()!r} is both set and swept.")
    if options.jobs is not None and options.jobs < 1:
        raise UsageError("--jobs must be at least 1.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are told below

    # jsonschema would spend over a second on this grammar of URLs, which no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    from tqdm import tqdm

    from statecut.reports.runner import run_notebooks

    reports = run_notebooks(
        options.notebooks or EXPERIMENTS,
        {name: values if len(values) > 1 else values[0] for name, values in given.items()},
        sweep=sweep,
        out=options.out,
        jobs=options.jobs,
        announce=tqdm.write if sys.stderr.isatty() else print,
    )
    failures = [report for report in reports if report.error]
    for report in failures:
        print(f"statecut: {report.name} failed. {report.error}", file=sys.stderr)
    return 1 if failures else 0


def _named_values(groups: list[list[str]], notebooks: list[str]) -> dict[str, list[Typed]]:
    """Notebooks that were named after a parameter's value are moved to `notebooks`."""
    named: dict[str, list[Typed]] = {}
    for name, *values in groups:
        while len(values) > 1 and (
            values[-1].endswith(".ipynb") or values[-1] in shipped_notebooks()
        ):
            notebooks.append(values.pop())
        if not values:
            raise UsageError(f"{name!r} has no value. Write the name, a space and the value.")
        if name in named:
            raise UsageError(
                f"{name!r} is given twice. For a list write -p {name} A B, "
                f"and for a run of each value --sweep {name} A B."
            )
        named[name] = [Typed(value) for value in values]
    return named


def _list_parameters(options: argparse.Namespace) -> int:
    for notebook in map(open_notebook, options.notebooks or shipped_notebooks()):
        print(f"{notebook.name}: {notebook.title}")
        for name, (default, meaning) in notebook.parameters.items():
            print(f"  {f'{name} = {default!r}':<30}  {meaning}".rstrip())
        print()
    return 0


def _copy(options: argparse.Namespace) -> int:
    copied, kept = copy_notebooks(Path(options.folder))
    print(f"Copied {len(copied)} notebooks to {options.folder}")
    for path in kept:
        print(f"Kept your {path}")
    return 0
