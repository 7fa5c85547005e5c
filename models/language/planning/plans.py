"""Which cells of a block go to the network, going by what each really costs either way."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import compiled, measure
from mixcode.entropy.buffer import longs_in
from mixcode.entropy.stack import Recorder
from mixcode.models.bytes.model import ByteModel
from mixcode.models.bytes.planning.noise import runs
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.language.planning.tokenizing import tokenizer_of
from mixcode.models.language.v1.attention import cache_size
from mixcode.models.language.v1.code import CELL, Layout, TextPlan, code_tokens, is_text
from mixcode.models.language.v1.llama import Llama
from mixcode.models.language.v1.matrices import ROWS, padded
from mixcode.plugin import TOTAL, Copies, find_repeats

_SHORTEST_COPY = 200
_SWITCH = 100.0  # bits that a cut costs, with the context that it breaks
_USUAL_SHARE, _LEAST_RATE = 0.6, 0.2  # of the network, beside the byte model and in bits a byte
_WORTH_A_RETRY = 0.01  # of the length
_CONTROLS = [*range(9), *range(14, 27), *range(28, 32), 127]
_CACHE_SIZE = 400 << 20
_STRETCH, _STREAMS = 2048, 16


def plan_text(
    block: Bytes, llama: Llama, rival_bits: Callable[[], float], report: Callable[[int], None]
) -> TextPlan | None:
    """None unless that is shorter than the rival's code of the whole block."""
    copies = find_repeats(block, _SHORTEST_COPY)
    literals = copies.literals(block)
    if not _looks_like_text(literals).any():
        return None
    ledger = measure(literals, ByteModel(9))
    by_bytes = _by_cells(ledger.symbol_bits)
    hoped = np.maximum(by_bytes * _USUAL_SHARE, _LEAST_RATE * _by_cells(np.ones(len(literals))))
    by_tokens = np.where(_looks_like_text(literals), hoped, by_bytes * 2 + CELL)
    best, least, promised = None, rival_bits(), None
    for _ in range(2):
        cuts, estimate = _cheapest_cuts(by_tokens, by_bytes)
        text = is_text(cuts, len(literals))
        if not text.any() or (promised is not None and estimate >= promised * (1 - _WORTH_A_RETRY)):
            break
        tokens = tokenizer_of(llama)(literals[text].tobytes())
        plan, bits = planned(block, llama, copies, cuts, tokens, report)
        chosen = text[::CELL]
        by_tokens[chosen] = _by_cells(bits)[chosen]
        promised = by_tokens[chosen].sum() + by_bytes[~chosen].sum() + _SWITCH * len(cuts)
        length = bits.sum() + measure(literals[~text], ByteModel(9)).coded_bits
        length += 30 * len(cuts) + 64 * len(copies.rows) + 2 * plan.layout.count.bit_length()
        best, least = (plan, length) if length < least else (best, least)
    return best


def _by_cells(values: Any) -> NDArray[np.float64]:
    """Whole numbers, so that no choice hangs on the order of a sum."""
    return np.rint(np.add.reduceat(np.rint(values * 256), np.arange(0, len(values), CELL)) / 256)


def _looks_like_text(data: Bytes) -> NDArray[np.bool]:
    """For each cell: whether it has few control characters and little that is not UTF-8."""
    leads, follows = (data >= 0xC2) & (data < 0xF5), (data & 0xC0) == 0x80
    stray = (data >= 0xF5) | np.isin(data, _CONTROLS)
    stray[1:] |= (leads[:-1] & ~follows[1:]) | (follows[1:] & (data[:-1] < 0x80))
    return np.asarray(_by_cells(stray.astype(np.float32)) <= CELL // 16)


def _cheapest_cuts(by_tokens: Any, by_bytes: Any) -> tuple[list[int], float]:
    """By Viterbi's algorithm. Gives the length too."""
    text, other, switches = 0.0, _SWITCH, []
    for tokens, plain in zip(by_tokens.tolist(), by_bytes.tolist(), strict=True):
        switches.append((other + _SWITCH < text, text + _SWITCH < other))
        text, other = min(text, other + _SWITCH) + tokens, min(other, text + _SWITCH) + plain
    state, states = int(other < text), []
    for switched in reversed(switches):
        states.append(state)
        state ^= switched[state]
    lengths = [stop - start for start, stop in runs(np.array(states[::-1]))]
    return [0] * states[-1] + lengths[:-1], min(text, other)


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
    """Codes the tokens ahead of the choice to send them, and gives each literal's bits too."""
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
