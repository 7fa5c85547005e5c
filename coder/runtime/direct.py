"""The direct way from a distribution to a channel: one call, with nothing converted or packed.
Whatever it refuses goes the general way, to the same bits."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import lanes
from mixcode.compiler.calls import entry_for
from mixcode.compiler.marks import Attempt, native
from mixcode.compiler.objects.layout import Address
from mixcode.compiler.objects.proxies import compiled
from mixcode.compiler.pointers import address_of
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import Channel, DrivenChannel
from mixcode.runtime.inputs import views
from mixcode.runtime.inputs.symbols import pieces
from mixcode.runtime.inputs.views import TYPES, View, item_of, require, view_of

# Symbols, or entries of their rows: as many as may be coded while other threads wait, and in one
# call of many, so that Ctrl-C is heard.
_BRIEF, _PIECE = 1 << 16, 1 << 20
_BATCH = 256  # symbols whose parameters are converted at once, on the stack
_BUFFER_SIZE = 4 * _BATCH
_OBJECT = Address()


@native(boundscheck=False)
@dataclass
class Batch:
    """A model's parameters for a run of symbols, each by its place in the model's tuple."""

    types: NDArray[np.int64]
    parameters: int  # the tuple's address
    symbols: View
    start: int
    count: int
    most: int  # entries that may be coded, unless 0
    buffer: int  # the address of space for converted parameters

    def reals(self, number: int) -> Any:
        view, buffer = self._view(number, False), self.buffer + 8 * _BATCH * number
        return view.reals(self.start, self.count, buffer)

    def integers(self, number: int) -> Any:
        view, buffer = self._view(number, False), self.buffer + 8 * _BATCH * number
        return view.integers(self.start, self.count, buffer)

    def rows(self, number: int) -> View:
        """Those of the whole call, so symbol i of the batch has row `start + i`."""
        return self._view(number, True)

    def _view(self, number: int, rows: bool) -> View:
        view = view_of(self.types, item_of(self.types, self.parameters, number), rows)
        require(view.fits(self.symbols) and (not self.most or view.size * view.width <= self.most))
        return view

    def code_by(self, coder: Any, channel: Channel, dtype: Any) -> Any:
        """Call `coder.code` on short batches of this one. Gives the last symbol."""
        buffer = lanes.scratch(dtype, _BATCH)
        last = lanes.convert(0, dtype)
        for start in range(self.start, self.start + self.count, _BATCH):
            symbols = buffer[: self.start + self.count - start]
            if channel.reading:
                symbols[:] = 0
            else:
                views.read_symbols(symbols, self.symbols, start)
            coder.code(channel, self._part(start, len(symbols)), symbols)
            if channel.reading:
                views.write_symbols(symbols, self.symbols, start)
            last = symbols[len(symbols) - 1]
        return last

    def _part(self, start: int, count: int) -> "Batch":
        return Batch(
            self.types, self.parameters, self.symbols, start, count, self.most, self.buffer
        )


class Direct:
    """The base of a native class without fields, which a model names as its `direct`. The model's
    `parameters` are then a tuple of up to four numbers and arrays."""

    dtype: type = np.int64  # of the symbols; or float64

    def code(self, channel: Channel, batch: Batch, symbols: np.ndarray) -> None:
        """As a code does."""
        raise NotImplementedError

    def code_all(self, channel: DrivenChannel, whole: Batch) -> Any:
        return whole.code_by(self, channel, self.dtype)


def has_direct(model: Any) -> bool:
    direct = getattr(model, "direct", None)
    return isinstance(direct, type) and issubclass(direct, Direct) and not isinstance(model, type)


@Attempt
def _attempt(
    direct: Any,
    types: NDArray[np.int64],
    channel: DrivenChannel,
    symbols: int,
    given: int,
    start: int,
    stop: int,
) -> Any:
    """Gives the last symbol. A `stop` of 0 stands for all of them, if they are few."""
    views.require_default_fenv(types)
    run = view_of(types, symbols, False)
    require(stop or run.size <= _BRIEF)
    buffer, most = address_of(lanes.scratch(np.float64, _BUFFER_SIZE)), 0 if stop else _BRIEF
    whole = Batch(types, given, run, start, (stop or run.size) - start, most, buffer)
    last = direct.code_all(channel, whole)
    require(not channel.ran_out())
    return last


class Attempts(dict[Any, Callable[..., Any]]):
    """For channels of one type, each `Direct` class's function of `(channel, symbols,
    parameters, start, stop)`. It gives None, and leaves the channel as it was, if it refuses."""

    def code(self, channel: Channel, symbols: np.ndarray, model: Any) -> bool:
        """Code any number of symbols. After False, the channel must be put back."""
        if not symbols.size:
            return False
        if (direct := model.direct) not in self:
            bound = compiled(direct()), TYPES
            entry = entry_for(_attempt, *bound, channel, _OBJECT, _OBJECT, 0, 0)
            self[direct] = functools.partial(entry, *bound)
        attempt, given = self[direct], model.parameters
        width = max(max(map(np.size, given)) // symbols.size, 1)
        runs = pieces(symbols.size, math.ceil(_PIECE / width))
        return all(attempt(channel, symbols, given, r.start, r.stop) is not None for r in runs)


@Attempt
def _all_within(types: NDArray[np.int64], bounds: NDArray[np.float64], given: int) -> bool:
    views.require_default_fenv(types)
    widest, buffer = View(0, 0, 0, 1, 0, 0, 1), address_of(lanes.scratch(np.float64, _BATCH))
    for number in range(len(bounds)):
        view = view_of(types, item_of(types, given, number), False)
        require(view.size <= _BRIEF and (view.fits(widest) or widest.fits(view)))
        widest = view if widest.size == 1 else widest
        for start in range(0, view.size, _BATCH):
            reals, inside = view.reals(start, min(view.size - start, _BATCH), buffer), True
            for index in range(len(reals)):
                inside &= (bounds[number, 0] <= reals[index]) & (reals[index] <= bounds[number, 1])
            require(inside)
    return True


def range_check(*bounds: tuple[float, float]) -> Callable[[tuple[Any, ...]], bool | None]:
    """A quick test of a tuple of parameters: true only if each is a number or an array within its
    bounds, and the arrays have one shape. Any that it does not pass need a closer look."""
    bound = TYPES, np.array(bounds, np.float64)

    @default_fenv
    def first_call(given: tuple[Any, ...]) -> bool | None:
        check.__setstate__((entry_for(_all_within, *bound, _OBJECT), bound, None, None))  # type: ignore[attr-defined]
        return check(given)

    check = functools.partial(first_call)  # which then calls machine code with no frame between
    return check
