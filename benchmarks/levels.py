"""Every level and every peer on the files of some folders: size, speed and a plot.

    python benchmarks/levels.py FOLDER... [--plot levels.png] [--only NAME ...] [--each] [--worst]

Sizes are geometric means of per-file ratios. Times are total CPU time on one thread, after a
warm-up, and a quick call counts at its best of several. Every round trip is verified. All but zpaq
run in this process. The codecs take turns on each file, so that a change in the machine's load
touches them all alike. `--worst` adds made-up files that are hard for level 0.
"""

import argparse
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import brotli
import bz3
import pyppmd
import zstandard
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator
from measuring import XZ_BEST, XZ_USUAL, both_ways, print_head, print_row, trip

import mixcode

USUAL_XZ, XZ, ZPAQ = "xz -6", "xz -9e", "zpaq -m5"
ZPAQ_INDEX = 1000  # bytes of an archive that are not the file's payload
LONG = 30  # log2 of zstd's window, as in --long=30
SPEED_TICKS = 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000
TWINS = f"zstd -22 --long={LONG}", "bzip3 -b 511"  # in the plot they would hide another
LABELLED_BELOW = XZ, "PPMd o16", "brotli -q 11"


@dataclass
class Codec:
    name: str
    compress: Callable[[bytes], bytes]
    decompress: Callable[[bytes], bytes]
    discount: int = 0
    sizes: list[int] = field(default_factory=list)
    compress_seconds: float = 0.0
    decompress_seconds: float = 0.0

    @property
    def is_level(self) -> bool:
        return self.name.startswith("mixcode")

    def measure(self, data: bytes) -> None:
        size, writing, reading = trip(data, self.compress, self.decompress, clock=cpu_seconds)
        self.compress_seconds += writing
        self.decompress_seconds += reading
        self.sizes.append(max(size - self.discount, 1))

    def ratios(self, other: "Codec") -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.sizes, other.sizes, strict=True)]

    def size_over(self, other: "Codec") -> float:
        return statistics.geometric_mean(self.ratios(other))


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def zstd(level: int, long: bool = False) -> Codec:
    """With a checksum, as its command writes."""
    window = {"window_log": LONG, "enable_ldm": True} if long else {}
    settings = zstandard.ZstdCompressionParameters(
        compression_level=level, write_checksum=True, **window
    )
    return Codec(
        f"zstd -{level}" + f" --long={LONG}" * long,
        zstandard.ZstdCompressor(compression_params=settings).compress,
        zstandard.ZstdDecompressor(max_window_size=1 << LONG).decompress,
    )


def bzip3(mebibytes: int, data: bytes) -> bytes:
    """A block larger than the data would only take time to allocate."""
    return bz3.compress(data, min(mebibytes << 20, max(len(data) + 1, 1 << 17)))


def ppmd(order: int, mebibytes: int) -> Codec:
    ways = pyppmd.compress, pyppmd.decompress
    settings = {"max_order": order, "mem_size": mebibytes << 20}
    return Codec(f"PPMd o{order}", *(partial(way, **settings) for way in ways))


