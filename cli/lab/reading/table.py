"""Reading a CSV table as text cells, each with its line number."""

import csv
import difflib
import io
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mixcode.cli.lab.reading import read_text
from mixcode.errors import ArgumentError

# Semicolon first: it wins a tie, so that a lone column may hold decimal commas.
_SEPARATORS = ";,\t|"
_HEADER_LINES = 200
_WORD = re.compile(r"(?![eE][-+]?\d)[^\W\d_]|^[eE]")  # a letter that is no exponent
MAX_BYTES = 1 << 28

Records = Iterator[tuple[int, list[str]]]  # each row, with the number of its first line


@dataclass(frozen=True)
class Column:
    name: str  # empty if the header gives none
    position: int  # from 1
    cells: Sequence[str]
    lines: Sequence[int]

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.position}"

    def error(self, row: int, complaint: str) -> ArgumentError:
        return ArgumentError(f"line {self.lines[row]}, {self}: {complaint}")


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    separator: str
    notes: list[str]  # everything that was left out

    def column(self, name: str) -> Column:
        """The column of that name or, failing that, of that name in another case."""
        found = [column for column in self.columns if column.name == name]
        found = found or [each for each in self.columns if each.name.casefold() == name.casefold()]
        if not found:
            raise _unknown(name, [column.name for column in self.columns])
        if len(found) > 1:
            first, second = (column.position for column in found[:2])
            raise ArgumentError(f"columns {first} and {second} are both named {name!r}")
        return found[0]


def tidy(name: str) -> str:
    """A column's name with its white space reduced to single spaces."""
    return " ".join(name.split())


def read_table(path: Path, known: str | None, encoding: str) -> Table:
    """If the header is `known` to name a column, that settles it and the separator."""
    text = read_text(path, MAX_BYTES, "a table", encoding, "save it as CSV in UTF-8")
    csv.field_size_limit(MAX_BYTES)  # a text column may hold whole documents
    lines = io.StringIO(text, newline="").readlines()
    rows = _split_every_way(lines[:_HEADER_LINES])
    start, separator, _ = _guess_header(rows) if known is None else _find_header(rows, known)
    titled = any(line.strip().strip(separator) for line in lines[:start])
    notes = [f"left out the text above the header, which is line {start + 1}"] * titled
    return Table(_columns(_records(lines, start, separator), separator, notes), separator, notes)


class _Row(NamedTuple):
    """A line as one separator splits it, without the empty cells at its end."""

    start: int
    separator: str
    cells: list[str]

    @property
    def words(self) -> list[str]:
        return [cell for cell in self.cells if _WORD.search(cell)]

    def is_data(self, rows: list["_Row"]) -> bool:
        """Whether a row as wide stands above it, or it is numbers split at their decimal commas."""
        above = (row for row in rows if row.start < self.start and row.separator == self.separator)
        is_split = not self.words and any(mark in cell for cell in self.cells for mark in ";\t|")
        return is_split or any(len(row.cells) >= len(self.cells) > 1 for row in above)

    def displaces(self, earlier: "_Row") -> bool:
        """A header displaces a title. A row of data that holds the name must displace nothing."""
        return len(self.cells) > len(earlier.cells) and (
            self.start == earlier.start
            or len(earlier.cells) == 1
            or len(self.words) > len(earlier.words)
        )


def _split_every_way(lines: list[str]) -> list[_Row]:
    rows = []
    for start in range(len(lines)):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader(lines[start:], delimiter=separator, skipinitialspace=True))
                while cells and not cells[-1].strip():
                    cells.pop()
                rows.append(_Row(start, separator, list(map(tidy, cells))))
    return rows


def _guess_header(rows: list[_Row]) -> _Row:
    """The first row that is as wide as most, under the separator that splits the most rows."""
    rows = [row for row in rows if row.cells]
    if not rows:
        raise ArgumentError("the table is empty")
    widths = {s: sorted(len(row.cells) for row in rows if row.separator == s) for s in _SEPARATORS}
    usual = {s: each[len(each) // 2] for s, each in widths.items() if each}
    headers = [
        next(row for row in rows if row.separator == s and len(row.cells) >= width)
        for s, width in usual.items()
    ]
    header = max(headers, key=lambda row: len(row.words))  # decimal commas split no words
    if not header.words:
        raise ArgumentError("the table has no header")
    return header


def _find_header(rows: list[_Row], known: str) -> _Row:
    """The first row that names the column, unless that is a title."""
    header = None
    for row in rows:
        if known and known.casefold() in map(str.casefold, row.cells):
            if not _WORD.search(known) and row.is_data(rows):
                continue  # a name such as 2 is also a likely value
            if header is None or row.displaces(header):
                header = row
    if header is None:
        raise _unknown(known, max((row.words for row in rows), key=len, default=[]))
    return header


def _unknown(name: str, names: list[str]) -> ArgumentError:
    folded = {other.casefold(): other for other in names}
    if close := difflib.get_close_matches(name.casefold(), folded, 1):
        hint = f"did you mean {folded[close[0]]!r}?"
    elif names:
        hint = f"the header seems to hold {textwrap.shorten(', '.join(map(repr, names)), 300)}"
    else:
        hint = "the table has no header"
    return ArgumentError(f"no column is named {name!r}; {hint}")


def _records(lines: list[str], start: int, separator: str) -> Records:
    # Strict, or a stray quote would swallow the rows after it.
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise ArgumentError(f"line {line}: a quotation mark is out of place ({error})") from None


def _columns(records: Records, separator: str, notes: list[str]) -> list[Column]:
    header_line, header = next(records)
    rows, lines, empty = [], [], []
    for line, cells in records:
        if not any(cells):
            empty.append(line)
            continue
        if any(cells[len(header) :]):
            raise ArgumentError(
                f"line {line} has {len(cells)} cells, but the header has {len(header)}: "
                f"a cell that holds {separator!r} needs quotation marks"
            )
        rows.append(cells[: len(header)] + [""] * (len(header) - len(cells)))
        lines.append(line)
    if not rows:
        raise ArgumentError(f"there are no rows below the header, which is line {header_line}")
    if gaps := [line for line in empty if line < lines[-1]]:
        more = f" and {len(gaps) - 1} more" if gaps[1:] else ""
        notes.append(f"left out the empty line {gaps[0]}{more}")
    named = enumerate(zip(header, zip(*rows, strict=True), strict=True), 1)
    return [Column(tidy(name), n, own, lines) for n, (name, own) in named if name or any(own)]
