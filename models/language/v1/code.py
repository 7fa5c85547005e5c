"""A block is its copies, the literals that are not text, and the tokens of those that are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, kernel
from mixcode.models.language.v1.llama import Llama
from mixcode.models.language.v1.tokens import Layout, code_tokens
from mixcode.plugin import Copies

Bytes = NDArray[np.uint8]
CodeBytes = Callable[[Channel, Bytes], None]

CELL = 256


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
    tokens = code_tokens(channel, llama, layout, ())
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
