"""Excel and OpenDocument workbooks. A sheet has titles and totals, so it is read as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from statecut.datasets.sequence_files.lines import Lines, lines_of
from statecut.datasets.sequence_files.source import Source, check_size, damage_named
from statecut.datasets.sequence_files.table import choose_part

_FAR_CORNER = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')
_MAIN_SHEET_RATIO = 10  # a sheet with this many times the numbers of any other is the data
_HEADER_WITHIN = 30  # rows


def read_sheet(
    source: Source, sheet: str | None, is_header: Callable[[list[str]], bool] | None = None
) -> tuple[Lines, list[str]]:
    """The sheet as lines of comma-separated cells, and a note on which it is.

    By default it is the one that has such a header, or else the one that holds the numbers.
    """
    from python_calamine import CalamineWorkbook

    # Newer versions warn of a default for merged cells, which are not used here.
    quietly = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with damage_named("a spreadsheet"), quietly, source.open() as file:
        _check_extents(source)
        book = CalamineWorkbook.from_filelike(file)
        texts = {
            name: _as_text(book.get_sheet_by_name(name).to_python(skip_empty_area=False))
            for name in book.sheet_names
        }
    choices = list(texts)
    if sheet is None:
        headed = [name for name in texts if is_header and any(map(is_header, _top(texts[name])))]
        digits = {name: sum(map(texts[name].count, "0123456789")) for name in headed or texts}
        most = max(digits.values(), default=0)
        main = [name for name in digits if digits[name] * _MAIN_SHEET_RATIO > most]
        choices = main or headed or choices[:1]
    sheet = choose_part(dict.fromkeys(choices, ""), sheet, "sheets of numbers")
    notes = [f"The sheet {sheet!r} is read."] * (len(texts) > 1)
    return lines_of(texts[sheet].encode(), "utf-8"), notes


def _check_extents(source: Source) -> None:
    """One stray cell in a far corner makes a sheet of billions of cells, which all get memory."""
    for entry in source.entries():
        if entry.filename.startswith("xl/worksheets/"):
            with source.open() as file, zipfile.ZipFile(file) as book, book.open(entry) as sheet:
                corner = _FAR_CORNER.search(sheet.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1]))
                check_size(8 * columns * int(corner[2]))


def _top(text: str) -> Iterator[list[str]]:
    return islice(csv.reader(io.StringIO(text)), _HEADER_WITHIN)


def _as_text(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    for row in rows:
        cells = (int(x) if isinstance(x, float) and x.is_integer() else x for x in row)
        csv.writer(text).writerow(" ".join(x.split()) if isinstance(x, str) else x for x in cells)
    return text.getvalue()
