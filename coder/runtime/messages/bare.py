"""Bare bits: no header, no length and no checksum."""

from typing import Any, cast

import numpy as np
from bitarray import bitarray
from numpy.typing import DTypeLike

from mixcode.runtime.messages import in_step  # noqa: F401 (gives the coders their streams)
from mixcode.runtime.messages.coders import Decoder, Encoder, Shape

__all__ = ["Decoder", "Encoder", "decode", "encode"]


def encode(symbols: Any, model: Any) -> bitarray:
    """The shortest bits that stand for the symbols under the model.

    They hold neither the count nor a checksum; `compress_array` writes a file that does.
    """
    encoder = Encoder()
    encoder.write(symbols, model)
    return cast(bitarray, encoder.finish())


def decode(
    bits: Any,
    model: Any,
    count: Shape,
    dtype: DTypeLike | None = None,
    memory_limit: int | None = None,
) -> np.ndarray:
    """The `count` symbols, or the array of that shape, that `encode` was given."""
    return np.asarray(Decoder(bits, memory_limit=memory_limit).read(model, count, dtype))
