"""Makes the universal codes' figures in docs/benchmarks.md, from files that it writes and decodes.

    python benchmarks/mdl.py [SECTION ...] [--docs FOLDER]

All flips are seeded, so only the section "speed" depends on the machine.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mdl_plots
import numpy as np
from numpy.typing import NDArray

import mixcode
from mixcode.models import (
    CTW,
    KT,
    NML,
    BestTree,
    Coin,
    Mixture,
    Programs,
    Restart,
    Switching,
    TwoPart,
    nine_coins,
)

Flips = NDArray[np.uint8]

MODELS = {
    "Coin(0.8)": Coin(0.8),
    "TwoPart()": TwoPart(),
    "Mixture()": Mixture(),
    "Switching()": Switching(),
    "KT()": KT(),
    "KT(1)": KT(1),
    "NML()": NML(),
    "NML(nine_coins())": NML(nine_coins()),
    "Restart(KT(), 1000)": Restart(KT(), 1000),
    "BestTree(16)": BestTree(16),
    "CTW(16)": CTW(16),
    "Programs(16)": Programs(16),
}
THETAS = np.arange(1, 10) / 10


class Result(NamedTuple):
    ideal: float
    real: int
    container_bytes: int


def code(flips: Flips, model: Any) -> Result:
    """The real length is that of the file's payload, less the padding of its last byte."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "flips.mix")
        path.write_bytes(mixcode.compress_array(flips, model))
        blob = path.read_bytes()
    ledger, file = mixcode.measure(flips, model), mixcode.describe(blob)
    if not np.array_equal(mixcode.decompress_array(blob), flips):
        raise SystemExit(f"{model} did not decode")
    if file.payload_bytes != math.ceil(ledger.coded_bits / 8):
        raise SystemExit(f"the ledger of {model} is not that of its file")
    return Result(ledger.ideal_bits, ledger.coded_bits, file.container_bytes)


def toss(chances: Any, seed: int = 0) -> Flips:
    return (np.random.default_rng(seed).random(np.shape(chances)) < chances).astype(np.uint8)


def with_share(share: float, count: int) -> Flips:
    ones = np.arange(count) < round(share * count)
    return np.random.default_rng(count).permutation(ones).astype(np.uint8)


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def lengths(images: Path) -> str:
    counts, flips = [10**power for power in range(1, 7)], toss(np.full(10**6, 0.8))
    found = {name: [code(flips[:n], model) for n in counts] for name, model in MODELS.items()}
    excess = {name: [each.real - each.ideal for each in row] for name, row in found.items()}
    mdl_plots.excess(images / "mdl-excess.png", counts, excess)
    rows = [
        [f"`{name}`", *(f"{r.ideal:,.2f} / {r.real:,}" for r in row), f"{row[-1].container_bytes}"]
        for name, row in found.items()
    ]
    return table(["Ideal / real bits", *(f"n = {n:,}" for n in counts), "Container bytes"], rows)


def gap_in_theory(count: int) -> tuple[float, float]:
    """The gap's mean and standard deviation, from its formula alone."""
    ones = np.arange(count + 1)[:, None]
    terms = ones * np.log2(THETAS) + (count - ones) * np.log2(1 - THETAS) - math.log2(9)
    mixed = np.logaddexp2.reduce(terms, axis=1)
    gaps = mixed - terms.max(axis=1)
    chances = np.exp2(mixed + [math.log2(math.comb(count, k)) for k in range(count + 1)])
    mean = float(chances @ gaps)
    return mean, math.sqrt(chances @ (gaps - mean) ** 2)


