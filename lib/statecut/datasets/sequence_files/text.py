"""Tables in text. The opening rows decide the separator and the header; pandas reads the rest."""

import csv
import io
import re
import warnings

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.layout import Layout, Row, find_layout
from statecut.datasets.sequence_files.numbers import MISSING, cell_kind, decimal_mark
from statecut.datasets.sequence_files.roles import folded
from statecut.datasets.sequence_files.table import Table

MOST_COLUMNS = 20_000
_SEPARATORS = ("\t", ";", "|", ",", " ")  # on equal evidence, the earlier one
_OPENING_ROWS = 600
_OPENING_CHARACTERS = 40_000
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|median|min|max|s\.?t?d\.?|count", re.I)


def read_text_table(
    text: str, decimal: str | None, label: str | None, separator: str | None = None
) -> Table:
    """The column named `label` stays text, so that 007 and NA can be labels."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} has a null byte: the file is damaged, or is not text.")
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    separator = separator or _find_separator(_opening(lines))
    if '"' in text:
        _join_quoted_breaks(lines, separator)
    opening = {number: _split(line, separator) for number, line in _opening(lines).items()}
    opening = {number: row for number, row in opening.items() if any(row)}
    numbers, rows = list(opening), list(opening.values())
    if max(map(len, rows), default=0) > MOST_COLUMNS:
        raise ValueError(f"it has more than {MOST_COLUMNS:,} columns. A row must be one frame.")
    layout = find_layout(rows, numbers, spaced=separator == " ")
    if layout.first_row == len(rows):
        raise ValueError("it has a header, but no rows of numbers.")

    notes = []
    if layout.header_row:
        notes.append(f"The text above line {numbers[layout.header_row]} is not part of the table.")
    for number in range(1, numbers[layout.first_row] if layout.first_row else 0):
        lines.pop(number, None)
    notes += _drop_footer(lines, separator, layout)
    _check_widths(lines, separator, layout)

    cells = (cell for row in rows[layout.first_row :][:100] for cell in row)
    decimal = decimal or decimal_mark(cells)
    if decimal is None and separator == ";":  # the reason for choosing semicolons
        decimal = "," if any("," in line for line in _opening(lines).values()) else None
    names = _distinct(layout.names or [str(k) for k in range(layout.width)])
    table = _parse(lines, separator, decimal, names, label)
    bare = _bare_lines(table, lines, separator)
    return Table(
        table,
        layout.names is not None,
        decimal,
        notes,
        bare,
        _bare_are_frames(table, bare, lines, separator),
    )


def _opening(lines: dict[int, str]) -> dict[int, str]:
    """Repeated lines with no digit count once, since a recording may open with a long gap."""
    opening, size, previous = {}, 0, None
    for number, line in lines.items():
        if line != previous or re.search(r"\d", line):
            opening[number] = previous = line
            size += len(line)
        if len(opening) == _OPENING_ROWS or size > _OPENING_CHARACTERS and len(opening) >= 30:
            break
    return opening


def _split(line: str, separator: str) -> Row:
    if separator == " ":
        line = re.sub(r" +(?=[(\[]\S*[)\]])", "\u00a0", line.replace("\t", " ").strip())  # x (mm)
        line = re.sub(r"^[#%] +", "#", line)
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"the line that starts {line[:30]!r} cannot be split: {error}.") from None
    return [cell.strip().replace("\u00a0", " ") for cell in row]


def _find_separator(opening: dict[int, str]) -> str:
    """The one that leaves the largest share of the fields as numbers."""
    lines = list(opening.values())
    with_digits = [line for line in lines if re.search(r"\d", line)]
    late = with_digits[len(with_digits) // 2 :][-20:]

    def share(separator: str) -> float:
        if separator != " " and 2 * sum(separator in line for line in late) <= len(late):
            return -1
        kinds = [cell_kind(cell) for line in late for cell in _split(line[:5000], separator)]
        return kinds.count("number") / max(1, len(kinds) - kinds.count("missing"))

    best = max(_SEPARATORS, key=share)
    if best == "," and all(
        re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", x.strip()) for x in late
    ):
        # One column with decimal commas, or two of whole numbers?
        headers = [line for line in lines[: len(lines) // 2] if re.search(r"[^\W\deE]", line)]
        if "," not in headers[-1] if headers else any(re.search(r",0\d", x) for x in lines):
            return ";"
    is_one_column = best == " " and all(len(line.split()) == 1 for line in late)
    return "\t" if is_one_column or share(best) <= 0 else best


def _join_quoted_breaks(lines: dict[int, str], separator: str) -> None:
    """A quoted cell may hold line breaks. Its row is kept under its first line."""
    opens = re.compile(rf'(?:^|{re.escape(separator)}) *"(?:[^"]|"")*$')
    odd = iter([number for number, line in lines.items() if line.count('"') % 2])
    for start in odd:
        if opens.search(lines[start]):
            end = next(odd, None)
            if end is None:
                raise ValueError(f"line {start} opens a quotation that is never closed.")
            rest = (lines.pop(number, "") for number in range(start + 1, end + 1))
            lines[start] = " ".join([lines[start], *rest])


def _drop_footer(lines: dict[int, str], separator: str, layout: Layout) -> list[str]:
    """Totals, remarks and empty rows under the data."""
    notes = []
    while len(lines) > 1:
        number = next(reversed(lines))
        row = _split(lines[number], separator)
        words = [cell for cell in row if cell]
        # A line that starts as a number does is a frame that was cut short.
        is_prose = cell_kind(row[0]) == "text" and not re.match(r"-?\d", row[0])
        is_out_of_place = len(row) < layout.width or 0 in layout.numeric and len(words) == 1
        is_remark = is_prose and is_out_of_place and "number" not in map(cell_kind, words)
        is_summary = _SUMMARY.fullmatch(row[0].rstrip(":")) and (
            0 in layout.numeric or "total" in row[0].lower()
        )
        if is_summary or is_remark:
            notes.append(f"Line {number}, under the table, is not a frame.")
        elif words:
            break
        del lines[number]
    return notes[::-1]


def _check_widths(lines: dict[int, str], separator: str, layout: Layout) -> None:
    """pandas would pad a row that was cut short. Comments are dropped on the way."""
    if separator == " ":
        odd = [n for n, line in lines.items() if len(line.split()) != layout.width or "#" in line]
    else:
        odd = [n for n, line in lines.items() if line.count(separator) != layout.width - 1]
    for number in odd:
        row = _split(lines[number], separator)
        if not any(row) or (row[0].startswith("#") and row[0] not in MISSING):
            del lines[number]
        elif len(row) <= max(layout.numeric, default=0) or any(row[layout.width :]):
            raise ValueError(
                f"line {number} has {len(row)} fields, where the other rows have {layout.width}."
            )


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for place, name in enumerate(names):
        name = name or f"Unnamed: {place}"
        while name in distinct:
            name = f"{name}.{place}"
        distinct[name] = None
    return list(distinct)


def _parse(
    lines: dict[int, str],
    separator: str,
    decimal: str | None,
    names: list[str],
    label: str | None,
) -> pd.DataFrame:
    """Quoted decimal commas between commas are left as text, since pandas cannot parse them."""
    labels = [name for name in names if label and folded(name) == folded(label)]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = pd.read_csv(
            io.BytesIO("\n".join(lines.values()).encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal if decimal and decimal != separator else ".",
            dtype={name: str for name in names if name not in labels and decimal == separator},
            names=names,
            usecols=range(len(names)),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values={n: () if n in labels else MISSING for n in names} if labels else MISSING,
            converters=dict.fromkeys(labels, str.strip),
        )
    if len(table) != len(lines):
        raise ValueError("its quotation marks do not pair up, so its rows cannot be told apart.")
    return table.set_axis(pd.Index(np.fromiter(lines, np.int64), name="line"))


def _bare_lines(table: pd.DataFrame, lines: dict[int, str], separator: str) -> list[int]:
    first = table.iloc[:, 0]
    unfilled = table.index[first.isna() | first.eq("")]
    return [number for number in unfilled if not lines[number].strip(separator + " ")]


def _bare_are_frames(
    table: pd.DataFrame, bare: list[int], lines: dict[int, str], separator: str
) -> bool:
    """They are if the file leaves missing values empty or, if it has none, if they form runs."""
    if not bare:
        return False
    gaps = table.drop(index=bare).select_dtypes("number").dropna(axis=1, how="all").isna()
    if not gaps.any(axis=None):
        return 1 in np.diff(bare)
    line = gaps.any(axis=1).idxmax()
    return not _split(lines[line], separator)[table.columns.get_loc(gaps.loc[line].idxmax())]
