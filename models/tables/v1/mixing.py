"""Codes under the adaptive mixer: its settings, the count of each code, and each row's features."""

import numpy as np

from mixcode import compiled
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1 import mixer, neighbours
from mixcode.models.tables.v1.cells import Block, Codes, require
from mixcode.models.tables.v1.codes import NO_PARENT, VIEWS, CodesPlan, limit_of
from mixcode.models.tables.v1.lists import ListCoder
from mixcode.models.tables.v1.parents import CHANGED, EXACT, predict, ranks_of, unknown, view_of

_SLICE = 1 << 18
_MAX_BUCKET_BITS = 20


def mix(coder: ListCoder, block: Block, number: int, part: int, plan: CodesPlan) -> Codes:
    """The column's codes, or the entries of its lists, which have no parents."""
    channel, cells = coder.channel, block.table[number]
    count, size = cells.item(part + at.LENGTH), limit_of(cells)
    given = (number for parent, view in plan.views for number in (parent + 1, view))
    fields = coder.numbers(plan.order, plan.bucket_bits, *given, *plan.masks, exact=False)
    require(2 + 2 * VIEWS < len(fields) <= 2 + 2 * VIEWS + mixer.MAX_CONTEXTS)
    (order, bits), masks = fields[:2], fields[2 + 2 * VIEWS :]
    require(0 < bits <= min(count.bit_length() + 3, _MAX_BUCKET_BITS))
    counts = coder.listed(np.bincount(plan.codes, minlength=size), size)
    require(bool(counts.view(np.uint64).max() <= count == counts.sum()))
    channel.reserve((64 << bits) + 48 * count + 180 * size)

    table, groups = np.zeros((count, neighbours.FEATURES), np.int32), 0
    for feature in range(VIEWS):
        parent, view = fields[2 + 2 * feature] - 1, fields[3 + 2 * feature]
        if parent != NO_PARENT:
            require(EXACT <= view <= CHANGED and part == at.CODES)
            ranks, total = ranks_of(block, at.parent_of(cells, parent))
            table[:, feature] = view_of(ranks, total, view)
            groups = total if feature == neighbours.GROUP_BY and view == EXACT else groups
    flags = cells.item(at.FLAGS) & at.DICTIONARY + at.FITTED + at.SUBTRACTS
    if guessing := part == at.CODES and flags == at.DICTIONARY + at.FITTED:
        table[:, neighbours.GUESS] = _guesses(block, number)
    near = neighbours.Neighbours(table, size, guessing, groups)
    engine = compiled(mixer.CodeMixer(mixer.CountTree(counts), near, order, masks, bits))
    engine.tree.build()
    codes = np.zeros(count, np.int32) if channel.reading else plan.codes.copy()
    for start in range(0, count, _SLICE):
        engine.code(channel, codes, start, min(start + _SLICE, count))
    return codes


def _guesses(block: Block, number: int) -> np.ndarray:
    """The code of the key that is nearest to the fit, or else 0."""
    cells, keys = block.table[number], block.part(number, at.VALUES)
    fit = cells[at.FIT :][: cells[at.FIT_FIELDS]]
    middles = np.maximum.accumulate(keys[:-1] + (keys[1:] - keys[:-1] >> 1))
    nearest = np.searchsorted(middles, predict(block, fit, cells[at.COUNT])) + 1
    return np.where(unknown(block, fit), 0, nearest)
