"""Which bytes are copied, which are coded together, under what filter, and in what way."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import compiled
from mixcode.models.bytes.model import ByteModel
from mixcode.models.bytes.planning import kinds as survey
from mixcode.models.bytes.planning.cutting import find_structures
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import CHUNK
from mixcode.models.bytes.planning.noise import find_noise, runs
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.fast_bytes.planning.burrows_wheeler import estimate_bits, transform
from mixcode.models.fast_bytes.planning.parsing import Parser
from mixcode.models.fast_bytes.planning.sections import cluster_cells
from mixcode.models.fast_bytes.v1 import code
from mixcode.models.fast_bytes.v1.burrows_wheeler import LONGEST, code_sorted
from mixcode.models.fast_bytes.v1.code import CELL, COLUMNS, PLAIN, STORED, X86, Grouping
from mixcode.models.fast_bytes.v1.columns import MAX_COLUMNS, Dialect, dealt
from mixcode.models.fast_bytes.v2.code import KEPT, LEARNED, MATCHED, SORTED, code_matches
from mixcode.models.survey.periods import find_period
from mixcode.models.survey.trials import coded_bits
from mixcode.plugin import Copies, find_repeats

_SHORTEST_COPY = 256
_SHORTEST_IN_CODE = 8192  # a copy shifts the addresses that the x86 filter makes after it
_WORTH_A_GROUP = 64  # cells
_LARGEST_GROUP = LONGEST // CELL
_SAMPLE = 1 << 14
_WORTH_A_COLUMN = 20_000  # bytes, on average
_BINARY, _ARM64 = -1, -2  # these and all below are plain too, but each is transformed apart
_METHODS = {Kind.BINARY: _BINARY, Kind.X86: X86, Kind.ARM64: _ARM64}  # and otherwise plain
_WORTH_SECTIONS, _WORTH_A_SECTION = 768, 16  # cells
_EXCERPTS = 4

_WORTH_TABLES = 8192  # bytes
_TRIED_SHARE, _MOST_TRIED = 64, 1 << 16
_LARGE, _TABLES = 1 << 22, 800  # bytes; bits that tables add to a sample
# Beyond a sample, sorting gains more in large groups, and matches in a program's other sections.
# The range of matched over sorted length that takes a larger sample, and the limit for that one.
_IF_LARGE, _IN_PROGRAMS, _OTHERWISE = (0.88, 1, 0.96), (0.99, 1.08, 1.03), (0.88, 1, 1)
_NEAR, _LONG = 1 << 16, 1024
_FEW_COPIES, _UNSEEN, _LONGEST_PERIOD = 16, 800, 1 << 19  # an excerpt shows no unseen period


class FastBytePlanner:
    for_noise = STORED
    has_code = False  # in the last part
    transform = staticmethod(transform)

    def copies(self, data: Bytes) -> Copies:
        kinds = survey.broad_kinds(data, np.zeros(len(data) // CELL + 1, bool))
        self.has_code = Kind.X86 in kinds or Kind.ARM64 in kinds
        return find_repeats(data, np.where(kinds == Kind.X86, _SHORTEST_IN_CODE, _SHORTEST_COPY))

    def dialect(self, data: Bytes) -> Dialect:
        return _dialect(data, survey.text_structure(data).delimiter)

    def group(self, literals: Bytes) -> Grouping:
        if len(literals) < code.SHORTEST_TRANSFORMED:
            return Grouping([self.for_noise if len(literals) else STORED], [])
        kinds = _kinds(literals)
        methods: list[int] = []
        groups = np.zeros(len(kinds), np.int64)
        for kind in np.unique(kinds).tolist():
            (cells,) = np.nonzero(kinds == kind)
            for share in np.array_split(cells, -(-len(cells) // _LARGEST_GROUP)):
                groups[share] = len(methods)
                methods.append(PLAIN if kind < 0 else kind or self.for_noise)
        spans = [(int(groups[start]), stop - start) for start, stop in runs(groups)]
        return Grouping(methods, spans)


def excerpts(items: np.ndarray, count: int) -> np.ndarray:
    """About so many, from the middles of a few equal stretches."""
    length = count // _EXCERPTS + 1
    stretches = np.array_split(items, _EXCERPTS)
    return np.concatenate([each[max(len(each) - length, 0) // 2 :][:length] for each in stretches])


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
            sample = cells[excerpts(members, min(len(members), 400) // 16)].ravel()
            kind = _METHODS.get(survey.broad_kinds(sample, np.zeros(len(members), bool))[0], PLAIN)
            if kind == _BINARY:
                kind = _differenced(sample, survey.binary_structure(sample).stride)
            kinds[clusters == cluster] = _ARM64 - 1 - cluster if kind == _BINARY else kind
    return kinds


def _method(data: Bytes, structure: ByteStructure, by_chunk: list[ByteStructure]) -> int:
    if structure.kind != Kind.TABLE and not structure.stride:
        return _METHODS.get(structure.kind, PLAIN)
    chunks = [index for index, each in enumerate(by_chunk) if each == structure]
    starts = dict.fromkeys(chunks[len(chunks) * n // 8] * CHUNK for n in (1, 3, 5, 7))
    sample = np.concatenate([data[start:][: _SAMPLE // len(starts)] for start in starts])
    if structure.kind == Kind.TABLE:
        return COLUMNS if _pays_to_deal(sample, structure.delimiter, len(chunks) * CHUNK) else PLAIN
    return _differenced(sample, structure.stride)


def _differenced(sample: Bytes, stride: int) -> int:
    """It must pay well, since matches take differences too."""
    method = code.FIRST_STRIDE + stride - 1
    pays = stride and estimate_bits(code.filtered(sample, method)) < 0.85 * estimate_bits(sample)
    return method if pays else _BINARY


def _dialect(data: Bytes, delimiter: int) -> Dialect:
    lines = data[len(data) // 2 :][:CHUNK].tobytes().split(b"\n")
    counts = sorted(line.count(delimiter) for line in lines)
    return Dialect(delimiter, min(counts[len(counts) // 2] + 1, MAX_COLUMNS))


def _pays_to_deal(sample: Bytes, delimiter: int, size: int) -> bool:
    dialect = _dialect(sample, delimiter)
    if dialect.columns < 2 or size < _WORTH_A_COLUMN * dialect.columns:
        return False
    bits = sum(estimate_bits(each) for each in dealt(sample, dialect).each if len(each))
    return bits < estimate_bits(sample)


class WayPlanner(FastBytePlanner):
    """For version 2, which may also match, learn or keep what version 1 sorts."""

    for_noise = PLAIN  # it may yet repeat
    plan_part = staticmethod(ByteModel(1).plan_part)

    def copies(self, data: Bytes) -> Copies:
        """None that is near and short, nor any of the many that would fragment a period."""
        start, stop, _, offset = (rows := super().copies(data).rows).T
        if len(rows) > _FEW_COPIES and 0 < _period(data) < min(_LONGEST_PERIOD, 256 * len(rows)):
            return Copies()
        return Copies(rows[(start - offset >= _NEAR) | (stop - start >= _LONG)])

    def parse(self, data: Bytes) -> tuple[Any, int, int]:
        parser = compiled(Parser(data, 4 if _is_binary(data) else 1))  # text has no wide numbers
        return parser.sequences, parser.parse(), parser.depth

    def way(self, data: Bytes) -> int:
        if len(data) < _WORTH_TABLES:
            return LEARNED
        if _UNSEEN < _period(data) < _LONGEST_PERIOD:
            return MATCHED
        size = min(max(len(data) // _TRIED_SHARE, _WORTH_TABLES), _MOST_TRIED)
        by_sorting, by_matches = _lengths(excerpts(data, size))
        if min(by_sorting, by_matches) >= 8 * size:
            return MATCHED if _echoes(data) else KEPT
        usual = _IN_PROGRAMS if self.has_code and _is_binary(data) else _OTHERWISE
        low, high, limit = _IF_LARGE if len(data) > _LARGE else usual
        if low * by_sorting < by_matches < high * by_sorting + _TABLES:
            by_sorting, by_matches = _lengths(excerpts(data, 4 * size))
        return MATCHED if by_matches < limit * by_sorting else SORTED


def _is_binary(data: Bytes) -> bool:
    return bool(np.mean(data[::61] - 1 < 8) > 0.01)


def _period(data: Bytes) -> int:
    """Of the whole, or 0. It looks from two places, since one may be a common phrase or a spot."""
    words = np.frombuffer(data.data.toreadonly(), np.int32, len(data) // 4)  # one kernel for all
    lag = 4 * max(find_period(each, 0.85) for each in (words, words[len(words) // 7 :]))
    return lag if lag and np.mean(data[lag::61] == data[:-lag:61]) > 0.9 else 0


def _lengths(sample: Bytes) -> list[int]:
    codes = code_sorted, code_matches
    return [coded_bits(partial(each, planner=WayPlanner()), sample) for each in codes]


def _echoes(data: Bytes) -> bool:
    """Whether over 0.3% of the words repeat, of those that start with one of eight bytes."""
    words = np.ndarray((len(data) - 7,), "<i8", data, strides=(1,))[data[:-7] & 31 == 0]
    return 1000 * len(np.unique(words)) < 997 * len(words)
