"""`Stack`: last in, first out, so that popping can take bits back."""

from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import DTypeLike, NDArray

from mixcode.compiler.objects.proxies import compiled
from mixcode.entropy.buffer import longs_in
from mixcode.entropy.stack import FLOOR, Pile, Recorder
from mixcode.runtime.messages.coders import Coder, Decoder, Encoder, Shape, as_bits, as_shape
from mixcode.runtime.modelling.kinds import is_for_stacks

_KEPT_SHARES = 1 << 21  # room for more is given back after the call


class _Pusher(Encoder):
    def __init__(self) -> None:
        Coder.__init__(self, compiled(Recorder()), False)


class _Popper(Decoder):
    def __init__(self, pile: Pile) -> None:
        Coder.__init__(self, pile, False)


class Stack:
    """An ANS coder. Any bits are a stack, and popping and then pushing gives the same bits again.

    A call that raises changes nothing.
    """

    def __init__(self, bits: Any = None) -> None:
        bits = bitarray() if bits is None else as_bits(bits)
        length = bits.find(1, right=True) + 1
        self._zeros, self._was_empty = len(bits) - length, not length
        self._pile = compiled(Pile(bitarray(bits[:length], endian="little").tobytes()))
        self._words: NDArray[np.uint16] = self._pile.words
        self._pusher, self._popper = _Pusher(), _Popper(self._pile)
        # While a model pops and pushes, the words that it has overwritten, from the top down.
        self._overwritten: list[NDArray[np.uint16]] = []
        self._untouched: int | None = None

    def push(self, symbols: Any, model: Any) -> None:
        """Add symbols of any shape, or one. `pop` gives them back in the same order."""
        if is_for_stacks(model):
            self._at_once(model.push, symbols)
            return
        recorder = self._pusher._channel
        recorder.noted = recorder.position = 0
        self._pusher.write(symbols, model)
        if recorder.noted:
            self._add(longs_in(recorder.buffer, recorder.noted))
        if recorder.noted > _KEPT_SHARES:
            self._pusher = _Pusher()

    def pop(self, model: Any, count: Shape = (), dtype: DTypeLike | None = None) -> Any:
        """The top `count` symbols, or an array of that shape; one number if none is given."""
        if is_for_stacks(model):
            return self._at_once(model.pop, as_shape(count), dtype)
        return self._popper.read(model, count, dtype)

    def label(self, name: str) -> str:
        """Put what follows on this line of a ledger, if one is kept. Gives the line before."""
        return name

    def finish(self) -> bitarray:
        """The bits so far. Zeros at their end change nothing, so `tobytes` may pad them."""
        pile, number = self._pile, bitarray(endian="little")
        number.frombytes(self._words[FLOOR : pile.height].astype("<u2").tobytes())
        number.frombytes(int(pile.state).to_bytes(8, "little") + bytes(self._zeros // 8 + 1))
        return bitarray(number[: len(self)], endian="big")

    def __len__(self) -> int:
        length: int = 16 * (self._pile.height - FLOOR) + int(self._pile.state).bit_length()
        return length + int(self._zeros) * bool(length > 0 or self._was_empty)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stack, (self.finish(),)

    def _add(self, shares: NDArray[np.uint64]) -> None:
        pile = self._pile
        if self._untouched is not None and pile.height < self._untouched:
            self._overwritten.append(self._words[pile.height : self._untouched].copy())
            self._untouched = pile.height
        if len(self._words) < (needed := pile.height + 2 * len(shares) + 2):
            words = np.empty(max(needed, 2 * len(self._words)), np.uint16)
            words[: pile.height] = self._words[: pile.height]
            pile.words = self._words = words
        pile.push(shares)

    def _at_once(self, work: Any, *arguments: Any) -> Any:
        if self._untouched is not None:
            return work(self, *arguments)
        pile = self._pile
        state, self._untouched = pile.state, pile.height
        try:
            return work(self, *arguments)
        except BaseException:
            for words in reversed(self._overwritten):
                self._words[self._untouched :][: len(words)] = words
                self._untouched += len(words)
            pile.state, pile.height = state, self._untouched
            raise
        finally:
            self._overwritten, self._untouched = [], None
