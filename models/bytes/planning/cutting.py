"""From the findings to a list of pieces."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning import kinds
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import CHUNK, LEVELS, Level
from mixcode.models.bytes.planning.noise import CELL, find_noise, runs
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.planning.repeats import find_repeats
from mixcode.models.bytes.v1.parts import PartPlan
from mixcode.models.bytes.v1.pieces import COPY, FIRST_PLAN, MOST_PLANS, STORED, Piece

_SPAN = 16  # chunks that share a structure
_CELLS = CHUNK // CELL
_MOSTLY_NOISE = 0.9
_WORTH_A_STRUCTURE = 4  # chunks
_WORTH_A_PLAN = 32  # bytes


def cut(data: NDArray[np.uint8], level: Level) -> PartPlan:
    """Pieces that cover the data, the plans that they name, and the tables that those need."""
    if len(data) < _WORTH_A_PLAN:
        return PartPlan([Piece(STORED, len(data))])
    noisy = find_noise(data)
    if noisy.mean() > _MOSTLY_NOISE:  # effort on the rest would cost time and hardly save a byte
        level = LEVELS[1]
    by_chunk = find_structures(data, noisy)
    structures = list(dict.fromkeys(by_chunk))
    methods = np.repeat([FIRST_PLAN + structures.index(each) for each in by_chunk], _CELLS)
    methods = np.where(noisy, STORED, methods[: len(noisy)])
    pieces = list(_pieces(len(data), methods, find_repeats(data, noisy)))

    counts, start = np.zeros((FIRST_PLAN + len(structures), 256), np.int64), 0
    for piece in pieces:
        if piece.method >= FIRST_PLAN:
            kinds.count_bytes(data[start : piece.stop], counts[piece.method])
        start = piece.stop
    plans = [
        choose_plan(level, *pair) for pair in zip(structures, counts[FIRST_PLAN:], strict=True)
    ]
    return PartPlan(pieces, plans, level.sizes(int(counts.sum())))


def find_structures(data: NDArray[np.uint8], noisy: NDArray[np.bool]) -> list[ByteStructure]:
    """One for each chunk, and few enough distinct ones."""
    broad, structures = kinds.broad_kinds(data, noisy), []
    for start, stop in runs(broad):
        spans = -(-(stop - start) // _SPAN)
        edges = [start + (stop - start) * edge // spans for edge in range(spans + 1)]
        found = [_structure(data, noisy, Kind(broad[start]), *span) for span in pairwise(edges)]
        for index, (first, last) in enumerate(pairwise(edges)):
            near = found[max(index - 2, 0) : index + 3]
            structures += [max([found[index], *near], key=near.count)] * (last - first)
    special = Counter(structure for structure in structures if structure.kind > Kind.X86)
    least = min(_WORTH_A_STRUCTURE, len(structures))
    kept = [
        structure for structure, chunks in special.most_common(MOST_PLANS - 3) if chunks >= least
    ]
    pairs = zip(structures, broad.tolist(), strict=True)
    return [
        structure if structure in kept else ByteStructure(Kind(kind)) for structure, kind in pairs
    ]


def _structure(
    data: NDArray[np.uint8], noisy: NDArray[np.bool], kind: Kind, first: int, last: int
) -> ByteStructure:
    if kind == Kind.X86 or noisy[first * _CELLS : last * _CELLS].mean() > 0.5:
        return ByteStructure(kind)
    span = data[first * CHUNK : last * CHUNK]
    return kinds.text_structure(span) if kind == Kind.TEXT else kinds.binary_structure(span)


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
