"""From the findings to a list of pieces."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.levels import LEVELS, Level
from mixcode.models.bytes.pieces import COPY, FIRST_PLAN, MOST_PLANS, STORED, Piece
from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.survey import kinds
from mixcode.models.bytes.survey.depths import choose_depths
from mixcode.models.bytes.survey.kinds import CHUNK, Kind, Layout
from mixcode.models.bytes.survey.noise import CELL, find_noise, runs
from mixcode.models.bytes.survey.repeats import find_repeats
from mixcode.models.bytes.tables import Sizes

_SPAN = 16  # chunks that share a layout
_CELLS = CHUNK // CELL
_MOSTLY_NOISE = 0.9
_WORTH_A_LAYOUT = 4  # chunks
_WORTH_A_PLAN = 32  # bytes
_WORTH_A_TREE = 1 << 12


def cut(data: NDArray[np.uint8], level: Level) -> tuple[list[Piece], list[Plan], Sizes]:
    """Pieces that cover the data, the plans that they name, and the tables that those need."""
    if len(data) < _WORTH_A_PLAN:
        return [Piece(STORED, len(data))], [], Sizes()
    noisy = find_noise(data)
    if noisy.mean() > _MOSTLY_NOISE:  # effort on the rest would cost time and hardly save a byte
        level = LEVELS[1]
    by_chunk = find_layouts(data, noisy)
    layouts = list(dict.fromkeys(by_chunk))
    methods = np.repeat([FIRST_PLAN + layouts.index(each) for each in by_chunk], _CELLS)
    methods = np.where(noisy, STORED, methods[: len(noisy)])
    pieces = list(_pieces(len(data), methods, find_repeats(data, noisy)))

    counts, start = np.zeros((FIRST_PLAN + len(layouts), 256), np.int64), 0
    for piece in pieces:
        if piece.method >= FIRST_PLAN:
            kinds.count_bytes(data[start : piece.stop], counts[piece.method])
        start = piece.stop
    plans = [_plan(level, *pair) for pair in zip(layouts, counts[FIRST_PLAN:], strict=True)]
    return pieces, plans, level.sizes(int(counts.sum()))


def _plan(level: Level, layout: Layout, counts: NDArray[np.int64]) -> Plan:
    plan = level.plan(layout)
    if counts.sum() < _WORTH_A_TREE or (plan.x86 and not level.is_hasty):
        return plan
    counts = counts + plan.x86  # converted addresses may hold any byte
    most_steps = 1.9 if level.is_hasty else 1.7
    return replace(plan, depths=choose_depths(counts, most_steps, not level.is_hasty))


def find_layouts(data: NDArray[np.uint8], noisy: NDArray[np.bool]) -> list[Layout]:
    """One for each chunk, and few enough distinct ones."""
    broad, layouts = kinds.broad_kinds(data, noisy), []
    for start, stop in runs(broad):
        spans = -(-(stop - start) // _SPAN)
        edges = [start + (stop - start) * edge // spans for edge in range(spans + 1)]
        found = [_layout(data, noisy, Kind(broad[start]), *span) for span in pairwise(edges)]
        for index, (first, last) in enumerate(pairwise(edges)):
            near = found[max(index - 2, 0) : index + 3]
            layouts += [max([found[index], *near], key=near.count)] * (last - first)
    special = Counter(layout for layout in layouts if layout.kind > Kind.X86)
    least = min(_WORTH_A_LAYOUT, len(layouts))
    kept = [layout for layout, chunks in special.most_common(MOST_PLANS - 3) if chunks >= least]
    pairs = zip(layouts, broad.tolist(), strict=True)
    return [layout if layout in kept else Layout(Kind(kind)) for layout, kind in pairs]


def _layout(
    data: NDArray[np.uint8], noisy: NDArray[np.bool], kind: Kind, first: int, last: int
) -> Layout:
    if kind == Kind.X86 or noisy[first * _CELLS : last * _CELLS].mean() > 0.5:
        return Layout(kind)
    span = data[first * CHUNK : last * CHUNK]
    return kinds.text_layout(span) if kind == Kind.TEXT else kinds.binary_layout(span)


def _pieces(size: int, methods: NDArray[Any], repeats: NDArray[Any]) -> Iterator[Piece]:
    """The repeats, and between them the runs of cells with one method."""
    stretches = (Piece(int(methods[start]), stop * CELL) for start, stop in runs(methods))
    stretch, done = next(stretches), 0
    for start, stop, distance in [*repeats.tolist(), (size, size, 0)]:
        while done < start:
            while stretch.stop <= done:
                stretch = next(stretches)
            done = min(stretch.stop, start)
            yield Piece(stretch.method, done)
        if distance:
            yield Piece(COPY, stop, distance)
            done = stop
