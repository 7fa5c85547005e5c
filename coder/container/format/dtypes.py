"""NumPy dtypes as a header holds them."""

import importlib
import io
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mixcode.container.format import wire
from mixcode.container.format.wire import Source, pack_number, pack_word, read_number, read_word
from mixcode.errors import ArgumentTypeError, DamagedError, LimitError, VersionError
from mixcode.extras import needing

MAX_RANK = 64  # NumPy's own
MAX_NESTING = 32
MAX_FIELDS = 100_000

# Only these spellings reach `np.dtype`, which would also parse objects and whole structures.
_PLAIN = re.compile(r"[<>|][biufcSUV]\d{1,10}|[<>][mM]8(\[\d{0,10}[A-Za-z]{1,2}\])?", re.ASCII)
NARROW_FLOAT = re.compile(r"bfloat16|float8_e\w{3,12}", re.ASCII)  # the names of ml_dtypes
_STRUCTURE, _SUBARRAY, _RUNS, _SQUEEZED = "{", "(", "{#", "{z"
_LZMA = [{"id": 0x21, "dict_size": 1 << 20, "pb": 0}]  # LZMA2
_FIELD_PARTS = ("names", "offsets", "titles", "formats")  # as `np.dtype` calls them
_LAST_NUMBER = re.compile(r"(\D*)(\d{0,18})(.*)", re.ASCII | re.DOTALL)  # of a reversed name
_LEAST_SAVING = 1024  # bytes, for which runs are worth a file that older readers refuse
_LONGEST_SPELLING = 1 << 23  # of the fields that runs stand for: what a header could hold


def pack_shape(shape: tuple[int, ...]) -> bytes:
    return wire.pack_numbers(len(shape), *shape)


def read_shape(source: Source) -> tuple[int, ...]:
    if (rank := read_number(source)) > MAX_RANK:
        raise DamagedError(f"the file is damaged: it claims an array of {rank} dimensions")
    shape = tuple(read_number(source) for _ in range(rank))
    if any(length >> 63 for length in shape):
        raise DamagedError("the file is damaged: it claims an impossible shape")
    return shape


def pack_dtype(dtype: np.dtype, runs: bool = True) -> bytes:
    """With `runs`, a structure of many fields gets a compact form."""
    if dtype.hasobject:
        raise ArgumentTypeError(f"{dtype} holds Python objects; convert it to a fixed-width dtype")
    spelled = _pack(dtype, 0)
    if runs and dtype.names and _LEAST_SAVING < len(spelled) <= _LONGEST_SPELLING:
        compact = min(_pack_runs(dtype) or spelled, _squeezed(dtype) or spelled, key=len)
        if len(spelled) - len(compact) >= max(_LEAST_SAVING, len(compact)):
            return compact
    return spelled


def _pack(dtype: np.dtype, depth: int) -> bytes:
    if depth > MAX_NESTING or len(dtype.names or ()) > MAX_FIELDS:
        raise LimitError(f"a dtype may have {MAX_FIELDS:,} fields, nested {MAX_NESTING} deep")
    if dtype.subdtype:
        return pack_word(_SUBARRAY) + pack_shape(dtype.shape) + _pack(dtype.base, depth + 1)
    if dtype.names is not None and dtype.kind == "V":
        return _pack_structure(_STRUCTURE, dtype, list(_pack_fields(dtype, depth)))
    if dtype.names or not _PLAIN.fullmatch(dtype.str) or np.dtype(dtype.str) != dtype:
        raise ArgumentTypeError(f"{dtype} is not a plain fixed-width dtype; view the array as one")
    return pack_word(dtype.str)


def _pack_structure(word: str, dtype: np.dtype, parts: list[bytes]) -> bytes:
    count = 2 * len(parts) + dtype.isalignedstruct
    return pack_word(word) + wire.pack_numbers(dtype.itemsize, count) + b"".join(parts)


def _fields(dtype: Any) -> list[tuple[Any, ...]]:
    """Each one's name, dtype and offset, and its title if it has one."""
    return [(name, *dtype.fields[name]) for name in dtype.names or ()]


def _pack_fields(dtype: np.dtype, depth: int) -> Iterator[bytes]:
    for name, member, offset, *title in _fields(dtype):
        if title and not isinstance(title[0], str):
            raise ArgumentTypeError(f"the title of field {name!r} is not a string")
        words = b"".join(map(pack_word, (name, *title)))
        yield pack_number(2 * offset + len(title)) + words + _pack(member, depth + 1)


def read_dtype(source: Source, depth: int = 0, narrow: bool = False) -> np.dtype:
    word = read_word(source)
    if narrow and NARROW_FLOAT.fullmatch(word):
        with needing("tensors", f"an array of {word} needs a version of ml_dtypes that has it"):
            if not hasattr(importlib.import_module("ml_dtypes"), word):
                raise ImportError(word)
        return np.dtype(word)
    if depth > MAX_NESTING:
        raise DamagedError("the file is damaged: its dtype is nested too deeply")
    if word == _SUBARRAY:
        shape = read_shape(source)
        return np.dtype((read_dtype(source, depth + 1), shape))
    if word == _STRUCTURE or (word == _RUNS and not depth):
        return _read_structure(source, depth, word == _RUNS)
    if word == _SQUEEZED and not depth:
        return _read_squeezed(source)
    if not _PLAIN.fullmatch(word):
        raise VersionError(f"the dtype {word[:40]!r} needs a newer version of mixcode")
    return np.dtype(word)


def _read_structure(source: Source, depth: int, in_runs: bool) -> np.dtype:
    itemsize, (count, aligned) = read_number(source), divmod(read_number(source), 2)
    fields = list(_read_runs(source, count) if in_runs else _read_fields(source, count, depth))
    columns: Any = {key: [field[at] for field in fields] for at, key in enumerate(_FIELD_PARTS)}
    return cast(np.dtype, np.dtype(columns | {"itemsize": itemsize}, align=bool(aligned)))