def zpaq(arguments: str, given: str, made: str, data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, given).write_bytes(data)
        command = ["zpaq", *arguments.split(), "-t1"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return Path(folder, made).read_bytes()


def levels() -> list[Codec]:
    decompress = partial(mixcode.decompress, threads=1)
    return [
        Codec(f"mixcode -{level}", partial(mixcode.compress, level=level, threads=1), decompress)
        for level in range(10)
    ]


def peers() -> list[Codec]:
    """Each at its usual settings, and at its best for size."""
    extract = partial(zpaq, "x a.zpaq", "a.zpaq", "f")
    return [
        Codec(USUAL_XZ, *XZ_USUAL),
        Codec(XZ, *XZ_BEST),
        zstd(3),
        zstd(19),
        zstd(22, long=True),
        Codec("brotli -q 5", partial(brotli.compress, quality=5), brotli.decompress),
        Codec("brotli -q 11", partial(brotli.compress, quality=11, lgwin=24), brotli.decompress),
        *(Codec(f"bzip3 -b {size}", partial(bzip3, size), bz3.decompress) for size in (16, 511)),
        ppmd(6, 16),
        ppmd(16, 256),
        *(
            Codec(f"zpaq {m}", partial(zpaq, f"a a.zpaq f {m}", "f", "a.zpaq"), extract, ZPAQ_INDEX)
            for m in ("-m4", "-m5")
        ),
    ]


def write_worst_cases(folder: Path) -> None:
    """Counters defeat sorting, and repeats can hide in what looks like noise."""
    dice = random.Random(0)
    counters = {
        "numbers": ("{}\n", 3_000_000),
        "paths": ("/data/images/frame_{:06}.png\n", 60_000),
        "statements": ("INSERT INTO t VALUES ({0}, 'user{0}', 'user{0}@example.com');\n", 30_000),
        "json-lines": ('{{"id": {0}, "name": "item {0}", "paid": true}}\n', 30_000),
    }
    for name, (pattern, count) in counters.items():
        (folder / name).write_text("".join(map(pattern.format, range(1, count + 1))))
    hashes = [dice.randbytes(20) for _ in range(20_000)]
    (folder / "hashes").write_bytes(b"".join(dice.choices(hashes, k=60_000)))
    for name, period, spots in (
        ("sparse", bytes(1000), 4000),
        ("spotted", dice.randbytes(1000), 20_000),
    ):
        data = bytearray(period * 2000)
        for place in dice.sample(range(len(data)), spots):
            data[place] = dice.randrange(256)
        (folder / name).write_bytes(data)


def warm_up(codecs: list[Codec], paths: list[Path]) -> None:
    """Compile or load everything that these files need. The slow levels share one kernel."""
    for path in paths:
        data = path.read_bytes()[: 1 << 21]
        for codec in codecs:
            whole = codec is codecs[0] or codec.name[-1] in "016"
            codec.decompress(codec.compress(data if whole else data[:20_000]))
    mixcode.decompress(mixcode.compress(random.Random(0).randbytes(9 << 20) * 2, 0))  # far repeats


def print_table(codecs: dict[str, Codec], megabytes: float) -> None:
    usual, bases = codecs[USUAL_XZ], [codecs[name] for name in (XZ, ZPAQ) if name in codecs]
    sizes = [title for base in bases for title in (f"Size / {base.name}", "Worst")]
    print_head("Codec", *sizes[:2], "Speed", f"Speed / {USUAL_XZ}'s", *sizes[2:])
    for codec in codecs.values():
        ratios = [(codec.size_over(base), max(codec.ratios(base))) for base in bases]
        sizes = [f"{ratio:.3f}" for pair in ratios for ratio in pair]
        writing, reading = codec.compress_seconds, codec.decompress_seconds
        speed = both_ways(megabytes / writing, megabytes / reading)
        over = both_ways(usual.compress_seconds / writing, usual.decompress_seconds / reading)
        print_row(codec.name.removeprefix("mixcode "), *sizes[:2], speed, over, *sizes[2:])


def print_files(codecs: dict[str, Codec], paths: list[Path]) -> None:
    print_head("File", *codecs)
    for index, path in enumerate(paths):
        print_row(path.name, *(f"{codec.sizes[index]:,}" for codec in codecs.values()))


def plot(codecs: dict[str, Codec], megabytes: float, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, way in zip(panels, ("compress", "decompress"), strict=True):
        ours = []
        for turn, codec in enumerate(each for each in codecs.values() if each.name not in TWINS):
            point = megabytes / getattr(codec, f"{way}_seconds"), codec.size_over(codecs[XZ])
            above = turn % 2 == 0 if codec.is_level else codec.name not in LABELLED_BELOW
            if codec.is_level:
                ours.append(point)
                place = {"xytext": (-9, 4) if above else (8, -10), "color": "C0"}
            else:
                axes.plot(*point, "s", color="0.4", markersize=5)
                place = {"xytext": (0, 6) if above else (0, -13), "color": "0.25"}
            label = codec.name.removeprefix("mixcode ")
            axes.annotate(label, point, textcoords="offset points", ha="center", size=9, **place)
        axes.plot(*zip(*ours, strict=True), "o-", color="C0", markersize=5, label="mixcode")
        axes.set(xscale="log", xlabel=f"{way.capitalize()}ion speed, MB/s on one core")
        axes.xaxis.set(major_locator=FixedLocator(SPEED_TICKS), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.09)
        axes.grid(alpha=0.25)
    panels[0].set_ylabel(f"Size relative to {XZ} (lower is better)")
    panels[0].legend(loc="upper left")
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names; xz always runs")
    parser.add_argument("--each", action="store_true", help="also list every file's sizes")
    parser.add_argument("--worst", action="store_true", help="add level 0's worst cases")
    arguments, made = parser.parse_args(), tempfile.TemporaryDirectory()
    if arguments.worst:
        write_worst_cases(Path(made.name))
        arguments.folders.append(Path(made.name))
    paths = [path for folder in arguments.folders for path in sorted(folder.glob("*"))]
    paths = [path for path in paths if path.is_file() and path.stat().st_size]
    if not paths:
        parser.error("the folders hold no files")

    codecs = {
        codec.name: codec
        for codec in levels() + peers()
        if codec.name in (USUAL_XZ, XZ) or any(part in codec.name for part in arguments.only)
    }
    if any("zpaq" in name for name in codecs) and not shutil.which("zpaq"):
        parser.error("zpaq is not installed")
    warm_up([codec for codec in codecs.values() if codec.is_level], paths)
    for data in map(Path.read_bytes, paths):
        for codec in codecs.values():
            codec.measure(data)

    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print_table(codecs, megabytes)
    if arguments.each:
        print_files(codecs, paths)
    if arguments.plot:
        plot(codecs, megabytes, arguments.plot)


if __name__ == "__main__":
    main()
