"""The numcodecs codec "mixcode", which is also the compressor for Zarr format 2."""

from typing import Any, Self

import numpy as np

from mixcode.container import chunks
from mixcode.container.arrays.reading import decompress_array
from mixcode.container.buffers import as_bytes
from mixcode.extras import needing
from mixcode.fenv import default_fenv

with needing("zarr", "the codecs need numcodecs"):
    from numcodecs.abc import Codec
    from numcodecs.compat import ensure_ndarray, ndarray_copy


class Mixcode(chunks.Settings, Codec):  # type: ignore[misc]
    """Encodes an array as `compress_array` does, and decodes to the same dtype, shape and order.

    It keeps integers, likely fill values and flat arrays exact. `cautious=False` vouches that
    the numbers are quantities and that `exact` lists every fill value.
    """

    codec_id = "mixcode"

    # What is known of the Zarr arrays that use it. One codec may serve several.
    _fills: frozenset[Any] = frozenset()
    _may_round = True
    _owner: object = None  # the data type object of the stored array that it came from

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        codec = cls(**chunks.known_settings(config))
        opened = chunks.caller_locals("ArrayV2Metadata.__init__")
        if {"dtype", "fill_value", "filters"} <= set(opened):
            codec._owner = opened["dtype"]
            codec._heed(opened["fill_value"], opened["filters"])
        elif chunks.zarr_callers() and not chunks.caller_locals("_parse_chunk_encoding_v2"):
            codec._may_round = False  # neither a stored array's, nor the settings of a new one
        return codec

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixcode) and self._settings() == other._settings()

    def _settings(self) -> dict[str, Any]:
        return {"id": self.codec_id, **chunks.stored_settings(self)}

    def get_config(self) -> dict[str, Any]:
        if saved := chunks.caller_locals("ArrayV2Metadata.to_dict").get("self"):
            self._heed(saved.fill_value, saved.filters)
        unseen_or_inherited = self._is_inherited(saved) if saved else chunks.zarr_callers()
        if not unseen_or_inherited:
            return self._settings()
        self._may_round, lossless = False, type(self)(level=self.level)
        if saved:  # so that saving it again, as after an append, brings no bound back
            codecs = saved.compressor, *(saved.filters or ())
            compressor, *filters = (lossless if codec is self else codec for codec in codecs)
            vars(saved).update(compressor=compressor, filters=tuple(filters) or None)
        return lossless._settings()

    def _is_inherited(self, saved: Any) -> bool:
        """As through xarray's `.encoding`: the bound was chosen for another array's values."""
        new = self._owner is not saved.dtype or bool(chunks.caller_locals("init_array"))
        return (self._owner is not None and new) or chunks.is_copied(self)

    @default_fenv
    def _heed(self, fill_value: Any, filters: Any) -> None:
        self._fills = self._fills.union(chunks.numbers_in(fill_value))
        first = filters[0] if filters else self
        if (first["id"] if isinstance(first, dict) else first.codec_id) != self.codec_id:
            self._may_round = False

    def encode(self, buf: Any) -> bytes:
        array = buf if isinstance(buf, np.ndarray) else ensure_ndarray(buf)
        # Outside Zarr a filter shows only by its output: Delta's is flat, and a codec's is bytes.
        flat = array.ndim == 1 and (self.cautious or array.dtype == np.uint8)
        exact = (*self.exact, *self._fills)
        return chunks.encode_chunk(array, self, self._may_round and not flat, exact)

    def decode(self, buf: Any, out: Any = None) -> Any:
        return ndarray_copy(decompress_array(as_bytes(buf), threads=1), out)
