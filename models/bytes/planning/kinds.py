"""Telling kinds of data apart by cheap statistics."""

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import kernel, lanes
from mixcode.models.bytes.planning.levels import CHUNK
from mixcode.models.bytes.planning.noise import CELL
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.bytes.v1.plan import NEWLINE


class Kind(enum.IntEnum):
    TEXT = 0
    BINARY = 1
    X86 = 2
    ARM64 = 3  # as the file model's step leaves it
    TABLE = 4
    GENES = 5
    RECORDS = 6
    SAMPLES = 7
    WIDE_TEXT = 8  # UTF-16


class ByteStructure(NamedTuple):
    kind: Kind
    delimiter: int = NEWLINE
    stride: int = 0
    width: int = 1


_WIDTH = 32
_DELIMITERS = b",\t;|"
_SAMPLE = 16384
_LEAST_LINES = 12
_STRIDES = 6144
_SHORTEST_ROW = 128
_PATCHES = 64
_FAR = 12  # a larger difference between two bytes says no more


@kernel
def _count_evidence(data: Any, noisy: Any, evidence: Any) -> None:
    """For each chunk, outside noise: its bytes, those that text lacks, and common instructions."""
    for start in range(0, len(data) - _WIDTH - 4, _WIDTH):
        if noisy[start // CELL]:
            continue
        chunk = start // CHUNK
        byte, after = lanes.load(data, start, _WIDTH), lanes.load(data, start + 1, _WIDTH)
        controls = lanes.count_true(((byte - 1 < 8) | (byte - 14 < 13)) & (byte != after))
        zeros = lanes.count_true((byte == 0) & (after != 0))  # these may end strings
        near = lanes.load(data, start + 4, _WIDTH) + 1 < 2
        evidence[chunk, 0] += _WIDTH
        evidence[chunk, 1] += 8 * controls + zeros
        evidence[chunk, 2] += lanes.count_true((byte == 0xE8) & near)
        evidence[chunk, 3] += lanes.count_true(byte | 2 == 0x8B)
        evidence[chunk, 4] += lanes.count_true((byte == 0xF9) & (after == 0x40))  # ARM64 loads
        evidence[chunk, 5] += lanes.count_true((byte == 0xAA) & (after < 32))  # and moves


def broad_kinds(data: Bytes, noisy: NDArray[np.bool]) -> np.ndarray:
    """Text, binary or code for each chunk, by a vote of the bytes in it and its neighbours."""
    evidence = np.zeros((-(-len(data) // CHUNK), 6), np.int64)
    _count_evidence(data, noisy, evidence)
    foreign, calls, moves, *arm64 = evidence[:, 1:].T * 1000 // np.maximum(evidence[:, 0], 1)
    binary = np.where((calls >= 1) & (moves >= 12), Kind.X86, Kind.BINARY)
    kinds = np.where(foreign < 64, Kind.TEXT, binary)
    kinds[np.minimum(*arm64) >= 2] = Kind.ARM64
    around = np.clip(np.arange(len(kinds))[:, None] + np.arange(-2, 3), 0, len(kinds) - 1)
    broad = Kind.TEXT, Kind.BINARY, Kind.X86, Kind.ARM64
    votes = [((kinds == kind) * evidence[:, 0])[around].sum(axis=1) for kind in broad]
    return np.asarray(np.argmax(votes, axis=0))


def _middle(data: Bytes) -> bytes:
    start = max(len(data) - _SAMPLE, 0) // 2
    return data[start : start + _SAMPLE].tobytes()


def text_structure(data: Bytes) -> ByteStructure:
    sample = _middle(data)
    bases = [sample.count(base) + sample.count(base + 32) for base in b"ACGT"]
    if min(bases) * 20 > len(sample) and sum(bases) * 3 > len(sample):
        return ByteStructure(Kind.GENES)
    lines = sample.split(b"\n")[1:-1]
    if len(lines) < _LEAST_LINES:
        return ByteStructure(Kind.TEXT)
    for delimiter in _DELIMITERS:
        counts = [line.count(delimiter) for line in lines]
        usual = sorted(counts)[len(counts) // 2]
        regular = sum(abs(count - usual) * 4 <= usual for count in counts)
        if usual > 1 and regular * 10 > 8 * len(lines):
            return ByteStructure(Kind.TABLE, delimiter)
    lengths = np.array([len(line) for line in lines])
    if lengths[1:][lengths[1:] == lengths[:-1]].sum() * 3 > 2 * len(sample):
        return ByteStructure(Kind.TABLE)
    return ByteStructure(Kind.TEXT)


@kernel
def _compare_strides(data: Any, costs: Any) -> None:
    """How unlike some patches are to the bytes at each distance before them."""
    room = len(data) - len(costs) - _WIDTH
    for stride in range(1, len(costs)):
        cost = lanes.splat(np.uint16(0), _WIDTH)
        for patch in range(_PATCHES):
            start = len(costs) + (patch * 40503 & 0xFFFF) * room // 65536
            ours, theirs = lanes.load(data, start, _WIDTH), lanes.load(data, start - stride, _WIDTH)
            apart = lanes.minimum(ours - theirs, theirs - ours)
            unlike = lanes.minimum(apart, _FAR) + lanes.minimum(apart, 1) * 4
            cost += lanes.convert(unlike, np.uint16)
        costs[stride] = lanes.total(cost)


def _is_wide_text(sample: bytes) -> bool:
    """16-bit spaces are common, unlike the value next to them and the top of an address."""
    spaces = sample.count(b" \0")
    return spaces > len(sample) // 64 + 8 * sample.count(b"\x1f\0") + sample.count(b" \0\0\0")


def binary_structure(data: Bytes) -> ByteStructure:
    if len(data) < 1024:
        return ByteStructure(Kind.BINARY)
    if _is_wide_text(_middle(data)):
        return ByteStructure(Kind.WIDE_TEXT)
    costs = np.zeros(min(_STRIDES, len(data) // 4) // 12 * 12 + 12, np.int64)
    _compare_strides(data, costs)
    width = 1 + int(np.argmin(costs[1:5]))
    stride = _deepest_dip(costs, 3 if width == 3 else 4)
    if not stride and costs[width] * 10 >= costs[1] * 8:
        return ByteStructure(Kind.BINARY)
    stride = stride or width
    if costs[2] * 10 < min(costs[1], costs[3]) * 9 and stride % 2 == 0:
        return ByteStructure(Kind.SAMPLES, stride=stride)
    return ByteStructure(Kind.RECORDS, stride=stride, width=width if stride >= _SHORTEST_ROW else 1)


def _deepest_dip(costs: NDArray[np.int64], phases: int) -> int:
    """Near bytes are alike in any case, so a stride must beat a shorter one of the same phase."""
    by_phase = costs.reshape(-1, phases)
    dips = (np.maximum.accumulate(by_phase) - by_phase).ravel()
    stride = int(np.argmax(dips * 8 >= dips.max() * 7))
    stride += int(np.argmin(costs[stride : stride + stride // 16 + 1]))
    divisors = np.flatnonzero(stride % np.arange(1, stride + 1) == 0) + 1
    stride = int(min(divisors[dips[divisors] * 2 >= dips[stride]], default=0))
    return stride if dips[stride] * 4 >= costs[stride] else 0
