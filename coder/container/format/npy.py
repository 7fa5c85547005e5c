"""NumPy's .npy files: reading and writing their headers."""

import ast
import io
import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib import format as npy

from mixcode.container.format.array_spec import ArraySpec
from mixcode.container.format.dtypes import MAX_RANK, pack_dtype
from mixcode.container.format.header import MIB
from mixcode.container.format.wire import Source, read_up_to
from mixcode.errors import ArgumentError, ArgumentTypeError, LimitError, MixcodeError

MAX_HEADER_BYTES = MIB
_VERSIONS = {npy.magic(1, 0): (2, "latin1"), npy.magic(2, 0): (4, "latin1")}
_VERSIONS[npy.magic(3, 0)] = (4, "utf-8")

# Python's and NumPy's parsers warn of odd spellings, and warnings cannot be silenced for one
# thread alone. So they are given only what NumPy writes, less the L of Python 2's integers.
_ESCAPE = r"""\\[\\'"nrtxuU]"""
_TOKEN = re.compile(
    rf"""(u?'(?:[^'\\]|{_ESCAPE})*+'(?!')|u?"(?:[^"\\]|{_ESCAPE})*+"(?!")"""
    r"|True|False|[][(){}:,\s]++)|(\d++)L?(?!\w)",
    re.ASCII,
)
_TYPE = re.compile(r"[<>|=]?(?![aO])[A-Za-z?]\w*(\[\w+\])?", re.ASCII)


def read_npy_header(source: Source) -> ArraySpec:
    """The layout of the bytes that follow. Nothing is ever unpickled."""
    if (version := _VERSIONS.get(read_up_to(source, npy.MAGIC_LEN))) is None:
        raise ArgumentError("the file holds bytes, not an array: read it with mixcode.decompress")
    width, encoding = version
    if (length := int.from_bytes(read_up_to(source, width), "little")) > MAX_HEADER_BYTES:
        raise LimitError(f"a .npy header may have {MAX_HEADER_BYTES:,} bytes, not {length:,}")
    text = read_up_to(source, length)
    try:
        if len(text) < length:
            raise ValueError("it is cut short")
        return _layout(_literal(text.decode(encoding)))
    except MixcodeError:
        raise
    except Exception as error:  # the parsers raise all sorts
        raise ArgumentError(f"the file holds a malformed .npy header ({error})") from error


def _literal(text: str) -> Any:
    tokens, place = [], 0
    while place < len(text):
        if (token := _TOKEN.match(text, place)) is None:
            raise ValueError(f"unexpected {text[place : place + 10]!r}")
        tokens.append(token[1] or token[2])
        place = token.end()
    return ast.literal_eval("".join(tokens).strip())


def _layout(fields: Any) -> ArraySpec:
    descr, shape, fortran = fields["descr"], fields["shape"], fields["fortran_order"]
    _check_descr((descr, shape))
    dtype = npy.descr_to_dtype(descr)
    pack_dtype(dtype)
    if dtype.subdtype or not isinstance(fortran, bool):
        raise ValueError("it describes no array")
    return ArraySpec(dtype, shape, "F" if fortran else "C", fortran)


def _check_descr(descr: Any) -> None:
    if isinstance(descr, list):
        for _, member, *shape in descr:
            _check_descr((member, *shape) if shape else member)
    elif isinstance(descr, tuple):
        member, shape = descr
        _check_descr(member)
        if not isinstance(shape, tuple) or len(shape) > MAX_RANK or set(map(type, shape)) - {int}:
            raise ValueError("a shape is impossible")
    elif descr == "|O":
        raise ArgumentTypeError("the .npy file holds pickled objects, which mixcode never loads")
    elif not _TYPE.fullmatch(descr):
        raise ValueError(f"{descr[:40]!r} is not a dtype")


def npy_header(layout: ArraySpec) -> bytes:
    fortran = layout.transposed or layout.order == "F"
    fields = {"descr": _descr(layout.dtype), "fortran_order": fortran, "shape": layout.shape}
    output = io.BytesIO()
    try:
        npy.write_array_header_1_0(output, fields)
    except ValueError:  # too long or not Latin-1, and NumPy has no public writer of version 3
        text = repr(fields).encode()
        text += b" " * (-(npy.MAGIC_LEN + 4 + len(text) + 1) % npy.ARRAY_ALIGN) + b"\n"
        return npy.magic(3, 0) + len(text).to_bytes(4, "little") + text
    return output.getvalue()


def _descr(dtype: np.dtype) -> Any:
    with suppress(ValueError):
        descr = npy.dtype_to_descr(dtype)
        if dtype.isbuiltin != 2 and npy.descr_to_dtype(descr) == dtype:
            return descr
    raise ArgumentError(
        "a .npy file cannot hold this array, whose dtype is not NumPy's or whose fields overlap, "
        "are out of order or have no name: read it with mixcode.decompress_array"
    )
