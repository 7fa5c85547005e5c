"""The settings that both engines share."""

from dataclasses import dataclass

from mixcode import Channel
from mixcode.models.arrays.engine.recall import NEAR, Keys, Recall
from mixcode.models.arrays.fields import code_number, code_word
from mixcode.models.arrays.frame import Frame, earlier
from mixcode.models.arrays.periods import LONGEST, MOST_STRIDES, hidden_strides


@dataclass(frozen=True)
class Neighbourhood:
    strides: tuple[int, ...] = (1,)  # a grid's own, or those found in a series
    order: int = 1  # how many keys make the context of a long repeat

    @classmethod
    def choose(cls, keys: Keys, frame: Frame, distinct: int) -> "Neighbourhood":
        strides = frame.strides if len(frame.strides) > 1 else hidden_strides(keys, frame)
        return cls(strides, min(max(30 // distinct.bit_length(), 2), 16))

    def code(self, channel: Channel, frame: Frame) -> "Neighbourhood":
        strides = frame.strides
        if len(strides) == 1:
            count = code_number(channel, len(self.strides) - 1, MOST_STRIDES - 1)
            given = (*self.strides[1:], 1, 1)[:count]
            strides = 1, *(code_number(channel, stride - 1, LONGEST) + 1 for stride in given)
        return Neighbourhood(strides, code_word(channel, self.order - 1, 4) + 1)

    def recall(self, frame: Frame, keys: Keys | None, needed: bool = True) -> Recall:
        """Given the keys it knows them all, so that a trial may start anywhere."""
        offsets = earlier(self.strides, frame.size)[: 2 * NEAR]
        recall = Recall(frame.size if needed else 1, offsets, frame.tags, self.order)
        if needed and keys is not None:
            recall.keys[recall.margin :] = keys
        return recall
