"""`Encoder` and `Decoder`: one message of bare bits, a call at a time."""

import operator
from collections import defaultdict
from typing import Any, ClassVar, NoReturn

import numpy as np
from bitarray import bitarray
from numpy.typing import DTypeLike

from mixcode.compiler.objects.packing import rewind, snapshot
from mixcode.compiler.objects.proxies import compiled
from mixcode.entropy import checked as checks
from mixcode.entropy.base import DATA
from mixcode.entropy.reader import new_reader
from mixcode.entropy.writer import message, new_writer
from mixcode.errors import ArgumentError, ArgumentTypeError, FormatError, TruncatedError
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import Channel
from mixcode.runtime.direct import Attempts, has_direct
from mixcode.runtime.driver import Driver
from mixcode.runtime.inputs.symbols import as_symbols
from mixcode.runtime.modelling.kinds import is_stateless
from mixcode.runtime.started import drive, driver_for

Shape = int | tuple[int, ...]

_ONE: Shape = ()  # the shape of a lone symbol
_ATTEMPTS: dict[type, Attempts] = defaultdict(Attempts)
_RAN_OUT = "the bits run out: they are cut short, or another model wrote them"


class Coder:
    """`write` and `read` first try the direct way with their arguments just as they came."""

    _channel: Any  # of the subclass's own kind
    _attempts: Attempts | dict[Any, Any]  # only an `Attempts` can learn new ones

    def __init__(self, channel: Channel, checked: bool) -> None:
        self._channel, self._checked = channel, checked
        self._attempts = {} if checked else _ATTEMPTS[type(channel)]

    @property
    def position(self) -> int:
        """The symbols coded so far. Another thread may read it during a call, to show progress."""
        return int(self._channel.position)

    def __reduce__(self) -> NoReturn:
        raise ArgumentTypeError(f"{type(self).__name__} objects cannot be copied or pickled")

    def _save(self) -> Any:
        return snapshot(self._channel)

    def _rewind(self, saved: Any) -> None:
        rewind(self._channel, saved)

    def _directly(self, model: Any, symbols: np.ndarray, saved: Any) -> bool:
        if isinstance(self._attempts, Attempts) and has_direct(model):
            if self._attempts.code(self._channel, symbols, model):
                return True
            self._rewind(saved)
        return False

    def _code(self, driver: Driver, symbols: np.ndarray) -> np.ndarray:
        stop = self._channel.position + symbols.size
        coded = drive(driver, self._channel, symbols)
        self._channel.part = DATA
        if self._channel.position < stop:  # a code need not mark its symbols
            self._channel.position = stop - 1
            self._channel.advance()
        return coded


class Encoder(Coder):
    """Writes any sequence of symbols, each call with its own model, into one message.

    With `checked`, the message carries digests by which a `Decoder` finds where its models first
    differ from these. With `streams`, it writes that many messages in step.
    """

    of_streams: ClassVar[type["Encoder"]]

    def __new__(cls, checked: bool = False, streams: int | None = None) -> "Encoder":
        return object.__new__(cls if streams is None else cls.of_streams)

    def __init__(self, checked: bool = False, streams: int | None = None) -> None:
        super().__init__(compiled(checks.CheckedWriter()) if checked else new_writer(), checked)

    @property
    def settled_bytes(self) -> int:
        """The size of the part of the message that can no longer change."""
        return 4 * int(self._channel.written)

    def write(self, symbols: Any, model: Any) -> Any:
        """Add symbols of any shape, or one. If this raises, nothing was added.

        Gives the symbols as the decoder will have them.
        """
        try:
            attempt = self._attempts[model.direct]
            if attempt(self._channel, symbols, model.parameters, 0, 0) is not None:
                return symbols
        except (AttributeError, KeyError, TypeError):
            pass
        return self._write(as_symbols(symbols), model)

    @default_fenv
    def _write(self, symbols: np.ndarray, model: Any) -> np.ndarray:
        saved = self._save()
        try:
            if self._directly(model, symbols, saved):
                return symbols
            coded = self._code(driver_for(model), symbols)
        except BaseException:
            self._rewind(saved)
            raise
        self._end_call(coded.size)
        return coded

    def _end_call(self, count: int) -> None:
        if self._checked:
            self._channel.mark(1 if count >= checks.SHORTEST_CALL else checks.STRETCH)

    def finish(self) -> Any:
        """The message so far, as a `bitarray`."""
        return checks.checked_message(self._channel) if self._checked else message(self._channel)


