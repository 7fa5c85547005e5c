"""Coding tokens ahead of the choice to send them, so that their cost is known."""

from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, compiled, native
from mixcode.models.language.v1.attention import cache_size
from mixcode.models.language.v1.code import Bytes, Layout, TextPlan, code_tokens, is_text
from mixcode.models.language.v1.llama import Llama
from mixcode.models.language.v1.matrices import ROWS, padded
from mixcode.plugin import Copies

_CACHE_SIZE = 400 << 20
_STRETCH, _STREAMS = 2048, 16


@native(boundscheck=False)
class _Recorder:
    """Stands in for a writing channel."""

    reading = False

    def __init__(self, count: int) -> None:
        self.shares, self.count, self.position = np.zeros((count, 3), np.int64), 0, 0

    def target(self) -> int:
        return 0

    def narrow(self, low: int, high: int) -> None:
        self.shares[self.count, 0], self.shares[self.count, 1] = low, high
        self.count += 1

    def advance(self) -> None:
        self.shares[self.count - 1, 2] += 1
        self.position += 1


def layout_for(llama: Llama, count: int) -> Layout:
    """As few stretches as will do, in groups of equal size."""
    length = min(_STRETCH, llama.shape.longest - len(llama.prompt))
    most = min(max(_CACHE_SIZE // cache_size(llama.shape, len(llama.prompt) + length), 1), _STREAMS)
    stretches = -(-count // length)
    stretches = padded(stretches, ROWS) if stretches > 2 * ROWS else stretches
    stretches = min(stretches, count)
    return Layout(count, stretches, -(-stretches // -(-stretches // most)))


def planned(
    block: Bytes,
    llama: Llama,
    copies: Copies,
    cuts: list[int],
    tokens: NDArray[np.int32],
    report: Callable[[int], None],
) -> tuple[TextPlan, NDArray[np.float64]]:
    """Gives the bits of each literal under it too."""
    text = is_text(cuts, len(block) - copies.copied())
    layout, recorder = layout_for(llama, len(tokens)), compiled(_Recorder(len(tokens)))
    code_tokens(cast(Channel, recorder), llama, layout, tokens, lambda: report(recorder.position))
    shares = recorder.shares.copy()

    turns, lengths = layout.order().argsort(), llama.lengths[tokens]
    widths = shares[turns, 1] - shares[turns, 0]
    spots, bits = np.flatnonzero(text), np.zeros(len(text))
    bits[spots[lengths.cumsum() - lengths]] = np.round(32 - np.log2(widths), 3)
    order = spots[np.repeat(turns, lengths).argsort(kind="stable")]
    copies.spread(np.ones(len(text), np.uint8), is_literal := np.zeros(len(block), np.uint8))
    kept, copied = np.flatnonzero(is_literal), np.flatnonzero(is_literal == 0)
    places = np.concatenate([kept[~text], copied, kept[order]])
    return TextPlan(copies, cuts, layout, shares, places), bits
