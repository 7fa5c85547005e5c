"""Arrays and sequences of symbols to a checked file and back, a slab at a time."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.container.buffers import as_bytes
from mixcode.container.description import describe
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.dtypes import MAX_RANK, field_axes, has_overlaps, pack_dtype
from mixcode.container.format.header import MAX_BLOCK_SIZE, MAX_NOTE_BYTES, MIB, Header
from mixcode.container.format.npy import read_npy_header
from mixcode.container.format.wire import Chain, read_up_to
from mixcode.container.naming.coding import array_coding
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.workers import Executor
from mixcode.container.pipeline.writer import BlockWriter
from mixcode.errors import ArgumentError, LimitError
from mixcode.runtime.symbols import as_symbols


def compress_array(
    array: Any,
    model: Any = None,
    max_error: float | None = None,
    exact: Any = (),
    *,
    relative_error: float | None = None,
    level: int | None = None,
    note: bytes = b"",
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
) -> bytes:
    """Compress an array or a sequence of symbols, keeping its dtype, shape and order.

    The default model is lossless unless `max_error` bounds each element's error, or
    `relative_error` its share of the element's size; given both, the looser holds. Values in
    `exact` are kept exactly. `level=0` is many times faster, for some more bytes.
    `note` is stored as it is, for `describe` to return.
    """
    array = as_symbols(array)
    pack_dtype(array.dtype)  # refuses what a header cannot hold, before any work
    _check_axes(array)
    note = bytes(as_bytes(note))
    if len(note) > MAX_NOTE_BYTES:
        raise LimitError(f"a note may have {MAX_NOTE_BYTES:,} bytes, not {len(note):,}")
    coding = array_coding(model, max_error, exact, relative_error, level)
    if (max_error or relative_error) and has_overlaps(
        array.dtype
    ):  # rounding one field would garble another
        coding = array_coding(None, None, (), level=level)
    if coding.digest is not None and array.nbytes > MAX_BLOCK_SIZE:
        raise LimitError(f"a model with side data codes at most {MAX_BLOCK_SIZE:,} bytes")
    # A caller's own model meets the symbols in C order, as in `encode`, whatever the memory holds.
    turned = array.flags.f_contiguous and not array.flags.c_contiguous
    transposed = turned and getattr(coding.model, "dtype", int) is None and coding.digest is None
    layout = ArraySpec(array.dtype, array.shape, "F" if turned else "C", transposed)
    output = io.BytesIO()
    writer = BlockWriter(output.write, coding, threads, executor, memory_limit)
    if not layout.size:
        writer.add(b"", Header(0, last=True, layout=layout, note=note))
        return output.getvalue()
    left = layout.size
    for slab in layout.slabs(array, coding.block_size(array.itemsize, whole=True)):
        left -= slab.nbytes
        writer.add(slab.tobytes(), Header(slab.nbytes, last=not left, layout=layout, note=note))
        note = b""
    return output.getvalue()


def _check_axes(array: NDArray[Any]) -> None:
    """A model looks at each field as an array, and needs one more axis for a value's parts."""
    axes = max(array.squeeze().ndim, 1) + field_axes(array.dtype)
    if array.nbytes and axes >= MAX_RANK:
        raise LimitError(f"an array and a field may have {MAX_RANK - 1} axes together, not {axes}")


def decompress_array(
    blob: Any,
    model: Any = None,
    *,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> NDArray[Any]:
    """The array in a file or a compressed .npy file, in `out` if given, which may be mapped.

    `model` is needed only if the file could not record it. The limits are in bytes.
    """
    reader = Reader(model, threads, executor, memory_limit, max_output)
    source = io.BytesIO(as_bytes(blob))
    description = describe(source)  # every header is checked before the array is allocated
    layout = description.blocks[0].header.layout
    if layout and description.streams > 1:
        raise ArgumentError("the file holds more after its array; joined arrays are not one")
    for block in description.blocks:
        reader.limits.check(block.header, block.start)
    source.seek(0)
    slabs = reader.read(source, arrays=bool(layout))
    if layout is None:
        layout, slabs = _npy_slabs(Chain(slabs), description.size)
    array = _allocate(layout) if out is None else _checked_out(out, layout)
    offset = 0
    for data in slabs:
        if data:
            layout.fill(array, offset, data)
        offset += len(data)
    return array


def _npy_slabs(file: Chain, size: int) -> tuple[ArraySpec, Iterator[bytes]]:
    """The layout of a .npy file of `size` bytes, and its elements, some at a time."""
    layout = read_npy_header(file)
    if size - file.position != layout.size:
        raise ArgumentError(
            f"the .npy header calls for {layout.size:,} bytes and {size - file.position:,} "
            "follow it: read the file with mixcode.decompress"
        )
    itemsize = layout.dtype.itemsize or 1
    return layout, iter(lambda: read_up_to(file, max(MIB // itemsize, 1) * itemsize), b"")


def _allocate(layout: ArraySpec) -> NDArray[Any]:
    try:
        return np.ndarray(layout.shape, layout.dtype, order=layout.order)
    except (MemoryError, ValueError) as error:
        raise LimitError(f"an array of shape {layout.shape} does not fit in memory") from error


def _checked_out(out: NDArray[Any], layout: ArraySpec) -> NDArray[Any]:
    fits = isinstance(out, np.ndarray) and (out.shape, out.dtype) == (layout.shape, layout.dtype)
    if not fits or not out.flags.writeable:
        raise ArgumentError(f"out must be a writable {layout.dtype} array of shape {layout.shape}")
    return out
