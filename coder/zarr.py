"""The Zarr 3 codec "mixcode", from an array to bytes."""

import asyncio
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mixcode.container.arrays import compress_array, decompress_array
from mixcode.container.dtypes import pack_dtype
from mixcode.errors import ArgumentError, DamagedError, MissingExtraError
from mixcode.numcodecs import plain_settings

try:
    from zarr.abc.codec import ArrayBytesCodec
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer
except ImportError as error:
    raise MissingExtraError("the Zarr codec needs Zarr 3: pip install 'mixcode[zarr]'") from error

NAME = "mixcode"


@dataclass(frozen=True)
class Mixcode(ArrayBytesCodec):
    """Give it as an array's `serializer`, with `compressors=None`.

    Each chunk is a file of `compress_array`. The array's fill value is always kept exactly.
    """

    is_fixed_size = False

    max_error: float | None
    exact: tuple[float, ...]

    def __init__(self, max_error: float | None = None, exact: Any = ()) -> None:
        max_error, exact = plain_settings(max_error, exact)
        object.__setattr__(self, "max_error", max_error)
        object.__setattr__(self, "exact", exact)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = data.get("configuration") or {}
        if data.get("name") != NAME or set(settings) - {"max_error", "exact"}:
            raise ArgumentError(f"{data!r} is not a codec that this version of mixcode has")
        return cls(**settings)

    def to_dict(self) -> dict[str, Any]:
        settings = {"max_error": self.max_error, "exact": list(self.exact)}
        return {"name": NAME, "configuration": settings}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        pack_dtype(array_spec.dtype.to_native_dtype())  # refuses text of varying length at once
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError  # Zarr's way to say that it varies

    def _encode_sync(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        # One order, so that the bytes do not depend on how the writer held the values.
        array = np.asarray(chunk.as_numpy_array(), spec.dtype.to_native_dtype(), order="C")
        exact = self.exact
        if array.dtype.kind in "iufc" and spec.fill_value:  # zero is a point of every grid
            exact = (*exact, spec.fill_value)
        blob = compress_array(array, max_error=self.max_error, exact=exact, threads=1)
        return spec.prototype.buffer.from_bytes(blob)

    def _decode_sync(self, blob: Buffer, spec: ArraySpec) -> NDBuffer:
        dtype = spec.dtype.to_native_dtype()
        size = math.prod(spec.shape) * dtype.itemsize
        array = decompress_array(blob.to_bytes(), threads=1, max_output=size)
        # Zarr's metadata has no byte order, so the writer's may differ from the reader's.
        if array.shape != tuple(spec.shape) or not np.can_cast(array.dtype, dtype, "equiv"):
            raise DamagedError(f"a chunk holds {array.dtype} {array.shape}, unlike its array")
        return spec.prototype.nd_buffer.from_numpy_array(array.astype(dtype, copy=False))

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)
