"""Float32 arithmetic on rows, in a fixed order."""

from typing import Any

import numpy as np

from mixcode import kernel, lanes
from mixcode.lanes import Lanes

WIDTH = 16
LOG2_E = 1.4426950408889634
MAX_WEIGHT = 127
LOWEST = np.float32(-3e38)

_ROUNDER = 12582912.0  # 1.5 × 2²³: adding it leaves the nearest whole number in the low bits
_ROUNDER_BITS = 0x4B400000


@kernel
def nearest(values: Lanes) -> Lanes:
    return lanes.reinterpret(values + _ROUNDER, np.int32) - _ROUNDER_BITS


@kernel
def power_of_two(exponents: Lanes) -> Lanes:
    """To 2 parts in 10⁵, by Taylor's series around the nearest whole exponent."""
    inside = lanes.minimum(lanes.maximum(exponents, -100.0), 100.0)
    rest = inside - ((inside + _ROUNDER) - _ROUNDER)
    series = 0.6931472 + rest * (0.2402265 + rest * (0.0557546 + rest * 0.0096181))
    bits = lanes.reinterpret(1.0 + rest * series, np.int32) + (nearest(inside) << 23)
    return lanes.reinterpret(bits, np.float32)


@kernel
def quantize(values: Any, limit: int, target: Any, start: int) -> Any:
    """Write whole numbers up to `limit`, padded with zeros to WIDTH lanes. Gives their unit."""
    sizes = lanes.splat(np.float32(1e-20), WIDTH)
    for at in range(0, len(values), WIDTH):
        sizes = lanes.maximum(lanes.absolute(lanes.load_padded(values, at, WIDTH, 0.0)), sizes)
    size = lanes.largest(sizes)
    scale = np.float32(limit) / size
    for at in range(0, len(values), WIDTH):
        whole = nearest(lanes.load_padded(values, at, WIDTH, 0.0) * scale)
        lanes.store(target, start + at, lanes.convert(whole, np.int16))
    return size / np.float32(limit)


@kernel
def gate(both: Any, half: int) -> None:
    """The first half becomes its SiLU, times the second."""
    for at in range(0, half, WIDTH):
        gates = lanes.load(both, at, WIDTH)
        opened = gates / (1.0 + power_of_two(gates * -LOG2_E))
        lanes.store(both, at, opened * lanes.load(both, half + at, WIDTH))
