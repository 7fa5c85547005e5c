"""For long keys that recur here and there: how far back each was last seen, or 0 if it is new."""

import numpy as np

from mixcode import Channel, DamagedError, kernel
from mixcode.models.arrays.v1.domain import CodePlane, Domain
from mixcode.models.arrays.v1.types import Keys


@kernel
def _follow(distances: Keys, fresh: Keys, keys: Keys) -> None:
    used = 0
    for index in range(len(keys)):
        if not 0 <= distances[index] <= index:
            raise DamagedError("an array repeats a value from before its start")
        keys[index] = keys[index - distances[index]] if distances[index] else fresh[used]
        used += distances[index] == 0


def code_looking_back(
    channel: Channel,
    keys: Keys,
    domain: Domain,
    distances: Keys,
    code_new: CodePlane,
    code_list: CodePlane,
) -> Keys:
    distances = domain.scatter(np.resize(distances, domain.count))
    distances = domain.present(code_list(channel, distances, domain.companion(data=True)))
    fresh = domain.present(keys)[distances == 0]
    fresh = code_new(channel, fresh, domain.listing(len(fresh), data=True))
    present = np.zeros(domain.count, np.int64)
    _follow(distances, fresh, present)
    return domain.scatter(present)
