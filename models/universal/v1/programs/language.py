"""A prefix-free language of programs that give each next bit a probability, and always halt.

    00  n  n bits      noise    repeat the n bits
    01  n  2**n bits   noise    look up the last n bits in a table
    100 n              noise    copy the bit n back
    101 n  n bits      noise    xor the bit n + 1 back with the nearer ones that are marked
    110 n  states      noise    a machine of n + 1 states: each has a guess and two moves
    111 n  n − 1 bits           a coin whose θ is those bits and a 1, after the binary point

n is from 1 to 63, in Elias's gamma code. Noise is 0 for none, or 1 and two bits that choose how
often the guess is wrong. A program that would look back past the start tosses a fair coin.
"""

import functools
import itertools
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

SHORTEST = 4  # the fair coin, which keeps every sequence possible
NOISES = {"0": 0.0, "100": 1 / 4, "101": 1 / 8, "110": 1 / 32, "111": 1 / 256}
MOVE_BITS = 2  # in a packed machine; programs with over four states are longer than any allowed


class Kind(IntEnum):
    REPEAT = 0
    LOOK_UP = 1
    XOR = 2
    MACHINE = 3


class Generator(NamedTuple):
    """A rule that guesses the next bit. `size` and `table` are as `generators` reads them."""

    kind: Kind
    size: int
    table: int

    @property
    def reach(self) -> int:
        """How many bits it must see before it can guess."""
        return self.size if self.kind in (Kind.LOOK_UP, Kind.XOR) else 0


class Program(NamedTuple):
    code: str
    text: str
    generator: Generator
    noise: float

    def __repr__(self) -> str:
        return f"<{self.code}: {self.text}>"


_Rules = Iterator[tuple[str, str, Generator]]


@functools.lru_cache(4)
def programs(max_bits: int) -> tuple[Program, ...]:
    """Every program of at most `max_bits` bits, shortest first."""
    found = list(_coins(max_bits))
    for rules in _repeats, _look_ups, _copies, _xors, _machines:
        for code, text, generator in rules(max_bits - 1):
            for ending, noise in NOISES.items():
                if len(code + ending) <= max_bits:
                    wrong = f", wrong 1 in {1 / noise:.0f}" if noise else ""
                    found.append(Program(code + ending, text + wrong, generator, noise))
    return tuple(sorted(found, key=lambda program: (len(program.code), program.code)))


def _heads(opcode: str) -> Iterator[tuple[int, str]]:
    """Each n, with the start of its programs."""
    return ((n, opcode + f"{n:b}".zfill(2 * n.bit_length() - 1)) for n in range(1, 64))


def _strings(length: int, room: int) -> Iterator[str]:
    """All strings of that many bits, if they fit."""
    return map("".join, itertools.product("01", repeat=length)) if length <= room else iter(())


def _packed(bits: str) -> int:
    """With the first bit lowest."""
    return int(bits[::-1], 2)


def _repeats(room: int) -> _Rules:
    for n, head in _heads("00"):
        for bits in _strings(n, room - len(head)):
            yield head + bits, f"repeat {bits}", Generator(Kind.REPEAT, n, _packed(bits))


def _look_ups(room: int) -> _Rules:
    for n, head in _heads("01"):
        for bits in _strings(2**n, room - len(head)):
            text = f"look up the last {n} in {bits}"
            yield head + bits, text, Generator(Kind.LOOK_UP, n, _packed(bits))


def _copies(room: int) -> _Rules:
    for n, head in _heads("100"):
        if len(head) <= room:
            yield head, f"copy the bit {n} back", Generator(Kind.XOR, n, 1 << n - 1)


def _xors(room: int) -> _Rules:
    for n, head in _heads("101"):
        for bits in _strings(n, room - len(head)):
            lags = ", ".join(str(lag) for lag, bit in enumerate(bits + "1", 1) if bit == "1")
            generator = Generator(Kind.XOR, n + 1, _packed(bits + "1"))
            yield head + bits, f"xor the bits {lags} back", generator


def _machines(room: int) -> _Rules:
    """A state is its guess, then the states that follow a 0 and a 1. State 0 is the first."""
    for n, head in _heads("110"):
        width = n.bit_length()
        if len(head) + (n + 1) * (1 + 2 * width) > room:
            return
        choices = itertools.product((0, 1), range(n + 1), range(n + 1))
        for states in itertools.product(choices, repeat=n + 1):
            bits = "".join(f"{guess}{a:0{width}b}{b:0{width}b}" for guess, a, b in states)
            text = "machine " + " ".join(f"{guess}:{a},{b}" for guess, a, b in states)
            table = sum(
                (guess | a << 1 | b << 1 + MOVE_BITS) << (1 + 2 * MOVE_BITS) * state
                for state, (guess, a, b) in enumerate(states)
            )
            yield head + bits, text, Generator(Kind.MACHINE, n + 1, table)


def _coins(room: int) -> Iterator[Program]:
    """A coin guesses 0, and is wrong with probability θ."""
    for n, head in _heads("111"):
        for bits in _strings(n - 1, room - len(head)):
            odd = int(bits + "1", 2)
            text = f"coin {odd}/{2**n}"
            yield Program(head + bits, text, Generator(Kind.REPEAT, 1, 0), odd / 2**n)
