"""How values lie in memory: a whole number of 8-byte cells each. A layout is also a value's type in
compiled code. It holds no sizes, so one piece of machine code serves every list length and table
size."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mixcode.compiler.fingerprint import digest
from mixcode.compiler.marks import Constant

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


class Address(NamedTuple):
    """Any Python object as an argument, which compiled code gets as its address."""

    @property
    def cells(self) -> int:
        return 1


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


Layout = Number | Fixed | Unusable | Address | Array | Record | Members


def tokens_in(layouts: Iterable[Layout]) -> Iterator[str]:
    """The fingerprints of the classes in these layouts, at any depth."""
    for layout in layouts:
        if isinstance(layout, Members):
            yield from tokens_in(layout.options)
        elif isinstance(layout, Record):
            yield from filter(None, [layout.token])
            yield from tokens_in(layout.fields.values())


def to_json(layout: Layout) -> list[Any]:
    if isinstance(layout, Record):
        return ["Record", layout.token, {name: to_json(f) for name, f in layout.fields.items()}]
    parts = map(to_json, layout.options) if isinstance(layout, Members) else layout
    return [type(layout).__name__, *parts]


def from_json(data: list[Any]) -> Layout:
    kind, *parts = data
    if kind == "Record":
        return record(parts[0], tuple((name, from_json(f)) for name, f in parts[1].items()))
    if kind == "Members":
        return Members(tuple(map(from_json, parts)))  # type: ignore[arg-type]
    if kind == "Fixed":
        return Fixed(None if parts[0] is None else Constant(parts[0]))
    return {"Number": Number, "Unusable": Unusable, "Array": Array}[kind](*parts)  # type: ignore[no-any-return]
