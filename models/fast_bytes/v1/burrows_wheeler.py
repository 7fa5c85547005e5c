"""From the runs of a Burrows–Wheeler transform back to its bytes, along many chains at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mixcode import Channel, DamagedError, kernel, lanes
from mixcode.models.bytes.v1.basics import Bytes
from mixcode.models.fast_bytes.v1 import move_to_front as mtf
from mixcode.models.fast_bytes.v1.move_to_front import SYMBOLS, Runs
from mixcode.plugin import TABLE_LANES as LANES

LONGEST = (1 << 24) - 1  # so that a row and a byte fit 32 bits
CHAIN_UNIT = 64
_MAX_CHAINS = 64
_PLACES = LANES * SYMBOLS  # in all the lanes' lists
_FILL = 16  # rows that are filled at once
_SPARE = 4 * LANES + _FILL  # twice the runs that may lie past the count


class Transform(NamedTuple):
    runs: Runs  # with ranks, and zeros up to a whole number of steps
    count: int  # type: ignore[assignment]
    rank_limit: int
    rows: NDArray[np.int64]  # where each chain begins, and last the row of the whole


def chain_length(size: int) -> int:
    """An odd number of cache lines."""
    return max(-(-size // (_MAX_CHAINS * CHAIN_UNIT)) | 1, 257) * CHAIN_UNIT


def code_sorted(channel: Channel, data: Bytes, planner: Any) -> None:
    """Write the planner's transform, or read one and undo it into `data`."""
    given: Transform | None = planner.transform(data) if planner else None
    size, length = len(data), chain_length(len(data))
    rows = given.rows if given else np.zeros(-(-size // length) + 1, np.int64)
    count, rank_limit = _code_head(channel, *(given[1:3] if given else (0, 0)), rows, size)
    if given:
        mtf.code_runs(channel, given.runs, count, rank_limit)
        return
    links = np.empty(size + _SPARE, np.uint32)
    runs = links[len(links) - mtf.steps_for(count) * LANES :]  # used up before links reach them
    mtf.code_runs(channel, runs, count, rank_limit)
    _invert(runs, rank_limit, links, rows, length, data)


@kernel
def _code_head(
    channel: Channel, count: int, rank_limit: int, rows: Any, size: int
) -> tuple[int, int]:
    count, rank_limit = channel.low_bits(count, 24), channel.low_bits(rank_limit, 4)
    farthest = count
    for index in range(1, len(rows)):  # the first chain begins in row 0
        rows[index] = channel.low_bits(rows[index], 24)
        farthest = max(farthest, rows[index])
    if farthest > size:
        raise DamagedError("a transform is longer than its bytes")
    return count, rank_limit


@kernel
def _invert(runs: Runs, rank_limit: int, links: Runs, rows: Any, length: int, data: Bytes) -> None:
    lists, names = lanes.scratch(np.uint8, _PLACES), lanes.scratch(np.uint8, _PLACES)
    counts, starts = lanes.scratch(np.int64, _PLACES), lanes.scratch(np.int64, SYMBOLS)
    _undo_move_to_front(runs, rank_limit, lists, counts)
    _name_places(lists, names)
    if _first_rows(counts, names, starts) != len(data):
        raise DamagedError("a transform's runs do not add up to its bytes")
    _link(runs, names, starts, links)
    _walk(links, rows, length, data)


@kernel
def _undo_move_to_front(runs: Runs, rank_limit: int, lists: Bytes, counts: Any) -> None:
    """Replace each rank by the place of its byte in the list as it was when the lane began.
    Moves do not depend on the bytes, so no lane waits for the one before."""
    for place in range(_PLACES):
        lists[place], counts[place] = place & 255, 0
    steps = len(runs) // LANES
    for step in range(steps):
        for lane in range(LANES):
            run = np.int64(lanes.load(runs, lane * steps + step, 0))
            rank, length = run & 255, run >> 8
            target = mtf.next_rank(rank, length, rank_limit)
            place = mtf.move_up(lists, lane * SYMBOLS, rank, target)
            lanes.store(runs, lane * steps + step, run - rank + np.int64(place))
            counted = lane * SYMBOLS + np.int64(place)
            lanes.store(counts, counted, lanes.load(counts, counted, 0) + length)


@kernel
def _name_places(lists: Bytes, names: Bytes) -> None:
    """Each lane's list at its start, from the one before and the moves that it saw."""
    for place in range(SYMBOLS):
        names[place] = place
    for place in range((LANES - 1) * SYMBOLS):
        names[place + SYMBOLS] = names[(place & -SYMBOLS) + np.int64(lists[place])]


@kernel
def _first_rows(counts: Any, names: Bytes, starts: Any) -> int:
    """Gives the number of all rows."""
    starts[:] = 0
    for place in range(_PLACES):
        starts[names[place]] += counts[place]
    total = 0
    for symbol in range(SYMBOLS):
        starts[symbol], total = total << 8 | symbol, total + starts[symbol]
    return total


@kernel
def _link(runs: Runs, names: Bytes, starts: Any, links: Runs) -> None:
    """A row's link is its byte, below the row of the suffix that starts with that byte."""
    steps, row = len(runs) // LANES, 0
    ramp = lanes.ramp(np.uint32, _FILL) << 8
    for lane in range(LANES):
        for index in range(lane * steps, lane * steps + steps):
            run = np.int64(lanes.load(runs, index, 0))
            length = run >> 8
            symbol = np.int64(lanes.load(names, lane * SYMBOLS + (run & 255), 0))
            link = lanes.load(starts, symbol, 0)
            lanes.store(starts, symbol, link + (length << 8))
            lanes.store(links, row, ramp + np.uint32(link))
            for done in range(_FILL, length, _FILL):
                lanes.store(links, row + done, ramp + np.uint32(link + (done << 8)))
            row += int(length)
    links[row] = 0


@kernel
def _walk(links: Runs, rows: Any, length: int, data: Bytes) -> None:
    """Each chain gives its bytes from the last back. The whole has no row among the links."""
    chains, whole = len(rows) - 1, rows[-1]
    shortest = len(data) - (chains - 1) * length
    for step in range(length if chains > 1 else shortest):
        place = len(data) - 1 - step
        for chain in range(chains - (step >= shortest)):
            link = np.int64(lanes.load(links, lanes.load(rows, chain, 0), 0))
            row = (link >> 8) + (link >> 8 < whole)
            lanes.prefetch(links, row)
            lanes.store(rows, chain, row)
            lanes.store(data, place, link)
            place -= length
