"""Bits back for one sequence of flips.

It takes `BitsBack`'s steps with nothing but coins, whose code compiles in a tenth of the time.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode.models import Coin

_EARLIER = hashlib.shake_128().digest(8) + b"\1"  # what the stack held, for the refund to take


@dataclass(frozen=True)
class Growth:
    """What the flips add to a stack that already holds other bits."""

    ideal_bits: float
    parts: dict[str, float]
    coded_bits: int


def _coin(theta: float) -> Any:
    return mixcode.start(Coin(theta))


def _is_it(weights: list[float], number: int) -> Any:
    """Given that it is none before."""
    return _coin(weights[number] / math.fsum(weights[number:]))


def _pop_choice(stack: mixcode.Stack, weights: list[float]) -> int:
    return next(number for number in range(len(weights)) if stack.pop(_is_it(weights, number)))


def _push_choice(stack: mixcode.Stack, choice: int, weights: list[float]) -> None:
    for number in range(choice, -1, -1):
        stack.push(int(number == choice), _is_it(weights, number))


def bits_back(flips: NDArray[np.uint8], thetas: list[float], posterior: list[float]) -> Growth:
    stack, prior = mixcode.Stack(_EARLIER), [1.0] * len(thetas)
    choice = _pop_choice(stack, posterior)
    stack.push(flips, _coin(thetas[choice]))
    _push_choice(stack, choice, prior)
    growth = len(stack) - 8 * len(_EARLIER)

    named = _pop_choice(stack, prior)
    popped = stack.pop(_coin(thetas[named]), len(flips), np.uint8)
    _push_choice(stack, named, posterior)
    if not np.array_equal(popped, flips) or stack.finish().tobytes() != _EARLIER:
        raise mixcode.ModelError("the stack did not give back the flips and its earlier bits")

    ones, theta = int(np.count_nonzero(flips)), thetas[choice]
    data = -ones * math.log2(theta) - (len(flips) - ones) * math.log2(1 - theta)
    parts = {"refund": math.log2(posterior[choice]), "data": data, "prior": math.log2(len(prior))}
    return Growth(math.fsum(parts.values()), parts, growth)
