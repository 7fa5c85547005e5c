"""Bare bits, with no header, length or checksum: one message in a call, or many in step."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
from bitarray import bitarray
from numpy.typing import DTypeLike

from mixcode.compiler.objects.proxies import compiled, member_cells
from mixcode.entropy.dealer import Dealer
from mixcode.errors import ArgumentError, ArgumentTypeError, FormatError, MixcodeError
from mixcode.runtime.inputs.symbols import as_symbols
from mixcode.runtime.messages.coders import Coder, Decoder, Encoder, Shape, as_shape
from mixcode.runtime.started import Running

__all__ = ["Decoder", "Encoder", "decode", "encode"]
MAX_STREAMS = 1 << 20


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


class _InStep(Coder):
    """The first axis of the symbols runs over streams, each with the bits that it would have alone.
    A distribution runs on one channel that deals symbols out to them. Any other model has a state,
    and so runs on each stream's own coder."""

    def _join(self, coders: list[Any], checked: bool) -> None:
        channel: Any = compiled(Dealer([coder._channel for coder in coders]))
        Coder.__init__(self, channel, checked)
        members = channel.channels
        for coder, member in zip(coders, members, strict=True):
            coder._channel = member
        self._coders, self._cells, self._active = coders, member_cells(members), channel.active
        self._shape: tuple[int, ...] = (len(coders),)
        self._all_active = True

    def _deal(self, shape: tuple[int, ...], active: Any) -> None:
        """Tell the dealer of the next call's symbols."""
        if shape != self._shape:
            if shape[:1] != self._shape[:1]:
                raise ArgumentError(
                    f"the first axis runs over the {len(self._coders)} streams, "
                    f"so the symbols cannot have the shape {shape}"
                )
            self._channel.run, self._shape = math.prod(shape[1:]), shape
        if active is not None:
            flags = np.asarray(active)
            if flags.shape != self._active.shape or flags.dtype.kind != "b":
                raise ArgumentError(f"active must be {len(self._coders)} booleans, one a stream")
            self._active[:], self._all_active = flags, False
        elif not self._all_active:
            self._active[:], self._all_active = True, True

    def _save(self) -> Any:
        return super()._save(), self._cells.tobytes()

    def _rewind(self, saved: Any) -> None:
        super()._rewind(saved[0])
        self._cells[:] = saved[1]

    def _live(self) -> list[int]:
        return [*map(int, np.flatnonzero(self._active))]

    def _one_by_one(self, model: Any, work: Callable[[int, Any], Any]) -> dict[int, Any]:
        """What `work(stream, model)` gives for each live stream."""
        if isinstance(model, Running):
            raise ArgumentTypeError("a started model serves one stream: pass a list, one a stream")
        models = model if isinstance(model, list | tuple) else [model] * len(self._coders)
        if len(models) != len(self._coders):
            raise ArgumentError(f"{len(self._coders)} streams cannot take {len(models)} models")
        saved, runs = self._save(), {}
        try:
            for stream in self._live():
                with _naming(stream):
                    runs[stream] = work(stream, models[stream])
        except BaseException:
            self._rewind(saved)
            raise
        self._channel.position += math.prod(self._shape)
        return runs


def _is_distribution(model: Any) -> bool:
    return hasattr(type(model), "for_kernel")


def _check_count(streams: Any) -> int:
    if not hasattr(streams, "__index__") or not 0 < streams <= MAX_STREAMS:
        raise ArgumentError(f"there must be from 1 to {MAX_STREAMS:,} streams, not {streams!r}")
    return int(streams)


@contextmanager
def _naming(stream: int) -> Iterator[None]:
    try:
        yield
    except MixcodeError as error:
        _name(error, stream)
        raise


def _name(error: BaseException, stream: int) -> BaseException:
    error.args = (f"stream {stream}: {error}",)
    return error


class StreamsEncoder(_InStep, Encoder):
    def __init__(self, checked: bool = False, streams: int | None = None) -> None:
        encoders = [Encoder(checked) for _ in range(_check_count(streams))]
        self._join(encoders, checked)

    @property
    def settled_bytes(self) -> int:
        return sum(encoder.settled_bytes for encoder in self._coders)

    def write(self, symbols: Any, model: Any, active: Any = None) -> Any:
        """Add `symbols[i]` to stream i, unless `active[i]` is false."""
        symbols = symbols if type(symbols) is np.ndarray else as_symbols(symbols)
        if symbols.shape != self._shape or active is not None or not self._all_active:
            self._deal(symbols.shape, active)
        if attempt := self._attempts.get(getattr(model, "direct", None)):
            saved = self._cells.tobytes()  # an attempt undoes only the dealer's own cells
            if attempt(self._channel, symbols, model.parameters, 0, 0) is not None:
                return symbols
            self._cells[:] = saved
        if _is_distribution(model):
            return self._write(symbols, model)
        coded = symbols.copy()
        runs = self._one_by_one(model, lambda n, own: self._coders[n].write(symbols[n], own))
        for stream, run in runs.items():
            coded[stream] = run
        return coded

    def _end_call(self, count: int) -> None:
        for stream in self._live() if self._checked else ():
            self._coders[stream]._end_call(count // len(self._coders))

    def finish(self) -> list[bitarray]:
        """Each stream's message so far."""
        return [encoder.finish() for encoder in self._coders]


class StreamsDecoder(_InStep, Decoder):
    def __init__(self, bits: Any, checked: bool = False, memory_limit: int | None = None) -> None:
        _check_count(len(bits))
        decoders = []
        for stream, message in enumerate(bits):
            with _naming(stream):
                if isinstance(message, list | tuple):
                    raise ArgumentTypeError("bits must be a bitarray or bytes, not a list")
                decoders.append(Decoder(message, checked, memory_limit))
        self._join(decoders, checked)
        self._each, self._one_each = self._shape, ((), len(bits))

    def read(
        self, model: Any, count: Shape = (), dtype: DTypeLike | None = None, active: Any = None
    ) -> Any:
        """An array of shape `count`, or else a symbol for each stream. A stream that is not
        `active` is left as it is, and gives zeros."""
        shape = self._each if count in self._one_each else as_shape(count)
        if shape != self._shape or active is not None or not self._all_active:
            self._deal(shape, active)
        if attempt := self._attempts.get(getattr(model, "direct", None)):
            symbols = np.empty(shape, model.direct.dtype if dtype is None else dtype)
            saved = self._cells.tobytes()
            if attempt(self._channel, symbols, model.parameters, 0, 0) is not None:
                return symbols
            self._cells[:] = saved
        if _is_distribution(model):
            return self._read(model, shape, dtype)
        runs = self._one_by_one(model, lambda n, own: self._coders[n]._read(own, shape[1:], dtype))
        symbols = np.zeros(shape, np.result_type(*runs.values()) if runs else dtype or np.int64)
        for stream, run in runs.items():
            symbols[stream] = run
        return symbols

    def _cause(self, error: BaseException) -> BaseException:
        if not isinstance(error, FormatError):
            return error
        stream = self._channel.stream
        return _name(self._coders[stream]._cause(error), stream)


Encoder.of_streams, Decoder.of_streams = StreamsEncoder, StreamsDecoder
