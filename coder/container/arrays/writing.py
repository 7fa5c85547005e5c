"""Arrays and sequences of symbols to a checked file, a slab at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mixcode.container.buffers import as_bytes
from mixcode.container.format.array_spec import ArraySpec, Masking
from mixcode.container.format.dtypes import MAX_RANK, field_axes, has_overlaps
from mixcode.container.format.header import MAX_BLOCK_SIZE, MAX_NOTE_BYTES, Header, pack_axes
from mixcode.container.format.wire import Source, read_up_to
from mixcode.container.given import as_reference
from mixcode.container.naming.coding import Coding, array_coding
from mixcode.container.pipeline.workers import Executor, checked_threads
from mixcode.container.pipeline.writer import BlockWriter, lone_block
from mixcode.errors import ArgumentError, LimitError
from mixcode.runtime.given import given_array
from mixcode.runtime.inputs.padding import zero_padding
from mixcode.runtime.inputs.symbols import as_symbols

_CHUNK = 1 << 20  # bytes, which are one block


def compress_array(
    array: Any,
    model: Any = None,
    max_error: float | None = None,
    exact: Any = (),
    *,
    given: Any = None,
    relative_error: float | None = None,
    level: int | None = None,
    note: bytes = b"",
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
) -> bytes:
    """Compress an array or a sequence of symbols, keeping its dtype, shape, order and mask.

    The default model is lossless unless `max_error` bounds each element's error, or
    `relative_error` its share of the element's size; given both, the looser holds. Values in
    `exact` are kept exactly. `level=0` is many times faster, for some more bytes.
    `given` is an older array, or its path. `note` is stored as it is, for `describe` to return.
    """
    array = array if _is_masked(array) else as_symbols(array, keep_mask=True)
    masked = array if _is_masked(array) else None
    array = array if masked is None else np.ma.getdata(masked, subok=False)
    pack_axes(array.dtype, array.shape)  # refuses what a header cannot hold, before any work
    _check_axes(array)
    note = bytes(as_bytes(note))
    if len(note) > MAX_NOTE_BYTES:
        raise LimitError(f"a note may have {MAX_NOTE_BYTES:,} bytes, not {len(note):,}")
    narrow = array.dtype.isbuiltin == 2  # any other dtype from outside NumPy was refused
    coding = array_coding(model, max_error, exact, relative_error, level, narrow)
    if (max_error or relative_error) and has_overlaps(array.dtype):
        coding = array_coding(None, None, (), level=level)  # rounding a field would garble another
    if coding.digest is not None and array.nbytes > MAX_BLOCK_SIZE:
        raise LimitError(f"a model with side data codes at most {MAX_BLOCK_SIZE:,} bytes")
    is_chunk = level == 0 and 0 < array.nbytes <= _CHUNK and array.flags.c_contiguous
    if is_chunk and not (narrow or executor) and masked is given is memory_limit is None:
        checked_threads(threads, executor)
        layout = ArraySpec(array.dtype, array.shape, "C", False)
        header = Header(layout.size, last=True, layout=layout, note=note)
        return lone_block(header, _bytes_of(array, array.dtype), coding)
    _check_reference(coding := coding._replace(given=as_reference(given)), array)
    parts = [_part(array, coding)] if masked is None else _masked_parts(masked, coding, level)
    output: list[bytes] = []
    for part in parts:
        writer = BlockWriter(output.append, part.coding, threads, executor, memory_limit)
        slabs = (_bytes_of(slab, part.layout.dtype) for slab in part.slabs)
        _write(writer, part.layout, slabs, note)
        note = b""
    return b"".join(output)


def compress_npy(source: Source, writer: BlockWriter, coding: Coding) -> None:
    """Write the array of a .npy file as `compress_array` would, reading a slab at a time."""
    from mixcode.container.format.npy import read_npy_header

    layout = read_npy_header(source)
    stand_in = np.broadcast_to(np.ndarray((), layout.dtype), layout.shape)
    _check_axes(stand_in)
    _check_reference(coding, stand_in)

    def slabs() -> Iterator[bytes]:
        left = layout.size
        for slab in _slabs(layout, stand_in, coding.block_size(layout.dtype.itemsize)):
            data = read_up_to(source, slab.nbytes)
            if len(data) < slab.nbytes:
                raise ArgumentError("the .npy file is cut short")
            left -= len(data)
            if not left and read_up_to(source, 1):
                raise ArgumentError("the .npy file holds more after its array")
            yield data

    _write(writer, layout, slabs(), b"")


class _Part(NamedTuple):
    """What becomes one stream."""

    coding: Coding
    layout: ArraySpec
    slabs: Iterator[np.ndarray]


def _part(array: np.ndarray, coding: Coding, masking: Masking | None = None) -> _Part:
    # A caller's own model meets the symbols in C order, as in `encode`, whatever the memory holds.
    turned = array.flags.f_contiguous and not array.flags.c_contiguous
    transposed = turned and _takes_any_array(coding)
    layout = ArraySpec(array.dtype, array.shape, "F" if turned else "C", transposed, masking)
    return _Part(coding, layout, _slabs(layout, array, coding.block_size(array.itemsize, True)))


def _takes_any_array(coding: Coding) -> bool:
    return getattr(coding.model, "dtype", int) is None and coding.digest is None


def _is_masked(array: Any) -> bool:
    subclass = isinstance(array, np.ndarray) and type(array) is not np.ndarray
    return subclass and isinstance(array, np.ma.MaskedArray)  # numpy.ma is slow to import


def _masked_parts(array: Any, coding: Coding, level: int | None) -> list[_Part]:
    from mixcode.container.arrays import masks

    data, mask = np.ma.getdata(array, subok=False), masks.mask_of(array)
    if mask is None:
        return [_part(data, coding, masks.masking_of(array, 1))]
    rounds = getattr(coding.model, "lossy", False) and _takes_any_array(coding)
    count = 3 if rounds and masks.hides_numbers(data, mask) else 2
    given = coding.given if _takes_any_array(coding) else None
    exactly = array_coding(None, None, (), level=level)._replace(given=given)
    parts = [_part(data, coding, masks.masking_of(array, count))]
    parts.append(_part(mask, exactly, Masking(1, count)))
    if count == 3:
        parts[0] = _changed(parts[0], data, mask, masks.cover)
        exactly = array_coding(None, None, (), None, level, data.dtype.isbuiltin == 2)
        hidden = _part(data, exactly._replace(given=given), Masking(2, count))
        parts.append(_changed(hidden, data, mask, masks.hidden_numbers))
    return parts


def _changed(
    part: _Part, data: np.ndarray, mask: np.ndarray, change: Callable[..., np.ndarray]
) -> _Part:
    """The part with each slab passed through `change`, beside the same slab of the mask."""
    elements = part.coding.block_size(data.itemsize) // data.itemsize
    covers = replace(part.layout, dtype=mask.dtype).slabs(mask, elements * mask.itemsize)
    pairs = zip(part.slabs, covers, strict=True)
    return part._replace(slabs=(change(a.view(data.dtype), b.view(mask.dtype)) for a, b in pairs))


def _slabs(layout: ArraySpec, array: np.ndarray, block_size: int) -> Iterator[np.ndarray]:
    return layout.slabs(array, block_size) if layout.size else iter([np.empty(0, np.uint8)])


def _bytes_of(slab: np.ndarray, dtype: np.dtype) -> memoryview:
    slab = zero_padding(slab.view(dtype)) if slab.size else slab
    raw = slab.view(f"V{slab.itemsize}")
    return np.ascontiguousarray(raw).reshape(-1).view(np.uint8).data


def _write(
    writer: BlockWriter, layout: ArraySpec, slabs: Iterable[bytes | memoryview], note: bytes
) -> None:
    left = layout.size
    for data in slabs:
        left -= len(data)
        writer.add(data, Header(len(data), last=not left, layout=layout, note=note))
        note = b""


def _check_reference(coding: Coding, array: np.ndarray) -> None:
    old = given_array(coding.given.source) if coding.given else array
    in_step = getattr(coding.model, "dtype", int) is None  # or else it is what came before
    if old.dtype != array.dtype or (in_step and old.shape != array.shape):
        raise ArgumentError(
            f"the array is {array.dtype} {array.shape}, but its reference {old.dtype} {old.shape}"
        )


def _check_axes(array: np.ndarray) -> None:
    """A model looks at each field as an array, and needs one more axis for a value's parts."""
    axes = max(array.squeeze().ndim, 1) + field_axes(array.dtype)
    if array.nbytes and axes >= MAX_RANK:
        raise LimitError(f"an array and a field may have {MAX_RANK - 1} axes together, not {axes}")
