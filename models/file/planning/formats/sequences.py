"""Where the numbers lie in a .npy, safetensors or PCM WAV file, going by a header that may lie."""

import io
import json
import math
import re
import struct
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from mixcode import MixcodeError
from mixcode.dtypes import field_axes, read_npy_header, without_gaps
from mixcode.models.file.planning.arrays import ProposedArray
from mixcode.models.file.planning.scanning import Incomplete, Scanner
from mixcode.models.file.v1.block import INT24, MAX_AXES
from mixcode.models.file.v2.node import Node

_HEAD = 1 << 16
_ENDLESS = 1 << 62
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WAV_TYPES: dict[tuple[int, float], np.dtype] = {
    (_PCM, 1): np.dtype("u1"),
    (_PCM, 2): np.dtype("<i2"),
    (_PCM, 3): INT24,
    (_PCM, 4): np.dtype("<i4"),
    (_FLOAT, 4): np.dtype("<f4"),
    (_FLOAT, 8): np.dtype("<f8"),
}
# A bfloat16 passes for a float16, whose sign and order are the same. Other types are bytes.
_TENSOR_TYPES = {f"{kind}{8 * n}": f"<{kind.lower()}{n}" for kind in "FIU" for n in (2, 4, 8)}
_TENSOR_TYPES |= {"BF16": "<f2", "C64": "<c8", "I8": "i1"}


def _paired(find: Any, first: int, scanner: Scanner, place: int) -> list[Node]:
    """Each array with that of its name in the reference, if this is such a file too."""
    arrays, older = find(scanner, place), scanner.inner()
    older.data = scanner.allowance.reference
    with suppress(Incomplete):
        for name, old in find(older, first).items() if arrays and older.data is not None else ():
            new = arrays.get(name)
            if new and new.dtype == old.dtype and new.shape[1:] == old.shape[1:]:
                new.old = older.data[old.start :]
    return sorted(arrays.values(), key=lambda array: array.start)


def _npy_array(scanner: Scanner, place: int) -> dict[str, Node]:
    stream = io.BytesIO(scanner.peek(place, _HEAD))
    try:
        header = read_npy_header(stream)
    except MixcodeError:
        if place + stream.tell() == len(scanner.data):
            raise Incomplete(place) from None
        return {}
    shape = header.shape[::-1] if header.transposed else header.shape
    if min(shape, default=0) < 1 or len(shape) + field_axes(header.dtype) > MAX_AXES:
        return {}
    dtype = without_gaps(header.dtype)
    return {} if dtype == INT24 else {"": ProposedArray(place + stream.tell(), dtype, shape)}


def _tensors(scanner: Scanner, place: int) -> dict[str, Node]:
    """The place is that of the last byte of the header's length."""
    length, arrays = int.from_bytes(scanner.peek(place - 7, 8), "little"), dict[str, Node]()
    start = place + 1 + length * (length <= 10**8 and place >= 7)  # the format's own limit
    header: Any = re.compile(b"[^\0]*").match(scanner.data.data, place + 1, start)
    if header.end() == len(scanner.data) < start:
        raise Incomplete(place - 7)
    with suppress(ValueError, RecursionError):
        for name, entry in json.loads(bytes(header[0])).items():
            with suppress(LookupError, OverflowError, TypeError, ValueError):
                shape, (first, stop) = tuple(entry["shape"][:MAX_AXES]), entry["data_offsets"]
                dtype = np.dtype(_TENSOR_TYPES.get(entry["dtype"], "u1"))
                count = (stop - first) // dtype.itemsize
                if all(type(n) is int and n > 0 for n in (*shape, count, first + 1)):
                    shape = shape if math.prod(shape) == count else (count,)
                    arrays[name] = ProposedArray(start + first, dtype, shape)
    return arrays


in_npy, in_safetensors = partial(_paired, _npy_array, 0), partial(_paired, _tensors, 7)


def in_wav(scanner: Scanner, place: int) -> list[Node]:
    if scanner.peek(place - 8, 4) not in (b"RIFF", b"RF64"):
        return []
    head, at, dtype, channels = scanner.peek(place, _HEAD), 4, None, 1
    while at + 8 <= len(head):
        name, size = struct.unpack_from("<4sI", head, at)
        at += 8
        if name == b"fmt ":
            fields = struct.unpack("<HH8xH10xH", head[at : at + 26].ljust(26, b"\0"))
            kind, channels, frame, extended_kind = fields
            kind = extended_kind if kind == _EXTENSIBLE else kind
            dtype = _WAV_TYPES.get((kind, frame / channels)) if channels else None
        elif name == b"data" and dtype is not None:
            # A program that writes to a pipe cannot go back to fill in the size.
            size = size if 0 < size < 0x7FFF_0000 or place > 8 else _ENDLESS
            shape = size // (channels * dtype.itemsize), channels
            return [ProposedArray(place + at, dtype, shape)]
        at += size + size % 2
    return []
