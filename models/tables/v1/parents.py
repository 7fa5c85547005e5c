"""A coded column as later ones see it: as a context, and as a term of a linear fit."""

from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, kernel, lanes
from mixcode.models.fast_arrays.v1.syntax import code_fields
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1.cells import CODES, RANKS, VALUES, Block, Cells, Codes, Keys
from mixcode.models.tables.v1.forms import STRINGS
from mixcode.protocol.leaves import by_rows

EXACT, BINNED, CHANGED = range(3)  # views of a context
BINS = 16

_FARTHEST = 2.0**62
_TILE = 1024  # rows


def ranks_of(block: Block, number: int) -> tuple[Codes, int]:
    """Codes that are equal only where the values are, and how many there may be. A dictionary's
    own codes serve."""
    cells = block.table[number]
    if not cells[RANKS]:
        codes, cells[at.TOTAL] = block.part(number, CODES), cells[at.COUNT] + 1
        codes = np.arange(1, cells[at.TOTAL], dtype=np.int32) if codes is None else codes
        if cells[at.KIND] != STRINGS:
            distinct, ranks = np.unique(block.part(number, VALUES), return_inverse=True)
            codes, cells[at.TOTAL] = by_rows(ranks.astype(np.int32) + 1, codes), len(distinct) + 1
        block.give(number, RANKS, codes)
    return block.part(number, RANKS), cells.item(at.TOTAL)


def view_of(codes: Codes, size: int, view: int) -> np.ndarray:
    if view == CHANGED:
        return np.append(True, codes[1:] != codes[:-1])
    if view == EXACT:
        return codes
    counts = np.bincount(codes, minlength=size)
    bins = (2 * counts.cumsum() - counts) * BINS // (2 * len(codes)) + 1
    bins[0] = 0
    return np.asarray(bins.astype(np.int32).take(codes))


class Term(NamedTuple):
    parent: int
    lag: int  # 1 takes the row before
    numerator: int
    shift: int  # the coefficient's binary places


class Fit(NamedTuple):
    intercept: int = 0
    terms: tuple[Term, ...] = ()

    @property
    def fields(self) -> Keys:
        return np.array([self.intercept, *(number for term in self.terms for number in term)], "i8")


@kernel
def fit_in(cells: Cells) -> Keys:
    return cells[at.FIT : at.FIT + cells[at.FIT_FIELDS]]


@kernel
def code_fit(channel: Channel, cells: Cells) -> None:
    """Afterwards a term names its parent by the row in the table."""
    fit = cells[at.FIT : at.PARENTS] if channel.reading else fit_in(cells)
    cells[at.FIT_FIELDS] = code_fields(channel, fit)
    at.require(cells[at.FIT_FIELDS] % 4 == 1)
    for term in range(1, cells[at.FIT_FIELDS], 4):
        at.require(0 <= fit[term + 1] <= 1 and 0 <= fit[term + 3] < 256)
        fit[term] = at.parent_of(cells, fit[term])


def predict(block: Block, fit: Keys, count: int) -> Keys:
    add_fit(block.table, fit, sums := np.zeros(count, np.int64), np.empty(0, np.int32))
    return sums


def unknown(block: Block, fit: Keys) -> Any:
    """The rows in which a term is null."""
    rows: Any = False
    for parent, lag, _, _ in fit[1:].reshape(-1, 4).tolist():
        if (codes := block.part(parent, CODES)) is not None:
            rows = rows | ((np.append(codes[:1], codes[:-1]) if lag else codes) == 0)
    return rows


@kernel(inline=False)
def add_fit(table: Cells, fit: Keys, keys: Keys, codes: Codes) -> None:
    """To the key of each row that is not null. Whole coefficients stay in integers, which wrap,
    so that large keys add up exactly."""
    wholes, reals = lanes.scratch(np.int64, _TILE), lanes.scratch(np.float64, _TILE)
    count = max(len(keys), len(codes))
    for first in range(0, count, _TILE):
        whole, real, fractional = wholes[: count - first], reals[: count - first], False
        whole[:], real[:] = fit[0], 0.0
        for term in range(1, len(fit), 4):
            parent, start, shift = table[fit[term]], first - fit[term + 1], fit[term + 3]
            at.require(parent[at.KIND] != STRINGS)
            if shift:
                unit, fractional = lanes.reinterpret(1023 - shift << 52, np.float64), True
                _add_term(real, fit[term + 2] * unit, parent, start)
            else:
                _add_term(whole, fit[term + 2], parent, start)
        for row in range(len(whole) * fractional):
            whole[row] += np.int64(np.rint(min(max(real[row], -_FARTHEST), _FARTHEST)))
        for row in range(len(whole)):
            code = lanes.load(codes, first + row, 0) if len(codes) else first + row + 1
            if code:
                lanes.store(keys, code - 1, lanes.load(keys, code - 1, 0) + whole[row])


@kernel
def _add_term(sums: Any, factor: Any, parent: Cells, start: int) -> None:
    """The row before the first is the first."""
    keys, codes = at.keys_in(parent, VALUES), at.codes_in(parent, CODES)
    if start < 0:
        sums[0] += _key_at(keys, codes, 0) * factor
    for row in range(max(-start, 0), len(sums)):
        sums[row] += _key_at(keys, codes, start + row) * factor


@kernel
def _key_at(keys: Keys, codes: Codes, row: int) -> Any:
    code = lanes.load(codes, row, 0) if len(codes) else row + 1
    return lanes.load(keys, code - 1, 0) if code else 0
