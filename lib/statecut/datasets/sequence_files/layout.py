"""Guessing the header and the first row of data, in text that no format's reader claims."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from statecut.datasets.sequence_files.numbers import cell_kind
from statecut.datasets.sequence_files.roles import UNIT, names_a_role
from statecut.datasets.sequence_files.table import Table
from statecut.datasets.sequence_files.text import Row, Text

_UNIT = re.compile(rf"[(\[](?![\d.,]{{2,}}).*[)\]]|\W*|1|{UNIT.pattern}", re.IGNORECASE)
_STATED_RATE = re.compile(
    r"(?:(?:frame|sampl\w+|update)[ _]?(?:rate|frequency)|fps)(?: ?[(\[](?:hz|fps)[)\]])?[\s:=]+"
    r"(\d+(?:[.,]\d{1,2}|\.\d+)?) ?(?:hz|fps)?\s*$",
    re.IGNORECASE,
)
_LEAST_ROWS_OF_A_TABLE = 10


@dataclass(frozen=True)
class Layout:
    first_row: int  # of the data
    header_row: int  # where the header starts; `first_row` if there is none
    width: int
    names: list[str] | None
    numeric: list[int]  # the columns that mostly hold numbers
    units: Row | None = None


def guess_table(text: Text) -> Table:
    layout = find_layout(text.rows, text.numbers, spaced=text.separator == " ")
    _refuse_earlier_table(text, layout.header_row)
    names = layout.names or [str(k) for k in range(layout.width)]
    table = text.table(layout.first_row, names, layout.numeric)
    table.named = layout.names is not None
    units = zip(table.cells, layout.units or (), strict=False)
    table.units = {name: unit.strip("()[] ") for name, unit in units if re.search(r"\w|[°%]", unit)}
    if layout.header_row:
        line = text.numbers[layout.header_row]
        table.notes.insert(0, f"The text above line {line} is not part of the table.")
    titles = (" ".join(row)[-200:] for row in text.rows[: layout.header_row])
    if rate := next(filter(None, map(_STATED_RATE.search, titles)), None):
        table.frame_rate = float(rate[1].replace(",", ".")) or None
    return table


def filled_rightwards(row: Row) -> Row:
    """A merged cell fills only its first column."""
    return list(accumulate(row[1:], lambda left, cell: cell or left, initial=row[0])) if row else []


def find_layout(rows: list[Row], lines: list[int], spaced: bool) -> Layout:
    """`rows` are the first few hundred that are not blank, and `lines` their line numbers.

    `spaced` says that spaces separate the fields, and so split a title into words.
    """
    kinds = cache(lambda row: [cell_kind(cell) for cell in rows[row]])
    sample = range(len(rows) // 2, len(rows), 1 + len(rows) // 100)
    late = [kinds(row) for row in sample if "number" in kinds(row)]
    late = late or [kinds(row) for row in range(len(rows)) if "number" in kinds(row)]
    if not late:
        raise ValueError("it has no rows of numbers.")
    width = Counter(map(len, late)).most_common(1)[0][0]
    columns = zip(*(row for row in late if len(row) == width), strict=True)
    numeric = [k for k, own in enumerate(columns) if own.count("number") > own.count("text")]

    def count(row: int, kind: str) -> int:
        return sum(kinds(row)[k] == kind for k in numeric if k < len(rows[row]))

    def is_words(row: int) -> bool:
        """Numbers may be names (time, 400, 410), but not under a header."""
        if rows[row][0].startswith("# ") or count(row, "text") and not count(row, "number"):
            return True
        if any(count(above, "text") == len(numeric) for above in range(row)):
            return False
        texts = count(row, "text")
        return texts > 0 and (texts >= count(row, "number") or names_a_role(rows[row][0]))

    plain_rows = (
        row
        for row in range(len(rows))
        if 2 * count(row, "number") > len(numeric) and not count(row, "text")
    )
    plain = next(plain_rows, len(rows) - 1)
    has_header = any(len(rows[row]) >= width and all(rows[row][1:]) for row in range(plain))
    if not has_header and _numbers_the_columns(rows[plain], rows[plain + 1 :]):
        return Layout(plain + 1, plain, width, None, numeric)
    first = next((row + 1 for row in reversed(range(plain)) if is_words(row)), 0)
    while first < plain and len(rows[first]) == 1 < width:  # a year or a number as a title
        first += 1

    def is_header(row: int) -> bool:
        named = count(row, "text") + count(row, "number")
        starts_as_one = rows[row][0] == "" or names_a_role(rows[row][0]) and count(row, "text") > 1
        return 2 * named > len(numeric) or starts_as_one and named > 0

    last = first - 1
    dashed = [row for row in range(first, len(rows)) if "-" in rows[row]]
    if first and dashed == [first] and not count(first, "number"):  # a row of no units
        first += 1
    while last > 0 and _is_remark(rows[last], width):
        last -= 1
    units = None
    if last > 0 and all(map(_UNIT.fullmatch, rows[last])):
        above = rows[last - 1]
        if len(above) == len(rows[last]) and is_header(last - 1) and all(above[1:-1]):
            units, last = rows[last], last - 1
    if last < 0 or not (is_header(last) or rows[last][0] == "#"):
        return Layout(first, first, width, None, numeric)
    top, names = _names(rows, last)
    if len(names) == width - 1 and _has_row_names(rows[first:]):
        names = ["", *names]
    if len(names) < max(numeric, default=0) + 1 or any(names[width:]):
        if any(map(names_a_role, names)) or not (spaced or _is_prose(rows[last])):
            raise ValueError(
                f"line {lines[last]} names {len(names)} columns, but the rows have {width} fields."
            )
        return Layout(first, first, width, None, numeric)
    return Layout(first, top, width, (names + [""] * width)[:width], numeric, units)


def _numbers_the_columns(row: Row, later: list[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    cells = row[1:] if row[0] == "" else row
    has_fractions = any(re.search("[.,]", cell) for other in later[:20] for cell in other)
    counts = cells == [str(k) for k in range(len(cells))]
    return counts and (row[0] == "" or has_fractions and len(cells) > 1)


def _has_row_names(rows: list[Row]) -> bool:
    """R numbers the rows, under no name. A separator at each row's end adds a field too."""
    counts_up = all(row[0] == str(number) for number, row in enumerate(rows[:3], 1))
    return counts_up and any(row[-1] for row in rows)


