"""A short block of many columns, with those of one type end to end, so that they share a model."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mixcode.tables.nesting import leaf_types

_MOST = 1024  # columns in a stack
_WRAPPING = pa.BaseExtensionType, pa.DictionaryType


class Stack(NamedTuple):
    columns: list[int]
    type: Any
    leaves: range
    flats: list[Any]  # the type of each

    def split(self, array: Any) -> list[tuple[int, Any]]:
        if not self.columns[1:]:
            return [(self.columns[0], array)]
        items, rows = array.values, len(array)
        return [(n, items.slice(place * rows, rows)) for place, n in enumerate(self.columns)]


def stacks_of(schema: Any, stacked: bool = False) -> list[Stack]:
    """Unless the block is `stacked`, each column is alone."""
    alike, names = dict[Any, list[int]](), schema.names
    for number, kind in enumerate(types := schema.types):
        joins = stacked and not (pa.types.is_nested(kind) or isinstance(kind, _WRAPPING))
        alike.setdefault(kind if joins else number, []).append(number)
    groups = [each[n : n + _MOST] for each in alike.values() for n in range(0, len(each), _MOST)]
    kinds = [pa.list_(types[g[0]], len(g)) if g[1:] else types[g[0]] for g in groups]
    flats = list(map(leaf_types, kinds, (names[g[0]] for g in groups)))
    ends = accumulate(map(len, flats), initial=0)
    return list(map(Stack, groups, kinds, starmap(range, pairwise(ends)), flats))


def stacked_flats(schema: Any, rows: int, flats: Sequence[Any]) -> list[Any]:
    alone, found = stacks_of(schema), []
    for columns, *_ in stacks_of(schema, True):
        own = [flats[leaf] for column in columns for leaf in alone[column].leaves]
        found += [pa.array(np.zeros(rows, np.int8)), pa.concat_arrays(own)] if columns[1:] else own
    return found
