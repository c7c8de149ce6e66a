"""Pages about several runs: a folder's index, and a sweep's comparison."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statecut.reports.markup import templates

if TYPE_CHECKING:
    from statecut.reports.runner import Report

_OUR_MARK = b'<meta name="generator" content="statecut">'
_HEADLINE_METRICS = 6


def index_page(folder: Path) -> str | None:
    """Lists every report in the folder. None if the folder has an index.html of its owner's."""
    if (folder / "index.html").exists() and not _is_ours(folder / "index.html"):
        return None
    runs, sweeps = [], []
    for page in sorted(folder.glob("*.html"), key=lambda path: path.stem):
        if page.name == "index.html" or not _is_ours(page):
            continue
        try:
            summary = json.loads(page.with_suffix(".json").read_bytes())
            changed = {name: summary["parameters"][name] for name in summary["changed_parameters"]}
        except (OSError, ValueError, KeyError):
            sweeps.append(page.name)
            continue
        headline = list(_scalars(summary["metrics"]))[:_HEADLINE_METRICS]
        runs.append(summary | {"name": page.stem, "changed": changed, "headline": headline})
    return templates.get_template("index.html").render(title="Reports", runs=runs, sweeps=sweeps)


def comparison_page(
    title: str, fixed: Mapping[str, Any], swept: list[str], reports: Sequence["Report"]
) -> str:
    """A row a run and a column a metric. Metrics that do not vary are listed apart."""
    columns = [dict(_scalars(report.metrics)) for report in reports]
    names = dict.fromkeys(name for column in columns for name in column)
    differing, shared = {}, {}
    for name in names:
        values = [column.get(name) for column in columns]
        if name in swept and values == [report.parameters[name] for report in reports]:
            continue
        distinct = {value for value in values if value is not None}
        if len(distinct) == 1 and all(name in column for column in columns if column):
            shared[name] = distinct.pop()
        else:
            differing[name] = list(zip(values, _bar_lengths(values), strict=True))
    return templates.get_template("comparison.html").render(
        title=title, fixed=fixed, swept=swept, reports=reports, differing=differing, shared=shared
    )


def _is_ours(page: Path) -> bool:
    with open(page, "rb") as file:
        return _OUR_MARK in file.read(500)


def _scalars(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}: ")
        elif not isinstance(value, list):
            yield prefix + name, value


def _bar_lengths(values: list[Any]) -> list[int]:
    """Per cent of the largest value. Bars start at zero, so a row with a negative has none."""
    numbers = [value if type(value) in (int, float) else 0 for value in values]
    if min(numbers) < 0 or max(numbers) == 0:
        return [0] * len(values)
    return [round(100 * number / max(numbers)) for number in numbers]
