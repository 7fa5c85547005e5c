"""A predictor's plan, from a sample of its data."""

from dataclasses import replace
from typing import Any

import numpy as np

from mixcode import ArgumentTypeError
from mixcode.models.bytes.planning.cutting import find_structures
from mixcode.models.bytes.planning.levels import DEFAULT_LEVEL, LEVELS, Effort
from mixcode.models.bytes.planning.noise import find_noise
from mixcode.models.bytes.planning.plans import choose_plan
from mixcode.models.bytes.v1.plan import Plan

_SHORTEST, _LONGEST = 32, 1 << 22  # bytes of a sample that are looked at


def plan_like(like: Any, fixed: Plan) -> Plan:
    """With as many contexts as the fixed plan, and a lane for every byte."""
    try:
        view = memoryview(like)
    except TypeError:
        view = None
    if view is None or view.itemsize != 1:
        raise ArgumentTypeError(
            f"like must be a sample of the bytes themselves, or uint8, not {type(like).__name__}"
        )
    sample = np.frombuffer(bytearray(view), np.uint8)[:_LONGEST]
    if len(sample) < _SHORTEST:
        return fixed
    found = find_structures(sample, find_noise(sample))
    effort = Effort(len(fixed.counted), len(fixed.direct), fixed.expected_bytes, 2)
    level = LEVELS[DEFAULT_LEVEL]._replace(text=effort, binary=effort, flag_range=0)
    plan = choose_plan(level, max(found, key=found.count), np.bincount(sample, minlength=256) + 1)
    return replace(plan, error_threshold=fixed.error_threshold)
