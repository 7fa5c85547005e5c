"""The settings of one mixer, and how they are sent."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args, get_origin

from mixcode import Channel, Constant, DamagedError
from mixcode.models.bytes.v1.contexts.catalogue import NAMES
from mixcode.models.bytes.v1.mixing.softmax import MAX_INPUTS
from mixcode.models.bytes.v1.mixing.tree import DEEPEST, NIBBLES, satisfies_kraft

NEWLINE = 10
LONGEST_STRIDE = 2**16

_CONTEXT_BITS = 6
_SLOWEST_RATES = 2.0**-25, 2.0**-10, 2.0**-10
# Plans with these counts get machine code of their own, which gives the same results faster.
# Any other runs on shared code, so a file cannot force compilations.
_TUNED = {(1, 2, 1, 1, 0), (1, 3, 2, 2, 1), (2, 4, 2, 2, 2)}


@dataclass(frozen=True)
class Plan:
    """The fields that are annotated with their bits are sent first, in this order."""

    counted: tuple[str, ...] = ()  # contexts with a slot of counts
    direct: tuple[str, ...] = ()  # contexts with a row of biases
    expected_bytes: Annotated[int, 2] = 1  # of: the long match, the short match, the byte above
    selectors: Annotated[int, 2] = 0  # the first so many direct contexts choose weights too
    long_match: Annotated[int, 5] = 16
    short_match: Annotated[int, 4] = 5
    flag_range: Annotated[int, 4] = 0  # more gives lower hit rates a match flag too; 0 for none
    error_threshold: Annotated[int, 3] = 0  # an error below its square / 1024 is not learned from
    weight_rate: Annotated[int, 4] = 7
    bias_rate: Annotated[int, 4] = 10
    history_rate: Annotated[int, 4] = 8
    history_length: Annotated[int, 2] = 2  # a slot's last lanes that choose a bias; 0 for none
    x86: Annotated[int, 1] = 0  # whether relative addresses are made absolute
    delimiter: int = NEWLINE  # of the fields in a line
    stride: int = 0  # of fixed-width records; 0 for lines
    width: int = 1  # bytes in a pixel, from 1 to 8, if records are rows of pixels
    depths: tuple[int, ...] = NIBBLES

    def rates(self) -> list[float]:
        """Two steps double a rate."""
        steps = self.weight_rate, self.bias_rate, self.history_rate
        pairs = zip(_SLOWEST_RATES, steps, strict=True)
        return [slowest * ((2 + step % 2) << step // 2) / 2 for slowest, step in pairs]

    def count_type(self) -> type[int]:
        """`Constant` if the number of each thing that it mixes is to be compiled in."""
        counts = self.expected_bytes, len(self.counted), len(self.direct), self.selectors
        return Constant if (*counts, self.history_length) in _TUNED else int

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
        if not (
            0 < plan.expected_bytes <= MAX_INPUTS - len(plan.counted)
            and plan.selectors <= len(plan.direct)
            and plan.delimiter < 256
            and plan.stride <= LONGEST_STRIDE
            and satisfies_kraft(plan.depths)
        ):
            raise DamagedError("the byte model's settings are impossible")
        return plan


WIDTHS = {f.name: get_args(f.type)[1] for f in fields(Plan) if get_origin(f.type) is Annotated}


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
