"""Version 2's choices: which bytes are sorted, and which are matched, learned or kept."""

from typing import Any

import numpy as np

from mixcode import Channel, compiled, encode
from mixcode.models.bytes import ByteModel
from mixcode.models.fast_bytes.planning.parsing import Parser
from mixcode.models.fast_bytes.planning.planner import FastBytePlanner, excerpts
from mixcode.models.fast_bytes.v1.code import PLAIN
from mixcode.models.fast_bytes.v1.move_to_front import Bytes
from mixcode.models.fast_bytes.v2.code import KEPT, LEARNED, MATCHED, SORTED, code_way
from mixcode.plugin import Copies

_WORTH_TABLES = 8192  # bytes
_TRIED_SHARE, _MOST_TRIED = 64, 1 << 16
_LARGE, _TABLES = 1 << 22, 800  # bytes; bits that tables add to a sample
# Beyond a sample, sorting gains more in large groups, and matches in a program's other sections.
# The range of matched over sorted length that takes a larger sample, and the limit for that one.
_IF_LARGE, _IN_PROGRAMS, _OTHERWISE = (0.88, 1, 0.96), (0.99, 1.08, 1.03), (0.88, 1, 1)
_NEAR, _LONG = 1 << 16, 1024


class WayPlanner(FastBytePlanner):
    for_noise = PLAIN  # it may yet repeat
    plan_part = staticmethod(ByteModel(1).plan_part)

    def copies(self, data: Bytes) -> Copies:
        """One that is both near and short costs less where it is."""
        start, stop, _, offset = (rows := super().copies(data).rows).T
        return Copies(rows[(start - offset >= _NEAR) | (stop - start >= _LONG)])

    def parse(self, data: Bytes) -> tuple[Any, int, int]:
        parser = compiled(Parser(data, 4 if _is_binary(data) else 1))  # text has no wide numbers
        return parser.sequences, parser.parse(), parser.depth

    def way(self, data: Bytes) -> int:
        if len(data) < _WORTH_TABLES:
            return LEARNED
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


def _lengths(sample: Bytes) -> list[float]:
    return [len(encode(sample, _Trial(way))) for way in (SORTED, MATCHED)]


class _Trial:
    dtype = None

    def __init__(self, way: int) -> None:
        self._way = way

    def code(self, channel: Channel, symbols: Bytes) -> None:
        code_way(channel, symbols, WayPlanner(), self._way)


def _echoes(data: Bytes) -> bool:
    """Whether over 0.3% of the words repeat, of those that start with one of eight bytes."""
    words = np.ndarray((len(data) - 7,), "<i8", data, strides=(1,))[data[:-7] & 31 == 0]
    return 1000 * len(np.unique(words)) < 997 * len(words)
