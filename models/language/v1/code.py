"""A block is its copies, the literals that are not text, and the tokens of those that are. Tokens
are coded in stretches, each with its own context, several of them in step."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, compiled, kernel
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.language.v1.adaptive import Adaptive
from mixcode.models.language.v1.attention import cache_size
from mixcode.models.language.v1.llama import Llama, Runner
from mixcode.plugin import Copies, own_threads

CodeBytes = Callable[[Channel, Bytes], None]

CELL = 256
MAX_STREAMS, LONGEST = 64, 8192
_ROWS_AHEAD = 64  # that a writer, who knows the tokens, runs at once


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


class TextPlan(NamedTuple):
    """The tokens are coded already, since a writer must know their length to choose them."""

    copies: Copies
    cuts: list[int]  # the cells of text, of other bytes, of text, and so on, but for the last
    layout: Layout
    shares: NDArray[np.int64]  # a row for each token as it is coded: low, high and its bytes
    places: NDArray[np.int64]  # of each byte in its block, in the order in which they are coded


def is_text(cuts: list[int], size: int) -> NDArray[np.bool]:
    """For each literal."""
    stops = np.minimum(np.cumsum([0, *cuts, size]) * CELL, size)
    return np.repeat(np.arange(len(cuts) + 1) % 2 == 0, np.diff(stops))


def code_text(
    channel: Channel, block: Bytes, llama: Llama, plan: TextPlan | None, code_bytes: CodeBytes
) -> None:
    outer = channel.label("settings")
    copies = (plan.copies if plan else Copies()).code(channel, len(block))
    literals = copies.literals(block)
    text = is_text(_code_cuts(channel, plan.cuts if plan else [], len(literals)), len(literals))
    size = int(text.sum())
    layout = (plan.layout if plan else Layout()).code(channel, llama, size)
    channel.label(outer)

    others = literals[~text]
    code_bytes(channel, others)
    _pass_over(channel, copies.copied())
    if plan:
        _replay(channel, plan.shares)
        channel.rearrange(plan.places.copy())
        return
    tokens = code_tokens(channel, llama, layout, (), lambda: None)
    if llama.lengths[tokens].sum() != size:
        raise DamagedError("the tokens do not add up to their bytes")
    spelt = b"".join(map(llama.table.__getitem__, tokens.tolist()))
    literals[text] = np.frombuffer(spelt, np.uint8)
    literals[~text] = others
    copies.spread(literals, block)
    copies.paste(block, block)


def _code_cuts(channel: Channel, given: list[int], size: int) -> list[int]:
    count, cells = channel.count(len(given)), size // CELL + 1
    cuts = [channel.count(each) for each in given or [0] * min(count, cells)]
    if count > cells or sum(cuts) > cells:
        raise DamagedError("a stretch of text lies outside its block")
    return cuts


@kernel
def _pass_over(channel: Channel, count: int) -> None:
    for _ in range(count):
        channel.advance()


@kernel
def _replay(channel: Channel, shares: NDArray[np.int64]) -> None:
    for index in range(len(shares)):
        channel.narrow(shares[index, 0], shares[index, 1])
        _pass_over(channel, shares[index, 2])


def code_tokens(
    channel: Channel, llama: Llama, layout: Layout, given: Any, report: Callable[[], None]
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
