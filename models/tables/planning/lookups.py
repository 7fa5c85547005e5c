"""For each of a parent's values, the list of the codes that occur with it. Codes that are about as
common stay in order, which makes a list cheaper."""

import numpy as np

from mixcode.models.survey.numbering import tally
from mixcode.models.tables.planning.costs import entropy
from mixcode.models.tables.planning.forms import numbered
from mixcode.models.tables.v1.cells import Codes, Keys
from mixcode.models.tables.v1.codes import FEW_LISTS, LOOKED_UP, CodesPlan
from mixcode.protocol.leaves import by_rows

_TRIED = 2048  # rows, before all


def as_function(codes: Codes, lists: Codes, total: int) -> CodesPlan | None:
    """If no list has two entries. The plan's entries are still plain codes."""
    entries = np.full(total, -1, np.int32)
    for rows in slice(_TRIED), slice(None):
        entries[lists[rows]] = codes[rows]
        if (entries.take(lists[rows]) != codes[rows]).any():
            return None
    used = entries >= 0
    return CodesPlan(LOOKED_UP, codes, lengths=used.astype(np.int64), entries=entries[used])


def as_list(codes: Codes, counts: Keys) -> CodesPlan:
    """One for all rows."""
    entries = np.argsort(np.frexp(counts**2)[1], kind="stable")[-np.count_nonzero(counts) :]
    places = np.empty(len(counts), np.int32)
    places[entries[::-1]] = np.arange(len(entries))
    lengths, places = np.array([len(entries)]), by_rows(places, codes + np.int32(1))
    return CodesPlan(LOOKED_UP, codes, lengths=lengths, places=places, entries=entries.astype("i4"))


def as_lists(codes: Codes, size: int, lists: Codes, total: int) -> tuple[float, CodesPlan]:
    """Gives about its bits too."""
    if (cells := total * (size + 1)) > min(4 * len(codes), 2**31 - 1):
        pairs, numbers = numbered(lists * np.int64(size + 1) + codes)
    else:
        pairs, numbers = None, lists * np.int32(size + 1) + codes
    counts = tally(numbers, cells if pairs is None else len(pairs))
    used, places = counts.nonzero()[0], np.empty(len(counts), np.int32)
    (owners, entries), counts = np.divmod(used if pairs is None else pairs, size + 1), counts[used]
    order = np.argsort((owners << 6 | np.frexp(counts**2)[1]) * (size + 1) + entries)
    lengths = np.bincount(owners, minlength=total)
    places[used[order]] = lengths.cumsum().repeat(lengths) - np.arange(1, len(order) + 1)
    given = entropy(counts) - entropy(np.bincount(owners, counts).astype(np.int64))
    shared = 1 + 0.1 * (total > FEW_LISTS)  # a table that serves many lists suits none
    bits = given * shared * len(codes) + len(order) * (size.bit_length() + 3) + 2 * total
    places = by_rows(places, numbers + np.int32(1))
    entries = entries[order].astype(np.int32)
    return bits, CodesPlan(LOOKED_UP, codes, lengths=lengths, places=places, entries=entries)
