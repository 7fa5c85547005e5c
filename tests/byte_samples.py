"""Seeded files of each kind that the byte model tells apart."""

import random
import struct


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def vocabulary(count, seed):
    dice = random.Random(seed)
    letters = "eeeeeeetttttaaaaoooiiinnnssshhrrddllcumwfgypbvk"
    return ["".join(dice.choices(letters, k=dice.randint(2, 9))) for _ in range(count)]


def prose(size, seed=0):
    dice, words = random.Random(seed), vocabulary(400, 0)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    lines = (dice.choices(words, weights, k=dice.randint(3, 14)) for _ in range(size // 20 + 1))
    return "".join(" ".join(line).capitalize() + ".\n" for line in lines).encode()[:size]


def markup(size):
    dice, names, parts, opened = random.Random(1), vocabulary(12, 1), [], []
    for _ in range(size // 3):
        if opened and dice.random() < len(opened) / 8:
            parts.append(f"</{opened.pop()}>")
        else:
            opened.append(dice.choice(names))
            parts.append(f"<{opened[-1]}>")
    return "".join(parts).encode()[:size]


def table(size):
    dice, towns, price, lines = random.Random(2), vocabulary(60, 2), 5000, []
    for row in range(size // 20):
        town, price = dice.randrange(len(towns)), price + dice.randint(-9, 9)
        lines.append(f"{towns[town]},{1000 + row},{price / 100:.2f},{towns[town * 7 % 60]}\n")
    return "".join(lines).encode()[:size]


def series(size):
    """Columns that follow their own past, with quoted commas, long fields and ragged lines."""
    dice, lines, levels = random.Random(4), [], [500, 900]
    for row in range(size // 10):
        levels = [level + (dice.random() < 0.2) * dice.randint(-1, 1) for level in levels]
        remark = {0: '"a, b' + "c" * 40 + '"', 1: '"', 2: "x,y"}.get(row % 997, "")
        lines.append(f"{levels[0]},{dice.randrange(100)},{levels[1]},{remark}\n")
    return "".join(lines).encode()[:size]


def genes(size):
    dice = random.Random(3)
    lines = ("".join(dice.choices("ACGT", k=70)) + "\n" for _ in range(size // 70 + 1))
    return "".join(lines).encode()[:size]


def records(size):
    """Of 19 bytes."""
    dice, kinds = random.Random(4), [noise(7, seed) for seed in range(3)]
    rows = (
        struct.pack("<I7sHBIB", row, dice.choice(kinds), 513, dice.randrange(4), 7 * row, 200)
        for row in range(size // 19 + 1)
    )
    return b"".join(rows)[:size]


def sound(size):
    dice, value, speed, samples = random.Random(5), 0, 0, []
    for _ in range(size // 2):
        speed += dice.randint(-8, 8) - value // 400 - speed // 50
        value += speed
        samples.append(value)
    return struct.pack(f"<{len(samples)}h", *samples)


def picture(size):
    """Rows of 200 pixels, whose three channels share their grain."""
    dice, pixels = random.Random(7), bytearray()
    shades = [dice.randrange(30) + abs(column * 5 % 200 - 100) for column in range(200)]
    while len(pixels) < size:
        shades = [min(max(shade + dice.randint(-3, 3), 0), 170) for shade in shades]
        pixels += bytes(shade + tint for shade in shades for tint in (0, 80, 35))
    return bytes(pixels[:size])


def machine_code(size):
    """Moves, and calls to a few functions."""
    dice, code = random.Random(6), bytearray()
    targets = [dice.randrange(size) for _ in range(16)]
    while len(code) < size:
        for _ in range(dice.randint(1, 3)):
            code += bytes([0x48, dice.choice([0x89, 0x8B]), 0x45, dice.choice([0, 4, 8, 16])])
        code += b"\xe8" + struct.pack("<i", dice.choice(targets) - len(code) - 5)
    return bytes(code[:size])


def arm64_code(size):
    """Moves, loads, branches, calls to a few functions and addresses of a few pages."""
    dice, words = random.Random(8), [0xD65F03C0]
    targets = [dice.randrange(1 << 16) for _ in range(16)]
    for place in range(1, size // 4):
        page, target = 300 + dice.randrange(2) - place // 1024, dice.choice(targets)
        choices = [
            0xAA1303E0 + dice.randrange(2),
            0xF9400260,
            0x54000081,
            0x14000003,
            0x94000000 | (target - place or 1) % 2**26,
            0x90000001 | page % 4 << 29 | page // 4 % 2**19 << 5,
        ]
        words.append(dice.choice(choices) if place % 50 else words[0])
    return struct.pack(f"<{len(words)}I", *words)


def sections(size):
    """Code, a table of symbols and their names."""
    dice, address, symbols = random.Random(7), 0, []
    for row in range(size // 96):
        symbols.append(struct.pack("<IHHQQ", 19 * row, 18, 14, address, 16 * dice.randrange(4)))
        address += 16 * dice.randrange(4)
    return machine_code(size // 2), b"".join(symbols).ljust(size // 4, b"\0"), prose(size // 4)


def programs(size):
    """Sixteen small ones, each with its share of every section."""
    parts = sections(size)
    return b"".join(
        part[len(part) * n // 16 : len(part) * (n + 1) // 16] for n in range(16) for part in parts
    )


def hashes(size):
    """Noise in any short stretch."""
    known = [noise(20, seed) for seed in range(size // 60)]
    return b"".join(random.Random(8).choices(known, k=size // 20))


def for_each_way(size):
    """Text to be sorted, and code and hashes to be matched."""
    return prose(2 * size) + arm64_code(size) + hashes(size // 4)


def archive(size):
    """Every kind in turn, with stretches to store and to copy."""
    kinds = prose, noise, table, bytes, records, machine_code, noise, genes, sound, markup
    return b"".join(kind(size) for kind in kinds)
