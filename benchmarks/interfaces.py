"""Times every interface against the one-shot call, and the command's start-up.

    python benchmarks/interfaces.py FOLDER ARRAY.npy [--sizes BYTES ...]

The inputs are the first bytes of the folder's files joined, and the first rows of the array.
Times are wall-clock, the best of a few runs, with the default thread count.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zarr

import mixcode
from mixcode.zarr import Mixcode

COMMAND = str(Path(sys.executable).with_name("mixcode"))
PIECE = 100  # bytes in a small read or write
TINY = 1000  # bytes; up to here the command is all start-up, and a plain plug-in is bearable
BARE_SCRIPT = """
import numba, numpy

@numba.njit(cache=True)
def total(values):
    result = 0
    for value in values:
        result += value
    return result

total(numpy.zeros(1000, numpy.uint8))
"""

Interface = tuple[Callable[[Any], Any], Callable[[Any], Any]]  # there, and back


class Counts:
    def __init__(self) -> None:
        self.seen = np.ones(2)

    def predict(self) -> float:
        return float(self.seen[1] / (self.seen[0] + self.seen[1]))

    def update(self, symbol: int) -> None:
        self.seen[symbol] += 1


@mixcode.native
class NativeCounts(Counts):
    pass


def best_time(function: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 50):
        began = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - began)
    return min(times), result


def pieces(data: bytes) -> Any:
    return (data[start : start + PIECE] for start in range(0, len(data), PIECE))


def write_file(data: bytes) -> bytes:
    with mixcode.open(target := io.BytesIO(), "wb") as file:
        for piece in pieces(data):
            file.write(piece)
    return target.getvalue()


def read_file(blob: bytes) -> bytes:
    with mixcode.open(io.BytesIO(blob)) as file:
        return b"".join(iter(lambda: file.read(PIECE), b""))


def compress_pieces(data: bytes) -> bytes:
    compressor = mixcode.Compressor()
    return b"".join(map(compressor.compress, pieces(data))) + compressor.flush()


def decompress_pieces(blob: bytes) -> bytes:
    return b"".join(map(mixcode.Decompressor().decompress, pieces(blob)))


def command(*flags: str) -> Callable[[bytes], bytes]:
    def run(data: bytes) -> bytes:
        return subprocess.run([COMMAND, *flags], input=data, capture_output=True, check=True).stdout

    return run


def write_zarr(array: Any) -> Any:
    options = {"chunks": array.shape, "serializer": Mixcode(), "compressors": None}
    return zarr.create_array({}, data=array, **options)


def with_model(model: Any) -> Interface:
    return (lambda data: mixcode.compress(data, model=model)), (
        lambda blob: mixcode.decompress(blob, model)
    )


def compare(original: Any, interfaces: dict[str, Interface], start_up: float = 0) -> None:
    """A row for each interface, as a multiple of the first one's time."""
    base: list[float] = []
    for name, (there, back) in interfaces.items():
        back(there(original[:TINY] if base else original))  # compiles what this input needs
        seconds_there, packed = best_time(lambda there=there: there(original))  # type: ignore[misc]
        seconds_back, restored = best_time(lambda back=back, packed=packed: back(packed))  # type: ignore[misc]
        if bytes(restored) != bytes(original):
            raise SystemExit(f"{name} does not round-trip")
        times = [seconds_there, seconds_back]
        if name == "command, less start-up":
            times = [max(seconds - start_up, 0) for seconds in times]
        base = base or times
        cells = (f"{t * 1e3:.2f} ms, {t / b:.2f}×" for t, b in zip(times, base, strict=True))
        print(f"| {memoryview(original).nbytes:,} | {name} | {' | '.join(cells)} |", flush=True)


def report_start_up(data: bytes) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "bare.py")
        script.write_text(BARE_SCRIPT)
        runs = {
            "a bare script with one cached kernel": lambda: subprocess.run(
                [sys.executable, script]
            ),
            "mixcode --help": lambda: command("--help")(b""),
            "mixcode, 1 kB": lambda: command()(data[:1000]),
        }
        times = {name: (run(), best_time(run, 1.5)[0])[1] for name, run in runs.items()}
    bare = next(iter(times.values()))
    for name, seconds in times.items():
        print(f"{name}: {seconds:.3f} s, {seconds / bare:.2f}×")
    return times["mixcode, 1 kB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("array", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10**6, 10**7])
    options = parser.parse_args()
    files = sorted(path for path in options.folder.rglob("*") if path.is_file())
    joined, array = b"".join(map(Path.read_bytes, files)), np.load(options.array)
    start_up = report_start_up(joined)
    print("\n| Bytes | Interface | Compress | Decompress |\n| --- | --- | --- | --- |")
    for size in options.sizes:
        data = joined[:size]
        streams = {
            "one-shot": (mixcode.compress, mixcode.decompress),
            f"open, {PIECE} bytes a call": (write_file, read_file),
            f"Compressor, {PIECE} bytes a call": (compress_pieces, decompress_pieces),
        }
        if size > TINY:
            streams["command, less start-up"] = command(), command("-d")
        compare(data, streams, start_up)
        plug_ins = {"built-in KT": with_model("kt"), "native plug-in": with_model(NativeCounts())}
        if size <= TINY:
            plug_ins["plain plug-in"] = with_model(Counts())
        compare(data, plug_ins)
        arrays = {
            "one-shot array": (mixcode.compress_array, mixcode.decompress_array),
            "Zarr, one chunk": (write_zarr, lambda stored: stored[...]),
        }
        compare(np.ascontiguousarray(array[: max(size // array[0].nbytes, 1)]), arrays)


if __name__ == "__main__":
    main()
