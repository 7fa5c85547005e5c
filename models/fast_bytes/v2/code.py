"""Where version 1 always transforms some bytes, version 2 has four ways to code them. One is LZ77
as a two-part code, whose sequences are each a run of literals and a match with earlier bytes."""

from typing import Any

import numpy as np

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.bytes.v1.basics import Bytes, at
from mixcode.models.fast_bytes.v1.burrows_wheeler import code_sorted
from mixcode.models.fast_bytes.v1.code import code_stored
from mixcode.models.fast_bytes.v1.move_to_front import SYMBOLS, steps_for
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import TableCode, Tokens

SORTED, MATCHED, LEARNED, KEPT = range(4)

WIDTH = 32  # bytes that move at once, and zeros on each side of the data
RECENT = 4  # distances; a sequence's source is the rank of one, or a new one plus RECENT
RUN, LENGTH, SOURCE, FIELDS = range(4)

_DIRECT = 6
_RUNS, _KINDS, _LENGTHS, _DISTANCES, _LITERALS, _CONTEXTS = 0, 64, 84, 180, 188, 199
_ONE_DOWN = (0, 0, 1, 2)
_CALLS = 10  # in a step
# The contexts of a run's first literals, for each length of run. The later ones have 0.
_PLACES = np.array([[0, 0, 0, 0], [10, 0, 0, 0], [9, 6, 0, 0], [8, 5, 3, 0], [7, 4, 2, 1]], "u1")


def code_any_way(channel: Channel, data: Bytes, planner: Any) -> None:
    way = channel.low_bits(planner.way(data) if planner else 0, 2)
    if way == SORTED:
        code_sorted(channel, data, planner)
    elif way == MATCHED:
        code_matches(channel, data, planner)
    elif way == LEARNED:
        from mixcode.models.bytes.v1.parts import code_bytes

        outer = channel.label("data")
        code_bytes(channel, data, planner and planner.plan_part)
        channel.label(outer)
    else:
        code_stored(channel, data)


