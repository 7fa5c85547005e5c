"""From a checked file to an array, or to some of its rows."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, cast

import numpy as np

from mixcode.container.arrays.selection import Selection
from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.header import Header
from mixcode.container.format.wire import Chain
from mixcode.container.pipeline.blocks import decode_lone_block
from mixcode.container.pipeline.limits import Limits, whole_number
from mixcode.container.pipeline.reader import Reader, check_bytes
from mixcode.container.pipeline.walk import Block, Located, locate
from mixcode.container.pipeline.workers import Executor, Task
from mixcode.errors import ArgumentError, DamagedError, LimitError

_JOINED = "the file holds more after its array; joined arrays are not one"


def decompress_array(
    blob: Any,
    model: Any = None,
    *,
    given: Any = None,
    rows: slice | None = None,
    out: np.ndarray | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> np.ndarray:
    """The array in a buffer, a path or a binary file, which may hold a compressed .npy file.

    `rows` is a slice of the first axis, and only the blocks that hold it are decoded. The result
    goes to `out` if given, which may be mapped. `model` is needed only if the file could not
    record it, and `given` if the writer had one. The limits are in bytes.
    """
    if type(blob) is bytes and model is given is rows is None and out is None and not executor:
        whole_number("threads", threads)
        if (array := decode_lone_block(blob, Limits(memory_limit, max_output))) is not None:
            return array
    reader = Reader(model, threads, executor, memory_limit, max_output, given)
    if not isinstance(blob, bytes) and isinstance(blob, str | os.PathLike):
        with open(blob, "rb") as file:
            return _read(reader, file, rows, out)
    return _read(reader, blob, rows, out)


def _read(reader: Reader, source: Any, rows: slice | None, out: Any) -> np.ndarray:
    found = locate(source, reader.limits if rows is None else Limits(reader.limits.given_memory))
    blocks = iter(found)
    first = next(blocks)
    layout = first[0].layout
    if layout is None:
        size = None
        if isinstance(found, list):
            size, by_start = sum(h.size for h, _ in found), {h.start: (h, get) for h, get in found}
            reader.revisit = lambda place: _fetched(by_start[p] for p in [place] if p in by_start)
        return _read_npy(reader, chain([first], blocks), size, rows, out)
    if layout.masking:
        array = _read_masked(reader, first, blocks, rows, out)
    else:
        array = _read_stream(reader, first, blocks, Selection(layout, rows), out)
    if next(blocks, None):
        raise ArgumentError(_JOINED)
    return array


def _read_masked(
    reader: Reader, first: Located, rest: Iterator[Located], rows: slice | None, out: Any
) -> np.ndarray:
    from mixcode.container.arrays import masks  # numpy.ma is slow to import

    def part(block: Located, dtype: np.dtype, out: Any = None) -> np.ndarray:
        layout = block[0].layout
        if layout is None or layout.dtype != dtype:
            raise DamagedError("the file is damaged: the parts of its masked array do not agree")
        return _read_stream(reader, block, rest, Selection(layout, rows), out)

    layout, masking = first[0].layout, first[0].masking
    assert layout and masking
    if out is not None and not isinstance(out, np.ma.MaskedArray):
        raise ArgumentError("the file holds a masked array, so out must be one too")
    data, mask = part(first, layout.dtype, out), None
    if masking.parts > 1:
        mask = part(next(rest), np.ma.make_mask_descr(layout.dtype))
        if masking.parts > 2:
            masks.uncover(np.asarray(data), mask, part(next(rest), layout.dtype))
    return masks.assemble(data, mask, masking)


def _read_stream(
    reader: Reader, first: Located, rest: Iterator[Located], selection: Selection, out: Any
) -> np.ndarray:
    array = _buffer(reader, selection, out)
    # The caller's own array gets no byte that is unchecked, nor any after an error.
    filled = array if out is None and reader.shares_memory else None
    wanted = (b for b in _stream(first, rest) if selection.needs(b[0].offset, b[0].size))
    tasks = ((b[0].offset, _task(reader, selection, filled, b)) for b in wanted)
    for offset, data in _placed(reader, tasks):
        if data:
            selection.fill(array, offset, data)
    return array


def _task(reader: Reader, selection: Selection, array: Any, block: Located) -> Task[bytes]:
    """It gives no bytes if it can decode straight into `array`."""
    header, fetch = block
    into = None if array is None else selection.window(array, header.offset, header.size)
    return reader.task(header, fetch(), header.last, into)


def _stream(block: Located, rest: Iterator[Located]) -> Iterator[Located]:
    yield block
    while not block[0].last:
        yield (block := next(rest))


def _read_npy(
    reader: Reader, blocks: Iterator[Located], size: int | None, rows: slice | None, out: Any
) -> np.ndarray:
    """`size` is that of the .npy file, if it is known already."""
    from mixcode.container.format.npy import read_npy_header

    end = 0

    def counted() -> Iterator[Located]:
        nonlocal end
        for header, fetch in blocks:
            check_bytes(header)
            end = header.start + header.size
            yield header, fetch

    def is_needed(header: Header) -> bool:
        for_later = header.carried is not None or (header.kept and not reader.revisit)
        return for_later or selection.needs(header.start - base, header.size)

    # Until the .npy header is known, nothing tells which blocks hold the rows.
    coming = counted()
    singly = (piece for block in coming for piece in _decoded(reader, [block]))
    pieces = _decoded(reader, coming) if rows is None else singly
    file = Chain(data for _, data in pieces)
    layout = read_npy_header(file)
    base = file.position
    if size is not None:
        _check_npy_size(layout, size - base)
    selection = Selection(layout, rows)
    array = _buffer(reader, selection, out)
    selection.fill(array, 0, file.rest_of_piece())
    if rows is not None:
        pieces = _decoded(reader, (b for b in coming if is_needed(b[0])))
    for start, data in pieces:
        selection.fill(array, start - base, data)
    _check_npy_size(layout, end - base)
    return array


def _decoded(reader: Reader, blocks: Iterable[Located]) -> Iterator[tuple[int, bytes]]:
    return ((header.start, data) for header, data in reader.decoded(_fetched(blocks)))


def _fetched(blocks: Iterable[Located]) -> Iterator[Block]:
    return ((header, bytes(fetch())) for header, fetch in blocks)


def _placed(
    reader: Reader, tasks: Iterable[tuple[int, Task[bytes]]]
) -> Iterator[tuple[int, bytes]]:
    """Each task's place and result."""
    places: deque[int] = deque()

    def noted() -> Iterator[Task[bytes]]:
        for place, task in tasks:
            places.append(place)
            yield task

    return ((places.popleft(), data) for data in reader.workers().map(noted()))


def _check_npy_size(layout: ArraySpec, size: int) -> None:
    if size != layout.size:
        raise ArgumentError(
            f"the .npy header calls for {layout.size:,} bytes and {size:,} "
            "follow it: read the file with mixcode.decompress"
        )


def _buffer(reader: Reader, selection: Selection, out: Any) -> np.ndarray:
    reader.limits.check_output(selection.size)
    shape, dtype = selection.shape, selection.layout.dtype
    if out is None:
        with LimitError.instead_of(MemoryError, ValueError, why="the array does not fit in memory"):
            if not dtype.itemsize:  # `zeros` would widen S0 to S1
                return np.ndarray(shape, dtype, order=selection.layout.order)
            return np.zeros(shape, dtype, selection.layout.order)
    fits = isinstance(out, np.ndarray) and (out.shape, out.dtype) == (shape, dtype)
    if not fits or not out.flags.writeable:
        raise ArgumentError(f"out must be a writable {dtype} array of shape {shape}")
    selection.spare_padding()
    return cast("np.ndarray", out)
