"""From the findings to a list of pieces."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning import kinds
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import CHUNK, LEVELS, Level
from mixcode.models.bytes.planning.noise import CELL, PURE, grade_noise, runs
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.v1.parts import COPY, FIRST_PLAN, MAX_PLANS, STORED, PartPlan, Piece
from mixcode.models.bytes.v1.plan import Plan
from mixcode.plugin import find_repeats

_SPAN, _SECTION = 16, 2  # chunks that share a structure; among the tables of an ARM64 program
_CELLS = CHUNK // CELL
_MOSTLY_NOISE = 0.9
_WORTH_A_STRUCTURE = 4  # chunks
_WORTH_A_PLAN = 32  # bytes
_SHORTEST_COPY = 4096  # the mixer passes a shorter repeat about as fast, and learns from it
_SHORTEST_IN_NOISE = 48


def cut(
    data: NDArray[np.uint8], level: Level, known: dict[ByteStructure, Plan] | None = None
) -> PartPlan:
    """Pieces that cover the data, the plans that they name, and the tables that those need. `known`
    has the plans of a stream so far. It gains the new ones, which can code any byte."""
    if len(data) < _WORTH_A_PLAN:
        return PartPlan([Piece(STORED, len(data))])
    grades = grade_noise(data)
    noisy, streaming = grades > 0, known is not None
    if noisy.mean() > _MOSTLY_NOISE and not streaming:  # effort would hardly save a byte
        level = LEVELS[1]
    known = {} if known is None else known
    by_chunk = find_structures(data, noisy)
    structures = list(dict.fromkeys([*known, *by_chunk]))[:MAX_PLANS]
    numbers = {structure: number for number, structure in enumerate(structures)}
    methods = np.repeat([FIRST_PLAN + numbers.get(each, 0) for each in by_chunk], _CELLS)
    repeats = find_repeats(data, np.where(noisy, _SHORTEST_IN_NOISE, _SHORTEST_COPY)).rows
    for start, stop, *_ in repeats[np.diff(repeats)[:, 0] > CELL].tolist():
        echo = slice(start // CELL, stop // CELL + 5)  # which the copy alone explains
        grades[echo] = PURE * noisy[echo]
    methods = np.where(grades == PURE, STORED, methods[: len(noisy)])
    pieces = list(_pieces(len(data), methods, repeats))

    counts, start = np.zeros((FIRST_PLAN + len(structures), 256), np.int64), 0
    for piece in pieces:
        if piece.method >= FIRST_PLAN:
            kinds.count_bytes(data[start : piece.stop], counts[piece.method])
        start = piece.stop
    for structure, seen in zip(structures, counts[FIRST_PLAN:], strict=True):
        if structure not in known:
            known[structure] = choose_plan(level, structure, seen + streaming)
    return PartPlan(pieces, list(known.values()), level.sizes(int(counts.sum())))


def find_structures(data: NDArray[np.uint8], noisy: NDArray[np.bool]) -> list[ByteStructure]:
    """One for each chunk, and few enough distinct ones."""
    broad, structures = kinds.broad_kinds(data, noisy), []
    has_arm64 = Kind.ARM64 in broad
    for start, stop in runs(broad):
        in_program = broad[start] == Kind.BINARY and has_arm64
        spans = -(-(stop - start) // (_SECTION if in_program else _SPAN))
        edges = [start + (stop - start) * edge // spans for edge in range(spans + 1)]
        found = [_structure(data, noisy, Kind(broad[start]), *span) for span in pairwise(edges)]
        for index, (first, last) in enumerate(pairwise(edges)):
            near = found[max(index - 2, 0) : index + 3]
            structures += [max([found[index], *near], key=near.count)] * (last - first)
    special = Counter(structure for structure in structures if structure.kind > Kind.ARM64)
    least, room = min(_WORTH_A_STRUCTURE, len(structures)), MAX_PLANS - 3 - has_arm64
    kept = [structure for structure, chunks in special.most_common(room) if chunks >= least]
    pairs = zip(structures, broad.tolist(), strict=True)
    return [found if found in kept else ByteStructure(Kind(kind)) for found, kind in pairs]


def _structure(
    data: NDArray[np.uint8], noisy: NDArray[np.bool], kind: Kind, first: int, last: int
) -> ByteStructure:
    if kind >= Kind.X86 or noisy[first * _CELLS : last * _CELLS].mean() > 0.5:
        return ByteStructure(kind)
    span = data[first * CHUNK : last * CHUNK]
    return kinds.text_structure(span) if kind == Kind.TEXT else kinds.binary_structure(span)


def _pieces(size: int, methods: np.ndarray, repeats: np.ndarray) -> Iterator[Piece]:
    """The repeats, and between them the runs of cells with one method."""
    stretches = (Piece(int(methods[start]), stop * CELL) for start, stop in runs(methods))
    stretch, done = next(stretches), 0
    for start, stop, _, offset in [*repeats.tolist(), (size, size, 0, size)]:
        while done < start:
            while stretch.stop <= done:
                stretch = next(stretches)
            done = min(stretch.stop, start)
            yield Piece(stretch.method, done)
        if offset < start:
            yield Piece(COPY, stop, start - offset)
            done = stop
