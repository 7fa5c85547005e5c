"""The settings that both engines share."""

from typing import NamedTuple

from mixcode import Channel
from mixcode.models.arrays.v1.domain import Domain, earlier
from mixcode.models.arrays.v1.engine.match_model import NEAR, MatchModel
from mixcode.models.arrays.v1.syntax import code_number, code_word
from mixcode.models.arrays.v1.types import Keys

MAX_STRIDES, LONGEST_STRIDE = 3, 4096  # of a series


class Neighbourhood(NamedTuple):
    strides: tuple[int, ...] = (1,)  # a grid's own, or those found in a series
    order: int = 1  # how many keys make the context of a long match

    def code(self, channel: Channel, domain: Domain) -> "Neighbourhood":
        strides = domain.strides
        if len(strides) == 1:
            count = code_number(channel, len(self.strides) - 1, MAX_STRIDES - 1)
            given = (*self.strides[1:], 1, 1)[:count]
            strides = 1, *(code_number(channel, stride - 1, LONGEST_STRIDE) + 1 for stride in given)
        return Neighbourhood(strides, code_word(channel, self.order - 1, 4) + 1)

    def matcher(self, domain: Domain, keys: Keys | None, needed: bool = True) -> MatchModel:
        """Given the keys it knows them all, so that a trial may start anywhere."""
        offsets = earlier(self.strides, domain.size)[: 2 * NEAR]
        matcher = MatchModel(domain.size if needed else 1, offsets, domain.side_info, self.order)
        if needed and keys is not None:
            matcher.keys[matcher.margin :] = keys
        return matcher
