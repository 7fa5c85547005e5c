"""For long keys that recur here and there: how far back each was last seen, or 0 if it is new."""

import numpy as np

from mixcode import Channel, kernel
from mixcode.errors import DamagedError
from mixcode.models.arrays import survey
from mixcode.models.arrays.engine.recall import Keys
from mixcode.models.arrays.frame import CodeList, Frame
from mixcode.models.arrays.survey import Census


@kernel
def _measure(ranks: Keys, latest: Keys, distances: Keys) -> None:
    """A distance is kept for as long as it holds, so that a long repeat is a run."""
    distance = 0
    for index in range(len(ranks)):
        rank = ranks[index]
        if not distance or ranks[index - distance] != rank:
            distance = index - latest[rank] if latest[rank] >= 0 else 0
        distances[index], latest[rank] = distance, index


@kernel
def _follow(distances: Keys, fresh: Keys, keys: Keys) -> None:
    used = 0
    for index in range(len(keys)):
        if not 0 <= distances[index] <= index:
            raise DamagedError("an array repeats a value from before its start")
        keys[index] = keys[index - distances[index]] if distances[index] else fresh[used]
        used += distances[index] == 0


def distances_of(ranks: Keys, distinct: int) -> Keys:
    distances = np.zeros(len(ranks), np.int64)
    _measure(ranks, np.full(distinct, -1), distances)
    return distances


def distance_bits(distances: Keys) -> float:
    """About their cost: whether each is the last one again, and else its length and its bits."""
    changed = distances[1:] != distances[:-1]
    lengths = np.frexp(distances)[1].astype(np.int64)
    alone = Census.of(lengths).entropy() + survey.total_log2(np.maximum(distances, 1) / 1.4 + 0.3)
    news = Census.of(np.where(changed, lengths[1:] + 1, 0)).entropy()
    return min(alone, 1.2 * (news + int(lengths[1:][changed].sum())))


def code_looking_back(
    channel: Channel,
    keys: Keys,
    frame: Frame,
    distances: Keys,
    code_new: CodeList,
    code_list: CodeList,
) -> Keys:
    distances = frame.spread_out(np.resize(distances, frame.count))
    distances = frame.present(code_list(channel, distances, frame.beside(data=True)))
    fresh = frame.present(keys)[distances == 0]
    fresh = code_new(channel, fresh, frame.listing(len(fresh), data=True))
    present = np.zeros(frame.count, np.int64)
    _follow(distances, fresh, present)
    return frame.spread_out(present)
