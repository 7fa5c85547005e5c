"""Elementary functions that give the same bits on every CPU, for computing probabilities.

They use only IEEE addition, multiplication and division in a fixed order, where a platform's
`exp` and `log` may differ in the last place. All are kernels on float64, good to a few units in
the last place. `exp2` and `exp` take lanes too.
"""

import math
from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.marks import intrinsic, kernel
from mixcode.compiler.operands import Operand, ir

LN2 = 0.6931471805599453
LOG2_E = 1.4426950408889634
_HALF_LOG_2PI = 0.9189385332046728
_SQRT2_BITS = 0x3FE6A09E667F3BCD  # of sqrt(1/2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(21, 0, -2))
_STIRLING_SERIES = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


@intrinsic
def bit_length(value: Operand) -> Operand:
    """As `int.bit_length`, of the value's 64 bits taken as unsigned."""
    word = value.astype(np.int64)
    return word.result(word.builder.sub(word.ir.type(64), word.apply("ctlz", ir.IntType(1)(0)).ir))


@kernel
def float_bits(value: Any) -> Any:
    """The bits of a float64, as an int64."""
    return lanes.reinterpret(lanes.convert(value, np.float64), np.int64)


@kernel
def bits_float(bits: Any) -> Any:
    return lanes.reinterpret(bits, np.float64)


@kernel
def power_of_two(exponent: Any) -> Any:
    """For a whole exponent from -1022 to 1023."""
    return bits_float((exponent + 1023) << 52)


@kernel
def nearest(x: Any) -> Any:
    """The nearest whole number as a float, ties to even, for |x| < 2**51."""
    return (x + _ROUNDER) - _ROUNDER


@kernel
def polynomial(x: Any, coefficients: Any) -> Any:
    """Highest power first."""
    result = x * coefficients[0] + coefficients[1]
    for index in range(2, len(coefficients)):
        result = result * x + coefficients[index]
    return result


@kernel
def exp2(x: Any) -> Any:
    """2**x; 0 below 2**-1022 and infinite from 2**1023.5 on."""
    inside = lanes.minimum(1024.0, lanes.maximum(-1023.0, lanes.convert(x, np.float64)))
    whole = nearest(inside)
    exponent = float_bits(inside + _ROUNDER) - float_bits(_ROUNDER)
    return polynomial((inside - whole) * LN2, _EXP_SERIES) * power_of_two(exponent)


@kernel
def exp(x: Any) -> Any:
    """Its relative error is about |x| / 2**53."""
    return exp2(x * LOG2_E)


@kernel
def _log_near_one(excess: float) -> float:
    """log(1 + excess), for a sum between sqrt(1/2) and sqrt(2)."""
    ratio = excess / (2.0 + excess)
    return float(ratio * polynomial(ratio * ratio, _ATANH_SERIES))


@kernel
def log2(x: float) -> float:
    """Exact for powers of two; -inf at 0 and NaN below."""
    if not 0.0 < x < math.inf:
        return -math.inf if x == 0.0 else math.inf if x > 0.0 else math.nan
    boost = 64 if x < 2.0**-1000 else 0  # out of the subnormals
    bits = float_bits(x * power_of_two(boost))
    exponent = (bits - _SQRT2_BITS) >> 52
    fraction = bits_float(bits - (exponent << 52))
    return float((exponent - boost) + _log_near_one(fraction - 1.0) * LOG2_E)


@kernel
def log(x: float) -> float:
    return log2(x) * LN2


@kernel
def log1p(x: float) -> float:
    return _log_near_one(x) if abs(x) < 0.25 else log(1.0 + x)


@kernel
def tanh(x: float) -> float:
    """Its absolute error is about 2**-52."""
    decay = exp(-2.0 * abs(x))
    size = float((1.0 - decay) / (1.0 + decay))
    return size if x >= 0 else -size


@kernel
def log_gamma(x: float) -> float:
    """For x > 0. Its absolute error is about 1e-14 for small x."""
    shifted, product = float(x), 1.0
    while 0.0 < shifted < 12.0:  # where Stirling's series has converged
        product *= shifted
        shifted += 1.0
    series = float(polynomial(1.0 / (shifted * shifted), _STIRLING_SERIES)) / shifted
    return (shifted - 0.5) * log(shifted) - shifted + _HALF_LOG_2PI + series - log(product)
