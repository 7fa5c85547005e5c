"""An array's methods, and the code for values that depend only on their lines' scales."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.models.arrays.v1.structure.parts import parts
from mixcode.plugin import TABLE_LANES, TableCode

MIXED, TWO_PART, SCALED = range(3)
SYMBOLS, IDLE = 256, 255
Values = np.ndarray


def read_values(channel: Channel, values: Values, method: int) -> None:
    if method == MIXED:
        from mixcode.models.arrays.v1.code import ArrayCode

        ArrayCode(None).code(channel, values)
    elif method == TWO_PART:
        from mixcode.models.fast_arrays.v1.code import code_array

        code_array(channel, values, None)
    elif method == SCALED and values.itemsize in (1, 2, 4):
        code_scaled(channel, values, lambda bits: ((0, 0, 0, 0), None))
    else:
        raise DamagedError("an array's method is impossible")


def keys_of(bits: Values, wasted: int) -> Any:
    """A value's size, less the low bits that are zero in all, and then its sign."""
    return bits << 1 >> wasted | bits >> 8 * bits.itemsize - 1


def code_scaled(channel: Channel, values: Values, planner: Any) -> None:
    for part in parts(np.atleast_1d(values.squeeze()).view(f"<u{values.itemsize}")):
        (fields, scales), contexts = planner(rows := part.reshape(len(part), -1)), np.uint8(0)
        if channel.low_bits(scales is not None, 1):
            scales = np.zeros((sum(rows.shape), 1), np.uint8) if channel.reading else scales
            _code_rows(channel, scales, planner(scales)[0], contexts)
            contexts = scales[: len(rows)] + scales[len(rows) :].T
        _code_rows(channel, rows, fields, contexts)


def _code_rows(channel: Channel, rows: Values, fields: Any, contexts: Any) -> None:
    wasted, shift, floor, small = (int(channel.count(field)) for field in fields)
    width, calls = 8 * rows.itemsize, -(-rows.size // TABLE_LANES)
    if wasted + max(shift + (floor | 1).bit_length(), small) > width:
        raise DamagedError("an array's keys are wider than its values")
    keys, chosen = np.zeros(calls * TABLE_LANES, np.uint32), np.full(calls * TABLE_LANES, IDLE, "B")
    own, chosen[: rows.size].reshape(rows.shape)[:] = keys[: rows.size], contexts
    own[:] = 0 if channel.reading else keys_of(rows, wasted).ravel()
    with TableCode(channel, min(int(contexts.max()) + 1, IDLE), SYMBOLS, 3 * calls) as coder:
        _code_keys(coder, keys.view(np.int32), chosen, shift, floor, small)
    if channel.reading:
        rows[:] = (own >> 1 << wasted | own << width - 1).reshape(rows.shape)


@kernel
def _code_keys(coder: Any, keys: Values, contexts: Any, shift: int, floor: int, small: int) -> None:
    """Symbol 0 stands for all keys up to the floor, which have `small` bits."""
    for first in range(0, len(keys), TABLE_LANES):
        chosen = lanes.convert(lanes.load(contexts, first, TABLE_LANES), np.int32)
        coder.choose(chosen)
        key = lanes.load(keys, first, TABLE_LANES)
        head = lanes.maximum(lanes.reinterpret(key, np.uint32) >> shift, floor)
        symbol = coder.code(lanes.reinterpret(head - floor, np.int32))
        widths = lanes.select(symbol == 0, np.int32(small), np.int32(shift))
        low = coder.low_bits(key, lanes.select(chosen < IDLE, widths, 0))
        lanes.store(keys, first, lanes.select(symbol == 0, 0, symbol + floor << shift) | low)


def widened(narrow: Values) -> Values:
    """A copy in a dtype of NumPy's own: bfloat16 as float32, and float8 as integers in order."""
    if narrow.itemsize == 2:
        return np.left_shift(narrow.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    bits = narrow.view(np.int8)
    return bits.astype(np.uint8) if narrow.dtype.name.endswith("fnu") else bits ^ bits >> 7 & 127


def narrowed(wide: Values, dtype: Any) -> Values:
    bits = wide.view("<u2")[..., 1::2] if dtype.itemsize == 2 else widened(wide.view(dtype))
    return np.asarray(bits.view(dtype))