def _is_remark(row: Row, width: int) -> bool:
    """A rule of dashes or a comment, between the header and the data."""
    is_rule = all(re.fullmatch("[-=_]{3,}", cell) for cell in row)
    return is_rule or (row[0].startswith("# ") and len(row) < width)


def _is_prose(row: Row) -> bool:
    return row[0].startswith("#") or any(cell.count(" ") > 1 for cell in row)


def _names(rows: list[Row], last: int) -> tuple[int, list[str]]:
    """Rows above the header join it while names repeat."""
    names = [re.sub(r"^[#%] +|^#(?=[^\W\d])", "", rows[last][0]), *rows[last][1:]]
    top = last
    while top > 0 and len(rows[top - 1]) >= len(names) and not any(rows[top - 1][len(names) :]):
        above = rows[top - 1][: len(names)]
        repeats = len({name for name in names if name}) < sum(map(bool, names))
        if not (repeats and sum(map(bool, above)) > 1):
            break
        groups = filled_rightwards(above)
        names = ["_".join(filter(None, pair)) for pair in zip(groups, names, strict=True)]
        top -= 1
    return top, names


def _refuse_earlier_table(text: Text, header_row: int) -> None:
    """What lies above the header is passed over as a title, which a table is not."""
    run = 0
    for number, row in zip(text.numbers, text.rows[:header_row], strict=False):
        kinds = [cell_kind(cell) for cell in row]
        run = run + 1 if kinds.count("number") > max(1, kinds.count("text")) else 0
        if run == _LEAST_ROWS_OF_A_TABLE:
            raise ValueError(
                f"line {number} is in one table of numbers, and line {text.numbers[header_row]} "
                "starts another. Save each to a file of its own."
            )
