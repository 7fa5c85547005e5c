"""What a sample of a plane's residuals would cost."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import GROUP
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.fast_arrays.v1.syntax import Plane
from mixcode.plugin import Tokens


@kernel(inline=False)
def ranked(values: Plane, share: float) -> int:
    """The value that sorting would put after this share of them, found a bit at a time."""
    lows = highs = lanes.load(values, 0, GROUP)
    for first in range(0, len(values), GROUP):
        run = lanes.load(values, first, GROUP)
        lows, highs = lanes.minimum(lows, run), lanes.maximum(highs, run)
    value, highest = int(np.int64(lanes.smallest(lows))), int(np.int64(lanes.largest(highs)))
    rank = int(share * len(values))
    for bit in range(exact.bit_length(highest - value) - 1 if rank else -1, -1, -1):
        below = 0
        for first in range(0, len(values), GROUP):
            below += lanes.count_true(lanes.load(values, first, GROUP) < value + (1 << bit))
        value += (below <= rank and value + (1 << bit) <= highest) << bit
    return value


@kernel(inline=False)
def judge(residuals: Plane, direct: int = 4) -> float:
    """Bits a value under one table, with an allowance for the sample's being small."""
    counts, raw, signed = lanes.scratch(np.int32, 256), 0, 0
    for residual in residuals:
        signed |= residual < 0
    tokens, counts[:] = Tokens(direct, signed), 0
    for first in range(0, len(residuals), GROUP):
        run = tokens.token_of(tokens.size_of(lanes.load(residuals, first, GROUP)))
        raw += lanes.total(tokens.width_of(run))
        for lane in range(GROUP):
            token = lanes.lane(run, lane)
            lanes.store(counts, token, lanes.load(counts, token, 0) + 1)
    length = float(raw)
    for count in counts[: tokens.alphabet()]:
        length += count * rough_log2(len(residuals) / count) + 1.0 if count else 0.0
    return length / len(residuals)
