"""How values lie in memory: a whole number of 8-byte cells each.

A layout is also a value's type in compiled code. It holds no sizes, so one piece of machine code
serves every list length and table size.
"""

import functools
from typing import NamedTuple

from mixcode.compiler.fingerprint import digest

CELL = 8


class Number(NamedTuple):
    dtype: str

    @property
    def cells(self) -> int:
        return 1


class Fixed(NamedTuple):
    """`None` or a `Constant`: all in the type."""

    value: int | None

    @property
    def cells(self) -> int:
        return 0


class Unusable(NamedTuple):
    """A field that stays behind in Python, with the name of its type for the error message."""

    kind: str

    @property
    def cells(self) -> int:
        return 0


class Array(NamedTuple):
    """The address of C-contiguous data, then the shape."""

    dtype: str
    rank: int
    writable: bool

    @property
    def cells(self) -> int:
        return 1 + self.rank


class Record:
    """An object's fields, one after another. A record with no class is a tuple."""

    def __init__(self, token: str | None, fields: tuple[tuple[str, "Layout"], ...]) -> None:
        self.token, self.fields = token, dict(fields)
        self.key = digest(token, fields)
        self.offsets: dict[str, int] = {}
        self.cells = 0
        for name, field in fields:
            self.offsets[name] = self.cells * CELL
            self.cells += field.cells

    def __repr__(self) -> str:
        return self.key

    def __reduce__(self) -> tuple[object, ...]:
        return record, (self.token, tuple(self.fields.items()))


@functools.cache
def record(token: str | None, fields: tuple[tuple[str, "Layout"], ...]) -> Record:
    """Equal records are one object, so that they hash and compare quickly."""
    return Record(token, fields)


class Members(NamedTuple):
    """A list of objects: its address, then its length. A cell before each item tells which of
    the `options` it is."""

    options: tuple[Record, ...]

    @property
    def cells(self) -> int:
        return 2

    @property
    def stride(self) -> int:
        return CELL * (1 + max(option.cells for option in self.options))


Layout = Number | Fixed | Unusable | Array | Record | Members
