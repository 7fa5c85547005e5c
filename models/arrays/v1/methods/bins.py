"""A histogram, for keys whose neighbours say little but whose own distribution is lumpy. The edges
are sent, then each key's bin as a plane, then its place in the bin as equally likely."""

import numpy as np

from mixcode import Channel, DamagedError, exact, kernel
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.syntax import code_number
from mixcode.models.arrays.v1.types import Keys
from mixcode.models.distributions.v1.uniform import transmit_digit

MAX_BINS = 1024
_FINE_BITS = 16  # of a place are coded by division; the rest are plain bits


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


def code_binned(
    channel: Channel, keys: Keys, domain: Domain, edges: Keys, code_list: CodePlane
) -> Keys:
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
