"""A coded column as later ones see it: as a context, and as a term of a linear fit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mixcode import kernel, lanes
from mixcode.models.tables.v1.lists import Codes, Keys, ListCoder, require
from mixcode.protocol.leaves import Leaf, by_rows

EXACT, BINNED, CHANGED = range(3)  # views of a context
BINS = 16
MAX_TERMS = 4

_FARTHEST = 2.0**62


class Column:
    """`keys` has one for each of the leaf's values, unless those are plain strings."""

    def __init__(self, leaf: Leaf, count: int, keys: Keys | None, distinct: int | None) -> None:
        self.leaf, self.count, self.keys, self.distinct = leaf, count, keys, distinct

    @cached_property
    def ranks(self) -> tuple[Codes, int]:
        """Codes that are equal only where the values are, and how many there may be."""
        codes = self.leaf.codes
        codes = np.arange(1, self.count + 1, dtype=np.int32) if codes is None else codes
        if self.distinct is not None or self.keys is None:
            return codes, (self.count if self.distinct is None else self.distinct) + 1
        distinct, ranks = np.unique(self.keys, return_inverse=True)
        return by_rows(ranks.astype(np.int32) + 1, codes), len(distinct) + 1


Parents = Sequence[Column]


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

    def code(self, coder: ListCoder, parents: int) -> "Fit":
        given = (number for term in self.terms for number in term)
        intercept, *rest = coder.numbers(self.intercept, *given, exact=False)
        require(len(rest) % 4 == 0 and len(rest) <= 4 * MAX_TERMS)
        terms = tuple(Term(*rest[at : at + 4]) for at in range(0, len(rest), 4))
        for parent, lag, _, shift in terms:
            require(0 <= parent < parents and lag in (0, 1) and 0 <= shift < 256)
        return Fit(intercept, terms)

    def predict(self, parents: Parents, count: int) -> Keys:
        """Whole coefficients stay in integers, which wrap, so that large keys add up exactly."""
        whole = np.full(count, self.intercept, np.int64)
        real = np.zeros(count if any(term.shift for term in self.terms) else 0)
        for parent, lag, numerator, shift in self.terms:
            sums, factor = (real, numerator / (1 << shift)) if shift else (whole, numerator)
            keys, codes = parents[parent].keys, parents[parent].leaf.codes
            require(keys is not None)
            _add_term(sums, factor, keys, np.empty(0, np.int32) if codes is None else codes, lag)
        _add_rounded(whole, real)
        return whole

    def unknown(self, parents: Parents) -> Any:
        """The rows in which a term is null."""
        rows: Any = False
        for term in self.terms:
            if (codes := parents[term.parent].leaf.codes) is not None:
                rows = rows | ((np.append(codes[:1], codes[:-1]) if term.lag else codes) == 0)
        return rows


@kernel
def _add_term(sums: Any, factor: Any, keys: Any, codes: Codes, lag: int) -> None:
    for row in range(len(sums)):
        code = lanes.load(codes, max(row - lag, 0), 0) if len(codes) else max(row - lag, 0) + 1
        sums[row] += (lanes.load(keys, code - 1, 0) if code else 0) * factor


@kernel
def _add_rounded(whole: Keys, real: Any) -> None:
    for row in range(len(real)):
        whole[row] += np.int64(np.rint(min(max(real[row], -_FARTHEST), _FARTHEST)))
