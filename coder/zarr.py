"""The Zarr 3 codec "mixcode", from an array to bytes."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mixcode.container import chunks
from mixcode.container.arrays.reading import decompress_array
from mixcode.container.format.dtypes import pack_dtype
from mixcode.container.naming.coding import DEFAULT_LEVEL
from mixcode.errors import ArgumentError, DamagedError
from mixcode.extras import needing
from mixcode.fenv import default_fenv

with needing("zarr", "the Zarr codec needs Zarr 3"):
    from zarr.abc.codec import ArrayBytesCodec, BytesBytesCodec
    from zarr.codecs import ShardingCodec, TransposeCodec
    from zarr.core.array_spec import ArraySpec
    from zarr.core.buffer import Buffer, NDBuffer
    from zarr.core.metadata import ArrayV3Metadata

NAME = "mixcode"


@dataclass(frozen=True)
class Mixcode(ArrayBytesCodec):
    """Give it as an array's `serializer`, with `compressors=None`.

    Each chunk is a file of `compress_array`. It keeps the array's fill value, integers and likely
    fill values exact, and is lossless behind a filter. `cautious=False` vouches that integers are
    quantities and that `exact` lists every fill value.
    """

    is_fixed_size = False
    _rounds = False  # only once it has seen an array's metadata

    max_error: float | None = None
    exact: Any = ()
    cautious: bool = True
    relative_error: float | None = field(default=None, kw_only=True)
    level: int = field(default=DEFAULT_LEVEL, kw_only=True)

    def __post_init__(self) -> None:
        vars(self).update(vars(chunks.Settings(**vars(self))))

    @property
    def _lossy(self) -> bool:
        return bool(self.max_error or self.relative_error)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        if data.get("name") != NAME:
            raise ArgumentError(f"{data!r} is not the codec {NAME!r}")
        codec = cls(**chunks.known_settings(data.get("configuration") or {}))
        vars(codec)["_stored"] = True
        return codec

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": chunks.stored_settings(self)}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> Self:
        pack_dtype(array_spec.dtype.to_native_dtype())  # refuses text of varying length at once
        if scope := self._lossy and chunks.caller_locals("ArrayV3Metadata.__init__"):
            codecs = scope.get("codecs_parsed_partial")
            if not codecs or not all(map(_keeps_numbers, codecs)) or self._is_inherited():
                return type(self)(level=self.level)
            vars(self)["_rounds"] = True
        # Zarr asks again for each pipeline, and by then shows nothing of the array.
        return self if self._rounds or not self._lossy else type(self)(level=self.level)

    def _is_inherited(self) -> bool:
        """Whether one array's codec has reached another, as through xarray's `.encoding`. The bound
        was not chosen for that one's values."""
        if isinstance(chunks.caller_locals("replace").get("obj"), ArrayV3Metadata):
            return False  # the same array, with a new shape or new attributes
        return self._rounds and ("_stored" in vars(self) or chunks.is_copied(self))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError  # Zarr's way to say that it varies

    @default_fenv
    def _encode_sync(self, chunk: NDBuffer, spec: ArraySpec) -> Buffer:
        array, dtype = chunk.as_numpy_array(), spec.dtype.to_native_dtype()
        if not np.can_cast(array.dtype, dtype, "equiv"):
            if array.itemsize != dtype.itemsize:
                raise ArgumentError(f"a filter gives {array.dtype} where it declares {dtype}")
            array = array.view(dtype)  # BitRound gives its floats as integers
        # One order, so that the bytes do not depend on how the writer held the values.
        array = np.asarray(array, dtype, order="C")
        exact = (*self.exact, *chunks.numbers_in(spec.fill_value)) if self._lossy else ()
        blob = chunks.encode_chunk(array, self, self._rounds, exact)
        return spec.prototype.buffer.from_bytes(blob)

    def _decode_sync(self, blob: Buffer, spec: ArraySpec) -> NDBuffer:
        dtype, count = spec.dtype.to_native_dtype(), math.prod(spec.shape)
        array = decompress_array(blob.to_bytes(), threads=1, max_output=count * dtype.itemsize)
        fits = array.shape in (tuple(spec.shape), (count,))  # filters such as Delta flatten
        # Zarr's metadata has no byte order, so the writer's may differ from the reader's.
        if not fits or not np.can_cast(array.dtype, dtype, "equiv"):
            raise DamagedError(f"a chunk holds {array.dtype} {array.shape}, unlike its array")
        array = array.astype(dtype, copy=False).reshape(spec.shape)
        return spec.prototype.nd_buffer.from_numpy_array(array)

    async def _encode_single(self, chunk_data: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        return await asyncio.to_thread(self._encode_sync, chunk_data, chunk_spec)

    async def _decode_single(self, chunk_data: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        return await asyncio.to_thread(self._decode_sync, chunk_data, chunk_spec)


def _keeps_numbers(codec: Any) -> bool:
    """Whether the codec is known to hand on an array's numbers as they are."""
    if isinstance(codec, ShardingCodec):
        return all(map(_keeps_numbers, codec.codecs))
    return isinstance(codec, Mixcode | TransposeCodec | BytesBytesCodec)
