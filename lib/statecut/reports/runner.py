"""Running notebooks side by side, and putting each finished report in its place."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from joblib import Parallel, cpu_count, delayed

from statecut.reports import LEAD_KEY, METRICS_KEY, UsageError, WriteError
from statecut.reports.catalogue import EXPERIMENTS, open_notebook
from statecut.reports.execution import NotebookError, execute, stop_kernels
from statecut.reports.overview import comparison_page
from statecut.reports.page import report_page
from statecut.reports.planning import Run, check_known, plan_runs, short_digest
from statecut.reports.publishing import Files, publish
from statecut.reports.report import Report

_EXECUTED_MARK = "executed_by_statecut"


def run_notebooks(
    notebooks: Sequence[str | Path] | str | Path = EXPERIMENTS,
    parameters: Mapping[str, Any] | None = None,
    *,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    out: str | Path = "reports",
    jobs: int | None = None,
    announce: Callable[[str], None] = lambda line: None,
) -> list[Report]:
    """What `statecut run` does. Runs go through joblib, so a Dask backend takes them too.

    A parameter goes to each of the notebooks that has it. `sweep` maps parameters to several
    values: every combination is run, and one page compares them.

    Examples
    --------
    >>> notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1")])
    >>> nbformat.write(notebook, "sum.ipynb")
    >>> [report.page.name for report in run_notebooks("sum.ipynb")]
    ['sum.html']
    """
    parameters, sweep, out = parameters or {}, sweep or {}, Path(out).expanduser()
    names = [notebooks] if isinstance(notebooks, str | Path) else dict.fromkeys(notebooks)
    opened = [open_notebook(name) for name in names]
    check_known([*parameters, *sweep], opened)
    if len({notebook.name for notebook in opened}) < len(opened):
        raise UsageError("Two of the notebooks have the same name, and so would their reports.")
    plans = [plan_runs(notebook, parameters, sweep, out) for notebook in opened]
    runs = [run for plan in plans for run in plan]
    for path in (out / f"{run.name}.ipynb" for run in runs):
        if path.is_file() and _EXECUTED_MARK.encode() not in path.read_bytes():
            raise UsageError(f"A report would replace the notebook {path}. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    stage = tempfile.TemporaryDirectory(
        prefix=".statecut-", dir=out.resolve(), ignore_cleanup_errors=True
    )

    # One more than the cores, since a notebook spends some of its time waiting.
    workers = jobs or cpu_count() + 1
    parallel = Parallel(workers, prefer="threads", return_as="generator_unordered", batch_size=1)
    reports = {}
    try:
        for report, files in parallel(delayed(_render)(run, out, Path(stage.name)) for run in runs):
            if not report.error:
                try:
                    publish(files, out)
                except OSError as error:
                    report = replace(report, error=f"Its files could not be written. {error}")
                else:
                    announce(f"Wrote {report.page}")
            reports[report.name] = report
    except BaseException:
        stop_kernels()
        raise
    finally:
        stage.cleanup()

    for plan in plans:
        finished = [reports[run.name] for run in plan]
        if len(plan) > 1 and not all(report.error for report in finished):
            notebook = plan[0].notebook
            name = f"{notebook.name}-sweep-{short_digest([run.name for run in plan])}.html"
            swept = [parameter for parameter in sweep if parameter in notebook.parameters]
            fixed = {key: value for key, value in plan[0].overrides.items() if key not in swept}
            page = comparison_page(notebook.title, fixed, swept, finished)
            try:
                publish({name: page.encode(errors="replace")}, out)
            except OSError as error:
                raise WriteError(f"The sweep's page could not be written. {error}") from error
            announce(f"Wrote {out / name}")
    return [reports[run.name] for run in runs]


def _render(run: Run, out: Path, stage: Path) -> tuple[Report, Files]:
    """The run's files by name. Results of any size wait in `stage`, beside their final place.

    A worker on another machine may not see that folder, and then sends their content.
    """
    is_here = stage.is_dir()
    page = out / f"{run.name}.html"
    try:
        with tempfile.TemporaryDirectory(prefix="statecut-") as scratch:
            results = Path(tempfile.mkdtemp(dir=stage if is_here else scratch))
            executed = execute(run, results, Path(scratch))
            files: dict[str, bytes | Path] = {
                f"{run.name}/{path.relative_to(results).as_posix()}": (
                    path if is_here and not path.is_symlink() else path.read_bytes()
                )
                for path in sorted(results.rglob("*"))
                if path.is_file()
            }
    except (NotebookError, OSError) as error:
        return Report(run.name, page, run.parameters, error=str(error)), {}
    executed.metadata[_EXECUTED_MARK] = True
    metrics, findings = {}, []
    for output in (output for cell in executed.cells for output in cell.get("outputs", ())):
        metadata = output.get("metadata", {})
        metrics.update(metadata.get(METRICS_KEY, {}))
        if metadata.get(LEAD_KEY) == "finding":
            findings.append(output.data["text/markdown"])
    summary = {
        "notebook": run.notebook.name,
        "title": run.notebook.title,
        "parameters": run.parameters,
        "changed_parameters": list(run.overrides),
        "data": run.data,
        "finding": "\n\n".join(findings),
        "metrics": metrics,
    }
    files |= {
        f"{run.name}.ipynb": nbformat.writes(executed).encode(errors="backslashreplace"),
        f"{run.name}.json": (json.dumps(summary, indent=2, default=str) + "\n").encode(),
        page.name: report_page(executed, run, list(files)).encode(errors="replace"),
    }
    return Report(run.name, page, run.parameters, metrics), files
