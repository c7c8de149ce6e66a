"""Pages about several runs: a folder's index, and a sweep's comparison."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from html import unescape
from pathlib import Path
from typing import Any

from statecut.core.files import natural_order
from statecut.reports import NOT_TRIED, SCORE
from statecut.reports.markup import templates
from statecut.reports.report import Report

_OUR_MARK = b'<meta name="generator" content="statecut">'
_HEADLINE_METRICS = 6


def index_page(folder: Path) -> str | None:
    """Lists every report in the folder. None if the folder has an index.html of its owner's."""
    if (folder / "index.html").exists() and not _is_ours(folder / "index.html"):
        return None
    runs, sweeps = [], []
    for page in our_pages(folder):
        try:
            summary = json.loads(page.with_suffix(".json").read_bytes())
            changed = {name: summary["parameters"][name] for name in summary["changed_parameters"]}
        except (OSError, ValueError, KeyError):
            sweeps.append((page.name, _title(page)))
            continue
        single = [item for item in summary["metrics"].items() if _is_single(item[1])]
        headline = [item for item in single if item[1] != NOT_TRIED][:_HEADLINE_METRICS]
        runs.append(summary | {"name": page.stem, "changed": changed, "headline": headline})
    return templates.get_template("index.html").render(title="Reports", runs=runs, sweeps=sweeps)


def our_pages(folder: Path) -> Iterator[Path]:
    """The reports and comparisons in a folder."""
    for page in sorted(folder.glob("*.html"), key=lambda path: natural_order(Path(path.stem))):
        if page.name != "index.html" and _is_ours(page):
            yield page


def comparison_page(
    title: str, fixed: Mapping[str, Any], swept: list[str], reports: Sequence[Report]
) -> str:
    """A row a run and a column a metric. Metrics that do not vary are listed apart.

    The held-out score comes first, and the runs that have the highest are marked.
    """
    columns = [dict(_scalars(report.metrics)) for report in reports]
    names = sorted(dict.fromkeys(name for row in columns for name in row), key=SCORE.__ne__)
    scores = [None if run.error else run.metrics.get(SCORE) for run in reports]
    top = max((score for score in scores if isinstance(score, int | float)), default=None)
    best = [run for run, score in zip(reports, scores, strict=True) if score == top is not None]
    differing, shared = {}, {}
    for name in names:
        values = [column.get(name) for column in columns]
        if name in swept and values == [report.parameters[name] for report in reports]:
            continue
        distinct = {value for value in values if value is not None}
        if (
            name != SCORE
            and len(distinct) == 1
            and all(name in column for column in columns if column)
        ):
            shared[name] = distinct.pop()
        else:
            differing[name] = list(zip(values, _bar_lengths(values), strict=True))
    return templates.get_template("comparison.html").render(
        title=title,
        fixed=fixed,
        swept=swept,
        reports=reports,
        differing=differing,
        shared=shared,
        best=best,
        top=top,
    )


def _is_ours(page: Path) -> bool:
    if not page.is_file():
        return False
    with open(page, "rb") as file:
        return _OUR_MARK in file.read(500)


def _title(page: Path) -> str:
    with open(page, encoding="utf-8", errors="replace") as file:
        title = re.search("<title>(.*?)</title>", file.read(5000), re.DOTALL)
    return unescape(title[1]) if title else page.name


def _is_single(value: Any) -> bool:
    return not isinstance(value, Mapping | list)


def _scalars(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}: ")
        elif _is_single(value):
            yield prefix + name, value


def _bar_lengths(values: list[Any]) -> list[int]:
    """Per cent of the largest value. Bars start at zero, so a row with a negative has none."""
    numbers = [value if type(value) in (int, float) else 0 for value in values]
    if min(numbers) < 0 or max(numbers) == 0:
        return [0] * len(values)
    return [round(100 * number / max(numbers)) for number in numbers]
