"""The catalogue of contexts. A plan names them by their place in it, so the order is format."""

from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.models.bytes.v1.basics import GOLDEN, SILVER
from mixcode.models.bytes.v1.contexts import features as f
from mixcode.models.bytes.v1.contexts.byte_context import HASHES

Term = tuple[int, int]  # a feature, and the bits of it that count


def _order(count: int) -> Term:
    return f.RECENT, 256**count - 1


_NOTHING = _order(0)
_WORD = f.WORDS, 0xFFFF
_COLUMN = f.PLACE, 0xFFFF
_FIELD = f.PLACE, 0xFF00
_ABOVE = f.ABOVE, 0xFF

CATALOGUE: dict[str, tuple[Term, Term]] = {
    **{f"o{count}": (_order(count), _NOTHING) for count in (0, 1, 2, 3, 4, 5, 6, 8)},
    "o12": (_order(8), (f.OLDER, 0xFFFFFFFF)),
    "skip1": ((f.RECENT, 0xFFFF00), _NOTHING),
    "skip2": ((f.RECENT, 0xFFFF0000), _NOTHING),
    "second": ((f.RECENT, 0xFF00), _NOTHING),
    "even": ((f.RECENT, 0xFF00FF00), _NOTHING),
    "odd": ((f.RECENT, 0xFF00FF), _NOTHING),
    "coarse": ((f.RECENT, 0xF0F0F0FF), _NOTHING),
    "coarser": ((f.RECENT, 0xE0E0E0E0E0E0), _NOTHING),
    "opcodes": ((f.RECENT, 0xF8C7F8C7), _NOTHING),
    "fourth": ((f.RECENT, 0xFF000000FF000000), _NOTHING),
    "word": (_WORD, _order(1)),
    "word2": ((f.WORDS, 0xFFFFFFFF), _order(1)),
    "word3": ((f.WORDS, 0xFFFFFFFFFFFF), _NOTHING),
    "wordgap": ((f.WORDS, 0xFFFF0000FFFF), _NOTHING),
    "wordshape": (_WORD, (f.SHAPE, 0xFFFFFFFF)),
    "shape2": ((f.SHAPE, 0xFFFF), _NOTHING),
    "shape4": ((f.SHAPE, 0xFFFFFFFF), _order(1)),
    "shape8": ((f.SHAPE, 2**64 - 1), _NOTHING),
    "keyed": ((f.WORDS, 0xFFFF0000), _order(2)),
    "nest": ((f.NESTING, 0xFF), _order(1)),
    "nestword": ((f.NESTING, 0xFFFFFF), _WORD),
    "indirect1": ((f.INDIRECT, 0xFFFF), _order(1)),
    "indirect2": ((f.INDIRECT, 0xFFFF0000), _order(1)),
    "indirect": ((f.INDIRECT, 0xFF00FF), _NOTHING),
    "match": ((f.EXPECTED, 0xFF), _order(1)),
    "matches": ((f.EXPECTED, 0xFFFFFF), _NOTHING),
    "match2": ((f.EXPECTED, 0xFF00), _order(2)),
    **{f"bases{count}": ((f.BASES, 4**count - 1), _NOTHING) for count in (3, 6, 9, 11, 14)},
    "column": (_COLUMN, _NOTHING),
    "column1": (_COLUMN, _order(1)),
    "column2": (_COLUMN, _order(2)),
    "line": ((f.PLACE, 0xFFFF00FF), _NOTHING),
    "initial": ((f.PLACE, 0xFFFF0000), _WORD),
    "above": ((f.ABOVE, 0x7000000FF), _FIELD),
    "abovecolumn": ((f.ABOVE, 0x7000000FF), _COLUMN),
    "above1": (_ABOVE, _order(1)),
    "above2": ((f.ABOVE, 0xFF0000FF), _FIELD),
    "around": ((f.ABOVE, 0xFFFFFF), _NOTHING),
    "corner": ((f.ABOVE, 0xFF00FF), _order(1)),
    "beside": (_ABOVE, (f.RECENT, 0xFF00)),
    "field": ((f.FIELDS, 0xFFFF), _FIELD),
    "field2": ((f.FIELDS, 0xFFFFFFFF), _FIELD),
    "fieldgap": ((f.FIELDS, 0xFFFF0000FFFF), _FIELD),
    "fieldfirst": ((f.FIELDS, 0xFFFF00000000FFFF), _FIELD),
    "sample": ((f.SAMPLE, 0x1FFFF), _NOTHING),
    "sample4": ((f.SAMPLE, 0x1FFFC), _NOTHING),
    "sample16": ((f.SAMPLE, 0x1FFF0), _NOTHING),
    "trend": ((f.SLOPES, 0xFF), _FIELD),
    "plane": ((f.SLOPES, 0xFF00), _NOTHING),
    "planeerror": ((f.SLOPES, 0xFF0000), _NOTHING),
    "aligned": ((f.PLACE, 0xFF), (f.RECENT, 0xFF000000)),
}
NAMES = tuple(CATALOGUE)

_SALT = 0xBB67AE8584CAA73B


def features_of(names: tuple[str, ...]) -> int:
    return sum({1 << feature for name in names for feature, _ in CATALOGUE[name]})


@native(boundscheck=False)
class ContextHashes:
    """The hash of each named context, for the byte to come."""

    def __init__(self, names: tuple[str, ...], count: int, tree_check: int) -> None:
        """Plans share a context's slots if their trees, and so their lanes, are the same."""
        salts = [(tree_check << 8 | NAMES.index(name)) * _SALT % 2**64 for name in names]
        terms = [sum(CATALOGUE[name], ()) for name in names]
        recipes = [(*both, salt) for both, salt in zip(terms, salts, strict=True)]
        self.count = count
        self.recipes = np.array(recipes, np.uint64).reshape(count, 5)

    def hash(self, values: Any, ctx: Any) -> None:
        for index in range(self.count):
            first, second = self._term(values, 5 * index), self._term(values, 5 * index + 2)
            mixed = (first ^ lanes.load(self.recipes, 5 * index + 4, 0)) * SILVER + second * GOLDEN
            lanes.store(ctx, HASHES + index, mixed ^ mixed >> np.uint64(32))

    def _term(self, values: Any, start: int) -> Any:
        feature = lanes.load(self.recipes, start, 0)
        return np.uint64(lanes.load(values, feature, 0)) & lanes.load(self.recipes, start + 1, 0)
