"""What each level spends. Levels can be retuned freely: every choice here is sent."""

from dataclasses import dataclass

from mixcode.models.bytes.plan import Plan
from mixcode.models.bytes.survey.kinds import Kind
from mixcode.models.bytes.tables import Sizes

DEFAULT_LEVEL = 6

# The counted contexts, then the direct ones, most useful first. A level takes the first few.
_CONTEXTS = {
    Kind.TEXT: (
        "o4 o2 word2 o3 o6 word o1 shape4 nestword wordgap echo2 above1 o5",
        "shape2 o1 guess nest column",
    ),
    Kind.TABLE: (
        "field o3 field2 abovecolumn fieldfirst o2 o6 o4 fieldgap o1 word around shape4",
        "column o1 above column1 guess",
    ),
    Kind.GENES: (
        "bases11 o2 line bases9 o4 bases6 bases14 abovecolumn o3 o1 o6 shape4 o8",
        "shape2 bases3 line o1 guess",
    ),
    Kind.BINARY: (
        "o2 o4 o3 o1 skip1 word o6 skip2 coarse echo2 even fourth odd",
        "o1 second guess coarser echoes",
    ),
    Kind.X86: (
        "o2 o3 o1 o4 skip1 opcodes o6 echo2 skip2 odd echo1 even coarse",
        "o1 second guess coarser echoes",
    ),
    Kind.RECORDS: (
        "column1 abovecolumn o3 corner above2 o2 o4 around column2 o6 o1 skip1 plane",
        "column o1 above guess second",
    ),
    Kind.SAMPLES: (
        "sample4 plane o2 sample o1 even sample16 corner o3 above2 o4 second around",
        "sample16 second o1 above guess",
    ),
}


@dataclass(frozen=True)
class Level:
    counted: int
    direct: int
    guesses: int
    boldness: int
    tolerance: int
    bucket_bits: int  # for a block of 1 to 2 MiB; larger blocks get more
    shortest_copy: int
    block_size: int

    def plan(self, kind: Kind) -> Plan:
        counted, direct = (tuple(names.split()) for names in _CONTEXTS[kind])
        return Plan(
            counted=counted[: self.counted],
            direct=direct[: self.direct],
            selectors=min(self.direct, 2),
            guesses=self.guesses,
            long_match=16 if self.guesses > 1 or kind == Kind.GENES else 7,
            short_match=12 if kind == Kind.GENES else 5,
            boldness=self.boldness,
            tolerance=self.tolerance,
            x86=kind == Kind.X86,
        )

    def most_steps(self, kind: Kind) -> float:
        return 1.7

    def sizes(self, count: int) -> Sizes:
        extra = max(count.bit_length() - 21, 0) // 2
        return Sizes(self.bucket_bits + extra, 18 + 2 * extra, 14).fitted(count)


LEVELS = {
    1: Level(2, 1, 1, 7, 6, 15, 512, 1 << 24),
    2: Level(2, 2, 2, 7, 6, 16, 512, 1 << 24),
    3: Level(3, 2, 1, 7, 5, 16, 512, 1 << 24),
    4: Level(3, 3, 2, 7, 5, 16, 512, 1 << 24),
    5: Level(4, 2, 2, 6, 4, 16, 1024, 1 << 24),
    6: Level(5, 3, 3, 6, 4, 17, 1024, 1 << 24),
    7: Level(7, 3, 3, 5, 3, 18, 1024, 1 << 24),
    8: Level(9, 4, 3, 4, 2, 19, 2048, 1 << 25),
    9: Level(13, 5, 3, 2, 1, 20, 2048, 1 << 25),
}
