"""Codes a plane of keys with one of the engines, after the choice and that engine's settings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mixcode.errors import DamagedError
from mixcode.models.arrays import labels
from mixcode.models.arrays.choice import Chooser, Method, Plan
from mixcode.models.arrays.engine.cells import INTEGERS
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import LABEL, code_number, code_word
from mixcode.models.arrays.frame import Frame
from mixcode.models.arrays.neighbourhood import Neighbourhood
from mixcode.models.arrays.quantities import MOST_SIDES, Quantities
from mixcode.models.arrays.survey import Census

CodeList = Callable[[Any, Keys, Frame], Keys]

SLICE = 1 << 18  # values in one compiled call, so that Ctrl-C is heard
FEW_LABELS = 8  # too few for their weights to be worth sending


def code_plane(
    channel: Any,
    keys: Keys,
    frame: Frame,
    drop: int,
    census: Census | None,
    code_table: CodeList,
    code_integers: CodeList,
) -> Keys:
    """`census` is None when reading. The last two code the table of keys, and other lists."""
    if census:
        plan = Chooser(keys, frame, drop, census).choose()
    else:
        plan = Plan(Method.VALUES, Neighbourhood(), np.zeros(frame.size, np.int64))
    method = Method(code_word(channel, plan.method, 2))
    near = plan.neighbourhood.code(channel, frame)
    if method == Method.VALUES:
        _code_quantities(channel, plan.keys, plan.quantities or Quantities(frame, drop, near))
        return plan.keys

    size = code_number(channel, len(census) - 1 if census else 0, frame.count - 1) + 1
    census = census or Census(np.zeros(size, np.int64), np.ones(size, np.int64))
    table = code_table(channel, census.values, frame.listing(size))
    if method == Method.RANKS:
        _code_quantities(channel, plan.keys, plan.quantities or Quantities(frame, INTEGERS, near))
    else:
        weights = np.zeros(size, np.int64)
        if size > FEW_LABELS:
            weights = code_integers(channel, labels.weights_of(census.counts), frame.listing(size))
        if not 0 <= weights.min() <= weights.max() <= labels.HEAVIEST:
            raise DamagedError("a label's weight is out of range")
        engine = labels.engine(frame, near, weights, contextual=method == Method.LABELS)
        _run(channel, engine, plan.keys, frame)
    return table.take(plan.keys, mode="clip")


def _code_quantities(channel: Any, keys: Keys, quantities: Quantities) -> None:
    quantities.code(channel)
    engine, frame = quantities.engine(), quantities.frame
    _run(channel, engine, keys, frame)
    if not frame.last:
        frame.sides[:] = quantities.side(engine), *frame.sides[: MOST_SIDES - 1]


def _run(channel: Any, engine: Any, keys: Keys, frame: Frame) -> None:
    channel.label(LABEL if frame.depth else "data")
    for start in range(0, frame.size, SLICE):
        engine.run(channel, keys, start, min(start + SLICE, frame.size))
    channel.label(LABEL)
