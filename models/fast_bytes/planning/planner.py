"""Which bytes are copied, which are sorted together, and under what filter."""

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning.cutting import find_structures
from mixcode.models.bytes.planning.kinds import (
    ByteStructure,
    Kind,
    binary_structure,
    broad_kinds,
    text_structure,
)
from mixcode.models.bytes.planning.levels import CHUNK
from mixcode.models.bytes.planning.noise import find_noise, runs
from mixcode.models.fast_bytes.planning.burrows_wheeler import estimate_bits, transform
from mixcode.models.fast_bytes.planning.sections import cluster_cells
from mixcode.models.fast_bytes.v1.burrows_wheeler import LONGEST
from mixcode.models.fast_bytes.v1.code import (
    CELL,
    COLUMNS,
    FIRST_STRIDE,
    PLAIN,
    SHORTEST_TRANSFORMED,
    STORED,
    X86,
    Grouping,
    filtered,
)
from mixcode.models.fast_bytes.v1.columns import MAX_COLUMNS, Dialect, dealt
from mixcode.models.fast_bytes.v1.move_to_front import Bytes
from mixcode.plugin import Copies, find_repeats

_SHORTEST_COPY = 256
_SHORTEST_IN_CODE = 8192  # a copy shifts the addresses that the x86 filter makes after it
_WORTH_A_GROUP = 64  # cells
_LARGEST_GROUP = LONGEST // CELL
_SAMPLE = 1 << 15
_WORTH_A_COLUMN = 20_000  # bytes, on average
_SAMPLE_BIAS = 0.004  # for each column, since short ones look dearer than they are
_BINARY, _ARM64 = -1, -2  # these and all below are plain too, but each is transformed apart
_PROGRAMS = {Kind.X86: X86, Kind.ARM64: _ARM64}
_WORTH_SECTIONS, _WORTH_A_SECTION = 768, 16  # cells
_SHORTEST_GAP = 16  # cells; a gap in code shifts addresses too
_EXCERPTS, _TRIED_SHARE = 4, 16


class FastBytePlanner:
    transform = staticmethod(transform)

    def copies(self, data: Bytes) -> Copies:
        code = broad_kinds(data, np.zeros(len(data) // CELL + 1, bool)) == Kind.X86
        return find_repeats(data, np.where(code, _SHORTEST_IN_CODE, _SHORTEST_COPY))

    def dialect(self, data: Bytes) -> Dialect:
        return _dialect(data, text_structure(data).delimiter)

    def group(self, literals: Bytes) -> Grouping:
        if len(literals) < SHORTEST_TRANSFORMED:
            return Grouping([STORED], [])
        kinds = _kinds(literals)
        methods: list[int] = []
        groups = np.zeros(len(kinds), np.int64)
        for kind in np.unique(kinds).tolist():
            (cells,) = np.nonzero(kinds == kind)
            for share in np.array_split(cells, -(-len(cells) // _LARGEST_GROUP)):
                groups[share] = len(methods)
                methods.append(PLAIN if kind <= _BINARY else kind)
        return Grouping(
            methods, [(int(groups[start]), stop - start) for start, stop in runs(groups)]
        )


def _kinds(data: Bytes) -> NDArray[np.int64]:
    """A method for each cell."""
    noisy = find_noise(data)
    by_chunk = find_structures(data, noisy)
    methods = {each: _method(data, each, by_chunk) for each in dict.fromkeys(by_chunk)}
    kinds = np.repeat([methods[each] for each in by_chunk], CHUNK // CELL)[: len(noisy)]
    names, counts = np.unique(kinds, return_counts=True)
    kinds[np.isin(kinds, names[counts < _WORTH_A_GROUP])] = names[counts.argmax()]
    if (X86 in kinds or _ARM64 in kinds) and len(kinds) >= _WORTH_SECTIONS:
        undecided = np.isin(kinds, (PLAIN, _BINARY, X86, _ARM64))
        kinds = np.where(undecided, _sections(data, kinds), kinds)
    return np.where(noisy, STORED, kinds)


def _sections(data: Bytes, coarse: NDArray[np.int64]) -> NDArray[np.int64]:
    """Finer methods, for the cells of programs."""
    clusters, cells = cluster_cells(data), data[: len(data) // CELL * CELL].reshape(-1, CELL)
    kinds = coarse.copy()
    for cluster in np.unique(clusters).tolist():
        (members,) = np.nonzero(clusters[: len(cells)] == cluster)
        if len(members) >= _WORTH_A_SECTION:
            length = min(len(members) // _TRIED_SHARE, _SAMPLE // CELL) // _EXCERPTS + 1
            excerpts = [
                each[len(each) // 2 :][:length] for each in np.array_split(members, _EXCERPTS)
            ]
            kind = _section_method(cells[np.concatenate(excerpts)].ravel())
            kinds[clusters == cluster] = _ARM64 - 1 - cluster if kind == _BINARY else kind
    for start, stop in runs(kinds == X86)[1:-1]:
        if stop - start < _SHORTEST_GAP:
            kinds[start:stop] = X86
    return kinds


def _section_method(sample: Bytes) -> int:
    kind = broad_kinds(sample, np.zeros(len(sample) // CELL, bool))[0]
    if kind != Kind.BINARY:
        return _PROGRAMS.get(kind, PLAIN)
    return _differenced(sample, binary_structure(sample).stride)


def _differenced(sample: Bytes, stride: int) -> int:
    method = FIRST_STRIDE + stride - 1
    pays = stride and estimate_bits(filtered(sample, method)) < estimate_bits(sample)
    return method if pays else _BINARY


def _method(data: Bytes, structure: ByteStructure, by_chunk: list[ByteStructure]) -> int:
    if structure.kind in _PROGRAMS:
        return _PROGRAMS[structure.kind]
    if structure.kind != Kind.TABLE and not structure.stride:
        return _BINARY if structure.kind == Kind.BINARY else PLAIN
    chunks = [index for index, each in enumerate(by_chunk) if each == structure]
    starts = dict.fromkeys(chunks[len(chunks) * n // 8] * CHUNK for n in (1, 3, 5, 7))
    sample = np.concatenate([data[start:][: _SAMPLE // len(starts)] for start in starts])
    if structure.kind == Kind.TABLE:
        return COLUMNS if _pays_to_deal(sample, structure.delimiter, len(chunks) * CHUNK) else PLAIN
    return _differenced(sample, structure.stride)


def _dialect(data: Bytes, delimiter: int) -> Dialect:
    lines = data[len(data) // 2 :][:CHUNK].tobytes().split(b"\n")
    counts = sorted(line.count(delimiter) for line in lines)
    return Dialect(delimiter, min(counts[len(counts) // 2] + 1, MAX_COLUMNS))


def _pays_to_deal(sample: Bytes, delimiter: int, size: int) -> bool:
    dialect = _dialect(sample, delimiter)
    if dialect.columns < 2 or size < _WORTH_A_COLUMN * dialect.columns:
        return False
    bits = sum(estimate_bits(each) for each in dealt(sample, dialect).each if len(each))
    return bits < estimate_bits(sample) * (1 + _SAMPLE_BIAS * dialect.columns)
