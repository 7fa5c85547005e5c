"""The settings of one mixer, and how they are sent."""

from dataclasses import dataclass
from typing import Any

from mixcode import Channel, DamagedError
from mixcode.models.bytes.v1.contexts.catalogue import NAMES
from mixcode.models.bytes.v1.mixing.softmax import MAX_INPUTS
from mixcode.models.bytes.v1.mixing.tree import DEEPEST, NIBBLES, satisfies_kraft

NEWLINE = 10
LONGEST_STRIDE = 2**16

# Bits of each field, in the order in which they are sent.
WIDTHS = {
    "expected_bytes": 2,
    "selectors": 2,
    "long_match": 5,
    "short_match": 4,
    "flag_range": 4,
    "error_threshold": 3,
    "weight_rate": 4,
    "bias_rate": 4,
    "history_rate": 4,
    "history_length": 2,
    "x86": 1,
}
_CONTEXT_BITS = 6
_SLOWEST_RATES = 2.0**-25, 2.0**-10, 2.0**-10


@dataclass(frozen=True)
class Plan:
    counted: tuple[str, ...] = ()  # contexts with a slot of counts
    direct: tuple[str, ...] = ()  # contexts with a row of biases
    selectors: int = 0  # the first so many direct contexts choose weights too
    expected_bytes: int = 1  # of: the long match, the short match, the byte above
    history_length: int = 2  # how many of a slot's last lanes choose a history bias; 0 for none
    long_match: int = 16
    short_match: int = 5
    flag_range: int = 0  # the larger, the lower the hit rate that gets a match flag; 0 for none
    error_threshold: int = 0  # an error below its square over 1024 is not learned from
    weight_rate: int = 7
    bias_rate: int = 10
    history_rate: int = 8
    x86: int = 0  # whether relative addresses are made absolute
    delimiter: int = NEWLINE  # of the fields in a line
    stride: int = 0  # of fixed-width records; 0 for lines
    width: int = 1  # bytes in a pixel, from 1 to 8, if records are rows of pixels
    depths: tuple[int, ...] = NIBBLES

    def rates(self) -> list[float]:
        """Two steps double a rate."""
        steps = self.weight_rate, self.bias_rate, self.history_rate
        pairs = zip(_SLOWEST_RATES, steps, strict=True)
        return [slowest * ((2 + step % 2) << step // 2) / 2 for slowest, step in pairs]

    def code(self, channel: Channel) -> "Plan":
        numbers: dict[str, Any] = {
            name: channel.low_bits(getattr(self, name), width) for name, width in WIDTHS.items()
        }
        plan = Plan(
            counted=_code_names(channel, self.counted, 4),
            direct=_code_names(channel, self.direct, 3),
            delimiter=channel.count(self.delimiter ^ NEWLINE) ^ NEWLINE,
            stride=channel.count(self.stride),
            width=channel.low_bits(self.width - 1, 3) + 1,
            depths=_code_depths(channel, self.depths),
            **numbers,
        )
        if not plan._is_possible():
            raise DamagedError("the byte model's settings are impossible")
        return plan

    def _is_possible(self) -> bool:
        return (
            0 < self.expected_bytes <= MAX_INPUTS - len(self.counted)
            and self.selectors <= len(self.direct)
            and self.delimiter < 256
            and self.stride <= LONGEST_STRIDE
            and satisfies_kraft(self.depths)
        )


def _code_names(channel: Channel, names: tuple[str, ...], count_bits: int) -> tuple[str, ...]:
    count = channel.low_bits(len(names), count_bits)
    given = [NAMES.index(name) for name in names] or [0] * count
    numbers = [channel.low_bits(number, _CONTEXT_BITS) for number in given]
    if max(numbers, default=0) >= len(NAMES):
        raise DamagedError("the byte model has no such context")
    return tuple(NAMES[number] for number in numbers)


def _code_depths(channel: Channel, depths: tuple[int, ...]) -> tuple[int, ...]:
    """As runs of equal depths."""
    if channel.low_bits(depths == NIBBLES, 1):
        return NIBBLES
    coded: list[int] = []
    while len(coded) < 256:
        rest = depths[len(coded) :]
        run = next((count for count, depth in enumerate(rest) if depth != rest[0]), len(rest))
        depth = channel.low_bits(rest[0], DEEPEST.bit_length())
        coded += [depth] * min(channel.count(run - 1) + 1, len(rest))
    return tuple(coded)
