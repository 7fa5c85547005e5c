"""The mixture against an interpreter that knows only the language's description."""

import itertools
import math
import re

import numpy as np
import pytest
from flips import noisy_pattern, real_code
from hypothesis import given
from hypothesis import strategies as st

import mixcode
from mixcode.models import Programs


class Interpreter:
    """Raises ValueError unless `code` is exactly one program."""

    def __init__(self, code):
        self.rest, self.state, self.past = code, 0, []
        self.kind = self.take(2 if code.startswith("0") else 3)
        self.n = n = int(self.take(2 * len(re.match("0*", self.rest)[0]) + 1), 2)
        self.width = n.bit_length()
        sizes = {"00": n, "01": 2**n, "100": 0, "101": n, "111": n - 1}
        self.bits = self.take(sizes.get(self.kind, (n + 1) * (1 + 2 * self.width)))
        if self.kind == "111":
            self.noise = int(self.bits + "1", 2) / 2**n
        else:
            self.noise = 1 / (4, 8, 32, 256)[int(self.take(2), 2)] if self.take(1) == "1" else 0
        if self.rest or n > 63:
            raise ValueError(code)

    def take(self, count):
        if count > len(self.rest):
            raise ValueError("cut short")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def entry(self):
        return self.bits[self.state * (1 + 2 * self.width) :]

    def guess(self):
        past, n = self.past, self.n
        match self.kind:
            case "00":
                return int(self.bits[len(past) % n])
            case "01" if len(past) >= n:
                return int(self.bits[int("".join(map(str, past[-n:])), 2)])
            case "100" if len(past) >= n:
                return past[-n]
            case "101" if len(past) > n:
                return sum(past[-1 - i] for i, bit in enumerate(self.bits + "1") if bit == "1") % 2
            case "110":
                return int(self.entry()[0])
            case "111":
                return 0
        return 0.5

    def predict(self):
        guess = self.guess()
        return 0.5 if guess == 0.5 else abs(guess - self.noise)

    def update(self, bit):
        self.past.append(bit)
        if self.kind == "110":
            self.state = int(self.entry()[1 + bit * self.width :][: self.width], 2)


def own_bits(code, flips):
    program, bits = Interpreter(code), 0.0
    for bit in flips:
        chance = abs(program.predict() - (1 - bit))
        if not chance:
            return math.inf
        bits -= math.log2(chance)
        program.update(bit)
    return bits


def run(code, count, rng):
    """Flips from a program, and the chance of a 1 that it gave each."""
    program, chances = Interpreter(code), []
    for draw in rng.random(count):
        chances.append(program.predict())
        program.update(int(draw < chances[-1]))
    return program.past, np.array(chances)


def test_the_listing_is_every_string_that_parses():
    def parses(code):
        try:
            return bool(Interpreter(code))
        except ValueError:
            return False

    strings = ("".join(bits) for n in range(1, 14) for bits in itertools.product("01", repeat=n))
    assert [program.code for program in Programs(13).programs] == list(filter(parses, strings))


def test_the_language_is_prefix_free():
    codes = sorted(program.code for program in Programs(22).programs)
    assert not any(longer.startswith(code) for code, longer in itertools.pairwise(codes))


@pytest.mark.parametrize(
    ("max_bits", "flips"),
    [
        (4, [1, 0, 1]),
        (16, noisy_pattern("011", 25, 0.1).tolist()),
        (22, [0, 1, 1, 0, 1, 0]),
        # Programs that sleep through the first part must take over in the second.
        (11, [0] * 1100 + [1] + [0, 1] * 900),
        (5, [1] * 1100),
        (7, [1] * 1100 + [0]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_the_length_is_that_of_the_sum_over_programs(max_bits, flips):
    model = Programs(max_bits)
    prior = np.array([-len(program.code) for program in model.programs], float)
    joint = prior - [own_bits(program.code, flips) for program in model.programs]
    total = np.logaddexp2.reduce(joint)
    expected = np.logaddexp2.reduce(prior) - total
    assert real_code(flips, model).ideal_bits == pytest.approx(expected, abs=1e-7)
    assert model.posterior(flips) == pytest.approx(np.exp2(joint - total), abs=1e-7)


@given(st.sampled_from(Programs(16).programs), st.integers(0, 2000))
def test_the_code_is_at_most_a_program_longer_than_its_own(program, count):
    flips, _ = run(program.code, count, np.random.default_rng(count))
    bound = len(program.code) + own_bits(program.code, flips)
    assert real_code(flips, Programs(16)).ideal_bits <= bound


@pytest.mark.parametrize(
    "text",
    [
        "repeat 0010111",
        "repeat 011, wrong 1 in 8",
        "look up the last 3 in 01101001",
        "copy the bit 20 back",
        "xor the bits 5, 7 back, wrong 1 in 32",
        "machine 0:0,1 1:1,0, wrong 1 in 4",
        "coin 13/16",
    ],
)
def test_the_summed_squared_error_is_bounded_by_the_length(text):
    model, rng, errors = Programs(18), np.random.default_rng(1), []
    code = next(program.code for program in model.programs if program.text == text)
    for _ in range(20):
        flips, chances = run(code, 600, rng)
        given_chances = np.exp2(-mixcode.measure(flips, model).symbol_bits)
        errors.append(np.sum((np.where(flips, given_chances, 1 - given_chances) - chances) ** 2))
    assert 0 < np.mean(errors) <= math.log(2) / 2 * len(code)


@pytest.mark.parametrize("max_bits", [3, 25, 10**30, "many"])
def test_a_bad_limit_is_named(max_bits):
    with pytest.raises(mixcode.MixcodeError, match="max_bits must be a whole number from 4 to 24"):
        Programs(max_bits)
