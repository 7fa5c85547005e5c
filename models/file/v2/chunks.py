"""The step from a run of chunks, each with its length, tag and CRC-32, to their joined payloads."""

import zlib
from typing import Any

import numpy as np

from mixcode import Channel, DamagedError
from mixcode.models.file.v1.embedded import Bytes
from mixcode.models.file.v2.node import Node

HEAD, CRC = 8, 4  # bytes before and after a payload


class Chunks(Node):
    """The content is all the heads, and then all the payloads."""

    kind, fields, count = "chunks", ("count",), 0

    def memory(self) -> int:
        return 5 * self.size

    def code(self, channel: Channel, data: Bytes, shared: dict[Any, Any]) -> None:
        content, chunks, place = self.content.tobytes(), bytearray(), HEAD * self.count
        for start in range(0, min(place, len(content)), HEAD):
            head = content[start : start + HEAD]
            chunks += sealed(head + content[place : (place := place + int.from_bytes(head[:4]))])
        if place != len(content) or len(chunks) != self.size:
            raise DamagedError("chunks do not fill their place")
        if channel.reading:
            data[:] = np.frombuffer(chunks, np.uint8)


def sealed(chunk: bytes) -> bytes:
    return chunk + zlib.crc32(chunk[4:]).to_bytes(CRC, "big")
