"""What a sample of a plane's residuals would cost."""

import numpy as np

from mixcode import exact, kernel, lanes
from mixcode.models.arrays.v1.engine.least_squares import GROUP
from mixcode.models.arrays.v1.engine.mixer import rough_log2
from mixcode.models.fast_arrays.v1.syntax import Fields, Plane
from mixcode.plugin import Tokens


@kernel(inline=False)
def ranked(values: Plane, share: float) -> int:
    """The value that sorting would put after this share of them, found a bit at a time."""
    value, rank = -(2**31), int(share * len(values))
    for bit in range(31, -1, -1):
        below = 0
        for first in range(0, len(values), GROUP):
            below += lanes.count_true(lanes.load(values, first, GROUP) < value + (1 << bit))
        value += (below <= rank) << bit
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


@kernel
def shared_size(plane: Plane, places: Fields, west: int, north: int, origin: int) -> float:
    """The squared correlation between the sizes of values and of their neighbours."""
    own = near = owns = nears = both = 0
    for place in places:
        x = exact.bit_length(abs(plane[place] - origin))
        y = exact.bit_length(abs(plane[place - west] - origin) + abs(plane[place - north] - origin))
        own, near, owns, nears, both = own + x, near + y, owns + x * x, nears + y * y, both + x * y
    count = float(len(places))
    spreads = (count * owns - own * own) * (count * nears - near * near)
    return (count * both - own * near) * (count * both - own * near) / spreads if spreads else 1.0
