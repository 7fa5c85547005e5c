"""Both parts of an rANS code, in a channel's message."""

import functools
from typing import Any

from mixcode.compiler.labels import label_number
from mixcode.compiler.objects.proxies import compiled, replaced
from mixcode.entropy.rans.description import SYMBOLS
from mixcode.entropy.rans.message import code_message, new_message
from mixcode.entropy.rans.reader import RansReader
from mixcode.entropy.rans.writer import RansWriter
from mixcode.errors import ArgumentError
from mixcode.protocol.interfaces import Channel

MAX_CONTEXTS = 1 << 12
MAX_CALLS = 1 << 25  # so that a count fits in 31 bits

_template = functools.cache(lambda reading: compiled(RansReader() if reading else RansWriter()))


class Coding:
    """`with Coding(reading) as coder` gives a compiled `LaneCoder` with an empty workspace, and
    frees whatever is left there. Kernels may open it on any number of messages, one at a time."""

    def __init__(self, reading: bool) -> None:
        self._coder: Any = replaced(_template(reading))

    def __enter__(self) -> Any:
        return self._coder

    def __exit__(self, error: type | None, *details: Any) -> None:
        self._coder.release(0)


class TableCode(Coding):
    """`with TableCode(channel, ...) as coder` gives a `LaneCoder` for a kernel to code with.

    Symbols lie below `alphabet`, and each context has its own table. `calls` is the most that the
    kernel makes, where one of `low_bits` counts twice if a width may pass 16. The tables go on the
    ledger's current line, and the symbols on that of `label`. With two `banks` of states, a kernel
    may `choose` for the next `code` but one, which is faster.
    """

    def __init__(
        self,
        channel: Channel,
        contexts: int,
        alphabet: int,
        calls: int,
        label: str = "data",
        banks: int = 1,
    ) -> None:
        super().__init__(channel.reading)
        self._coder.release(0)  # so that `__del__` never has to load it
        if not (0 <= contexts <= MAX_CONTEXTS and 0 < alphabet <= SYMBOLS):
            raise ArgumentError(f"an rANS code has up to 4,096 contexts of {SYMBOLS} symbols")
        if not 0 <= calls <= MAX_CALLS:
            raise ArgumentError(f"an rANS code takes up to {MAX_CALLS:,} calls")
        self._channel, self._label = channel, label_number(label)
        self._limits = int(contexts), int(alphabet), int(calls), 1 + int(banks > 1)

    def __enter__(self) -> Any:
        coder = self._coder
        self._message = new_message(coder, *self._limits)
        if coder.reading:
            code_message(self._channel, coder, self._message, self._label)
        coder.open(self._message)
        return type(coder)(coder._address, self)  # which keeps its memory, even after the block

    def __exit__(self, error: type | None, *details: Any) -> None:
        if error is None:
            self._coder.close(self._message)
            if not self._coder.reading:
                code_message(self._channel, self._coder, self._message, self._label)

    def __del__(self) -> None:
        self._coder.release(0)
