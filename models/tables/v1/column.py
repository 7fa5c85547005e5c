"""Starts the compiled walk on a column or a block, and codes the parts that it leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mixcode.entropy.rans.code import Coding
from mixcode.entropy.reader import joined_reader
from mixcode.models.tables.v1 import cells as at
from mixcode.models.tables.v1 import floats, forms, walk
from mixcode.models.tables.v1.cells import CODES, ENTRIES, MISSES, VALUES, WAY, Block, Keys
from mixcode.models.tables.v1.codes import LOOKED_UP, MIXED, CodesPlan
from mixcode.models.tables.v1.forms import Form
from mixcode.models.tables.v1.lists import LISTED, MIXING, TEXT, ListCoder
from mixcode.models.tables.v1.parents import Fit, ranks_of
from mixcode.protocol.leaves import Leaf, Wanted

_NO_LIMIT = 1 << 62
_FLOAT_WIDTHS = {forms.FLOAT32: 4, forms.FLOAT64: 8}


@dataclass
class ColumnPlan:
    """The defaults are the blanks that a reader fills."""

    form: Form = field(default_factory=Form)
    size: int = 0  # of the values
    values: Any = None  # keys, or strings
    listing: int = LISTED  # for strings, whether they go by the fast code
    misses: Keys | None = None
    miss_listing: int = LISTED
    dictionary: bool = False
    codes: CodesPlan = field(default_factory=CodesPlan)
    fit: Fit | None = None
    subtracts: bool = False  # the values are what the fit leaves; or else it is only a guess
    summed: bool = False  # they are steps from the last row that is not null
    as_floats: bool = False  # the keys are places among all floats, and go as those floats


def write_column(lists: ListCoder, block: Block, number: int, plan: ColumnPlan) -> None:
    """Its cells have its count and its parents already."""
    _describe(block, number, plan)
    with Coding(False) as coder:
        while part := walk.advance(lists.channel, coder, block.table, number):
            if part == VALUES and plan.form.kind == forms.STRINGS:
                lists.strings(plan.values, plan.size, _NO_LIMIT, bool(plan.listing))
            else:
                _code_part(lists, block, number, part, plan.codes)


def _describe(block: Block, number: int, plan: ColumnPlan) -> None:
    cells, codes = block.table[number], plan.codes
    given = plan.dictionary, plan.misses is not None, plan.fit is not None
    options = *given, plan.subtracts, plan.summed, plan.as_floats
    flags = sum(flag << place for place, flag in enumerate(options))
    absent = plan.size if plan.dictionary else cells[at.COUNT] - plan.size
    cells[at.FLAGS : at.SIZE] = flags, absent, *plan.form[:5], codes.method, codes.parent
    if plan.fit:
        cells[at.FIT_FIELDS] = len(fields := plan.fit.fields)
        cells[at.FIT :][: len(fields)] = fields
    parts: dict[int, Any] = {at.PATTERN: (plan.form.pattern, LISTED)}
    parts[MISSES] = plan.misses, plan.miss_listing
    parts[VALUES] = None if plan.form.kind == forms.STRINGS else plan.values, plan.listing
    if codes.method == LOOKED_UP:
        parts |= {at.LENGTHS: (codes.lengths, LISTED), at.PLACES: (codes.places, LISTED)}
    part, codes = (ENTRIES, codes.entries) if codes.method == LOOKED_UP else (CODES, codes)
    parts[part] = codes.codes, MIXING if codes.method == MIXED else codes.listing
    for part, (array, way) in parts.items():
        if array is not None:
            dtype = np.int32 if part in (at.PLACES, ENTRIES, CODES) else np.int64
            block.give(number, part, array.astype(dtype, copy=False))
            cells[part + WAY] = way


def read_columns(
    wanted: Sequence[Wanted], room: int, memory_limit: int, take: Callable[..., None]
) -> list[tuple[int, int]]:
    block, number, blank = Block(len(wanted)), 0, CodesPlan(entries=CodesPlan())
    channel, spans = joined_reader([each.message for each in wanted], memory_limit)
    table, lists, strings = block.table, ListCoder(channel), None
    table[:, : at.IS_PARENT] = [each[:4] + span for each, span in zip(wanted, spans, strict=True)]
    for cells, each in zip(table, wanted, strict=True):
        at.set_parents(cells, each.parents)
    table[[parent for each in wanted for parent in each.parents], at.IS_PARENT] = 1
    with Coding(True) as coder:
        while (number := walk.read_on(channel, coder, table, number)) < len(table):
            part, is_text = table.item(number, at.WAITING), table[number, VALUES + WAY] == TEXT
            if part == at.ROWS:
                values: Any = strings if is_text else forms.printed(block, number)
                take(number, Leaf(values, block.part(number, CODES)), table.item(number, at.NULLS))
            elif part == VALUES and is_text:
                strings = lists.strings(None, table.item(number, at.SIZE), room, False)
            else:
                _code_part(lists, block, number, part, blank)
    found = table[:, [at.NULLS, at.KIND]].tolist()
    return [(nulls, _FLOAT_WIDTHS.get(kind, 0)) for nulls, kind in found]


def _code_part(lists: ListCoder, block: Block, number: int, part: int, plan: CodesPlan) -> None:
    cells = block.table[number]
    _, count, width, way = cells[part : part + WAY + 1].tolist()
    if part == at.RANKS:
        ranks_of(block, cells.item(at.PARENT))
        return
    if way == MIXING:
        from mixcode.models.tables.v1.mixing import mix  # level 0 stops sooner without

        coded = mix(lists, block, number, part, plan.entries if part == ENTRIES else plan)
    else:
        as_floats = part == VALUES and cells[at.FLAGS] & at.AS_FLOATS
        coded = np.zeros(count, f"f{width}" if as_floats else f"i{width}")
        if not lists.channel.reading:
            given = block.part(number, part)
            coded[:] = floats.floats_of(given, floats.BITS, 0, width) if as_floats else given
        lists.by_array_model(coded, way)
    if lists.channel.reading:
        block.give(number, part, coded)
