"""The syntax elements that describe a plane. Each call writes and returns, or reads."""

import math
from typing import Any

from mixcode import Channel, DamagedError

LABEL = "structure"
_STEP = 48  # bits


def code_flag(channel: Channel, flag: Any) -> bool:
    return bool(channel.low_bits(int(bool(flag)), 1))


def code_number(channel: Channel, number: int, most: int) -> int:
    """From 0 to `most`; small numbers cost least."""
    number = int(channel.count(int(number)))
    if number > most:
        raise DamagedError("an array's description holds a number that is out of range")
    return number


def code_word(channel: Channel, word: int, bits: int) -> int:
    """The lowest `bits` of an integer of any length."""
    result = 0
    for low in range(0, bits, _STEP):
        part = int(word) >> low & (1 << _STEP) - 1
        result |= int(channel.low_bits(part, min(bits - low, _STEP))) << low
    return result


def code_key(channel: Channel, key: int) -> int:
    """Any int64: its length, its sign and its other bits."""
    size = int(~key if key < 0 else key)
    if not code_flag(channel, key):
        return 0
    length, sign = code_word(channel, size.bit_length(), 6), -code_flag(channel, key < 0)
    return (1 << length >> 1 | code_word(channel, size, length - 1)) ^ sign


def code_float(channel: Channel, value: float) -> float:
    """Any finite float64: its exponent, and its bits down to the last 1."""
    fraction, exponent = math.frexp(value)
    digits = fraction.as_integer_ratio()[0]
    digits, exponent = code_key(channel, digits), code_key(channel, exponent)
    length = abs(digits).bit_length()
    if length > 53 or not -1074 <= exponent <= 1024:
        raise DamagedError("an array's description holds a number that is out of range")
    return math.ldexp(digits, exponent - length)
