"""Tables in text. The opening rows decide the separator; pandas reads the rows of numbers."""

import csv
import io
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from statecut.datasets.sequence_files.lines import Lines
from statecut.datasets.sequence_files.numbers import MISSING, cell_kind, decimal_mark
from statecut.datasets.sequence_files.roles import folded, names_an_individual
from statecut.datasets.sequence_files.table import Request, Table, check_width, distinct

Row = list[str]

_SEPARATORS = ("\t", ";", "|", ",", " ")  # on equal evidence, the earlier one
_OPENING_ROWS = 600
_OPENING_CHARACTERS = 40_000
_HEADER_ROWS = 12
_BYTES_FOR_A_THREAD = 2**22
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|median|min|max|s\.?t?d\.?|count", re.I)


class Text:
    """A text's lines, with the opening ones split into cells for a reader to find its header in."""

    def __init__(self, lines: Lines, request: Request, separator: str | None = None) -> None:
        self.request = request
        opening = _opening(lines)
        self.separator = separator or _find_separator(opening)
        self.lines = join_quoted_breaks(lines, self.separator)
        opening = opening if self.lines is lines else _opening(self.lines)
        rows = {number: split(line, self.separator) for number, line in opening.items()}
        self.numbers = [number for number, row in rows.items() if any(row)]
        self.rows = [rows[number] for number in self.numbers]
        self._first_cells = [_squeezed(row[0]) for row in self.rows]
        check_width(max(map(len, self.rows), default=0))

    def find(self, *cells: str) -> int | None:
        """The first opening row that starts with these cells, but for spaces and letter case."""
        for place, first in enumerate(self._first_cells):
            if first == cells[0] and tuple(map(_squeezed, self.rows[place][: len(cells)])) == cells:
                return place
        return None

    def holding(self, cell: str, start: int = 0) -> int | None:
        """As `find`, for a cell in any column of the dozen rows from `start`."""
        places = range(len(self.rows))[start : start + _HEADER_ROWS]
        return next((k for k in places if cell in map(_squeezed, self.rows[k])), None)

    def table(
        self,
        first_row: int,
        names: Sequence[str],
        numeric: Sequence[int] | None = None,
        short_rows: bool = False,
    ) -> Table:
        """The frames, from one of the opening rows on.

        `numeric` lists the columns that no row may lack, unless the format allows `short_rows`.
        """
        if first_row >= len(self.rows):
            raise ValueError("it has a header, but no rows of numbers.")
        numeric = range(len(names)) if numeric is None else numeric
        lines = self.lines.between(self.numbers[first_row] if first_row else 0)
        lines, notes = _without_footer(lines, self.separator, len(names), numeric)
        least = 0 if short_rows else max(numeric, default=0) + 1
        lines = _checked_widths(lines, self.separator, len(names), least)

        cells = [cell for row in self.rows[first_row:][:100] for cell in row]
        decimal = self.request.decimal or decimal_mark(cells)
        if decimal is None and self.separator == ";":  # the reason for choosing semicolons
            decimal = "," if any("," in line for line in _opening(lines).values()) else None
        table = _parse(lines, self.separator, decimal, distinct(names), self.request.label)
        bare = _bare_lines(table, lines, self.separator)
        are_frames = _bare_are_frames(table, bare, lines, self.separator)
        return Table(table, True, decimal, notes, bare, are_frames)


def split(line: str, separator: str) -> Row:
    if separator != " " and '"' not in line and "\u00a0" not in line:
        return list(map(str.strip, line.split(separator)))
    if separator == " ":
        line = re.sub(r" +(?=[(\[]\S*[)\]])", "\u00a0", line.replace("\t", " ").strip())  # x (mm)
        line = re.sub(r"^[#%] +", "#", line)
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"the line that starts {line[:30]!r} cannot be split: {error}.") from None
    return [cell.strip().replace("\u00a0", " ") for cell in row] or [""]


def join_quoted_breaks(lines: Lines, separator: str) -> Lines:
    """A quoted cell may hold line breaks. Its row is kept under its first line."""
    if b'"' not in lines.data:
        return lines
    opens = re.compile(rf'(?:^|{re.escape(separator)}) *"(?:[^"]|"")*$')
    odd, runs = iter(np.flatnonzero(lines.count('"') % 2).tolist()), []
    for first in odd:
        if opens.search(lines.line(first)):
            if (last := next(odd, None)) is None:
                number = lines.numbers[first]
                raise ValueError(f"line {number} opens a quotation that is never closed.")
            runs.append((first, last))
    return lines.with_joins(runs) if runs else lines


def _squeezed(cell: str) -> str:
    return cell.lower().replace(" ", "")


def _opening(lines: Lines) -> dict[int, str]:
    """Repeated lines with no digit count once, since a recording may open with a long gap."""
    opening, size, previous = {}, 0, None
    for place in range(len(lines)):
        line = lines.line(place)
        if line != previous or re.search(r"\d", line):
            opening[int(lines.numbers[place])] = previous = line
            size += len(line)
        if len(opening) == _OPENING_ROWS or size > _OPENING_CHARACTERS and len(opening) >= 30:
            break
    return opening


