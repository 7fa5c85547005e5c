"""The direct way from a distribution to a channel: one call, with nothing converted or packed.

Whatever it refuses goes the general way, to the same bits.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.compiler.calls import entry_for
from mixcode.compiler.layout import Address
from mixcode.compiler.marks import Attempt, kernel
from mixcode.compiler.pointers import acquire_gil, release_gil
from mixcode.compiler.proxies import compiled
from mixcode.fenv import PROBES, default_fenv, is_default
from mixcode.protocol.interfaces import Channel
from mixcode.runtime.symbols import pieces
from mixcode.runtime.views import TYPES, Parameters, item_of, require, view_of

# Symbols, or entries of their rows: as many as may be coded while other threads wait, and in one
# call of many, so that Ctrl-C is heard.
_BRIEF, _PIECE = 1 << 16, 1 << 20
_OBJECT = Address()
_is_default = kernel(is_default)
_PROBES = np.array(PROBES)


class Direct:
    """The base of a native class without fields, which a model names as its `direct`. The model's
    `parameters` are then a tuple of numbers and arrays."""

    dtype: type = np.int64  # of the symbols

    def code(self, channel: Channel, parameters: Parameters) -> Any:
        """Code the symbols from `parameters.start` to `parameters.stop`, and give the last."""
        raise NotImplementedError


def has_direct(model: Any) -> bool:
    direct = getattr(model, "direct", None)
    return isinstance(direct, type) and issubclass(direct, Direct)


@Attempt
def _attempt(
    direct: Any,
    types: NDArray[np.int64],
    probes: NDArray[np.float64],
    channel: Any,
    symbols: int,
    given: int,
    start: int,
    stop: int,
) -> Any:
    """Gives the last symbol. A `stop` of 0 stands for all of them, if they are few."""
    require(_is_default(probes[0], probes[1], probes[2]))
    run = view_of(types, symbols, False)
    parameters = Parameters(types, given, run, start, stop or run.size, 0 if stop else _BRIEF)
    thread = release_gil(0) if stop else 0
    try:
        last, failed = direct.code(channel, parameters), False
    except Exception:
        failed = True
    if stop:
        acquire_gil(thread)
    require(not failed and not channel.ran_out())
    return last


class Attempts(dict[Any, Callable[..., Any]]):
    """For channels of one type, each `Direct` class's function of `(channel, symbols,
    parameters, start, stop)`. It gives None, and leaves the channel as it was, if it refuses."""

    def code(self, channel: Any, symbols: NDArray[Any], model: Any) -> bool:
        """Code any number of symbols. After False, the channel must be put back."""
        if not symbols.size:
            return False
        if (direct := model.direct) not in self:
            bound = compiled(direct()), TYPES, _PROBES
            entry = entry_for(_attempt, *bound, channel, _OBJECT, _OBJECT, 0, 0)
            self[direct] = functools.partial(entry, *bound)
        attempt, given = self[direct], model.parameters
        width = max(max(map(np.size, given)) // symbols.size, 1)
        runs = pieces(symbols.size, math.ceil(_PIECE / width))
        return all(
            attempt(channel, symbols, given, run.start, run.stop) is not None for run in runs
        )


@Attempt
def _all_within(
    types: NDArray[np.int64], probes: NDArray[np.float64], bounds: NDArray[np.float64], given: int
) -> bool:
    require(_is_default(probes[0], probes[1], probes[2]))
    widest = view_of(types, item_of(types, given, 0), False)
    for number in range(len(bounds)):
        view = view_of(types, item_of(types, given, number), False)
        require(view.size <= _BRIEF and (view.fits(widest) or widest.fits(view)))
        widest = view if widest.size == 1 else widest
        for index in range(view.size):
            require(bounds[number, 0] <= view.real(index) <= bounds[number, 1])
    return True


def range_check(*bounds: tuple[float, float]) -> Callable[[tuple[Any, ...]], bool | None]:
    """A quick test of a tuple of parameters: true only if each is a number or an array within its
    bounds, and the arrays have one shape. Any that it does not pass need a closer look."""
    bound = TYPES, _PROBES, np.array(bounds, np.float64)

    @default_fenv
    def first_call(given: tuple[Any, ...]) -> bool | None:
        check.__setstate__((entry_for(_all_within, *bound, _OBJECT), bound, None, None))  # type: ignore[attr-defined]
        return check(given)

    check = functools.partial(first_call)  # which then calls machine code with no frame between
    return check
