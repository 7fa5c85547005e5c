"""Arrays and sequences of symbols to a checked file, a slab at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.container.buffers import as_bytes
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.dtypes import MAX_RANK, field_axes, has_overlaps, pack_dtype
from mixcode.container.format.header import MAX_BLOCK_SIZE, MAX_NOTE_BYTES, Header
from mixcode.container.naming.coding import array_coding
from mixcode.container.pipeline.workers import Executor
from mixcode.container.pipeline.writer import BlockWriter
from mixcode.errors import LimitError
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
    output: list[bytes] = []
    writer = BlockWriter(output.append, coding, threads, executor, memory_limit)
    if not layout.size:
        writer.add(b"", Header(0, last=True, layout=layout, note=note))
        return b"".join(output)
    left = layout.size
    for slab in layout.slabs(array, coding.block_size(array.itemsize, whole=True)):
        left -= slab.nbytes
        data = np.ascontiguousarray(slab).reshape(-1).view(np.uint8).data
        writer.add(data, Header(slab.nbytes, last=not left, layout=layout, note=note))
        note = b""
    return b"".join(output)


def _check_axes(array: NDArray[Any]) -> None:
    """A model looks at each field as an array, and needs one more axis for a value's parts."""
    axes = max(array.squeeze().ndim, 1) + field_axes(array.dtype)
    if array.nbytes and axes >= MAX_RANK:
        raise LimitError(f"an array and a field may have {MAX_RANK - 1} axes together, not {axes}")