class Decoder(Coder):
    """Reads what an `Encoder` wrote, given the same models in the same order. Given a list of
    messages, it reads them in step."""

    of_streams: ClassVar[type["Decoder"]]

    def __new__(cls, bits: Any, *options: Any, **named: Any) -> "Decoder":
        return object.__new__(cls.of_streams if isinstance(bits, (list, tuple)) else cls)

    def __init__(self, bits: Any, checked: bool = False, memory_limit: int | None = None) -> None:
        bits = as_bits(bits)
        if checked:
            reader: Any = compiled(checks.CheckedReader(*checks.split_table(bits), memory_limit))
        else:
            reader = new_reader(bits, memory_limit)
        super().__init__(reader, checked)

    def read(self, model: Any, count: Shape = (), dtype: DTypeLike | None = None) -> Any:
        """The next `count` symbols, or an array of that shape; one number if none is given."""
        try:
            attempt = self._attempts[model.direct]
            if count is _ONE and dtype is None:
                if (symbol := attempt(self._channel, None, model.parameters, 0, 0)) is not None:
                    return symbol
            else:
                symbols = np.empty(count, model.direct.dtype if dtype is None else dtype)
                if attempt(self._channel, symbols, model.parameters, 0, 0) is not None:
                    return symbols
                del symbols
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        symbols = self._read(model, as_shape(count), dtype)
        plain = dtype is None and not symbols.ndim and symbols.dtype.kind in "iuf"
        return symbols.item() if plain else symbols

    @default_fenv
    def _read(
        self, model: Any, shape: tuple[int, ...], dtype: DTypeLike | None, into: Any = None
    ) -> np.ndarray:
        saved = self._save()
        try:
            if has_direct(model):
                kind = model.direct.dtype if dtype is None else dtype
                symbols = np.empty(shape, kind) if into is None else into
                if self._directly(model, symbols, saved):
                    return symbols
            return self._read_generally(model, shape, dtype, into)
        except BaseException as error:
            cause = self._cause(error)
            self._rewind(saved)
            if cause is error:
                raise
            raise cause from error

    def _read_generally(
        self, model: Any, shape: tuple[int, ...], dtype: DTypeLike | None, into: Any
    ) -> np.ndarray:
        driver = driver_for(model)
        if dtype is None and driver.dtype is None:
            raise ArgumentError(f"{type(model).__name__} must be told the dtype to decode")
        kind = driver.dtype if dtype is None else dtype
        symbols = np.zeros(shape, kind) if into is None else into
        self._code(driver, symbols)
        if self._channel.ran_out():
            raise TruncatedError(_RAN_OUT)
        if symbols.dtype == object and dtype is None:
            numbers = symbols.reshape(-1).tolist()
            return np.array(numbers, None if numbers else np.int64).reshape(shape)
        return symbols

    def _cause(self, error: BaseException) -> BaseException:
        if not isinstance(error, FormatError):
            return error
        if self._checked:
            return checks.divergence(self._channel) or error
        return TruncatedError(_RAN_OUT) if self._channel.ran_out() else error


def read_into(decoder: Decoder, model: Any, zeros: np.ndarray) -> None:
    """As `Decoder.read`, into a contiguous array of zeros."""
    if not is_stateless(model):
        decoder._read(model, zeros.shape, zeros.dtype, zeros)
        return
    model.code(decoder._channel, zeros)  # which needs no copy of itself, and no conversion
    if decoder._channel.ran_out():
        raise TruncatedError(_RAN_OUT)


def as_bits(bits: Any) -> bitarray:
    if isinstance(bits, bitarray):
        return bits if bits.endian == "big" else bitarray(bits, endian="big")
    if not isinstance(bits, (bytes, bytearray, memoryview)):
        raise ArgumentTypeError(f"bits must be a bitarray or bytes, not {type(bits).__name__}")
    return bitarray(buffer=bits, endian="big")


def as_shape(count: Any) -> tuple[int, ...]:
    try:
        shape = tuple(map(operator.index, count if np.iterable(count) else [count]))
    except TypeError:
        raise ArgumentTypeError(f"count must be an integer or a shape, not {count!r}") from None
    if min(shape, default=0) < 0:
        raise ArgumentError(f"count cannot be negative: {count}")
    return shape
