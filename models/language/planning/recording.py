"""Coding tokens ahead of the choice to send them, so that their cost is known."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mixcode import compiled
from mixcode.entropy.buffer import longs_in
from mixcode.entropy.stack import Recorder
from mixcode.models.language.v1.attention import cache_size
from mixcode.models.language.v1.code import Bytes, Layout, TextPlan, code_tokens, is_text
from mixcode.models.language.v1.llama import Llama
from mixcode.models.language.v1.matrices import ROWS, padded
from mixcode.plugin import TOTAL, Copies

_CACHE_SIZE = 400 << 20
_STRETCH, _STREAMS = 2048, 16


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
    layout, recorder = layout_for(llama, len(tokens)), compiled(Recorder())
    code_tokens(recorder, llama, layout, tokens, lambda: report(recorder.position))
    lows, widths = np.divmod(longs_in(recorder.buffer, recorder.noted), TOTAL)
    widths += 1  # a share is noted as its start, and its width less one
    coded, lengths = layout.order(), llama.lengths[tokens]
    shares = np.column_stack([lows, lows + widths, lengths[coded]]).astype(np.int64)

    turns, spots, bits = coded.argsort(), np.flatnonzero(text), np.zeros(len(text))
    bits[spots[lengths.cumsum() - lengths]] = np.round(32 - np.log2(widths[turns]), 3)
    order = spots[np.repeat(turns, lengths).argsort(kind="stable")]
    copies.spread(np.ones(len(text), np.uint8), is_literal := np.zeros(len(block), np.uint8))
    kept, copied = np.flatnonzero(is_literal), np.flatnonzero(is_literal == 0)
    places = np.concatenate([kept[~text], copied, kept[order]])
    return TextPlan(copies, cuts, layout, shares, places), bits
