"""Bytes to a checked file and back, in one call."""

import io
from typing import Any

from mixcode.container.buffers import as_bytes
from mixcode.container.naming.coding import byte_coding
from mixcode.container.pipeline.reader import Reader
from mixcode.container.pipeline.workers import Executor
from mixcode.container.pipeline.writer import ByteWriter


def compress(
    data: Any,
    level: int | None = None,
    model: Any = None,
    *,
    given: Any = None,
    independent: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
) -> bytes:
    """Compress the bytes of any buffer into a file that names its model and checks itself.

    Give a `level` from 0 to 9 (the default is 6), or a `model` as an object or a string.
    `given` is a buffer or a path that the reader has too, such as an older version.
    With `independent`, no block copies from another, so that damage costs only its own block.
    The result does not depend on `threads` or `executor`.
    """
    view = as_bytes(data)
    output, coding = io.BytesIO(), byte_coding(level, model, independent, given)
    writer = ByteWriter(output.write, coding, threads, executor, memory_limit)
    writer.write(view)
    writer.finish()
    return output.getvalue()


def decompress(
    blob: Any,
    model: Any = None,
    *,
    given: Any = None,
    threads: int | None = None,
    executor: Executor | None = None,
    memory_limit: int | None = None,
    max_output: int | None = None,
) -> bytes:
    """The original bytes of one file, or of several joined.

    `model` is needed only if the file could not record it, and `given` if the writer had one.
    The limits are in bytes.
    """
    reader = Reader(model, threads, executor, memory_limit, max_output, given)
    output = io.BytesIO()
    output.writelines(reader.read(io.BytesIO(as_bytes(blob))))
    return output.getvalue()
