"""Coding tokens in stretches, each with its own context, several of them in step."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, compiled
from mixcode.models.language.v1.adaptive import Adaptive
from mixcode.models.language.v1.attention import cache_size
from mixcode.models.language.v1.llama import Llama, Runner
from mixcode.plugin import own_threads

MAX_STREAMS, LONGEST = 64, 8192
_ROWS_AHEAD = 64  # that a writer, who knows the tokens, runs at once

Report = Callable[[], None]


class Layout(NamedTuple):
    count: int = 0  # type: ignore[assignment]
    stretches: int = 0
    streams: int = 1  # stretches that go in step

    @property
    def length(self) -> int:
        """Of each stretch, but for those at the end."""
        return -(-self.count // max(self.stretches, 1))

    def code(self, channel: Channel, llama: Llama, most: int) -> "Layout":
        layout = Layout(*(channel.count(each - 1) + 1 for each in self))
        fits = layout.streams <= min(layout.stretches, MAX_STREAMS)
        if not fits or not layout.stretches <= layout.count <= most or layout.length > LONGEST:
            raise DamagedError("the tokens' stretches are impossible")
        cache = cache_size(llama.shape, len(llama.prompt) + layout.length)
        channel.reserve(layout.streams * cache + 24 * layout.count)
        return layout

    def order(self) -> NDArray[np.int64]:
        """The tokens' numbers, in the order in which they are coded."""
        stretches, positions = np.divmod(np.arange(self.count), self.length)
        return np.lexsort((positions, stretches // self.streams))


def code_tokens(
    channel: Channel, llama: Llama, layout: Layout, given: Any, report: Report = lambda: None
) -> NDArray[np.int32]:
    """A reader gives none."""
    tokens = np.zeros((layout.stretches, layout.length), np.int32)
    tokens.reshape(-1)[: len(given)] = given
    adaptive = compiled(Adaptive(llama.lengths, llama.shape.vocabulary, layout.count))
    for stretch, position, logits in predictions(llama, layout, tokens, channel.reading):
        adaptive.code(channel, logits, tokens[stretch], position, stretch)
        report()
    return tokens.reshape(-1)[: layout.count]


def predictions(
    llama: Llama, layout: Layout, tokens: NDArray[np.int32], reading: bool
) -> Iterator[tuple[int, int, NDArray[np.float32]]]:
    """Each token's stretch, position and logits. A reader fills in each before it asks for more."""
    length, steps = layout.length, 1 if reading else max(_ROWS_AHEAD // layout.streams, 1)
    *earliest, last = llama.shape.first_token, *llama.prompt
    lead, prompt = len(earliest), np.tile(earliest, (layout.streams, 1))
    with closing(Runner(llama, layout.streams, lead + length, steps, own_threads())) as runner:
        for start in range(0, lead, steps):  # it stays in the cache for all the stretches
            runner.logits(prompt[:, start : start + steps], start)
        for first in range(0, layout.stretches, layout.streams):
            group = tokens[first : first + layout.streams]
            for start in range(0, length, steps):
                earlier = np.arange(start, min(start + steps, length)) - 1
                inputs = np.where(earlier < 0, last, group[:, earlier])
                logits = runner.logits(inputs, lead + start)
                for step, stream in np.ndindex(logits.shape[1], len(group)):
                    if (first + stream) * length + start + step < layout.count:
                        yield first + stream, start + step, logits[stream, step]
