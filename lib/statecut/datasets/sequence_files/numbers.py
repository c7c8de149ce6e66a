"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

_SPELLINGS_OF_MISSING = (
    *("", "-", "--", "---", "–", "—", ".", "..", "?", "NA", "N/A", "n.a.", "<NA>", "NaN", "-NaN"),
    *("-nan(ind)", "NaT", "None", "null", "nil", "missing", r"\N", "1.#QNAN", "-1.#IND", "1.#IND"),
    *("#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "#NAME?"),
)
MISSING = {
    case(word) for word in _SPELLINGS_OF_MISSING for case in (str, str.lower, str.upper, str.title)
}

_NUMBER = re.compile(
    r"[-+−]?(?:(?:\d{1,3}(?:[ ,.'\u00a0\u202f]\d{3})+|\d+)(?:[.,]\d+|\.)?|[.,]\d+|inf(?:inity)?)"
    r"(?:e[-+−]?\d+)?",
    re.IGNORECASE,
)
_DECORATED_NUMBER = re.compile(r"\W{0,2}\d+(?:[.,]\d+)? ?\D{0,5}")  # (1.5), 1.5- or 1.5 mm
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9]\d{0,17})(?:[.,]0+)?")
_EITHER_MARK = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is about 1 or over 1000


def cell_kind(cell: str) -> Literal["missing", "number", "text"]:
    return "missing" if cell in MISSING else "number" if _NUMBER.fullmatch(cell) else "text"


def decimal_mark(cells: Collection[str]) -> str | None:
    """The mark in most of the numbers that can be read in only one way."""
    votes: Counter[str] = Counter()
    is_unopposed = "," not in "".join(cells)
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and _NUMBER.fullmatch(cell) and not _EITHER_MARK.fullmatch(cell):
            only_groups = marks.count(marks[-1]) > 1  # as in 1,234,567
            votes[_other(marks[-1]) if only_groups else marks[-1]] += 1
            if is_unopposed and votes["."] > votes[","] + 20:
                break
    return max(sorted(votes), key=votes.__getitem__, default=None)


def to_numbers(column: pd.Series, decimal: str | None) -> np.ndarray | None:
    """A column as floats, or None if it is text. A column of numbers with a flaw is an error."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float)
    elif column.dtype.kind == "O":
        codes, distinct = pd.factorize(column)
        texts = [unicodedata.normalize("NFKC", str(cell)).strip() for cell in distinct]
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        present = np.array([text not in MISSING for text in texts], dtype=bool)
        numeric = [bool(_NUMBER.fullmatch(t) or _DECORATED_NUMBER.fullmatch(t)) for t in texts]
        if 2 * counts[numeric].sum() < counts[present].sum():
            return None
        decimal = decimal_mark(texts) or decimal
        parsed = [_parse(text, decimal) for text in texts]
        if None in parsed:
            flawed = parsed.index(None)
            raise _flaw(column, int(np.argmax(codes == flawed)), _cause(texts[flawed], decimal))
        values = np.array([*parsed, np.nan], dtype=float)[codes]
    else:
        return None
    return values


def to_number(cell: str) -> float | None:
    """A lone number, such as a rate in a header. A comma in it marks decimals."""
    number = _parse(cell, decimal_mark([cell]) or ("," if "," in cell else "."))
    return number if number is not None and np.isfinite(number) else None


def whole_numbers(texts: Collection[str]) -> dict[str, int] | None:
    """Labels such as 3 or 3.0 as integers, if all are such. 007 is a name."""
    found = {text: _WHOLE_NUMBER.fullmatch(str(text)) for text in texts}
    whole = {text: int(match[1]) for text, match in found.items() if match}
    return whole if len(whole) == len(found) else None


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _parse(text: str, decimal: str | None) -> float | None:
    if text in MISSING:
        return np.nan
    if not _NUMBER.fullmatch(text) or (decimal is None and "," in text):
        return None
    decimal = decimal or "."
    whole, mark, fraction = text.replace("−", "-").partition(decimal)
    try:
        return float(re.sub(r"[ ,.'](?=\d{3}(?!\d))", "", whole) + "." * bool(mark) + fraction)
    except ValueError:
        return None


def _cause(text: str, decimal: str | None) -> str:
    if decimal is None and _EITHER_MARK.fullmatch(text):
        return 'has a comma that may mark decimals or thousands. Say which: decimal="," or "."'
    return "is not a number. Mend the cell"


def _flaw(column: pd.Series, row: int, cause: str) -> ValueError:
    place = f"{column.index.name} {column.index[row]}, column {column.name!r}"
    return ValueError(f"{place}: {str(column.iloc[row])[:40]!r} {cause}.")
