"""Codes a plane of keys by one of the methods, after the choice and that method's settings."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from mixcode import Channel, DamagedError, VersionError, compiled, exact, kernel
from mixcode.models.arrays.v1.domain import CodePlane, Domain, Reference, median
from mixcode.models.arrays.v1.engine.cells import INTEGERS, values_of
from mixcode.models.arrays.v1.engine.contours import ContourEngine
from mixcode.models.arrays.v1.engine.symbolic import HEAVIEST, SymbolicEngine
from mixcode.models.arrays.v1.methods.knots import MARGINS, Axis, MissEngine, Surface
from mixcode.models.arrays.v1.methods.numeric import Neighbourhood, NumericSettings
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v1.types import NO_KEYS, Keys
from mixcode.models.distributions.v1.uniform import transmit_digit

SLICE = 1 << 18  # values in one compiled call, so that Ctrl-C is heard
FEW_LABELS = 8  # too few for their weights to be worth sending
MAX_BINS = 1024
_FINE_BITS = 16  # of a place are coded by division; the rest are plain bits


class Method(IntEnum):
    VALUES = 0  # the numeric engine, on the keys themselves
    RANKS = 1  # the numeric engine, on places in a table of the distinct keys
    LABELS = 2  # the symbolic engine, on those places
    COUNTED = 3  # the same without contexts
    BINNED = 4  # a histogram
    LOOKBACK = 5  # distances to earlier keys, and the new keys
    CONTOURS = 6  # from version 2, as is the next
    KNOTS = 7


class MethodPlan(NamedTuple):
    """Each method looks only at its own fields."""

    method: int = Method.VALUES
    neighbourhood: Neighbourhood = Neighbourhood()
    settings: Any = None  # the numeric engine's, or a surface
    table: Keys = NO_KEYS  # the distinct keys, in order
    ranks: Keys | None = None  # each key's place in the table
    weights: Keys = NO_KEYS  # of labels, as powers of 4
    numbers: Keys = NO_KEYS  # the edges of bins, or a lookback's distances


class KeyPlane(NamedTuple):
    """A plane with its structure taken out, and the coders of the planes that describe it."""

    keys: Keys
    domain: Domain
    wasted_bits: int
    code_table: CodePlane  # for a list of its keys
    code_list: CodePlane  # for other integers


def code_by_method(channel: Channel, plane: KeyPlane, plan: MethodPlan) -> Keys:
    domain = plane.domain
    method = code_number(channel, plan.method, 1 << 63 if domain.version > 1 else Method.LOOKBACK)
    if method > max(Method):
        raise VersionError("an array is coded by a method that needs a newer version of mixcode")
    keys = _code_by(channel, Method(method), plane, plan)
    if method > Method.RANKS and not domain.last:  # the numeric engine adds its own
        values = values_of(domain.present(keys), plane.wasted_bits)
        centred = domain.scatter(values - median(values))
        domain.add_reference(Reference(centred, np.zeros(domain.size)))
    return keys


def _code_by(channel: Channel, method: Method, plane: KeyPlane, plan: MethodPlan) -> Keys:
    keys, domain, wasted_bits, code_table, code_list = plane
    if method == Method.BINNED:
        return _code_binned(channel, keys, domain, plan.numbers, code_list)
    if method == Method.LOOKBACK:
        return _code_looking_back(channel, plane, plan.numbers)
    if method == Method.KNOTS:
        return _code_by_knots(channel, plane, plan.settings)
    if method == Method.CONTOURS:
        run_engine(channel, ContourEngine(domain), keys, domain)
        return keys
    near = plan.neighbourhood.code(channel, domain)
    if method == Method.VALUES:
        code_numeric(channel, keys, plan.settings or NumericSettings(domain, wasted_bits, near))
        return keys

    size = code_number(channel, max(len(plan.table) - 1, 0), domain.count - 1) + 1
    table = code_table(channel, np.resize(plan.table, size), domain.listing(size))
    ranks = keys if plan.ranks is None else plan.ranks
    if method == Method.RANKS:
        code_numeric(channel, ranks, plan.settings or NumericSettings(domain, INTEGERS, near))
    else:
        weights = _code_weights(channel, np.resize(plan.weights, size), plane)
        borders, matcher = domain.borders(near.strides), near.matcher(domain, None)
        engine = SymbolicEngine(borders, matcher, weights, mixes=method == Method.LABELS)
        run_engine(channel, engine, ranks, domain)
    return table.take(ranks, mode="clip")


def _code_weights(channel: Channel, weights: Keys, plane: KeyPlane) -> Keys:
    if len(weights) <= FEW_LABELS:
        return np.zeros_like(weights)
    weights = plane.code_list(channel, weights, plane.domain.listing(len(weights)))
    if not 0 <= weights.min() <= weights.max() <= HEAVIEST:
        raise DamagedError("a label's weight is out of range")
    return weights


def code_numeric(channel: Channel, keys: Keys, settings: NumericSettings) -> None:
    settings.code(channel)
    engine, domain = settings.engine(), settings.domain
    run_engine(channel, engine, keys, domain)
    if not domain.last:
        own = slice(-domain.size, None)
        centred = engine.values[own] - settings.anchor_value
        domain.add_reference(Reference(centred, engine.residuals[own].copy()))


def run_engine(channel: Channel, engine: Any, keys: Keys, domain: Domain) -> None:
    outer, engine = channel.label(domain.label), compiled(engine)
    for start in range(0, domain.size, SLICE):
        engine.run(channel, keys, start, min(start + SLICE, domain.size))
    channel.label(outer)


@kernel
def _follow(distances: Keys, fresh: Keys, keys: Keys) -> None:
    used = 0
    for index in range(len(keys)):
        if not 0 <= distances[index] <= index:
            raise DamagedError("an array repeats a value from before its start")
        keys[index] = keys[index - distances[index]] if distances[index] else fresh[used]
        used += distances[index] == 0


def _code_looking_back(channel: Channel, plane: KeyPlane, distances: Keys) -> Keys:
    """For long keys that recur here and there: how far back each was last seen, or 0 if new."""
    keys, domain, _, code_table, code_list = plane
    distances = domain.scatter(np.resize(distances, domain.count))
    distances = domain.present(code_list(channel, distances, domain.companion(data=True)))
    fresh = domain.present(keys)[distances == 0]
    fresh = code_table(channel, fresh, domain.listing(len(fresh), data=True))
    present = np.zeros(domain.count, np.int64)
    _follow(distances, fresh, present)
    return domain.scatter(present)


def _code_by_knots(channel: Channel, plane: KeyPlane, surface: Surface | None) -> Keys:
    keys, domain, code_list = plane.keys, plane.domain, plane.code_list
    surface = surface or Surface(tuple(map(Axis, domain.shape)))
    nearest, sides, margins = surface.code(channel, domain, code_list).rounded()
    misses = domain.scatter(domain.present((keys - nearest) * sides))
    if domain.mask is not None:
        margins[domain.mask] = MARGINS
    run_engine(channel, MissEngine(margins, domain.strides[:2][-1]), misses, domain)
    return np.asarray(nearest + misses * sides)


def bins_of(keys: Keys, edges: Keys) -> Keys:
    return np.searchsorted(edges[1:-1], keys, "right")


@kernel
def _code_places(channel: Channel, keys: Keys, bins: Keys, edges: Keys) -> None:
    for index in range(len(keys)):
        lowest = edges[bins[index]]
        last = np.uint64(edges[bins[index] + 1] - lowest - 1)
        plain = max(exact.bit_length(last) - _FINE_BITS, 0)
        parts, place = int(np.int64(last >> np.uint64(plain))) + 1, keys[index] - lowest
        part = transmit_digit(channel, int(np.int64(np.uint64(place) >> np.uint64(plain))), parts)
        keys[index] = lowest + (part << plain | channel.low_bits(place, plain))


def _code_binned(
    channel: Channel, keys: Keys, domain: Domain, edges: Keys, code_list: CodePlane
) -> Keys:
    """For keys whose neighbours say little but whose own distribution is lumpy. The edges are sent,
    then each key's bin as a plane, then its place in the bin as equally likely."""
    count = code_number(channel, max(len(edges) - 2, 0), MAX_BINS) + 2
    edges = code_list(channel, np.resize(edges, count), domain.listing(count))
    bins = domain.present(code_list(channel, bins_of(keys, edges), domain.companion(data=True)))
    if not 0 <= bins.min() <= bins.max() < count - 1:
        raise DamagedError("an array names a bin that it does not have")
    present = domain.present(keys).copy()
    outer = channel.label(domain.label)
    _code_places(channel, present, bins, edges)
    channel.label(outer)
    return domain.scatter(present)
