"""The matcher's settings that best explain a deflate stream, and whether to unwrap it at all."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode import compiled, native
from mixcode.models.bytes.v1.basics import at
from mixcode.models.file.planning.choosing import Chooser
from mixcode.models.file.v2.deflate.bits import Parser
from mixcode.models.file.v2.deflate.block import LONGEST, STORED, WINDOW, Block
from mixcode.models.file.v2.deflate.matcher import Matcher, Settings
from mixcode.models.file.v2.deflate.node import Deflate, load
from mixcode.models.file.v2.node import Node

# What zlib and gzip do at each level, without which their streams cannot be foretold.
_ZLIB = {
    0: Settings(16, 4, LONGEST, 0, 4, reach_of_three=WINDOW),  # no level, but Microsoft Office's
    1: Settings(4, 4, 8, 0, 4, reach_of_three=WINDOW),
    2: Settings(8, 4, 16, 0, 5, reach_of_three=WINDOW),
    3: Settings(32, 4, 32, 0, 6, reach_of_three=WINDOW),
    4: Settings(16, 4, 16, 4),
    5: Settings(32, 8, 32, 16),
    6: Settings(),
    7: Settings(256, 8, 128, 32),
    8: Settings(1024, 32, LONGEST, 128),
    9: Settings(4096, 32, LONGEST, LONGEST),
}
# Ways in which other encoders, and zlib's other strategies, depart from a level.
_DEPARTURES: list[dict[str, int]] = [
    {"hash_bits": 16},
    {"shortest": 6},
    {"hash_bits": 0, "shortest": 4},
    {"hash_bits": 0, "shortest": 4, "lazy": 0, "inserted": 4, "tail": 1},
    {"reach": WINDOW},
    {"reach_of_three": WINDOW},
    {"lazy": 0},
    {"inserted": LONGEST},
    {"nice": LONGEST},
    {"hash_bits": 14},
    {"chain": 1, "inserted": 0},
    {"reach": 1, "lazy": 0},
    {"chain": 0},
]
_EXACT_SAMPLE, _ROUGH_SAMPLE = 1 << 19, 1 << 17  # plain bytes, where a token counts as 16 more
_FEW = 3  # misses, as a flush may cause
_MAX_RATIO, _LARGE = 500, 1 << 20  # such a stream shrinks as well without being unwrapped
_WORTH_A_TRIAL, _EXCERPT = 1 << 13, 1 << 15


class ProposedDeflate(Deflate):
    hint: tuple[int, int]  # the level and the window that its wrapper names; 0 for no window

    def chosen(self, chooser: Chooser, data: Any) -> Node | None:
        if len(self.content) > max(_MAX_RATIO * self.size, _LARGE):
            return None
        search = chooser.shared[_Search] = chooser.shared.get(_Search) or _Search()
        self.settings, miss_rate = search.best(self)
        misses = miss_rate * len(self.content)  # of about a byte each
        doubtful = misses > self.size / 10 or 0.85 < self.size / max(len(self.content), 1) < 0.99
        if self.children or not doubtful or self.size < _WORTH_A_TRIAL:
            return self
        excerpt = self.content[max(len(self.content) - _EXCERPT, 0) // 2 :][:_EXCERPT]
        share = chooser.length(excerpt) / (8 * len(excerpt) + 1)
        return self if share * len(self.content) + misses < self.size else None


class _Search:
    """The members of an archive mostly have one encoder, so the last settings are tried first."""

    def __init__(self) -> None:
        self._trial = compiled(_Trial())
        self._last: Settings | None = None
        self._rate = 0.0

    def best(self, node: ProposedDeflate) -> tuple[Settings, float]:
        """With the misses that they leave for each plain byte."""
        self._node, size = node, len(node.content) - node.window
        self._trial.matcher.plain = load(self._trial.block, node.content)
        self._trial.parser.data = node.bits()
        few, last = min(size // 4096, _FEW), self._last or self._levels()[0]
        if self._misses(last, _EXACT_SAMPLE, few) <= few:
            self._last, self._rate = last, 0.0
        elif exact := next(self._exact(few), None) if size > _LARGE or not self._rate else None:
            self._last, self._rate = exact, 0.0
        elif not self._rate or node.size > _WORTH_A_TRIAL:
            self._last, self._rate = self._nearest(last)
        return self._last or last, self._rate

    def _levels(self) -> list[Settings]:
        named, window = self._node.hint
        levels = sorted(_ZLIB, key=lambda level: abs(level - named))
        reach = max((window or WINDOW) - 262, 0)
        return [_ZLIB[level]._replace(reach=reach) for level in levels]

    def _exact(self, few: int) -> Iterator[Settings]:
        """A wrong candidate fails at once."""
        for departure in {}, *_DEPARTURES[:2], _DEPARTURES[0] | _DEPARTURES[1]:
            for level in self._levels():
                if self._misses(settings := level._replace(**departure), _EXACT_SAMPLE, few) <= few:
                    yield settings

    def _nearest(self, best: Settings) -> tuple[Settings, float]:
        chains = ({"chain": 1 << bits} for bits in (1, 2, 4, 5, 7, 8, 10))
        least, rate = 1 << 30, 0.0
        for change in [{}, *(level._asdict() for level in self._levels()), *_DEPARTURES, *chains]:
            settings = best._replace(**change)
            if (found := self._misses(settings, _ROUGH_SAMPLE, least)) < least:
                best, least, rate = settings, found, (found + 1) / (self._trial.seen + 1)
        return best, rate

    def _misses(self, settings: Settings, sample: int, most: int) -> int:
        node = self._node
        chosen = np.array(settings, np.int64)
        return int(self._trial.misses(chosen, node.lead, node.window, node.blocks, sample, most))


@native(boundscheck=False)
class _Trial:
    def __init__(self) -> None:
        self.block, self.parser, self.matcher = Block(), Parser(), Matcher()
        self.seen = 0  # plain bytes

    def misses(
        self, settings: Any, lead: int, place: int, blocks: int, left: int, most: int
    ) -> int:
        """In a sample from the start. It stops once there are over `most`."""
        block, misses, self.seen = self.block, 0, 0
        self.matcher.begin(settings)
        self.parser.place, block.stop = lead, place
        for _ in range(blocks):
            place = block.start = block.stop
            block.walk(self.parser)
            for index in range(block.count if block.kind != STORED else 0):
                token = at(block.tokens, index)
                misses += int(token != self.matcher.expect(place))
                place, left = self.matcher.advance(place, token), left - (token >> 16) - 16
                self.seen += token >> 16
                if misses > most or left <= 0:
                    return misses
        return misses
