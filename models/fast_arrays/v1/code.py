"""Level 0, version 1, as a code that other models can embed."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, kernel
from mixcode.entropy.rans.code import Coding
from mixcode.models.arrays.v1.domain import Domain
from mixcode.models.arrays.v1.methods.knots import Axis, Surface
from mixcode.models.arrays.v1.structure.members import Member, as_numbers, is_wide, members_of
from mixcode.models.arrays.v1.structure.parts import MAX_VALUES, parts, values_in
from mixcode.models.arrays.v1.structure.quantizers import quantizer_for
from mixcode.models.arrays.v1.structure.records import MAX_RUNS, runs_of
from mixcode.models.arrays.v1.syntax import code_float, code_number
from mixcode.models.fast_arrays.v1 import maps, walk
from mixcode.models.fast_arrays.v1.engine.settings import HOLE
from mixcode.models.fast_arrays.v1.stages import MAPPED, SMOOTH, Plan
from mixcode.models.fast_arrays.v1.syntax import Bits, code_fields, require
from mixcode.plugin import TableCode

BYTES_PER_VALUE = 48  # of working memory, as a rule; each stage reserves its own too
_PIECES = 4  # of a surface, so that making one stays within that
_NUMBERS = np.typecodes["AllInteger"] + "efd"


class Smooth(NamedTuple):
    """Rounded floats as the array model's surface, and how each one's key misses it."""

    surface: Surface
    misses: Bits  # towards the side that the surface leans to; HOLE where a value is no point
    error: float = 0.0
    planner: "Planner | None" = None  # which rounds nothing


class Planner(Protocol):
    """The questions that the format leaves to the writer."""

    def round_opaque(self, array: np.ndarray, members: list[Member]) -> None:
        """May round in place the numbers that lie within members of plain bytes."""

    def for_field(self, field: np.ndarray) -> "Planner":
        """The planner of this field's numbers."""

    def repeats(self, strings: np.ndarray) -> tuple[np.ndarray, NDArray[np.int32]]:
        """The distinct strings and each one's number, or no strings if they are to stay."""

    def plan(self, numbers: np.ndarray) -> Plan | Smooth:
        """For `column_of(numbers)`. It may round them in place first."""


def column_of(numbers: np.ndarray) -> Bits:
    """The bits of contiguous, native numbers: a view, or a copy if they are narrow."""
    flat = numbers.reshape(-1)
    if flat.itemsize >= 4:
        return flat.view(np.int32 if flat.itemsize == 4 else np.int64)
    if flat.dtype.kind == "f":
        return _halves_in_order(flat.view(np.int16))
    return flat.astype(np.int32)


def _halves_in_order(bits: np.ndarray) -> Bits:
    """Between a float16's bits and its place among them all, either way."""
    return np.asarray(bits ^ (bits >> 15 & 0x7FFF), np.int32)


def memory(count: int) -> int:
    return BYTES_PER_VALUE * min(count, MAX_VALUES)


def code_array(channel: Channel, array: np.ndarray, planner: Planner | None) -> None:
    """Code a contiguous array in place. Only a writer has a planner."""
    if not array.nbytes:
        return
    outer = _begin(channel, memory(array.size * values_in(array.dtype)))
    array = array.squeeze() if array.size > 1 else array.reshape(1)
    if array.dtype.char in _NUMBERS and array.size <= MAX_VALUES:  # a short way to the same place
        _code_numbers(channel, array, planner and planner.for_field(array))
    else:
        for part in parts(array):
            (_code_field if part.dtype.names is None else _code_records)(channel, part, planner)
    channel.label(outer)


@kernel
def _begin(channel: Channel, size: int) -> Any:
    channel.reserve(size)
    return channel.label("structure")


def _code_records(channel: Channel, array: np.ndarray, planner: Planner | None) -> None:
    runs = runs_of(array.dtype) if is_wide(array) else []
    members = runs if 0 < len(runs) <= MAX_RUNS else members_of(array)
    if planner:
        planner.round_opaque(array, members)
    raw = array.view(f"V{array.itemsize}")[..., None].view(np.uint8)
    for offset, dtype in members:
        field = raw[..., offset : offset + dtype.itemsize].view(dtype.base)
        _code_field(channel, field.reshape(array.shape + dtype.shape), planner)


