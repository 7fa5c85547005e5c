"""Columns whose values recur together, as a postcode's census figures do in a survey.

Where no column names the group, one is made to: its dictionary gets an entry for each group, with
repeats, and so its codes settle all the others.
"""

import numpy as np

from mixcode.models.survey.numbering import tally
from mixcode.models.tables.planning.costs import entropy
from mixcode.models.tables.planning.forms import Keyed, numbered
from mixcode.models.tables.v1.cells import Codes
from mixcode.protocol.leaves import by_rows

_SAMPLE, _REACH = 8192, 64  # rows, and columns on each side
_STIR = -0x61C8864680B583EB
_MOST_GROUPS = 0.6  # for each row


def name_groups(columns: list[Keyed]) -> dict[int, int]:
    """Changes the columns that are to name a group, and gives that column for each member."""
    count, leaders, bits = len(columns[0].codes), dict[int, int](), 0.0
    lengths = [entropy(each.counts) * (each.size < _MOST_GROUPS * count) for each in columns]
    seed, tried = list[int](), set[int]()
    for number in range(len(columns)):
        if lengths[number] and number not in tried:
            seed, bits = [*seed, number], bits + lengths[number]
        if bits > 2 * count.bit_length():  # so that few rows agree in all of these by chance
            near = range(max(number - _REACH, 0), min(number + _REACH, len(columns)))
            members = _members(columns, seed, [n for n in near if lengths[n] and n not in tried])
            numeric = [n for n in members if columns[n].is_numeric and not columns[n].counts[0]]
            if numeric and sum(lengths[n] for n in members) > 3 * count.bit_length():
                leader = min(numeric, key=lengths.__getitem__)
                if named := _named(columns[leader], [columns[n] for n in members]):
                    columns[leader], leaders = named, leaders | dict.fromkeys(members, leader)
            seed, bits, tried = [], 0.0, tried.union(members)
    return leaders


def _joined(columns: list[Keyed], rows: slice) -> Codes:
    """Numbers the rows by a hash of their codes."""
    hashes = np.zeros(len(columns[0].codes[rows]), np.int64)
    for column in columns:
        hashes = (hashes + column.codes[rows]) * _STIR
    return numbered(hashes)[1]


def _members(columns: list[Keyed], seed: list[int], candidates: list[int]) -> list[int]:
    """Those that hardly differ between rows that agree in the seed."""
    groups = _joined([columns[n] for n in seed], slice(_SAMPLE))
    latest = np.empty(len(groups), np.int64)
    latest[groups] = rows = np.arange(len(groups))
    rows = rows[latest.take(groups) > rows + 1]
    if 8 * len(rows) < len(groups):
        return []
    rows = rows[:: len(rows) // 512 + 1]
    trios = np.stack([rows, latest.take(groups.take(rows)), rows[::-1]])
    codes = np.array([columns[n].codes.take(trios) for n in candidates])
    within, between = ((codes[:, 0] != codes[:, other]).sum(1) for other in (1, 2))
    return [n for n, agrees in zip(candidates, 10 * within < between, strict=True) if agrees]


def _named(leader: Keyed, members: list[Keyed]) -> Keyed | None:
    groups = _joined(members, slice(None))
    pairs, codes = numbered(groups * np.int64(leader.size + 1) + leader.codes)
    if not 2 * max(each.size for each in members) < len(pairs) < _MOST_GROUPS * len(codes):
        return None
    own, codes = (pairs % (leader.size + 1)).astype(np.int32), codes + np.int32(1)
    values, misses = (each if each is None else by_rows(each, own) for each in leader[1:3])
    return Keyed(leader.form, values, misses, codes, len(own), tally(codes, len(own) + 1))
