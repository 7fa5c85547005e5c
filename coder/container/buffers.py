"""Any buffer as its bytes, and bytes into any file."""

import errno
import io
import mmap
import os
from contextlib import ExitStack
from typing import Any

import numpy as np

from mixcode.errors import ArgumentTypeError
from mixcode.runtime.inputs.padding import zero_padding


def is_file(source: Any) -> bool:
    """A memory map can be read too, but is a buffer."""
    return hasattr(source, "read") and not isinstance(source, mmap.mmap)


def binary_file(filename: Any, kind: str, opened: ExitStack, **options: Any) -> Any:
    """A file that is opened here is left to `opened` to close."""
    # fsspec's open files also pass for paths.
    if isinstance(filename, str | bytes | os.PathLike) and not hasattr(filename, "close"):
        return opened.enter_context(open(filename, kind + "b", **options))
    if isinstance(filename, io.TextIOBase):
        raise ArgumentTypeError("the compressed file must be opened in binary mode")
    if not hasattr(filename, "read" if kind == "r" else "write"):
        raise ArgumentTypeError(f"a path or a binary file is needed, not {type(filename).__name__}")
    return filename


def as_bytes(data: Any) -> bytes | memoryview:
    """The bytes of a buffer in C order, copied only if they are scattered or hold padding."""
    if isinstance(data, bytes):
        return data
    if isinstance(data, np.ndarray) and (hasattr(data, "mask") or data.dtype.hasobject):
        raise ArgumentTypeError("a masked array or one of objects is more than its bytes")
    if isinstance(data, np.ndarray | np.void | np.inexact):
        data = zero_padding(np.asarray(data))
    if isinstance(data, np.ndarray) and data.itemsize:
        data = data.view(f"S{data.itemsize}")  # NumPy cannot export every dtype
    try:
        view = memoryview(data)
    except TypeError:
        hint = "encode text first" if isinstance(data, str) else "symbols go to compress_array"
        raise ArgumentTypeError(f"bytes are needed, not {type(data).__name__}; {hint}") from None
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def write_all(file: Any, data: bytes) -> None:
    """An unbuffered file may take only a part at a time."""
    written = file.write(data)
    while isinstance(written, int) and written < len(data):
        data = data[written:]
        written = file.write(data)
    # From any other object, None only means that it does not count.
    if written is None and isinstance(file, io.RawIOBase):
        raise BlockingIOError(errno.EAGAIN, "a non-blocking file can take no more data")
