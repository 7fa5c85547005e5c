"""The runs of a Burrows–Wheeler transform: each is a length, and its byte's move-to-front rank. A
run is one uint32, with the length above the byte or the rank. Each lane codes its own stretch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, kernel, lanes
from mixcode.lanes import Lanes
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.plugin import TABLE_LANES as LANES
from mixcode.plugin import TableCode, Tokens

Runs = NDArray[np.uint32]

SYMBOLS = 256
WIDTH = 64  # bytes of a list that move at once
_ONE_UP = (0, *range(WIDTH - 1))
_DIRECT = 3
_LEVELS, _TRENDS, _LENGTH_LEVELS, _RANK_CLASSES = 16, 3, 10, 4
_RANK_CONTEXTS = _LEVELS * _TRENDS
_CONTEXTS = _RANK_CONTEXTS + _LENGTH_LEVELS * _RANK_CLASSES
_TREND = 0.3
_CALLS = 5  # in a step


def steps_for(count: int) -> int:
    """Odd, so that the lanes' stretches do not meet in the cache."""
    return -(-count // LANES) | 1


@kernel
def next_rank(rank: Any, length: Any, rank_limit: Any) -> Any:
    """A byte moves only part of the way to the front after a short run, to `rank_limit` at most."""
    return lanes.minimum(rank >> lanes.minimum(length, 8), rank_limit)


@kernel
def move_up(lists: Bytes, first: int, rank: Any, target: int) -> Any:
    """Move the byte at `rank` of the list at `first` to `target`, and give it."""
    symbol, places = lanes.load(lists, first + rank, 0), lanes.ramp(np.uint8, WIDTH)
    chunk = rank & -WIDTH
    while lanes.rarely(chunk > 0):
        old = lanes.load(lists, first + chunk, WIDTH)
        moved = lanes.load(lists, first + chunk - 1, WIDTH)
        moves = places <= np.uint8(rank - chunk)
        lanes.store(lists, first + chunk, lanes.select(moves, moved, old))
        chunk -= WIDTH
    old = lanes.load(lists, first, WIDTH)
    moved = lanes.select(places == np.uint8(target), symbol, lanes.shuffle(old, old, _ONE_UP))
    moves = (places >= np.uint8(target)) & (places <= np.uint8(rank))
    lanes.store(lists, first, lanes.select(moves, moved, old))
    return symbol


def code_runs(channel: Channel, runs: Runs, count: int, rank_limit: int) -> None:
    """`runs` has a whole number of steps. Those past the count have no length."""
    alphabet, calls = Tokens(_DIRECT, 0).alphabet(), _CALLS * len(runs) // LANES
    with TableCode(channel, _CONTEXTS, alphabet, calls) as coder:
        _code_steps(coder, runs, count, rank_limit)


@kernel
def _level(scaled: Lanes, levels: int) -> Lanes:
    return lanes.minimum(lanes.convert(scaled, np.int32), levels - 1)


@kernel
def _one_if(conditions: Lanes) -> Lanes:
    return lanes.select(conditions, np.int32(1), np.int32(0))


@kernel
def _rank_context(fast_mean: Lanes, slow_mean: Lanes) -> Lanes:
    fast, slow = lanes.sqrt(fast_mean), lanes.sqrt(slow_mean)
    trend = _one_if(fast - slow > -_TREND) + _one_if(fast - slow > _TREND)
    return trend * _LEVELS + _level((fast + slow) * 1.625, _LEVELS)


@kernel
def _length_context(rank: Lanes, mean: Lanes, recent: Lanes) -> Lanes:
    rank_class = _one_if(rank > 0) + _one_if(rank > 2) + _one_if(rank > 8)
    level = _level(lanes.sqrt(mean * 0.75 + recent * 0.25) * 2.25, _LENGTH_LEVELS)
    return _RANK_CONTEXTS + rank_class * _LENGTH_LEVELS + level


@kernel
def _code_number(coder: Any, contexts: Lanes, numbers: Lanes) -> tuple[Lanes, Lanes]:
    """Gives the numbers, and their tokens as floats."""
    tokens = Tokens(_DIRECT, 0)
    coder.choose(contexts)
    token = coder.code(tokens.token_of(numbers))
    return tokens.code_size(coder, token, numbers), lanes.convert(token, np.float32)


@kernel
def _code_steps(coder: Any, runs: Runs, count: int, rank_limit: int) -> None:
    steps = len(runs) // LANES
    places = lanes.ramp(np.int32, LANES) * np.int32(steps)
    fast = slow = mean = last = before = lanes.splat(np.float32(0), LANES)
    excluded = lanes.splat(np.int32(SYMBOLS), LANES)  # the rank of the run before
    run = places
    for _ in range(steps):
        idle = _one_if(places >= np.int32(count)) * _CONTEXTS
        if not coder.reading:
            run = lanes.reinterpret(lanes.gather(runs, places), np.int32)
        rank = run & 255
        rank -= _one_if(rank > excluded)
        rank, token = _code_number(coder, _rank_context(fast, slow) + idle, rank)
        fast, slow = fast + (token - fast) * 0.1875, slow + (token - slow) * 0.03125

        context = _length_context(rank, mean, lanes.select(rank == 0, before, last))
        length, token = _code_number(coder, context + idle, (run >> 8) - 1 & 0xFFFFFF)
        mean, last, before = mean + (token - mean) * 0.0625, token, last

        rank = rank + _one_if(rank >= excluded) & 255
        length = lanes.maximum(length + 1 & 0xFFFFFF, 1)
        excluded = next_rank(rank, length, np.int32(rank_limit))
        if coder.reading:
            run = lanes.select(idle == 0, length << 8 | rank, 0)
            lanes.scatter(runs, places, lanes.reinterpret(run, np.uint32))
        places += 1
