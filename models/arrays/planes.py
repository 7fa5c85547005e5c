"""Codes a plane of keys by one of the methods, after the choice and that method's settings."""

from typing import Any

import numpy as np

from mixcode import Channel
from mixcode.errors import DamagedError
from mixcode.models.arrays import labels
from mixcode.models.arrays.bins import code_binned
from mixcode.models.arrays.choice import Chooser, Method, Plan
from mixcode.models.arrays.engine.cells import INTEGERS, values_of
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_number
from mixcode.models.arrays.frame import CodeList, Frame, Side
from mixcode.models.arrays.lookback import code_looking_back
from mixcode.models.arrays.neighbourhood import Neighbourhood
from mixcode.models.arrays.quantities import Quantities
from mixcode.models.arrays.survey import Census, middle

SLICE = 1 << 18  # values in one compiled call, so that Ctrl-C is heard
FEW_LABELS = 8  # too few for their weights to be worth sending


def code_plane(
    channel: Channel,
    keys: Keys,
    frame: Frame,
    drop: int,
    census: Census | None,
    code_table: CodeList,
    code_integers: CodeList,
) -> Keys:
    """`census` is None when reading. The last two code the table of keys, and other lists."""
    chooser = Chooser(keys, frame, drop, census) if census else None
    plan = chooser.choose() if chooser else Plan(Method.VALUES, np.zeros(frame.size, np.int64))
    plan.method = Method(code_number(channel, plan.method, max(Method)))
    near = chooser.near if chooser else Neighbourhood()
    keys = _code_by(channel, plan, frame, drop, near, census, code_table, code_integers)
    if plan.method > Method.RANKS and not frame.last:  # the numeric engine adds its own
        values = values_of(frame.present(keys), drop)
        frame.add_side(Side(frame.spread_out(values - middle(values)), np.zeros(frame.size)))
    return keys


def _code_by(
    channel: Channel,
    plan: Plan,
    frame: Frame,
    drop: int,
    near: Neighbourhood,
    census: Census | None,
    code_table: CodeList,
    code_integers: CodeList,
) -> Keys:
    method = plan.method
    if method == Method.BINNED:
        return code_binned(channel, plan.keys, frame, plan.numbers, code_integers)
    if method == Method.LOOKBACK:
        return code_looking_back(channel, plan.keys, frame, plan.numbers, code_table, code_integers)
    near = near.code(channel, frame)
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


def _code_quantities(channel: Channel, keys: Keys, quantities: Quantities) -> None:
    quantities.code(channel)
    engine, frame = quantities.engine(), quantities.frame
    _run(channel, engine, keys, frame)
    if not frame.last:
        frame.add_side(quantities.side(engine))


def _run(channel: Channel, engine: Any, keys: Keys, frame: Frame) -> None:
    with frame.labelled(channel):
        for start in range(0, frame.size, SLICE):
            engine.run(channel, keys, start, min(start + SLICE, frame.size))
