"""Every level and every peer on the files of some folders: size, speed and a plot.

    python benchmarks/levels.py FOLDER... [--plot levels.png] [--only NAME ...] [--each]

Sizes are geometric means of per-file ratios. Times are total CPU time on one thread, after a
warm-up. Every round trip is verified. The codecs take turns on each file, so that a change in
the machine's load touches them all alike.
"""

import argparse
import lzma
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

import pyppmd
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, NullLocator

import mixcode

XZ, ZPAQ = "xz -9e", "zpaq -m5"
ZPAQ_INDEX = 1000  # bytes of an archive that are not the file's payload
PPMD = {"max_order": 16, "mem_size": 256 << 20}
SPEED_TICKS = (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)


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

    def measure(self, path: Path) -> None:
        data = path.read_bytes()
        start = cpu_seconds()
        blob = self.compress(data)
        middle = cpu_seconds()
        restored = self.decompress(blob)
        self.compress_seconds += middle - start
        self.decompress_seconds += cpu_seconds() - middle
        if restored != data:
            raise SystemExit(f"{self.name} did not restore {path}")
        self.sizes.append(max(len(blob) - self.discount, 1))

    def ratios(self, other: "Codec") -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.sizes, other.sizes, strict=True)]

    def size_over(self, other: "Codec") -> float:
        return statistics.geometric_mean(self.ratios(other))


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def pipe(command: str, data: bytes) -> bytes:
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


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
    piped = {
        "zstd -19": ("zstd -19 --long=30", "zstd -d --long=30"),
        "brotli -q 11": ("brotli -q 11 -w 24", "brotli -d"),
        "bzip3": ("bzip3 -e", "bzip3 -d"),
    }
    extract = partial(zpaq, "x a.zpaq", "a.zpaq", "f")
    return [
        Codec(XZ, partial(lzma.compress, preset=9 | lzma.PRESET_EXTREME), lzma.decompress),
        *(Codec(name, *(partial(pipe, way) for way in ways)) for name, ways in piped.items()),
        Codec("PPMd o16", partial(pyppmd.compress, **PPMD), partial(pyppmd.decompress, **PPMD)),
        *(
            Codec(f"zpaq {m}", partial(zpaq, f"a a.zpaq f {m}", "f", "a.zpaq"), extract, ZPAQ_INDEX)
            for m in ("-m4", "-m5")
        ),
    ]


def warm_up(paths: list[Path]) -> None:
    """Compile or load everything that these files need. The slow levels share one kernel."""
    for path in paths:
        data = path.read_bytes()[: 1 << 21]
        for level in range(10):
            sample = data if level in (0, 1, 6) else data[:20_000]
            mixcode.decompress(mixcode.compress(sample, level=level, threads=1), threads=1)
    mixcode.decompress(mixcode.compress(random.Random(0).randbytes(9 << 20) * 2, 0))  # far repeats


def print_table(codecs: dict[str, Codec], megabytes: float) -> None:
    xz, rows = codecs[XZ], []
    for codec in codecs.values():
        row = {"Codec": codec.name, f"Size / {XZ}": f"{codec.size_over(xz):.3f}"}
        row[f"Worst file / {XZ}"] = f"{max(codec.ratios(xz)):.3f}"
        if ZPAQ in codecs:
            row[f"Size / {ZPAQ}"] = f"{codec.size_over(codecs[ZPAQ]):.3f}"
            row[f"Worst file / {ZPAQ}"] = f"{max(codec.ratios(codecs[ZPAQ])):.3f}"
        row["Compress MB/s"] = f"{megabytes / codec.compress_seconds:.2f}"
        row["Decompress MB/s"] = f"{megabytes / codec.decompress_seconds:.2f}"
        row[f"Compress speed / {XZ}"] = f"{xz.compress_seconds / codec.compress_seconds:.2f}"
        row[f"Decompress speed / {XZ}"] = f"{xz.decompress_seconds / codec.decompress_seconds:.2f}"
        rows.append(row)
    for cells in rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows):
        print("| " + " | ".join(cells) + " |")


def print_files(codecs: dict[str, Codec], paths: list[Path]) -> None:
    print("\n| File | " + " | ".join(codecs) + " |\n" + "| --- " * (1 + len(codecs)) + "|")
    for index, path in enumerate(paths):
        sizes = (f"{codec.sizes[index]:,}" for codec in codecs.values())
        print(f"| {path.name} | " + " | ".join(sizes) + " |")


def plot(codecs: dict[str, Codec], megabytes: float, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, way in zip(panels, ("compress", "decompress"), strict=True):
        ours = []
        for turn, codec in enumerate(codecs.values()):
            point = megabytes / getattr(codec, f"{way}_seconds"), codec.size_over(codecs[XZ])
            above = turn % 2 == 0  # neighbours' labels go on opposite sides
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
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path, default=Path("levels.png"))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names; xz always runs")
    parser.add_argument("--each", action="store_true", help="also list every file's sizes")
    arguments = parser.parse_args()
    if missing := [t for t in ("zstd", "brotli", "bzip3", "zpaq") if not shutil.which(t)]:
        parser.error(f"these peers are not installed: {', '.join(missing)}")
    paths = [path for folder in arguments.folders for path in sorted(folder.glob("*"))]
    paths = [path for path in paths if path.is_file() and path.stat().st_size]
    if not paths:
        parser.error("the folders hold no files")

    codecs = {
        codec.name: codec
        for codec in levels() + peers()
        if codec.name == XZ or any(part in codec.name for part in arguments.only)
    }
    warm_up(paths)
    for path in paths:
        for codec in codecs.values():
            codec.measure(path)

    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print_table(codecs, megabytes)
    if arguments.each:
        print_files(codecs, paths)
    plot(codecs, megabytes, arguments.plot)


if __name__ == "__main__":
    main()
