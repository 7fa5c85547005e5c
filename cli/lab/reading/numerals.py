"""A table's cells as numbers, whichever decimal mark they use, or as numbered labels."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mixcode.cli.lab.reading.table import Column, Table
from mixcode.errors import ArgumentError

MAX_LABELS = 1000
_MAX_CHARACTERS = 10_000  # in all the names, which the file's note must hold
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".", "–", "—"}
_INFINITE = re.compile(r"[-+−]?(inf|infinity|∞)", re.IGNORECASE)
_SPACES = " '’\u00a0\u202f"  # which also part thousands
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}


def _numeral(mark: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_SPACES}]\d{{3}})+)"
    mantissa = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)"
    return re.compile(rf"[-+−]?{mantissa}(?:[eE][-+]?\d{{1,3}})?", re.ASCII)


_NUMERALS = {mark: _numeral(mark) for mark in _OTHER}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", "−": "-"} | dict.fromkeys(other + _SPACES, ""))
    for mark, other in _OTHER.items()
}


def _marks(cell: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    return [mark for mark, numeral in _NUMERALS.items() if numeral.fullmatch(cell)]


def first_text(column: Column) -> str | None:
    """A sample if the column holds more words than numbers, or nothing at all; otherwise None."""
    present = [cell for cell in column.cells if cell.casefold() not in _MISSING]
    words = [cell for cell in present if not _marks(cell) and not _INFINITE.fullmatch(cell)]
    if not present:
        return ""
    return words[0] if 2 * len(words) > len(present) else None


def decimal_mark(columns: Sequence[Column], separator: str) -> str:
    """The mark shown by the first cell that can be read only one way."""
    doubt = None
    for column in columns:
        for row, cell in enumerate(column.cells):
            marks = _marks(cell)
            if len(marks) == 1:
                return marks[0]
            # 1.234 is beyond doubt unless semicolons hint at a country that writes 1,234 for it.
            if marks and not doubt and ("," in cell or ("." in cell and separator == ";")):
                doubt = column.error(
                    row, f"{cell!r} may hold decimals or thousands: give --decimal . or --decimal ,"
                )
    if doubt:
        raise doubt
    return "."


def numerals(column: Column, mark: str, remedy: str, notes: list[str]) -> list[str]:
    """The cells as Python writes numbers. `remedy` ends the complaint about one that is not."""
    numeral, to_python = _NUMERALS[mark], _TO_PYTHON[mark]
    for row, cell in enumerate(column.cells):
        if not numeral.fullmatch(cell) or math.isinf(float(cell.translate(to_python))):
            raise column.error(row, f"{_complaint(cell, mark)}; {remedy}")
    if grouped := next((cell for cell in column.cells if _OTHER[mark] in cell), None):
        notes.append(f"read {grouped!r} in {column} as {grouped.translate(to_python)}")
    return [cell.translate(to_python) for cell in column.cells]


def numeric_columns(table: Table, mark: str | None) -> dict[int, list[str]]:
    """By position, the columns of numbers as Python writes them, with "" for a missing one."""
    found = [column for column in table.columns if first_text(column) is None]
    finite = [replace(c, cells=[x if _special(x) is None else "0" for x in c.cells]) for c in found]
    pure = [column for column in finite if all(map(_marks, column.cells))]
    mark, spelled = mark or decimal_mark(pure, table.separator), {}
    for column, filled in zip(found, finite, strict=True):
        try:
            numbers = numerals(filled, mark, "its cells are left as they are", table.notes)
            pairs = zip(numbers, map(_special, column.cells), strict=True)
            spelled[column.position] = [n.removeprefix("+") if s is None else s for n, s in pairs]
        except ArgumentError as error:
            table.notes.append(str(error))
    return spelled


def _special(cell: str) -> str | None:
    if _INFINITE.fullmatch(cell):
        return "-inf" if cell[0] in "-−" else "inf"
    return "" if cell.casefold() in _MISSING else None


def _complaint(cell: str, mark: str) -> str:
    if cell.casefold() in _MISSING:
        return "the value is missing"
    if _INFINITE.fullmatch(cell) or mark in _marks(cell):
        return f"{cell[:40]!r} is not finite"
    if _marks(cell):
        return f"{cell[:40]!r} does not fit the table's decimal {_NAMES[mark]}"
    return f"{cell[:40]!r} is not a number"


def numbered(column: Column, keep_apart: bool) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The distinct labels in order, and each row's place among them."""
    if "" in column.cells:
        raise column.error(column.cells.index(""), "the label is missing; mend or delete the row")
    names = tuple(sorted(set(column.cells)))
    if len(names) > MAX_LABELS or sum(map(len, names)) > _MAX_CHARACTERS:
        raise ArgumentError(
            f"{column} holds {len(names):,} different texts; the limits for labels are "
            f"{MAX_LABELS:,}, and {_MAX_CHARACTERS:,} characters in all"
        )
    spellings: dict[str, str] = {}
    for name in () if keep_apart else names:
        plain = "".join(unicodedata.normalize("NFKC", name).casefold().split())
        if (other := spellings.setdefault(plain, name)) != name:
            rarer = min(name, other, key=column.cells.count)
            raise column.error(
                column.cells.index(rarer),
                f"{name[:40]!r} and {other[:40]!r} differ only in case, spacing or encoding: "
                "spell them alike, or give --labels to keep them apart",
            )
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[cell] for cell in column.cells], np.int64)
