"""Codes a step's residuals, each under the sizes of its neighbours'."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mixcode import lanes, native
from mixcode.lanes import Lanes
from mixcode.models.fast_arrays.v1.engine import settings
from mixcode.models.fast_arrays.v1.engine.history import SCALE, History, Place
from mixcode.models.fast_arrays.v1.engine.settings import NORTH_SCALE, THIRD_SCALE, WEST_SCALE
from mixcode.models.fast_arrays.v1.engine.wavefront import Border, among
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import Tokens


@native(boundscheck=False)
@dataclass(frozen=True)
class Residuals:
    """With one level no scale matters, and none is kept."""

    contexts: settings.Contexts
    tokens: Tokens
    history: History
    holes: int  # 1: they take the first symbol

    def choose(self, coder: Any, place: Place, border: Border, classes: Any) -> None:
        """The scale is held within the levels, as its bits. It waits in its step's own place."""
        history, exponent = self.history, 127 + settings.LEAST_EXPONENT + self.contexts.lowest
        bits = lanes.splat(np.int32(exponent << 23), LANES)
        if self.contexts.levels > 1:
            others = history.floats(place, NORTH_SCALE) + history.floats(place, THIRD_SCALE)
            scale = lanes.reinterpret(others + history.floats(place, WEST_SCALE), np.int32)
            limit = (exponent + self.contexts.levels << 23) - 1
            bits = lanes.minimum(lanes.maximum(scale, bits), limit)
            history.store(place, SCALE, bits)
        context = (bits >> 23) + (settings.BORDER_CONTEXTS - exponent) + classes
        if self.holes and border.no_west | border.no_north | border.no_third:
            missing = lanes.select(among(border.no_west), np.int32(0), np.int32(-1))
            missing += lanes.select(among(border.no_north), np.int32(2), np.int32(0))
            missing += lanes.select(among(border.no_third), np.int32(4), np.int32(0))
            context = lanes.select(missing < 0, context, missing)
        elif border.no_west:
            context = lanes.select(among(border.no_west), 0, context)
        coder.choose(lanes.select(among(border.idle), -1, context) if border.idle else context)

    def code(self, coder: Any, residual: Lanes, holes: int, idle: int) -> tuple[Lanes, int]:
        """Gives the sizes, and the set of lanes that have holes."""
        size = self.tokens.size_of(residual)
        symbol = self.tokens.token_of(size) + self.holes
        symbol = coder.code(lanes.select(among(holes), 0, symbol) if holes else symbol)
        if self.holes:
            symbol, holes = symbol - 1, lanes.mask_bits(symbol == 0) & ~idle
        return self.tokens.code_size(coder, symbol, size), holes

    def learn(self, place: Place, error: Lanes, lacking: int) -> None:
        if self.contexts.levels > 1:
            scale = self.history.own(place, SCALE) * ((64 - self.contexts.rate) / 192) + error
            if lacking:
                scale = lanes.select(among(lacking), self.history.floats(place, NORTH_SCALE), scale)
            self.history.keep(place, SCALE, scale)