def _code_field(channel: Channel, field: np.ndarray, planner: Planner | None) -> None:
    planner = planner and planner.for_field(field)
    if field.dtype.kind in "SU":
        _code_strings(channel, field, planner)
    else:
        for part in parts(as_numbers(field)):  # one element may be huge
            _code_numbers(channel, part, planner)


def _code_strings(channel: Channel, strings: np.ndarray, planner: Planner | None) -> None:
    distinct, numbers = planner.repeats(strings) if planner else (strings[:0], None)
    count = code_number(channel, len(distinct), strings.size)
    if count and numbers is None:
        distinct, numbers = np.zeros(count, strings.dtype), np.empty(strings.shape, np.int32)
    letter = "u1" if strings.dtype.kind == "S" else f"{strings.dtype.str[0]}u4"
    for part in parts((distinct if count else strings)[..., None].view(letter)):
        _code_numbers(channel, part, planner)
    if count and numbers is not None:
        for part in parts(numbers):
            _code_numbers(channel, part, planner)
        strings[...] = distinct.take(numbers, mode="clip")


def _code_numbers(channel: Channel, numbers: np.ndarray, planner: Planner | None) -> np.ndarray:
    own, flags = numbers, numbers.flags
    if not (flags.c_contiguous and flags.aligned and numbers.dtype.isnative):
        own = np.array(numbers, numbers.dtype.newbyteorder("="), order="C")
    with Coding(channel.reading) as coder:
        if not planner:
            _read(channel, coder, own)
        elif isinstance(plan := planner.plan(own), Plan):
            _write(channel, coder, plan, "data")
        else:
            code_fields(channel, np.array([SMOOTH]))
            _code_smooth(channel, own, plan)
    if own is not numbers:
        numbers[...] = own
    return numbers


def _read(channel: Channel, coder: Any, numbers: np.ndarray) -> None:
    column = column_of(numbers) if numbers.itemsize >= 4 else np.empty(numbers.size, np.int32)
    if stages := walk.receive(channel, coder, column.view(np.int32), column.itemsize):
        walk.restore(coder, stages)
    else:
        require(numbers.dtype.char in "fd")
        blank = Smooth(Surface(tuple(map(Axis, numbers.shape))), np.empty(numbers.size, np.int32))
        _code_smooth(channel, numbers, blank)
    if numbers.itemsize < 4:
        column = _halves_in_order(column) if numbers.dtype.kind == "f" else column
        numbers.reshape(-1).view(f"i{numbers.itemsize}")[:] = column


@np.errstate(all="ignore")
def _code_smooth(channel: Channel, floats: np.ndarray, plan: Smooth) -> None:
    def code(channel: Channel, integers: np.ndarray, domain: Domain) -> np.ndarray:
        return _code_numbers(channel, integers.reshape(domain.shape), plan.planner).reshape(-1)

    quantizer = quantizer_for(code_float(channel, plan.error), floats.dtype)
    surface = plan.surface.code(channel, Domain(floats.shape), code)
    misses, bits = code(channel, plan.misses, Domain(floats.shape)), column_of(floats)
    if len(others := bits[misses == HOLE]):
        _code_numbers(channel, others, plan.planner)
    if channel.reading:
        step = -(-len(floats) // _PIECES)
        for rows in (slice(row, row + step) for row in range(0, len(floats), step)):
            nearest, sides, _ = surface.rounded(rows)
            keys = nearest + sides * misses.reshape(floats.shape)[rows].ravel()
            floats[rows].reshape(-1)[:] = quantizer.points(keys)
        bits[misses == HOLE] = others


def _write(channel: Channel, coder: Any, plan: Plan, label: str) -> None:
    fields, values = plan.fields, plan.values
    stage = walk.encode(coder, fields, values.view(np.int32), values.itemsize)
    walk.send(channel, coder, stage, label)
    coder.release(0)
    mapping = fields.item(1) if fields.item(0) == MAPPED else None
    for number, member in enumerate(plan.members):
        is_table = mapping == maps.TABLE and not number
        _write(channel, coder, member, "structure" if is_table else label)
    if mapping == maps.FIXED:
        with TableCode(channel, 0, 1, maps.fine_calls(len(values)), label) as fine:
            maps.code_fine_bits(fine, fields, plan.members[0].values, values)
