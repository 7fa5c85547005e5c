"""What each level spends. Levels can be retuned freely, since every choice here is sent."""

from typing import NamedTuple

from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.survey.kinds import Kind, Layout
from mixcode.models.bytes.tables import Sizes

DEFAULT_LEVEL = 6

# The counted contexts, then the direct ones, most useful first. A level takes the first few.
_CONTEXTS = {
    Kind.TEXT: (
        "o3 word word2 shape8 o2 o4 nestword o6 o1 guess2 above1 echo2 wordgap",
        "shape2 o1 column shape4",
    ),
    Kind.TABLE: (
        "o3 abovecolumn fieldfirst wordgap o6 column1 shape8 field o2 around guess2 fieldgap o1",
        "column shape2 field o1",
    ),
    Kind.WIDE_TEXT: (
        "o6 o4 o8 o12 o2 guess2 o3 shape8 o5 echo2 o1",
        "o2 guesses shape4",
    ),
    Kind.GENES: (
        "line o4 bases11 column1 o2 bases14 o3 abovecolumn",
        "bases3 o2 shape2 bases6",
    ),
    Kind.BINARY: (
        "o3 o2 fourth o1 coarser o4 echo2 skip1 word guess2 skip2 o6 even",
        "o1 shape2 second shape4",
    ),
    Kind.X86: (
        "o2 odd coarser skip1 o1 o4 even skip2 guess2 o3 echo2 o6 opcodes",
        "o1 second echoes guesses",
    ),
    Kind.RECORDS: (
        "corner o2 trend above2 o1 tint column skip1 o6 guess2 aligned plane o3",
        "above tint column second",
    ),
    Kind.SAMPLES: (
        "sample4 coarse even sample16 column1 o2 sample o4 second o1 corner above2",
        "second sample16 above",
    ),
}
_MATCHES = {Kind.GENES: (20, 12), Kind.WIDE_TEXT: (24, 10)}
_TEXTS = Kind.TEXT, Kind.TABLE, Kind.WIDE_TEXT


class Effort(NamedTuple):
    counted: int
    direct: int
    guesses: int
    habit_lanes: int


class Level(NamedTuple):
    text: Effort
    binary: Effort  # it takes more steps a byte, and gains less from more contexts
    boldness: int
    tolerance: int
    bucket_bits: int  # for up to 4 MiB; larger blocks get more in proportion
    row_bits: int
    block_size: int = 1 << 24

    @property
    def is_hasty(self) -> bool:
        """Whether trees are chosen for the fewest steps, whatever that costs in size."""
        return self.boldness > 8

    def plan(self, layout: Layout) -> Plan:
        counted, direct = (tuple(names.split()) for names in _CONTEXTS[layout.kind])
        effort = self.text if layout.kind in _TEXTS else self.binary
        long_match, short_match = _MATCHES.get(layout.kind, (16, 5))
        calm = 3 if layout.kind == Kind.GENES else 0  # nearly random data wants slow learning
        return Plan(
            counted=counted[: effort.counted],
            direct=direct[: effort.direct],
            selectors=min(effort.direct, 2),
            guesses=effort.guesses,
            habit_lanes=effort.habit_lanes,
            long_match=long_match if effort.guesses > 1 else short_match + 1,
            short_match=short_match,
            boldness=self.boldness,
            tolerance=self.tolerance,
            weight_rate=9 - effort.counted // 4 - calm,
            bias_rate=11 - (effort.direct + 1) // 2 - calm,
            habit_rate=8 - calm,
            x86=layout.kind == Kind.X86,
            delimiter=layout.delimiter,
            stride=layout.stride,
            width=layout.width,
        )

    def sizes(self, count: int) -> Sizes:
        buckets = self.bucket_bits + max((count - 1).bit_length() - 22, 0)
        return Sizes(buckets, min(max(buckets + 2, 18), 22), self.row_bits).fitted(count)


_LEAST, _LIGHT, _MEDIUM = Effort(2, 1, 1, 0), Effort(3, 2, 1, 1), Effort(4, 2, 2, 2)
_HIGH, _HIGHER, _MOST = Effort(6, 3, 2, 2), Effort(9, 4, 3, 2), Effort(13, 4, 3, 2)

LEVELS = {
    1: Level(_LEAST, _LEAST, 10, 7, 15, 12),
    2: Level(_LEAST, _LEAST, 8, 5, 16, 13),
    3: Level(_LIGHT, _LEAST, 8, 5, 16, 13),
    4: Level(_LIGHT, _LIGHT, 8, 5, 16, 13),
    5: Level(_MEDIUM, _LIGHT, 9, 7, 16, 13),
    6: Level(_MEDIUM, _LIGHT, 8, 5, 17, 14),
    7: Level(_HIGH, _HIGH, 7, 4, 18, 14),
    8: Level(_HIGHER, _HIGHER, 6, 3, 19, 15, 1 << 25),
    9: Level(_MOST, _MOST, 4, 1, 20, 16, 1 << 25),
}
