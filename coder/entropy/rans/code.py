"""Both parts of an rANS code, in a channel's message."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import kernel
from mixcode.compiler.objects.proxies import compiled, replaced
from mixcode.entropy.rans.description import (
    COARSEST,
    FINEST,
    MAX_STATES,
    SYMBOLS,
    TABLE_LANES,
    Roots,
    Words,
    code_roots,
    code_states,
)
from mixcode.entropy.rans.fitting import fit_tables
from mixcode.entropy.rans.reader import SPARE_SLOTS, SPARE_WORDS, RansReader
from mixcode.entropy.rans.writer import RansWriter, count_records, encode_records
from mixcode.errors import ArgumentError, DamagedError
from mixcode.protocol.interfaces import Channel

MAX_CONTEXTS = 1 << 12
MAX_CALLS = 1 << 25  # so that a count fits in 31 bits
_PRECISION_BITS = 3

_template = functools.cache(lambda cls: compiled(cls()))


class TableCode:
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
        if not (0 <= contexts <= MAX_CONTEXTS and 0 < alphabet <= SYMBOLS):
            raise ArgumentError(f"an rANS code has up to 4,096 contexts of {SYMBOLS} symbols")
        if not 0 <= calls <= MAX_CALLS:
            raise ArgumentError(f"an rANS code takes up to {MAX_CALLS:,} calls")
        self._channel, self._alphabet, self._label = channel, alphabet, label_number(label)
        self._other = TABLE_LANES * (banks > 1)
        self._roots, self._capacity = np.zeros((contexts, SYMBOLS), np.uint8), calls * TABLE_LANES

    def __enter__(self) -> Any:
        self._coder = self._receive() if self._channel.reading else self._new_writer()
        return self._coder

    def __exit__(self, error: type | None, *details: Any) -> None:
        if error is None:
            self._coder.finish() if self._channel.reading else self._send()

    def _new_writer(self) -> Any:
        self._records = np.empty(self._capacity + TABLE_LANES, np.int32)
        return replaced(
            _template(RansWriter),
            records=self._records[: self._capacity],
            chosen=np.zeros(MAX_STATES, np.int32),
            other=self._other,
            contexts=len(self._roots),
            alphabet=self._alphabet,
        )

    def _send(self) -> None:
        writer, roots = self._coder, self._roots
        states = np.empty(TABLE_LANES + self._other, np.uint32)
        words = self._records[: writer.recorded + TABLE_LANES].view(np.uint16)
        counts = np.zeros((len(roots) + 1, SYMBOLS), np.int32)
        sizes = _encode(writer, counts, roots, states, words)
        _code_tables(self._channel, sizes, roots, self._alphabet, self._capacity)
        pairs = words.view(np.uint32)[(len(words) - (sizes >> _PRECISION_BITS)) // 2 :]
        _code_words(self._channel, states, pairs, self._label)

    def _receive(self) -> Any:
        sizes = _code_tables(self._channel, 0, self._roots, self._alphabet, self._capacity)
        count, precision = sizes >> _PRECISION_BITS, COARSEST + sizes % (1 << _PRECISION_BITS)
        pairs = np.empty((count + 1 + SPARE_WORDS) // 2, np.uint32)
        slots = np.empty((len(self._roots) + 1 << precision) + SPARE_SLOTS, np.uint32)
        reader = replaced(
            _template(RansReader),
            slots=slots,
            words=pairs.view(np.uint16),
            cursor=count % 2,
            contexts=len(self._roots),
            precision=precision,
            other=self._other,
        )
        _prepare(self._channel, reader, self._roots, pairs, self._label)
        return reader


@kernel
def _prepare(channel: Channel, reader: RansReader, roots: Roots, pairs: Words, line: int) -> None:
    states = reader.prepare(roots)
    _code_words(channel, states, pairs[: len(pairs) - SPARE_WORDS // 2], line)


@kernel
def _encode(
    writer: RansWriter,
    counts: NDArray[np.int32],
    roots: Roots,
    states: Words,
    words: NDArray[np.uint16],
) -> int:
    """Gives the number of words and the precision, as one."""
    raw_bits = count_records(writer, counts)
    precision = fit_tables(counts[: len(roots)], raw_bits, roots) if len(roots) else COARSEST
    first = encode_records(writer, roots, precision, counts, states, words)
    words[first - 1] = 0  # fills the first pair
    return int(len(words) - first) << _PRECISION_BITS | precision - COARSEST


@kernel
def _code_tables(channel: Channel, sizes: int, roots: Roots, alphabet: int, capacity: int) -> int:
    sizes = int(channel.count(sizes))
    count, precision = sizes >> _PRECISION_BITS, COARSEST + sizes % (1 << _PRECISION_BITS)
    if count > capacity or precision > FINEST:
        raise DamagedError("an rANS code's size is out of range")
    channel.reserve(2 * count + (4 * len(roots) << precision))
    code_roots(channel, roots, alphabet)
    return sizes


@kernel
def _code_words(channel: Channel, states: Words, pairs: Words, line: int) -> None:
    outer = channel.label(line)
    code_states(channel, states)
    channel.plain(pairs)
    channel.label(outer)