def code_matches(channel: Channel, data: Bytes, planner: Any) -> None:
    """The first `depth` literals of a run are sent as differences."""
    sequences, *sizes = planner.parse(data) if planner else (np.zeros(0), 0, 0)
    count, depth = map(channel.count, sizes)
    if count > len(data) // 2 + 1 or depth > WIDTH:
        raise DamagedError("a group has too many matches")
    channel.reserve(4 * FIELDS * count + 5 * len(data))
    steps, padded = steps_for(count), np.pad(data, WIDTH)
    sequences = sequences if planner else np.empty(steps * LANES * FIELDS, np.int32)
    with TableCode(channel, _CONTEXTS, SYMBOLS, _CALLS * steps + len(data) // LANES + 1) as coder:
        _code_sequences(coder, sequences, steps, count)
        size, matched = (int(sequences[k : count * FIELDS : FIELDS].sum()) for k in (RUN, LENGTH))
        if size + matched != len(data):
            raise DamagedError("a group's matches do not add up to it")
        literals, contexts = np.zeros((2, size + 2 * WIDTH), np.uint8)
        if planner:
            _follow(sequences, count, depth, padded, literals, False)
        _code_literals(coder, sequences, count, contexts, literals, size)
    if not planner:
        _follow(sequences, count, depth, padded, literals, True)
        data[:] = padded[WIDTH:-WIDTH]


@kernel
def _code_number(coder: Any, contexts: Lanes, numbers: Lanes) -> Lanes:
    tokens = Tokens(_DIRECT, 0)
    coder.choose(contexts)
    return tokens.code_size(coder, coder.code(tokens.token_of(numbers)), numbers) & 0x1FFFFFF


@kernel
def _code_sequences(coder: Any, sequences: Any, steps: int, count: int) -> None:
    """Each lane codes its own stretch. A new distance's low bits go with its kind, for they show
    how records are aligned."""
    places = lanes.ramp(np.int32, LANES) * np.int32(steps * FIELDS)
    run = length = source = short = kind = before = lanes.splat(np.int32(0), LANES)
    for _ in range(steps):
        idle = lanes.select(places >= np.int32(count * FIELDS), np.int32(_CONTEXTS), np.int32(0))
        if not coder.reading:
            run = lanes.gather(sequences, places + RUN)
            length = lanes.gather(sequences, places + LENGTH)
            source = lanes.gather(sequences, places + SOURCE)
        run = _code_number(coder, idle + _RUNS + short * 16 + before, run)
        short = lanes.minimum(run, 3)
        coder.choose(idle + _KINDS + short * 5 + lanes.minimum(kind, RECENT))
        kind = coder.code(lanes.select(source < RECENT, source, (source - RECENT & 7) + RECENT))
        group = lanes.minimum(run, 2) + lanes.select(kind < RECENT, np.int32(0), np.int32(3))
        length = _code_number(coder, idle + _LENGTHS + group * 16 + before, length)
        before = lanes.select(length < 16, length, length & 3 | 12)
        context = lanes.select(kind < RECENT, _CONTEXTS, _DISTANCES + lanes.minimum(length >> 1, 7))
        source = kind + (_code_number(coder, context, source - RECENT >> 3) << 3)
        if coder.reading:
            lanes.scatter(sequences, places + RUN, run)
            lanes.scatter(sequences, places + LENGTH, length)
            lanes.scatter(sequences, places + SOURCE, source)
        places += FIELDS


@kernel
def _code_literals(
    coder: Any, sequences: Any, count: int, contexts: Bytes, literals: Bytes, size: int
) -> None:
    done = 0
    for first in range(0, count * FIELDS, FIELDS):
        run = at(sequences, first + RUN)
        lanes.store(contexts, done, lanes.load(_PLACES, 4 * min(run, 4), 4))
        done += run
    contexts[size:] = _CONTEXTS
    for first in range(0, size, LANES):
        coder.choose(_LITERALS + lanes.convert(lanes.load(contexts, first, LANES), np.int32))
        symbols = coder.code(lanes.convert(lanes.load(literals, first, LANES), np.int32))
        lanes.store(literals, first, lanes.convert(symbols, np.uint8))


@kernel
def to_front(recent: Lanes, rank: int, distance: int) -> Lanes:
    ranks = lanes.ramp(np.int32, RECENT)
    moved = lanes.select(ranks <= np.int32(rank), lanes.shuffle(recent, recent, _ONE_DOWN), recent)
    return lanes.with_lane(moved, 0, distance)


@kernel
def _follow(
    sequences: Any, count: int, depth: int, data: Bytes, literals: Bytes, reading: bool
) -> None:
    """From the data to the literals, or back. A run starts as differences from the bytes that the
    last match would have gone on to, so a counter costs little."""
    recent, place, taken = lanes.ramp(np.int32, RECENT) + 1, WIDTH, 0
    for first in range(0, count * FIELDS, FIELDS):
        run, distance = at(sequences, first + RUN), np.int64(lanes.lane(recent, 0))
        near = lanes.ramp(np.uint8, WIDTH) < np.uint8(lanes.minimum(distance, depth))
        guess = lanes.select(near, lanes.load(data, place - distance, WIDTH), 0)
        for done in range(0, run + 1, WIDTH):
            if reading:
                lanes.store(data, place + done, lanes.load(literals, taken + done, WIDTH) + guess)
            else:
                lanes.store(literals, taken + done, lanes.load(data, place + done, WIDTH) - guess)
            guess ^= guess
        place, taken, source = place + run, taken + run, at(sequences, first + SOURCE)
        distance = lanes.select(source < RECENT, lanes.lane(recent, source), source - RECENT)
        recent, stop = to_front(recent, source, distance), place + at(sequences, first + LENGTH)
        if not 0 < distance <= place:
            raise DamagedError("a match lies outside its group")
        while reading and place < stop:  # one that overlaps itself doubles at each turn
            lanes.store(data, place, lanes.load(data, place - distance, WIDTH))
            place, distance = place + min(distance, WIDTH), distance << (distance < WIDTH)
        place = stop
