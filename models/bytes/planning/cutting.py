"""From the findings to a list of pieces, for a part or for a stream."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning import kinds
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import CHUNK, LEAST_EXPECTED, LEVELS, Level
from mixcode.models.bytes.planning.noise import CELL, PURE, grade_noise, runs
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.v1 import parts
from mixcode.models.bytes.v1.parts import COPY, FIRST_PLAN, MAX_PLANS, STORED, Part, PartPlan, Piece
from mixcode.models.bytes.v1.plan import Plan
from mixcode.models.survey.numbering import tally
from mixcode.plugin import find_repeats

_SPAN, _SECTION = 16, 2  # chunks that share a structure; among the tables of an ARM64 program
_CELLS = CHUNK // CELL
_MOSTLY_NOISE = 0.9
_WORTH_A_STRUCTURE = 4  # chunks
_WORTH_A_PLAN = 32  # bytes
_SHORTEST_COPY = 4096  # the mixer passes a shorter repeat about as fast, and learns from it
_SHORTEST_IN_NOISE = 48
_WORTH_CUTTING = 1 << 12  # bytes in a call
_FIRST_REVIEW = 1 << 12  # bytes of short calls, after which their kind is looked at
_RECENT = 1 << 16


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
            counts[piece.method] += tally(data[start : piece.stop], 256)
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


class StreamingPlanner:
    """For a stream, whose calls may be far too short to tell their kind."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._known: dict[ByteStructure, Plan] = {}
        self._review = _FIRST_REVIEW

    def __call__(self, part: Part, stop: int) -> PartPlan | None:
        start = part.done
        if not start:
            self._known, self._review = {}, _FIRST_REVIEW
        if stop - start >= _WORTH_CUTTING:
            found = cut(part.data[start:stop], self._level, self._known).pieces
            pieces = [piece._replace(stop=start + piece.stop) for piece in found]
        elif part.method is None or stop >= self._review:
            pieces = [Piece(self._method(part, stop), stop)]
        else:
            return None
        sizes = self._level.sizes(min(max(2 * stop, LEAST_EXPECTED), parts.PART_SIZE))
        return PartPlan(pieces, list(self._known.values()), sizes)

    def _method(self, part: Part, stop: int) -> int:
        """By the recent bytes, if there are enough."""
        if stop >= self._review:
            self._review = stop + min(3 * stop, 16 * _RECENT)
            recent = part.data[max(stop - _RECENT, 0) : stop]
            methods = [piece.method for piece in cut(recent, self._level, self._known)[0]]
            if mixed := [method for method in methods if method >= FIRST_PLAN]:
                return mixed[-1]
        if not self._known:
            text = ByteStructure(Kind.TEXT)
            self._known[text] = choose_plan(self._level, text, np.ones(256, np.int64))
        return part.method or FIRST_PLAN
