"""Bare bits: no header, no length and no checksum."""

import operator
from typing import Any, NoReturn

import numpy as np
from bitarray import bitarray
from numpy.typing import DTypeLike, NDArray

from mixcode.compiler.packing import rewind, snapshot
from mixcode.compiler.proxies import compiled
from mixcode.entropy import checked as checks
from mixcode.entropy.base import DATA, RangeChannel
from mixcode.entropy.reader import Reader
from mixcode.entropy.writer import Writer, message
from mixcode.errors import (
    ArgumentError,
    ArgumentTypeError,
    FormatError,
    TruncatedError,
)
from mixcode.fenv import default_fenv
from mixcode.runtime.shortcut import Shortcut
from mixcode.runtime.started import drive, driver_for
from mixcode.runtime.symbols import as_symbols

Shape = int | tuple[int, ...]

_RAN_OUT = "the bits run out: they are cut short, or another model wrote them"


class _Coder:
    def __init__(self, channel: RangeChannel) -> None:
        self._channel: Any = compiled(channel)
        self._code_one = Shortcut(self._channel).code

    @property
    def position(self) -> int:
        """The symbols coded so far. Another thread may read it during a call, to show progress."""
        return int(self._channel.position)

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(f"{type(self).__name__} objects cannot be copied or pickled")

    def _code(self, driver: Any, symbols: NDArray[Any]) -> NDArray[Any]:
        stop = self._channel.position + symbols.size
        coded = drive(driver, self._channel, symbols)
        self._channel.part = DATA
        if self._channel.position < stop:  # a code need not mark its symbols
            self._channel.position = stop - 1
            self._channel.advance()
        return coded


class Encoder(_Coder):
    """Writes any sequence of symbols, each call with its own model, into one message.

    With `checked`, the message carries digests by which a `Decoder` finds where its models first
    differ from these.
    """

    def __init__(self, checked: bool = False) -> None:
        super().__init__(checks.CheckedWriter() if checked else Writer())
        self._checked = bool(checked)
        self._marks: checks.Marks = []

    @property
    def settled_bytes(self) -> int:
        """The size of the part of the message that can no longer change."""
        return 4 * int(self._channel.written)

    @default_fenv
    def write(self, symbols: Any, model: Any) -> Any:
        """Add symbols of any shape, or one. If this raises, nothing was added.

        Gives the symbols as the decoder will have them.
        """
        if not self._checked and self._code_one(model, symbols) >= 0:
            return symbols
        array = as_symbols(symbols)
        if self._checked and len(self._channel.marks) < array.size // checks.STRETCH + 2:
            self._channel.marks = np.zeros((array.size // checks.STRETCH + 2, 2), np.int64)
        saved = snapshot(self._channel)
        try:
            coded = self._code(driver_for(model), array)
        except BaseException:
            rewind(self._channel, saved)
            raise
        if self._checked:
            self._collect(1 if coded.size >= checks.SHORTEST_CALL else checks.STRETCH)
        return coded

    def _collect(self, shortest: int) -> None:
        channel = self._channel
        channel.mark(shortest)
        self._marks += map(tuple, channel.marks[: channel.marked].tolist())
        channel.marked = 0

    def finish(self) -> bitarray:
        """The message so far."""
        if not self._checked:
            return message(self._channel)
        self._collect(1)
        return checks.with_table(message(self._channel), self._marks)


class Decoder(_Coder):
    """Reads what an `Encoder` wrote, given the same models in the same order."""

    def __init__(self, bits: Any, checked: bool = False, memory_limit: int | None = None) -> None:
        bits = _as_bits(bits)
        self._checked = bool(checked)
        if checked:
            super().__init__(checks.CheckedReader(*checks.split_table(bits), memory_limit))
        else:
            super().__init__(Reader(bits, memory_limit))

    @default_fenv
    def read(self, model: Any, count: Shape = (), dtype: DTypeLike | None = None) -> Any:
        """The next `count` symbols, or an array of that shape; one number if none is given."""
        single = count == () if type(count) is tuple else type(count) is int and count == 1
        if single and dtype is None and not self._checked:
            symbol = self._code_one(model, 0)
            if symbol >= 0:
                return np.array((symbol,)) if count else symbol
        driver = driver_for(model)
        if dtype is None and driver.dtype is None:
            raise ArgumentError(f"{type(model).__name__} must be told the dtype to decode")
        symbols = np.zeros(_as_shape(count), driver.dtype if dtype is None else dtype)
        saved = snapshot(self._channel)
        try:
            self._code(driver, symbols)
            if self._channel.ran_out():
                raise TruncatedError(_RAN_OUT)
        except BaseException as error:
            cause = self._cause(error)
            rewind(self._channel, saved)
            if cause is error:
                raise
            raise cause from error
        if symbols.dtype == object and dtype is None:
            numbers = symbols.reshape(-1).tolist()
            symbols = np.array(numbers, None if numbers else np.int64).reshape(symbols.shape)
        plain = dtype is None and not symbols.ndim and symbols.dtype.kind in "iuf"
        return symbols.item() if plain else symbols

    def _cause(self, error: BaseException) -> BaseException:
        if not isinstance(error, FormatError):
            return error
        if self._checked:
            return checks.divergence(self._channel) or error
        return TruncatedError(_RAN_OUT) if self._channel.ran_out() else error


def _as_bits(bits: Any) -> bitarray:
    if isinstance(bits, bitarray):
        return bits if bits.endian == "big" else bitarray(bits, endian="big")
    if not isinstance(bits, bytes | bytearray | memoryview):
        raise ArgumentTypeError(f"bits must be a bitarray or bytes, not {type(bits).__name__}")
    return bitarray(buffer=bits, endian="big")


def _as_shape(count: Any) -> tuple[int, ...]:
    try:
        shape = tuple(map(operator.index, count if isinstance(count, tuple | list) else [count]))
    except TypeError:
        raise ArgumentTypeError(f"count must be an integer or a shape, not {count!r}") from None
    if min(shape, default=0) < 0:
        raise ArgumentError(f"count cannot be negative: {count}")
    return shape


def encode(symbols: Any, model: Any) -> bitarray:
    """The shortest bits that stand for the symbols under the model.

    They hold neither the count nor a checksum; `compress_array` writes a file that does.
    """
    encoder = Encoder()
    encoder.write(symbols, model)
    return encoder.finish()


def decode(
    bits: Any,
    model: Any,
    count: Shape,
    dtype: DTypeLike | None = None,
    memory_limit: int | None = None,
) -> NDArray[Any]:
    """The `count` symbols, or the array of that shape, that `encode` was given."""
    return np.asarray(Decoder(bits, memory_limit=memory_limit).read(model, count, dtype))
