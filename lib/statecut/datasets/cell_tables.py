"""Small tables that people type, such as annotations or groups, as cells of text."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from statecut.datasets.sequence_files.formats.spreadsheet import read_sheet
from statecut.datasets.sequence_files.formats.unread import refuse_unread
from statecut.datasets.sequence_files.lines import Lines, lines_of
from statecut.datasets.sequence_files.numbers import cell_kind
from statecut.datasets.sequence_files.source import open_source
from statecut.datasets.sequence_files.table import check_width, distinct
from statecut.datasets.sequence_files.text import Row, join_quoted_breaks, split

Rows = dict[int, Row]  # by line number

_HEADER_WITHIN = 200  # rows


def read_cells(path: Path, is_header: Callable[[Row], bool], encoding: str | None) -> pd.DataFrame:
    """A text file's or a workbook's table, under the header that passes the test, or the first row.

    The index holds the line numbers.
    """
    try:
        rows, _ = read_rows(path, encoding, None, is_header)
        return under_header(rows, find_header(rows, is_header) or min(rows))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_rows(
    path: Path, encoding: str | None, part: str | None, is_header: Callable[[Row], bool]
) -> tuple[Rows, int]:
    """The rows that are not blank, and the number of the last line. `is_header` picks a sheet."""
    source = open_source(path.expanduser())
    refuse_unread(source.head)
    if source.is_workbook():
        lines, separator = read_sheet(source, part, is_header)[0], ","
    else:
        lines = lines_of(source.read(), encoding)
        separator = _separator(lines)
    lines = join_quoted_breaks(lines, separator)
    text = normalize("NFC", lines.joined(b"").decode()) if len(lines) else ""
    texts = zip(lines.numbers.tolist(), text.split("\n"), strict=False)
    rows = {number: split(line, separator) for number, line in texts}
    rows = {number: row for number, row in rows.items() if any(row)}
    if not rows:
        raise ValueError("it is empty.")
    check_width(max(map(len, rows.values())))
    return rows, lines.data.count(b"\n")


def find_header(rows: Rows, is_header: Callable[[Row], bool]) -> int | None:
    """The line of the first row that passes the test."""
    return next((n for n in list(rows)[:_HEADER_WITHIN] if is_header(rows[n])), None)


def under_header(rows: Rows, header: int | None) -> pd.DataFrame:
    """With no header, the columns are called "0", "1", ... Empty ones with no name are dropped."""
    body = {n: row for n, row in rows.items() if header is None or n > header}
    width = max(map(len, body.values()), default=0) if header is None else len(rows[header])
    names = [str(k) for k in range(width)] if header is None else rows[header]
    for number, row in body.items():
        if any(row[width:]):
            raise ValueError(f"line {number} has {len(row)} fields, but the header has {width}.")
    padded = [(row + [""] * width)[:width] for row in body.values()]
    cells = pd.DataFrame(padded, pd.Index(list(body), name="line"), distinct(names), dtype=str)
    is_named = [header is not None and bool(name) for name in names]
    cells.attrs["header_line"] = header or 0
    return cells.loc[:, cells.ne("").any() | pd.Series(is_named, cells.columns)]


def _separator(lines: Lines) -> str:
    """The one that most rows hold equally often. A tie goes against the decimal comma."""
    sample = [lines.line(k) for k in range(len(lines))[-_HEADER_WITHIN:]]
    unquoted = [re.sub(r'"[^"]*"', '""', line) for line in sample]
    counts = {own: Counter(line.count(own) for line in unquoted if own in line) for own in "\t;|,"}
    steady = {own: max(counts[own].values(), default=0) for own in counts}
    best = max(steady, key=steady.__getitem__)
    if 2 * counts[best].total() > len(sample):
        return best
    spaced = [line.split() for line in unquoted]
    timed = sum(len(row) > 1 and cell_kind(row[0]) == "number" for row in spaced)
    if 2 * timed >= len(sample):
        return " "
    return next((own for own in "\t;," if len(sample) < 20 and own in unquoted[-1]), "\t")
