"""The plan for a kind of data at a level: its contexts, learning rates and tree."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mixcode.models.bytes.planning.depths import choose_depths
from mixcode.models.bytes.planning.kinds import ByteStructure, Kind
from mixcode.models.bytes.planning.levels import Level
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
    plan = _settings(level, structure)
    if counts.sum() < _WORTH_A_TREE or (plan.x86 and not level.favours_speed):
        return plan
    counts = counts + plan.x86  # converted addresses may hold any byte
    most_steps = 1.9 if level.favours_speed else 1.7
    return replace(plan, depths=choose_depths(counts, most_steps, not level.favours_speed))


def _settings(level: Level, structure: ByteStructure) -> Plan:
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
        x86=structure.kind == Kind.X86,
        delimiter=structure.delimiter,
        stride=4 if structure.kind == Kind.ARM64 else structure.stride,
        width=structure.width,
    )
