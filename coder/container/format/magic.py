"""Hiding the headers of a mixcode file within a payload from a search for blocks."""

import numpy as np

from mixcode.container.format.header import MAGIC

_MASK = bytes((byte + 1) % 256 for byte in range(256))
_UNMASK = bytes((byte - 1) % 256 for byte in range(256))
_PAIRS = np.frombuffer(MAGIC[0:2] + MAGIC[1:3], np.uint16)  # one lies at an even place
_SHORT = 1 << 14  # bytes, which are searched in the time that NumPy takes to start


def holds_magic(payload: bytes) -> bool:
    """`MAGIC in payload`, which alone would take longer than the checksum and all copies."""
    if len(payload) < _SHORT:
        return MAGIC in payload
    pairs = np.frombuffer(payload, np.uint16, len(payload) // 2)
    (near,) = ((pairs == _PAIRS[0]) | (pairs == _PAIRS[1])).nonzero()
    if len(near) > len(payload) // 256:
        return MAGIC in payload
    return any(MAGIC in payload[max(2 * at - 1, 0) : 2 * at + 4] for at in near.tolist())


def mask(payload: bytes) -> bytes:
    return payload.translate(_MASK)


def unmask(payload: bytes | memoryview) -> bytes:
    return bytes(payload).translate(_UNMASK)
