"""`BytePredictor` beside `ByteModel`, and what other members add to it in a `GeometricMixture`.

    python benchmarks/mixing.py FILE...

It takes the middle of each file. Sizes are of bare bits, and speeds are ratios of the thread's CPU
times. Every round trip is verified.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from measuring import both_ways, print_head, print_row, trip

import mixcode
from mixcode.models import ByteModel, BytePredictor, GeometricMixture, Markov

NEWLINE, ZERO = b"\n0"
ROWS = np.eye(257, 256)
ROWS[256] = 1  # to abstain


@mixcode.native
class Fool:
    """Certain of a byte that is drawn at random."""

    def __init__(self):
        self.state = 1

    def predict(self):
        return ROWS[self.state >> 23]

    def update(self, byte):
        self.state = (self.state * 48271) % (2**31 - 1)


class CheckDigit:
    """In plain Python. The digit follows a tab, which no line has otherwise."""

    line = b""

    def predict(self):
        return ROWS[check_digit(self.line[:-1]) if self.line.endswith(b"\t") else 256]

    def update(self, byte):
        self.line = b"" if byte == NEWLINE else self.line + bytes([byte])


def check_digit(line):
    return ZERO + sum(place * byte for place, byte in enumerate(line, 1)) % 10


def coded(data, model, runs=1):
    def read(bits):
        return mixcode.decode(bits, model, len(data), np.uint8).tobytes()

    return trip(data, lambda data: mixcode.encode(data, model), read, runs, clock=time.thread_time)


def share_saved(data):
    """Of the bits that `BytePredictor` spends on a check digit at the end of each line."""
    lines = data.replace(b"\t", b" ").split(b"\n")
    checked = b"".join(b"%s\t%c\n" % (line, check_digit(line)) for line in lines)
    digits = np.flatnonzero(np.frombuffer(checked, np.uint8) == ord("\t")) + 1
    engine = BytePredictor()
    mixed = GeometricMixture([engine, CheckDigit()])
    saved = coded(checked, engine).size - coded(checked, mixed).size
    return saved / mixcode.measure(checked, engine).symbol_bits[digits].sum()


def report(name, data):
    engine, suited = BytePredictor(), BytePredictor(like=data)
    code, alone = coded(data, ByteModel(), 3), coded(data, engine, 3)
    markov = coded(data, GeometricMixture([engine, Markov(2, 256)]), 3)
    like, fooled, both = (
        coded(data, model).size
        for model in (suited, *(GeometricMixture([engine, other]) for other in (Fool(), suited)))
    )
    ratios = alone.size / code.size, like / code.size, fooled / alone.size
    print_row(
        name,
        *(f"{ratio:.3f}" for ratio in (*ratios, both / min(like, alone.size))),
        f"{share_saved(data):.0%}" if name.endswith((".csv", ".log")) else "",
        *(both_ways(*each.speed_over(code)) for each in (alone, markov)),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--size", type=int, default=200_000, help="bytes of each file")
    options = parser.parse_args()
    print_head("File", "Fixed", "`like`", "Fool", "Both", "Check digit", "Speed", "With `Markov`")
    for path in options.files:
        data = path.read_bytes()
        report(path.name, data[max(len(data) - options.size, 0) // 2 :][: options.size])


if __name__ == "__main__":
    main()