def _read_fields(source: Source, count: int, depth: int) -> Iterator[tuple[Any, ...]]:
    if count > MAX_FIELDS:
        raise DamagedError(f"the file is damaged: it claims a dtype of {count:,} fields")
    for _ in range(count):
        (offset, titled), name = divmod(read_number(source), 2), read_word(source)
        yield name, offset, read_word(source) if titled else None, read_dtype(source, depth + 1)


@dataclass
class _Run:
    """Adjacent fields of one dtype, whose names count up. With no digits, one of any name."""

    offset: int
    count: int
    digits: int  # at least, with leading zeros
    first: int
    stem: str
    ending: str
    member: bytes  # spelled, since equal dtypes may yet differ, as in being aligned

    def field(self, place: int, itemsize: int) -> tuple[str, int]:
        number = str(self.first + place).zfill(self.digits) if self.digits else ""
        return self.stem + number + self.ending, self.offset + place * itemsize

    def pack(self) -> bytes:
        numbers = wire.pack_numbers(self.offset, self.count, self.digits, self.first)
        return numbers + pack_word(self.stem) + pack_word(self.ending) + self.member


def _pack_runs(dtype: np.dtype) -> bytes | None:
    """None for a structure with titles."""
    runs: list[_Run] = []
    for name, member, offset, *title in _fields(dtype):
        if title:
            return None
        spelled, run = _pack(member, 1), runs[-1] if runs else None
        if run and (run.member, *run.field(run.count, member.itemsize)) == (spelled, name, offset):
            run.count += 1
        else:
            ending, number, stem = (part[::-1] for part in _LAST_NUMBER.findall(name[::-1])[0])
            runs.append(_Run(offset, 1, len(number), int(number or 0), stem, ending, spelled))
    return _pack_structure(_RUNS, dtype, [run.pack() for run in runs])


def _read_runs(source: Source, runs: int) -> Iterator[tuple[Any, ...]]:
    room, spelling = MAX_FIELDS, 0
    for _ in range(runs):
        offset, count, digits, first = (read_number(source) for _ in range(4))
        stem, ending, member = read_word(source), read_word(source), read_dtype(source, 1)
        run = _Run(offset, count, digits, first, stem, ending, _pack(member, 1))
        room -= count
        spelling += count * (len(stem) + digits + len(ending) + len(run.member))
        if not count or room < 0 or spelling > _LONGEST_SPELLING:
            raise DamagedError("the file is damaged: it claims a dtype of too many fields")
        yield from ((*run.field(place, member.itemsize), None, member) for place in range(count))


def _squeezed(dtype: np.dtype) -> bytes | None:
    """None unless its fields' names and dtypes say all."""
    import lzma  # which some builds of Python lack

    fields, aligned = [(name, dtype[name]) for name in dtype.names or ()], dtype.isalignedstruct
    names = "\0".join(name for name, _ in fields)
    if names.count("\0") >= len(fields) or "" in dict(fields) or np.dtype(fields, aligned) != dtype:
        return None
    parts = pack_number(aligned), pack_word(names), *(_pack(member, 1) for _, member in fields)
    squeezed = lzma.compress(b"".join(parts), lzma.FORMAT_RAW, filters=_LZMA)
    return pack_word(_SQUEEZED) + wire.pack_string(squeezed)


def _read_squeezed(source: Source) -> np.dtype:
    import lzma

    decoder = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_LZMA)
    with DamagedError.instead_of(lzma.LZMAError, why="the file is damaged: its dtype is malformed"):
        inner = io.BytesIO(decoder.decompress(wire.read_string(source), _LONGEST_SPELLING))
    aligned, names = bool(read_number(inner)), read_word(inner).split("\0", MAX_FIELDS - 1)
    return np.dtype([(name, read_dtype(inner, 1)) for name in names], aligned)


def has_overlaps(dtype: np.dtype) -> bool:
    """Whether any byte belongs to two fields."""
    end = 0
    for _, member, offset, *_ in sorted(_fields(dtype.base), key=lambda field: field[2]):
        if offset < end or has_overlaps(member):
            return True
        end = offset + member.itemsize
    return False


def field_axes(dtype: np.dtype) -> int:
    """The most axes that a field, however deep, adds to its array's."""
    if dtype.subdtype:
        return dtype.ndim + field_axes(dtype.base)
    return max((field_axes(dtype[name]) for name in dtype.names or ()), default=0)


def without_gaps(dtype: np.dtype) -> np.dtype:
    """The same bytes as fields in order that cover each byte once, with no subarray of subarrays.
    NumPy copies a structure field by field, so padding survives only as a field of its own."""
    if dtype.subdtype:
        base = without_gaps(dtype.base)
        if base.itemsize == 1:  # the format keeps a nest around a single byte
            return np.dtype((base, dtype.shape))
        return np.dtype((base.base, dtype.shape + base.shape))
    if (fields := dtype.fields) is None:
        return dtype
    members, end = {}, 0
    for name, member, offset, *_ in sorted(_fields(dtype), key=lambda field: field[2]):
        if offset > end:
            members[_padding_name(end, fields)] = np.dtype(f"V{offset - end}")
        if offset >= end:
            members[name] = without_gaps(member)
            end = offset + member.itemsize
    if end < dtype.itemsize:
        members[_padding_name(end, fields)] = np.dtype(f"V{dtype.itemsize - end}")
    return np.dtype({"names": list(members), "formats": list(members.values())})


def _padding_name(offset: int, taken: Container[str]) -> str:
    name = f"<padding at {offset}>"
    while name in taken:
        name += "'"
    return name
