"""Takes structure out of a plane of integers: holes, a common step, a rough step, a trend."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel
from mixcode.errors import DamagedError
from mixcode.models.arrays import survey
from mixcode.models.arrays.engine.cells import INTEGERS
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.fields import code_flag, code_key, code_number, code_word
from mixcode.models.arrays.frame import CodeList, Flags, Frame
from mixcode.models.arrays.holes import find_holes
from mixcode.models.arrays.planes import code_plane
from mixcode.models.arrays.survey import Census

Stage = Callable[[Any, Keys, Frame, Census | None], Keys]

HIGHEST_ORDER = 7
FEW = 128  # values that may be written out


def take_census(channel: Channel, keys: NDArray[Any], frame: Frame) -> Census | None:
    return None if channel.reading else Census.of(frame.present(keys))


def code_integers(channel: Channel, keys: Keys, frame: Frame) -> Keys:
    """Code the keys that are present. What comes back in the holes is arbitrary."""
    if frame.count <= 1:
        spelt = [code_key(channel, key) for key in frame.present(keys).tolist()]
        return frame.spread_out(np.array(spelt, np.int64))
    census = take_census(channel, keys, frame)
    holes = find_holes(keys, frame, census) if census else None
    return _code_around(channel, keys, frame, census, holes, _code_remainders)


def _code_around(
    channel: Channel,
    keys: Keys,
    frame: Frame,
    census: Census | None,
    holes: Flags | None,
    rest: Stage,
) -> Keys:
    holes, exceptions = code_holes(channel, holes, keys, frame)
    if holes is None:
        return _code_multiples(channel, keys, frame, census, rest)
    frame = frame.without(holes)
    keys = _code_multiples(channel, keys, frame, take_census(channel, keys, frame), rest)
    keys[holes] = exceptions
    return keys


def _spell_out(channel: Channel, keys: Keys, frame: Frame) -> Keys:
    """The least key, and each key's distance from it in a fixed number of bits."""
    present = frame.present(keys)
    least = code_key(channel, present.min())
    distances = (present - least).view(np.uint64).tolist()
    width = code_number(channel, max(distances).bit_length(), 64)
    distances = [code_word(channel, distance, width) for distance in distances]
    return frame.spread_out(np.array(distances, np.uint64).view(np.int64) + least)


def code_mask(channel: Channel, holes: Flags | None, frame: Frame) -> Flags | None:
    """Which of the places that are present become holes, if any."""
    if not code_flag(channel, holes is not None):
        return None
    mask = np.zeros(frame.size, np.int64) if holes is None else holes.astype(np.int64)
    found: Flags = code_integers(channel, mask, frame.beside()) != 0
    return found if frame.holes is None else found & ~frame.holes


def code_holes(
    channel: Channel, holes: Flags | None, keys: Keys, frame: Frame
) -> tuple[Flags | None, Keys]:
    """A mask, and the keys under it."""
    holes = code_mask(channel, holes, frame)
    if holes is None:
        return None, keys[:0]
    exceptions = keys[holes]
    if len(exceptions) == frame.count:
        raise DamagedError("a plane of an array is all holes")
    return holes, code_integers(channel, exceptions, frame.listing(len(exceptions)))


