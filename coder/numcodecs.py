"""The numcodecs codec "mixcode", which is also the compressor for Zarr format 2."""

import cmath
from typing import Any

import numpy as np

from mixcode.container.arrays import compress_array, decompress_array
from mixcode.container.coding import array_coding
from mixcode.errors import MissingExtraError

try:
    from numcodecs.abc import Codec
    from numcodecs.compat import ensure_ndarray, ndarray_copy
except ImportError as error:
    raise MissingExtraError("the codecs need numcodecs: pip install 'mixcode[zarr]'") from error


def plain_settings(max_error: Any, exact: Any) -> tuple[float | None, tuple[float, ...]]:
    """The checked settings as JSON can hold them. NaN and infinities are exact in any case."""
    array_coding(None, max_error, exact)
    listed = exact if isinstance(exact, list | tuple | set | frozenset) else np.ravel(exact)
    values = (np.asarray(value).item() for value in listed)
    parts = (part for value in values for part in (value.real, value.imag)[: 1 + bool(value.imag)])
    finite = (
        part if isinstance(part, int) else float(part) for part in parts if cmath.isfinite(part)
    )
    return None if max_error is None else float(max_error), tuple(sorted(set(finite)))


class Mixcode(Codec):  # type: ignore[misc]
    """Encodes an array as `compress_array` does, and decodes to the same dtype, shape and order."""

    codec_id = "mixcode"

    def __init__(self, max_error: float | None = None, exact: Any = ()) -> None:
        self.max_error, values = plain_settings(max_error, exact)
        self.exact = list(values)

    def encode(self, buf: Any) -> bytes:
        array = buf if isinstance(buf, np.ndarray) else ensure_ndarray(buf)
        # A row of bytes may be another codec's output, in which no error is small.
        max_error = None if array.dtype == np.uint8 and array.ndim == 1 else self.max_error
        return compress_array(array, max_error=max_error, exact=self.exact, threads=1)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(decompress_array(buf, threads=1), out)
