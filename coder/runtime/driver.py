"""Feeding an array to a model, and saying where that failed."""

from typing import Any

import numpy as np

from mixcode import grid
from mixcode.compiler.labels import label_text
from mixcode.compiler.objects.proxies import Compiled
from mixcode.entropy.base import DATA
from mixcode.errors import ArgumentError, PredictionError, SymbolError
from mixcode.protocol.interfaces import DrivenChannel
from mixcode.runtime.inputs.padding import zero_padding
from mixcode.runtime.inputs.symbols import Array, convert, flat, flat_piece, pieces, position
from mixcode.runtime.modelling.kinds import Forking, has_code, is_stateless
from mixcode.runtime.modelling.loop import code_symbols
from mixcode.runtime.modelling.states import Support, declared_support, support, working_copy

_PREDICTED_DTYPES: dict[Any, np.dtype] = {}  # a compiled predictor's follows from its layout


class Driver:
    """One model and its state. A model with `pieces` has parameters that broadcast against the
    symbols, and makes a state for each run of them."""

    def __init__(self, model: Any, state: Any = None) -> None:
        self.model = model
        state = model if state is None and is_stateless(model) else state
        self.in_pieces = state is None and isinstance(model, Forking) and hasattr(model, "pieces")
        self.state = working_copy(model) if state is None and not self.in_pieces else state
        self.whole = not self.in_pieces and has_code(self.state)
        self.dtype = self._dtype()

    def _dtype(self) -> np.dtype | None:
        """What the model's symbols are. None: any array as it is. Object: Python numbers."""
        for source in (self.model, self.state) if self.whole else ():
            if hasattr(source, "dtype"):
                return None if source.dtype is None else np.dtype(source.dtype)
        if declared := declared_support(self.model):
            return declared.dtype
        if self.whole or self.in_pieces:
            return Support().dtype
        if not isinstance(self.state, Compiled):  # asking it twice may be costly
            return np.dtype(object)
        if self.state._layout not in _PREDICTED_DTYPES:
            _PREDICTED_DTYPES[self.state._layout] = support(self.model).dtype
        return _PREDICTED_DTYPES[self.state._layout]

    def code(self, channel: DrivenChannel, symbols: Array) -> Array:
        """Write the symbols, or read into them. Gives the symbols as the decoder has them."""
        if self.dtype is None:
            return self._code_untouched(channel, symbols)
        lossy = getattr(self.model, "lossy", False) is True
        for piece, state in self._runs(symbols):
            run = (self._buffer if channel.reading else self._converted)(symbols, piece)
            origin = piece.start - channel.position
            try:
                code_symbols(state, channel, run)
            except (SymbolError, PredictionError) as error:
                if getattr(error, "located", False):
                    raise
                raise self._explained(error, channel, symbols, origin) from None
            if channel.reading and not np.may_share_memory(run, symbols):
                _store(symbols, piece, run)
        return run.reshape(symbols.shape) if lossy and self.whole else symbols

    def _code_untouched(self, channel: DrivenChannel, symbols: Array) -> Array:
        own = symbols if channel.reading and symbols.flags.c_contiguous else _raw_copy(symbols)
        self.state.code(channel, own)
        if channel.reading and own is not symbols:
            symbols[...] = own
        return own

    def _runs(self, symbols: Array) -> Any:
        """Each slice with its state."""
        if self.in_pieces:
            return self.model.pieces(symbols.shape)
        cuts = [slice(0, symbols.size)] if self.whole else pieces(symbols.size)
        return ((piece, self.state) for piece in cuts)

    def _buffer(self, symbols: Array, piece: slice) -> Array:
        if symbols.dtype == self.dtype and symbols.flags.carray:
            return symbols.reshape(-1)[piece]
        return np.zeros(piece.stop - piece.start, self.dtype)

    def _converted(self, symbols: Array, piece: slice) -> Array:
        run = flat_piece(symbols, symbols.shape, piece)
        run = self._widened(run) if run.dtype.kind == "f" and run.dtype.itemsize < 8 else run
        run, changed = convert(run, np.dtype(self.dtype))
        if changed is not None:
            whole = isinstance(flat(symbols)[piece.start + changed], int | np.integer)
            reason = "is outside the alphabet" if whole else "is not a whole number"
            raise _at(SymbolError(reason), symbols, piece.start + changed)
        # A code may write to its symbols.
        return run.copy() if self.whole and np.may_share_memory(run, symbols) else run

    def _widened(self, run: Array) -> Array:
        """A float32 that is the nearest to a point of the model's grid stands for that point."""
        if not isinstance(accuracy := support(self.model).accuracy, float):
            return run
        points = grid.round_to_grid(np.where(np.abs(run) < 2.0**61 * accuracy, run, 0), accuracy)
        return np.where(points.astype(run.dtype) == run, points, run)

    def _explained(self, error: Exception, channel: Any, symbols: Any, origin: int) -> Exception:
        """`origin` is the index of the symbol at the channel's position 0."""
        if self.in_pieces and (check := getattr(self.model, "check", None)):
            check()
        if channel.part == DATA:
            return _at(error, symbols, origin + channel.position)
        subject = f"a value coded as {label_text(channel.part)!r}"
        return _located(error, subject, subject)


def _located(error: Exception, symbol: str, place: str) -> Exception:
    text = f"{symbol} {error}" if isinstance(error, SymbolError) else f"{error} ({place})"
    located = type(error)(text)
    located.located = True  # type: ignore[attr-defined]
    return located


def _at(error: Exception, symbols: Array, index: int) -> Exception:
    if not 0 <= index < symbols.size:
        return error
    place = f"at position {position(index, symbols.shape)}"
    symbol = f"symbol {np.asarray(flat(symbols)[index]).item()!r} {place}"
    return _located(error, symbol, f"the prediction {place}")


def _raw_copy(array: Array) -> Array:
    """With zeros between fields. A long double stays whole: in a block, a field may overlap it."""
    if array.dtype.names is None or array.dtype.hasobject or not array.dtype.itemsize:
        return array.copy()
    cleared = zero_padding(array, in_floats=False)
    return cleared.view(f"V{array.dtype.itemsize}").copy().view(array.dtype)


def _store(symbols: Array, piece: slice, run: Array) -> None:
    if symbols.dtype.kind == "f" and run.dtype.kind in "fO":
        # A narrower float still names its point of the grid, unless it overflows.
        overflows = np.abs(run) > np.finfo(symbols.dtype).max
        fitted, changed = run, int(overflows.argmax()) if overflows.any() else None
    else:
        numbers = np.array(run.tolist()) if run.dtype == object else run
        fitted, changed = convert(numbers, symbols.dtype)
    if changed is not None:
        raise ArgumentError(f"the decoded symbol {run[changed]} does not fit {symbols.dtype}")
    (symbols.reshape(-1) if symbols.flags.c_contiguous else flat(symbols))[piece] = fitted