def _origin_and_step(census: Census) -> tuple[int, int]:
    """The origin is 0 or the least key, unless that leaves the usual ones too large for floats."""
    distances = (census.values - census.values[0]).view(np.uint64)
    if distances[-1] >> 63:
        return 0, 1
    step = int(np.gcd.reduce(distances[:64]))
    step = step if step == 1 else int(np.gcd.reduce(distances))
    least = int(census.values[0])
    if 0 <= 8 * least < int(distances[-1]) <= step << 32 and least % step == 0:
        return 0, step  # which keeps ratios as they are, for logarithms
    wide = int(distances[-1]) > step << 32
    usual = np.searchsorted(np.cumsum(census.counts), census.counts.sum() // 2) if wide else 0
    return int(census.values[usual]), step


def _code_multiples(
    channel: Channel, keys: Keys, frame: Frame, census: Census | None, code_rest: Stage
) -> Keys:
    """An origin, and a step that divides every distance from it: 0 if all keys are equal."""
    origin, step = _origin_and_step(census) if census else (0, 0)
    origin, step = code_key(channel, origin), code_key(channel, step)
    if not step:
        return np.full(frame.size, origin)
    if census:
        keys = keys - origin if step == 1 else (keys - origin) // step
        census = Census((census.values - origin) // step, census.counts)
    keys = code_rest(channel, keys, frame, census)
    return (keys if step == 1 else keys * step) + origin


def _rough_step(keys: Keys, frame: Frame, census: Census) -> int:
    """A step that most distances between keys are multiples of, or 0."""
    if len(census) < 64 or not frame.may_nest:
        return 0
    sample = keys[frame.sample(384)]
    distances = np.diff(sample)
    distances = distances[distances != 0]
    shared = np.gcd(distances[:-2], distances[2:])
    if len(shared) < 32 or np.count_nonzero(shared == 1) > 0.45 * len(shared):
        return 0
    found = Census.of(shared)
    roughness, distinct = survey.roughness(survey.patches(keys, frame)), np.unique(sample)
    best, most = 0, 0.4
    for step in found.values[np.argsort(-found.counts, kind="stable")[:4]].tolist():
        if 1 < step < 1 << 62 and step.bit_length() < roughness - 1:
            remainders = Census.of(distinct % step)
            spent = (remainders.entropy() + 4 * len(remainders)) / len(distinct)
            saved = survey.total_log2(np.array([step])) - spent
            if saved > most and 4 * len(remainders) < len(distinct):
                best, most = step, saved
    return best


def _code_remainders(channel: Channel, keys: Keys, frame: Frame, census: Census | None) -> Keys:
    step = code_number(channel, _rough_step(keys, frame, census) if census else 0, 1 << 62)
    if not step:
        return code_trend(channel, keys, frame, INTEGERS, census, code_integers)
    quotients, remainders = np.divmod(keys, step)
    census = take_census(channel, quotients, frame)
    quotients = code_trend(channel, quotients, frame, INTEGERS, census, code_integers)
    return quotients * step + code_integers(channel, remainders, frame.beside())


def _trend_order(keys: Keys, frame: Frame, census: Census) -> int:
    """How often to difference: once for a sorted or ticking series, and more for one so smooth
    that least squares would run out of precision."""
    if frame.count < 3 or len(census) < 3:
        return 0
    present = frame.present(keys)
    window = min(HIGHEST_ORDER + 1, frame.count - 1)
    ends = Frame((frame.count,)).sample(512, window - 1)
    runs = present[ends - np.arange(window)[::-1, None]]
    lengths = [0.0]
    steps = runs[-1] - runs[-2]
    for _ in range(1, window):
        runs = np.diff(runs, axis=0)
        lengths.append(survey.mean_length(runs[-1]))
        if len(lengths) > 2 and lengths[-1] > lengths[-2]:
            break
    if min(lengths[1:]) < lengths[1] - 14:
        return next(
            order for order in range(2, len(lengths)) if lengths[order] <= min(lengths[1:]) + 4
        )
    tick = survey.middle(steps)
    ticks = np.count_nonzero(abs(steps - tick) <= abs(tick) >> 20) if tick else 0
    if 32 * np.count_nonzero(steps) < len(steps):  # too few changes in the sample to judge by
        steps = np.diff(present)
    fewer, more = sorted((np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)))
    if 64 * fewer > more and survey.is_numbered(present, census):
        return 0
    erratic = window > 2 and lengths[2] > lengths[1]  # so sorted runs, not a smooth slope
    in_order = len(frame.strides) == 1 and fewer * (16 if erratic else 100) < more
    return int(in_order or ticks > 0.6 * len(ends))


def _find_spikes(steps: Keys, frame: Frame) -> Flags | None:
    """Differences of float keys leap where the exponent changes, which would upset the fit."""
    sizes = np.abs(steps.astype(np.float64))
    spikes = sizes > 2**16 * (survey.middle(sizes[frame.sample(256)]) + 1)
    return spikes if frame.may_nest and frame.present(spikes).any() else None


def code_trend(
    channel: Channel,
    keys: Keys,
    frame: Frame,
    drop: int,
    census: Census | None,
    code_table: CodeList,
) -> Keys:
    """Code the keys as they are, or their first few and then their differences of some order."""
    order = _trend_order(keys, frame, census) if census else 0
    order = code_number(channel, order, min(HIGHEST_ORDER, frame.count - 1))
    if not order:
        return _code_last(channel, keys, frame, census, drop, code_table)
    series, firsts = frame.present(keys), []
    for _ in range(order):
        firsts.append(code_key(channel, series[0]))
        series = np.diff(series)
    steps = frame.spread_out(np.concatenate((np.full(order, series[0]), series)))
    spikes = _find_spikes(steps, frame) if census and order > 1 else None
    steps = _code_around(
        channel, steps, frame, take_census(channel, steps, frame), spikes, _code_last
    )
    series = frame.present(steps)[order:]
    for first in reversed(firsts):
        series = np.cumsum(np.concatenate(([first], series)))
    return frame.spread_out(series)


def _code_last(
    channel: Channel,
    keys: Keys,
    frame: Frame,
    census: Census | None,
    drop: int = INTEGERS,
    code_table: CodeList = code_integers,
) -> Keys:
    if frame.count <= FEW and code_flag(channel, census and _is_shapeless(keys, frame, census)):
        return _spell_out(channel, keys, frame)
    return code_plane(channel, keys, frame, drop, census, code_table, code_integers)


def _is_shapeless(keys: Keys, frame: Frame, census: Census) -> bool:
    """Whether an engine would save less than its settings cost."""
    width = (int(census.values[-1]) - int(census.values[0])).bit_length()
    counted = (census.entropy() + len(census) * width) / frame.count
    predicted = survey.roughness(survey.patches(keys, frame)) + 1
    return frame.count < 8 or frame.count * (width - min(counted, predicted)) < 64
