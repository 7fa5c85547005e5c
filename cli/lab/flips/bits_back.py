"""Bits back for one sequence of flips. It takes `BitsBack`'s steps with started distributions,
whose code compiles in a third of the time."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import ModelError, Stack, start
from mixcode.models import Categorical, Coin

_EARLIER = hashlib.shake_128().digest(8) + b"\1"  # what the stack held, for the refund to take


def bits_back(flips: NDArray[np.uint8], thetas: list[float], shares: list[float]) -> dict[str, Any]:
    """What the flips add to a stack that already holds other bits."""
    prior, posterior = start(Categorical(np.ones(len(thetas)))), start(Categorical(shares))
    stack = Stack(_EARLIER)
    choice = stack.pop(posterior)
    stack.push(flips, start(Coin(thetas[choice])))
    stack.push(choice, prior)
    growth = len(stack) - 8 * len(_EARLIER)

    named = stack.pop(prior)
    popped = stack.pop(start(Coin(thetas[named])), len(flips), np.uint8)
    stack.push(named, posterior)
    if not np.array_equal(popped, flips) or stack.finish().tobytes() != _EARLIER:
        raise ModelError("the stack did not give back the flips and its earlier bits")

    ones, theta = int(np.count_nonzero(flips)), thetas[choice]
    data = -ones * math.log2(theta) - (len(flips) - ones) * math.log2(1 - theta)
    parts = {"refund": math.log2(shares[choice]), "data": data, "prior": math.log2(len(thetas))}
    return {"ideal_bits": math.fsum(parts.values()), "parts": parts, "coded_bits": growth}