def saving(images: Path) -> str:
    rows, measured = [], {}
    for count in 1, 3, 10, 30, 100, 300, 1000:
        sequences = min(10**5, 10**7 // count)
        coins = np.random.default_rng(count).choice(THETAS, sequences)
        flips = toss(coins.repeat(count), count + 1)
        two_part, mixture = (code(flips, Restart(m, count)).real for m in (TwoPart(), Mixture()))
        measured[count] = (two_part - mixture) / sequences
        mean, deviation = gap_in_theory(count)
        figures = measured[count], mean, deviation / math.sqrt(sequences)
        wholes = count, sequences, two_part, mixture
        rows.append([*(f"{whole:,}" for whole in wholes), *(f"{x:.6f}" for x in figures)])
    theory = {
        n: gap_in_theory(n)[0] for n in np.geomspace(1, 1000, 70).round().astype(int).tolist()
    }
    mdl_plots.saving(images / "mdl-saving.png", theory, measured)
    head = ["n", "Sequences", "Two-part bits", "Mixture bits", "Mean saving", "Theory"]
    return table([*head, "Standard error"], rows)


def gap(images: Path) -> str:
    counts = [20 * step for step in (1, 2, 3, 5, 7, 10, 15, 25, 35, 50, 75, 100, 150, 250, 500)]
    gaps: dict[float, list[float]] = {0.5: [], 0.8: [], 0.75: []}
    for share, row in gaps.items():
        for flips in (with_share(share, count) for count in counts):
            row.append(code(flips, TwoPart()).ideal - code(flips, Mixture()).ideal)
    mdl_plots.gaps(images / "mdl-gap.png", counts, gaps)
    shown = [20, 100, 200, 1000, 10000]
    rows = [
        [f"{share:.0%} ones", *(f"{row[counts.index(n)]:z.6f}" for n in shown)]
        for share, row in gaps.items()
    ]
    return table(["Gap in bits", *(f"n = {n:,}" for n in shown)], rows)


def regret(images: Path) -> str:
    counts = [20, 40, 100, 300, 1000, 3000, 10**4, 30_000, 10**5, 300_000, 10**6]
    shown, panels, rows = [100, 10**4, 10**6], {}, []
    for share in 0.8, 0.75:
        entropy = -share * math.log2(share) - (1 - share) * math.log2(1 - share)
        panel = panels[share] = {}
        for name in "TwoPart()", "Mixture()", "KT()", "KT(1)", "NML()":
            found = np.array([code(with_share(share, n), MODELS[name]).ideal for n in counts])
            panel[name] = found - entropy * np.array(counts)
    for name in panel:
        cells = (each[name][counts.index(n)] for each in panels.values() for n in shown)
        rows.append([f"`{name}`", *(f"{cell:,.2f}" for cell in cells)])
    rows.append(["½ log₂ n", *[f"{math.log2(n) / 2:.2f}" for n in shown] * 2])
    mdl_plots.regrets(images / "mdl-regret.png", counts, panels)
    return table(["Regret", *(f"{s:.0%}, n = {n:,}" for s in panels for n in shown)], rows)


def run_source(chance: Callable[[list[int]], float], count: int) -> tuple[Flips, float]:
    """Flips whose chance depends on those before, and their length under that very source."""
    flips, bits = [0] * 8, 0.0
    for draw in np.random.default_rng(0).random(count).tolist():
        theta = chance(flips)
        flips.append(int(draw < theta))
        bits -= math.log2(theta if flips[-1] else 1 - theta)
    return np.array(flips[8:], np.uint8), bits


def sources(images: Path) -> str:
    rules: dict[str, Callable[[list[int]], float]] = {
        "Coin 0.75": lambda past: 0.75,
        "Changing": lambda past: (0.2, 0.9, 0.5)[len(past) // 5000 % 3],
        "Tree": lambda past: 0.2 if past[-1] else 0.9 if past[-2] else (0.4, 0.7)[past[-3]],
        "Pattern": lambda past: abs(int("001011"[len(past) % 6]) - 1 / 8),
        "Xor": lambda past: abs((past[-5] ^ past[-6]) - 1 / 32),
    }
    drawn = [run_source(rule, 100_000) for rule in rules.values()]
    rows = [["The source's own length", *(f"{bits:,.0f}" for _, bits in drawn)]]
    excess = np.array([[code(x, m).real - bits for x, bits in drawn] for m in MODELS.values()])
    for name, row in zip(MODELS, excess, strict=True):
        marks = np.where(row == excess.min(axis=0), "**", "")
        rows.append([f"`{name}`", *(f"{m}{x:+,.0f}{m}" for x, m in zip(row, marks, strict=True))])
    return table(["Real bits", *rules], rows)


def rate(work: Callable[..., Any], count: int, *arguments: Any) -> str:
    """Millions of flips a second, at best. The longest input is timed once."""
    least = math.inf
    for _ in range(3 if count < 10**7 else 1):
        begun = time.perf_counter()
        work(*arguments)
        least = min(least, time.perf_counter() - begun)
    return f"{count / least / 1e6:.1f}"


def speed(images: Path) -> str:
    counts, flips, rows = [10**5, 10**6, 10**7], toss(np.full(10**7, 0.5)), []
    for name, model in MODELS.items():
        rows.append([f"`{name}`"])
        for n in counts:
            bits = mixcode.encode(flips[:n], model)
            encoding = rate(mixcode.encode, n, flips[:n], model)
            rows[-1].append(f"{encoding} / {rate(mixcode.decode, n, bits, model, n, np.uint8)}")
    return table(["Encode / decode", *(f"n = {n:,}" for n in counts)], rows)


def main() -> None:
    sections = {each.__name__: each for each in (lengths, gap, saving, regret, sources, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; all by default")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()!r}")
    images = options.docs / "images"
    mdl_plots.shares(images / "mdl-shares.png")
    for name in options.sections or sections:
        print(f"{sections[name](images)}\n", flush=True)


if __name__ == "__main__":
    main()