def _find_separator(opening: dict[int, str]) -> str:
    """The one that leaves the largest share of the fields as numbers."""
    lines = list(opening.values())
    with_digits = [line for line in lines if re.search(r"\d", line)]
    late = with_digits[len(with_digits) // 2 :][-20:]

    def share(separator: str) -> float:
        if separator != " " and 2 * sum(separator in line for line in late) <= len(late):
            return -1
        kinds = [cell_kind(cell) for line in late for cell in split(line[:5000], separator)]
        return kinds.count("number") / max(1, len(kinds) - kinds.count("missing"))

    shares = {separator: share(separator) for separator in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    if best == "," and all(
        re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", x.strip()) for x in late
    ):
        # One column with decimal commas, or two of whole numbers?
        headers = [line for line in lines[: len(lines) // 2] if re.search(r"[^\W\deE]", line)]
        if "," not in headers[-1] if headers else any(re.search(r",0\d", x) for x in lines):
            return ";"
    is_one_column = best == " " and all(len(line.split()) == 1 for line in late)
    return "\t" if is_one_column or shares[best] <= 0 else best


def _without_footer(
    lines: Lines, separator: str, width: int, numeric: Sequence[int]
) -> tuple[Lines, list[str]]:
    """Totals, remarks and empty rows under the data."""
    notes = []
    while len(lines) > 1:
        row = split(lines.line(-1), separator)
        words = [cell for cell in row if cell]
        # A line that starts as a number does is a frame that was cut short.
        is_prose = cell_kind(row[0]) == "text" and not re.match(r"-?\d", row[0])
        is_out_of_place = len(row) < width or 0 in numeric and len(words) == 1
        is_remark = is_prose and is_out_of_place and "number" not in map(cell_kind, words)
        is_summary = _SUMMARY.fullmatch(row[0].rstrip(":")) and (
            0 in numeric or "total" in row[0].lower()
        )
        if is_summary or is_remark:
            notes.append(f"Line {lines.numbers[-1]}, under the table, is not a frame.")
        elif words:
            break
        lines = lines[:-1]
    return lines, notes[::-1]


def _checked_widths(lines: Lines, separator: str, width: int, least: int) -> Lines:
    """pandas would pad a row that was cut short. Comments are dropped on the way."""
    is_odd = lines.count(separator) + (separator != " ") != width
    if separator == " " and b"#" in lines.data:
        is_odd |= lines.count("#") > 0
    dropped = []
    for place in np.flatnonzero(is_odd).tolist():
        row = split(lines.line(place), separator)
        if not any(row) or (row[0].startswith("#") and row[0] not in MISSING):
            dropped.append(place)
        elif len(row) < least or any(row[width:]):
            raise ValueError(
                f"line {lines.numbers[place]} has {len(row)} fields, "
                f"where the other rows have {width}."
            )
    if len(dropped) == len(lines):
        raise ValueError("it has a header, but no rows of numbers.")
    return lines.without(dropped)


def _parse(
    lines: Lines, separator: str, decimal: str | None, names: list[str], label: str | None
) -> pd.DataFrame:
    """The column named `label` stays text, so that 007 and NA can be labels."""
    labels = [name for name in names if label and folded(name) == folded(label)]
    # A first row of full width keeps pandas from judging the width by a short one.
    ruler = separator.join("0" * len(names)).encode() + b"\n"

    def parse(piece: Lines, as_text: list[str]) -> pd.DataFrame:
        data = piece.joined(ruler)
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal if decimal and decimal != separator else ".",
            dtype=dict.fromkeys([*as_text, *labels], str) or None,
            header=0,
            names=names,
            usecols=range(len(names)),
            index_col=False,
            skipinitialspace=b" " in data,  # it slows pandas by a quarter
            skip_blank_lines=False,
            keep_default_na=False,
            na_values={n: () if n in labels else MISSING for n in names} if labels else MISSING,
            low_memory=False,
        )

    def parse_all(as_text: list[str]) -> list[pd.DataFrame]:
        pieces = list(lines.pieces(max(_BYTES_FOR_A_THREAD, 4096 * len(names))))
        if len(pieces) == 1:
            return [parse(lines, as_text)]
        from statecut.core.threads import map_threads

        return map_threads(partial(parse, as_text=as_text), pieces)

    # Quoted decimal commas between commas are left as text, since pandas cannot parse them.
    pieces = parse_all(names if decimal == separator else [])
    kinds = np.array([[dtype.kind in "iuf" for dtype in piece.dtypes] for piece in pieces])
    if (is_mixed := kinds.any(axis=0) & ~kinds.all(axis=0)).any():
        pieces = parse_all([names[k] for k in np.flatnonzero(is_mixed)])
    table = pd.concat(pieces, ignore_index=True) if len(pieces) > 1 else pieces[0]
    if len(table) != len(lines):
        raise ValueError("its quotation marks do not pair up, so its rows cannot be told apart.")
    for name in labels:
        table[name] = table[name].fillna("").str.strip()
    for name in filter(names_an_individual, names):
        if isinstance(table[name].dtype, pd.StringDtype):
            table[name] = table[name].str.strip()
    return table.set_axis(pd.Index(lines.numbers, name="line"))


def _bare_lines(table: pd.DataFrame, lines: Lines, separator: str) -> list[int]:
    first = table.iloc[:, 0]
    if first.dtype.kind in "iuf" and not first.hasnans:
        return []
    unfilled = np.flatnonzero(first.isna() | first.eq("")).tolist()
    return [int(lines.numbers[k]) for k in unfilled if not lines.line(k).strip(separator + " ")]


def _bare_are_frames(table: pd.DataFrame, bare: list[int], lines: Lines, separator: str) -> bool:
    """They are if the file leaves missing values empty or, if it has none, if they form runs."""
    if not bare:
        return False
    gaps = table.drop(index=bare).select_dtypes("number").dropna(axis=1, how="all").isna()
    if not gaps.any(axis=None):
        return 1 in np.diff(bare)
    line = gaps.any(axis=1).idxmax()
    column = table.columns.get_loc(gaps.loc[line].idxmax())
    return not any(split(lines.numbered(line), separator)[column : column + 1])
