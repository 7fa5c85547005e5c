"""A plane's settings: the fields that spell them, their ranges, and the buffer that they need."""

from dataclasses import dataclass

import numpy as np

from mixcode import kernel, native
from mixcode.models.fast_arrays.v1.engine.history import GROUP, PITCH, SCALE, TRACK, TRACKS, VALUE
from mixcode.models.fast_arrays.v1.engine.wavefront import MARKS, Wavefront
from mixcode.models.fast_arrays.v1.syntax import Fields, require
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import Tokens

FEWEST_DIRECT, MAX_DIRECT = 3, 7
HOLE = -(2**31)  # where a plane has holes, this value is one
WEIGHT_UNIT = 2.0**-16
MAX_PHASES, MAX_TAPS = 16, 24
BORDER_CONTEXTS = 7  # by which of three neighbours are missing
LEAST_EXPONENT = -8  # of a scale
_FAR = 2**31 - 1

# In the order of the fields. The taps follow, each as twice its lag plus its track, and a weight.
_RANGES = np.array(
    [
        (0, _FAR),  # the stage's kind
        *((1, _FAR), (0, _FAR), (1, _FAR), (0, _FAR), (1, MAX_PHASES), (1, _FAR)),  # Wavefront
        *((HOLE, _FAR), (0, 1), (0, 1), (0, 1), (-_FAR, _FAR), (0, MAX_TAPS)),  # Predictor
        *((1, _FAR), (1, _FAR), (1, _FAR), (0, 1), (1, 64), (0, 63), (1, 64), (1, 8)),  # Contexts
        *((FEWEST_DIRECT, MAX_DIRECT), (0, 1)),  # Tokens
    ]
)
SETTINGS = len(_RANGES)
# Places in a plane's layout: its sizes, and how far back in the ring each neighbour and tap is.
STEPS, RING, LAPS, BYTES, GROUPS, WEST, NORTH, WEST_SCALE, NORTH_SCALE, THIRD_SCALE = range(10)
TAPS = THIRD_SCALE + 1


@native(boundscheck=False)
@dataclass(frozen=True)
class Predictor:
    origin: int
    holes: int
    anchored: int  # 1: the taps predict the difference from the west, not from the origin
    clamped: int  # 1: the prediction lies between the west and the north
    level: int  # the weight of the west's own distance from the origin
    taps: int  # in each phase


@native(boundscheck=False)
@dataclass(frozen=True)
class Contexts:
    """A value's scale is the sum of three neighbours', each of which took in its own error."""

    first: int  # their lags
    second: int
    third: int
    ahead: int  # 1: none is from the step before, and the rANS code has two banks
    rate: int  # the newest error's share of a scale, in 64ths
    lowest: int  # in octaves above the least scale
    levels: int  # an octave each
    fractions: int  # classes of how far the prediction was rounded


@kernel
def settings_of(fields: Fields, count: int) -> tuple[Wavefront, Predictor, Contexts, Tokens]:
    f = fields
    return (
        Wavefront(count, f[1], f[2], f[3], f[4], f[5], f[6]),
        Predictor(f[7], f[8], f[9], f[10], f[11], f[12]),
        Contexts(f[13], f[14], f[15], f[16], f[17], f[18], f[19], f[20]),
        Tokens(f[21], f[22]),
    )


@kernel
def lay_out(fields: Fields, count: int, layout: Fields) -> tuple[int, int, int, int]:
    """Checks the settings, and gives the limits of their rANS code."""
    require(len(fields) >= SETTINGS)
    for index in range(SETTINGS):
        require(_RANGES[index, 0] <= fields[index] <= _RANGES[index, 1])
    wavefront, predictor, contexts, tokens = settings_of(fields, count)
    require(len(fields) == SETTINGS + 2 * wavefront.west * predictor.taps)
    require(not contexts.ahead or contexts.fractions == 1)
    require(wavefront.width <= count and wavefront.row >= wavefront.west)
    require(wavefront.lap() >= 0 and wavefront.steps() <= count // 8 + 256)
    neighbours = wavefront.west, wavefront.north, contexts.first, contexts.second, contexts.third
    farthest = widest = 0
    for index in range(WEST, TAPS + wavefront.west * predictor.taps):
        if index < TAPS:
            lag = neighbours[index - WEST]
            track = VALUE if index < WEST_SCALE else SCALE
        else:
            lag, track = divmod(fields[SETTINGS + 2 * (index - TAPS)], 2)
        steps, lanes_back = wavefront.locate(lag)
        nearest = contexts.ahead * (track == SCALE)
        require(0 < lag <= count and nearest < steps <= wavefront.steps())
        layout[index] = steps * PITCH - track * TRACK - LANES + lanes_back
        farthest, widest = max(farthest, steps), max(widest, lanes_back)
    layout[STEPS], layout[RING] = wavefront.steps(), (farthest + 2) * PITCH
    layout[GROUPS] = (widest + GROUP - 1) // GROUP
    layout[LAPS] = (wavefront.lap() + 1) * layout[GROUPS] * TRACKS * GROUP
    layout[BYTES] = 4 * (layout[RING] + layout[LAPS] + (layout[STEPS] + 1) * MARKS)
    tables = BORDER_CONTEXTS + contexts.levels * contexts.fractions
    return tables, tokens.alphabet() + predictor.holes, 3 * layout[STEPS], 1 + contexts.ahead
