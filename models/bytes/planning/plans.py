"""The plan for a kind of data at a level: its contexts, learning rates and tree."""

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import Level
from mixcode.models.bytes.v1.basics import LANES
from mixcode.models.bytes.v1.mixing.tree import NIBBLES
from mixcode.models.bytes.v1.plan import Plan

_WORTH_A_TREE = 1 << 12  # bytes

# The counted contexts, then the direct ones, most useful first. A level takes the first few.
_CONTEXTS = {
    Kind.TEXT: (
        "o3 word word2 shape8 o2 o4 nestword o6 o1 match2 above1 indirect2 wordgap",
        "shape2 o1 column shape4",
    ),
    Kind.TABLE: (
        "o3 abovecolumn fieldfirst wordgap o6 column1 shape8 field o2 around match2 fieldgap o1",
        "column shape2 field o1",
    ),
    Kind.WIDE_TEXT: ("o6 o4 o8 o12 o2 match2 o3 shape8 o5 indirect2 o1", "o2 matches shape4"),
    Kind.GENES: ("line o4 bases11 column1 o2 bases14 o3 abovecolumn", "bases3 o2 shape2 bases6"),
    Kind.BINARY: (
        "o3 o2 fourth o1 coarser o4 indirect2 skip1 word match2 skip2 o6 even",
        "o1 shape2 second shape4",
    ),
    Kind.X86: (
        "o2 odd coarser skip1 o1 o4 even skip2 match2 o3 indirect2 o6 opcodes",
        "o1 second indirect matches",
    ),
    Kind.ARM64: (
        "column2 skip1 column1 o4 above2 o3 fourth o6 odd skip2 match2 corner o8",
        "aligned column1 above matches",
    ),
    Kind.RECORDS: (
        "corner o2 trend above2 o1 planeerror column skip1 o6 match2 aligned plane o3",
        "above planeerror column second",
    ),
    Kind.SAMPLES: (
        "sample4 coarse even sample16 column1 o2 sample o4 second o1 corner above2",
        "second sample16 above",
    ),
}
_MATCHES = {Kind.GENES: (20, 12), Kind.WIDE_TEXT: (24, 10)}
_TEXTS = Kind.TEXT, Kind.TABLE, Kind.WIDE_TEXT


def choose_plan(level: Level, structure: ByteStructure, counts: NDArray[np.int64]) -> Plan:
    x86 = structure.kind == Kind.X86
    depths: tuple[int, ...] = NIBBLES
    hurried = level.flag_range > 8  # then trees have the fewest steps, whatever that costs in size
    if counts.sum() >= _WORTH_A_TREE and (hurried or not x86):
        counts = counts + x86  # converted addresses may hold any byte
        depths = choose_depths(counts, 1.9 if hurried else 1.7, not hurried)
    counted, direct = (tuple(names.split()) for names in _CONTEXTS[structure.kind])
    effort = level.text if structure.kind in _TEXTS else level.binary
    long_match, short_match = _MATCHES.get(structure.kind, (16, 5))
    slow = {Kind.GENES: 3, Kind.ARM64: -1}.get(structure.kind, 0)  # nearly random data learn slowly
    return Plan(
        counted=counted[: effort.counted],
        direct=direct[: effort.direct],
        selectors=min(effort.direct, 2),
        expected_bytes=effort.expected_bytes,
        history_length=effort.history_length,
        long_match=long_match if effort.expected_bytes > 1 else short_match + 1,
        short_match=short_match,
        flag_range=level.flag_range,
        error_threshold=level.error_threshold,
        weight_rate=9 - effort.counted // 4 - slow,
        bias_rate=11 - (effort.direct + 1) // 2 - slow,
        history_rate=8 - slow,
        x86=x86,
        delimiter=structure.delimiter,
        stride=4 if structure.kind == Kind.ARM64 else structure.stride,
        width=structure.width,
        depths=depths,
    )


def choose_depths(
    counts: NDArray[np.int64], most_steps: float, digits_apart: bool
) -> tuple[int, ...]:
    """The shortest code of up to three steps, or nibbles if it needs over `most_steps` a byte."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    in_one_step = len(order)
    if digits_apart:  # the mixer can then weigh a context on "a digit" apart from on which
        digits = np.isin(order, list(b"0123456789"))
        others, in_one_step = order[~digits], int((~digits).sum())
        order = np.r_[others[:LANES], order[digits], others[LANES:]]
    covered = np.r_[0, np.cumsum(counts[order])]
    ones = np.arange(min(LANES, in_one_step) + 1)
    # Of 4,096 codes of three steps, a byte takes 256, 16 or 1.
    twos = np.minimum((4096 - 255 * ones - len(order)) // 15, len(order) - ones)
    ones, twos = ones[twos >= 0], twos[twos >= 0]
    steps = 3 * covered[-1] - covered[ones] - covered[ones + twos]
    best = np.argmin(steps)
    if steps[best] > most_steps * covered[-1]:
        return NIBBLES
    depths = np.zeros(256, np.int64)
    depths[order] = 3
    depths[order[: ones[best] + twos[best]]] = 2
    depths[order[: ones[best]]] = 1
    return tuple(depths.tolist())
