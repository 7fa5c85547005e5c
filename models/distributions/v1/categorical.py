"""Symbols under rows of weights, counts or logits."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mixcode import ArgumentError, PredictionError, compiled, kernel, plugin
from mixcode.models.distributions.v1 import base, tables
from mixcode.models.distributions.v1.base import Distribution, Shape, frozen, numbers, within
from mixcode.plugin import MAX_ALPHABET, Logits, Weights, contiguous, default_fenv, pieces, position

_LARGEST_FLOAT = float(np.finfo(np.float64).max)
_LARGEST_OFFSET = 2**62
_CONVERTED_ENTRIES = 1 << 18  # at once, where rows cannot be read in place
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Categorical(Distribution):
    """Symbol `offset + k` has weight `weights[..., k]`, or `exp(logits[..., k])`.

    Weights need not sum to 1. The axes before the last broadcast against the symbols. With
    `index`, the rows are instead a 2-d table, and symbol i uses row `index[i]`. `offset` is one
    number, or one for each row.
    """

    direct: Any = tables.Weights64
    logits = False
    index: np.ndarray | None = None
    offset: np.ndarray = np.zeros((), np.int64)

    def __init__(
        self,
        weights: ArrayLike | None = None,
        *,
        logits: ArrayLike | None = None,
        index: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> None:
        # An array's values are checked as they are coded: a pass here would double the time.
        if (weights is None) == (logits is None):
            raise ArgumentError("Categorical takes either weights or logits")
        self.logits, given = logits is not None, logits if weights is None else weights
        self.rows = rows = given if type(given) is np.ndarray else numbers(self._name, given)
        floats = rows.dtype is _FLOAT32 or rows.dtype is _FLOAT64
        if not (floats and rows.ndim and 0 < rows.shape[-1] <= MAX_ALPHABET):
            self._check_form()
        self.shape = rows.shape[:-1]
        if rows is not given and isinstance(given, list | tuple):
            self.check()
        if offset is not None:
            self._set_offset(numbers("offset", offset, "iu"))
        if index is not None:
            self._set_index(numbers("index", index, "iu"))
        plain = index is None and offset is None and (floats or rows.size <= _CONVERTED_ENTRIES)
        if not (plain and self.direct):
            self.direct = None
        elif rows.dtype is _FLOAT32:
            self.direct = tables.Logits32 if self.logits else tables.Weights32
        elif self.logits:
            self.direct = tables.Logits64

    @property
    def parameters(self) -> tuple[np.ndarray]:
        rows = self.rows
        return (rows if rows.dtype is _FLOAT32 else rows.astype(_FLOAT64, copy=False),)

    @property
    def _name(self) -> str:
        return "logits" if self.logits else "weights"

    @property
    def alphabet(self) -> int | None:
        return None if self.offset.any() else int(self.rows.shape[-1])

    def _set_offset(self, offset: np.ndarray) -> None:
        rows = self.rows.shape[:-1]
        if base.broadcast({f"rows of {self._name}": rows, "offset": offset.shape}) != rows:
            raise ArgumentError(f"offset must be one number or one a row, not shape {offset.shape}")
        self.offset = within("offset", offset, -_LARGEST_OFFSET, _LARGEST_OFFSET, "within ±2**62")

    def _set_index(self, index: np.ndarray) -> None:
        if self.rows.ndim != 2:
            raise ArgumentError(f"with an index, {self._name} must be 2-d, not {self.rows.shape}")
        last = len(self.rows) - 1
        self.index = within("index", index, 0, last, f"a row from 0 to {last}")
        self.shape = index.shape

    def _check_form(self) -> None:
        numbers(self._name, self.rows)
        if not (self.rows.ndim and 0 < self.rows.shape[-1] <= MAX_ALPHABET):
            raise ArgumentError(
                f"{self._name} must have 1 to 2**24 entries on the last axis, "
                f"not shape {self.rows.shape}"
            )

    def _check_again(self, index: bool = True) -> None:
        """The arrays are the caller's, who may have changed them."""
        self._check_form()
        if self.offset is not Categorical.offset:
            self._set_offset(self.offset)
        if index and self.index is not None:
            self._set_index(self.index)

    @default_fenv
    def check(self) -> None:
        """Name the first entry or row that is no distribution."""
        self._check_again()
        lowest = -math.inf if self.logits else 0
        rule = "below infinity and not NaN" if self.logits else "finite and not negative"
        within(self._name, self.rows, lowest, _LARGEST_FLOAT, rule)
        empty = self.rows.max(axis=-1) == lowest
        if empty.any():
            row = f" in row {position(int(empty.argmax()), empty.shape)}" if empty.ndim else ""
            raise PredictionError(f"{self._name} are all {lowest or 'zero'}{row}")

    def described_shapes(self) -> str:
        if self.index is not None:
            return f"an index of shape {self.shape}"
        return f"{self._name} of shape {self.rows.shape}, so rows of shape {self.shape}"

    def arguments(self) -> dict[str, Any] | None:
        if self.rows.ndim > 1:
            return None
        return {self._name: self.rows} | ({"offset": int(self.offset)} if self.offset else {})

    @staticmethod
    @kernel
    def in_kernel(weights: Any = None, logits: Any = None) -> Any:
        return _given_row(weights, logits)

    def single(self) -> Any:
        self._check_form()
        if self.index is not None or self.offset.any():
            return self.start()
        row = _readable(self.rows.reshape(-1))
        return Logits(row) if self.logits else row

    def start(self) -> Any:
        count = math.prod(self.shape)
        rows = self._prepared(tabulate=count == 1 or self._pays_to_tabulate(count))
        return tables.Choices(rows, self._row_numbers(self.shape, slice(0, count)), count == 1)

    def pieces(self, shape: Shape) -> Iterator[tuple[slice, Any]]:
        self.require_fit(shape)
        self._check_form()
        count = math.prod(shape)
        tabulate = self._pays_to_tabulate(count)
        if tabulate or _is_readable(self.rows):
            rows, state, single = self._prepared(tabulate), None, self.is_single()
            for piece in pieces(count):
                if not (state and single):
                    state = compiled(tables.Choices(rows, self._row_numbers(shape, piece), single))
                yield piece, state
            return
        self._check_again()
        for piece in pieces(count, max(_CONVERTED_ENTRIES // self.rows.shape[-1], 1)):
            yield piece, compiled(self._gathered(self._row_numbers(shape, piece)))

    def _pays_to_tabulate(self, count: int) -> bool:
        return count >= tables.USES_TO_TABULATE * math.prod(self.rows.shape[:-1]) > 0

    def _row_numbers(self, shape: Shape, piece: slice) -> NDArray[np.int64]:
        if self.is_single():
            piece = slice(0, 1)
        if self.index is not None:
            return base.column(self.index, shape, piece, np.int64)
        if math.prod(self.shape) in (1, math.prod(shape)):
            return frozen(np.arange(piece.start, piece.stop))
        every = np.arange(math.prod(self.shape)).reshape(self.shape)
        return base.column(every, shape, piece, np.int64)

    def _prepared(self, tabulate: bool) -> Any:
        self._check_again(index=False)  # which is checked as it is used
        entries = _readable(self.rows).reshape(-1, self.rows.shape[-1])
        offsets = np.broadcast_to(self.offset, self.rows.shape[:-1] if self.offset.ndim else ())
        kind = tables.Table if tabulate else tables.Rows
        try:
            return compiled(kind(entries, offsets, self.logits))
        except PredictionError:
            self.check()
            raise

    def _gathered(self, chosen: NDArray[np.int64]) -> Any:
        rows = np.atleast_2d(self.rows)
        places = np.unravel_index(chosen, rows.shape[:-1])
        offsets = np.broadcast_to(self.offset, rows.shape[:-1])[places]
        gathered = tables.Rows(_readable(rows[places]), offsets, self.logits)
        return tables.Choices(gathered, frozen(np.arange(len(chosen))), self.is_single())

    def __repr__(self) -> str:
        return f"Categorical({self.described_shapes()})"


@kernel
def _weights_row(weights: Any, logits: None) -> Weights:
    return Weights(contiguous(weights))


@kernel
def _logits_row(weights: None, logits: Any) -> Logits:
    return Logits(contiguous(logits))


@plugin.by_class
def _given_row(cls: type) -> Any:
    """Numba would type both sides of a test for None."""
    return _logits_row if cls is type(None) else _weights_row


def _is_readable(rows: np.ndarray) -> bool:
    return rows.dtype in (np.float32, np.float64) and rows.flags.c_contiguous and rows.flags.aligned


def _readable(rows: np.ndarray) -> np.ndarray:
    return frozen(rows if _is_readable(rows) else rows.astype(np.float64, order="C"))
