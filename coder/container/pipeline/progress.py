"""How far the work on a file has come, for another thread to watch."""

import threading

from mixcode.container.format.header import Header
from mixcode.runtime.messages.bare import Decoder, Encoder


class Progress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._plain = self._packed = 0
        self._running: dict[Header, Encoder | Decoder] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Progress, ()  # nobody watches another process

    def watch(self, header: Header, coder: Encoder | Decoder) -> None:
        self._running[header] = coder

    def forget(self, header: Header) -> None:
        self._running.pop(header, None)

    def add(self, plain: int, packed: int) -> None:
        with self._lock:
            self._plain += plain
            self._packed += packed

    def sizes(self) -> tuple[int, int]:
        """The original and the compressed bytes so far: exact once no block is being coded."""
        with self._lock:
            plain, packed = self._plain, self._packed
            for header, coder in self._running.copy().items():
                share = min(coder.position / max(header.count, 1), 1)
                plain += int(share * header.size)
                read = int(share * header.payload_size)
                packed += coder.settled_bytes if isinstance(coder, Encoder) else read
        return plain, packed
