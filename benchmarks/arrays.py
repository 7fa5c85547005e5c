"""The array model against pcodec, Blosc2, xz, SZ3, zfp and FLAC, on one thread.

    python benchmarks/arrays.py CORPUS [--arrays FOLDER] [SECTION...]

CORPUS/arrays, or FOLDER, holds .npy files. Every size is that of a stream that was decoded again.
The lossless peers' speeds are at their usual settings, and their size is the best of all.
"""

import argparse
import io
import subprocess
import tempfile
import threading
import wave
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import blosc2
import numpy as np
import pcodec
import psutil
import pysz
import zfpy
from measuring import XZ_BEST, XZ_USUAL, both_ways, print_head, print_row, timed, trip

import mixcode

RELATIVE_ERRORS = 1e-2, 1e-3, 1e-4
FILL = 1e9  # a field's values beyond this, and NaN, are fill values


def run(array, compress, decompress, runs=1):
    """The size, the seconds each way, and what came back."""
    writing, blob = timed(lambda: compress(array), runs)
    reading, back = timed(lambda: decompress(blob), runs)
    return len(blob), writing, reading, back


def with_mixcode(array, error=None):
    return run(
        array,
        lambda array: mixcode.compress_array(array, max_error=error, threads=1),
        lambda blob: mixcode.decompress_array(blob, threads=1),
        runs=2,  # the first may load code
    )


def with_blosc(array):
    settings = {
        "codec": blosc2.Codec.ZSTD,
        "clevel": 9,
        "typesize": array.itemsize,
        "filters": [blosc2.Filter.SHUFFLE, blosc2.Filter.BYTEDELTA],
        "filters_meta": [0, array.itemsize],
        "nthreads": 1,
    }
    return run(array.tobytes(), lambda data: blosc2.compress2(data, **settings), blosc2.decompress2)


def with_pcodec(array, **settings):
    kind, size = array.dtype.kind, array.itemsize
    plain = {"M": "i8", "m": "i8", "b": "u1", "c": f"f{size // 2}"}.get(kind)
    if kind not in "iuf" and not plain:
        return None
    flat = array.ravel().astype(array.dtype.newbyteorder("="))
    config = pcodec.ChunkConfig(enable_8_bit=True, **settings)
    *figures, back = run(
        flat.view(plain or flat.dtype),
        lambda values: pcodec.standalone.simple_compress(values, config),
        pcodec.standalone.simple_decompress,
    )
    return *figures, back.view(flat.dtype).astype(array.dtype)


def with_sz3(array, error):
    config = pysz.szConfig()
    config.errorBoundMode, config.absErrorBound = pysz.szErrorBoundMode.ABS, error
    return run(
        array,
        lambda array: pysz.sz.compress(array, config)[0],
        lambda blob: pysz.sz.decompress(blob, array.dtype, array.shape)[0],
    )


def with_zfp(array, error):
    return run(array, lambda a: zfpy.compress_numpy(a, tolerance=error), zfpy.decompress_numpy)


def rates(array, *results):
    """Millions of values a second, writing and reading."""
    return [array.size / seconds / 1e6 for result in results for seconds in result[1:3]]


def summary(label, rows):
    """A row holds a ratio of sizes, and pairs of speeds. The last pair may be absent."""
    columns = [[row[n] for row in rows if n < len(row)] for n in range(max(map(len, rows)))]
    ratio, *speeds = map(geometric_mean, columns)
    pairs = map(both_ways, speeds[::2], speeds[1::2])
    print_row(label, f"{ratio:.3f}", f"{max(columns[0]):.3f}", *pairs)


def lossless(arrays):
    print_head("Array", "Size / peer", "Worst", "Speed", "Speed / xz -6's", "pcodec's speed")
    rows = []
    for name, array in arrays.items():
        ours, xz, pco = with_mixcode(array), run(array.tobytes(), *XZ_USUAL), with_pcodec(array)
        best = run(array.tobytes(), *XZ_BEST), with_pcodec(array, compression_level=12)
        peers = [peer for peer in (xz, pco, *best, with_blosc(array)) if peer]
        if any(np.asarray(each[3]).tobytes() != array.tobytes() for each in (ours, *peers)):
            raise SystemExit(f"{name} did not come back")
        ratio = ours[0] / min(peer[0] for peer in peers)
        speeds = *rates(array, ours), xz[1] / ours[1], xz[2] / ours[2]
        rows.append([ratio, *speeds, *rates(array, *filter(None, [pco]))])
        summary(name, rows[-1:])
    summary("Lossless", rows)


def lossy(arrays):
    """The peers know no fill values. Each gets the field as it is, and with those replaced by the
    mean at no charge for a mask, and its smaller stream within the bound counts."""
    print_head("Error / range", "Size / peer", "Worst", "Speed", "SZ3's speed")
    fields = {name: a for name, a in arrays.items() if a.dtype == np.float32 and a.ndim in (2, 3)}
    for relative in RELATIVE_ERRORS:
        rows = []
        for name, field in fields.items():
            valid = np.abs(field) < FILL
            error = relative * float(np.ptp(field[valid]))
            plain = np.where(valid, field, field[valid].mean())
            ours, sz3 = with_mixcode(field, error), with_sz3(plain, error)
            peers = [sz3, with_zfp(plain, error)] + (
                [] if valid.all() else [with_sz3(field, error)]
            )
            bounded = [
                np.abs(each[3][valid] - field[valid]).max() <= error for each in (ours, *peers)
            ]
            if not bounded[0] or ours[3][~valid].tobytes() != field[~valid].tobytes():
                raise SystemExit(f"{name} broke its bound")
            best = min(peer[0] for peer, fine in zip(peers, bounded[1:], strict=True) if fine)
            rows.append([ours[0] / best, *rates(field, ours, sz3)])
            summary(f"{name}, {relative:g}", rows[-1:])
        summary(f"{relative:g}", rows)


def chunks(arrays):
    pieces = [array.ravel()[array.size // 2 :][:1000] for array in arrays.values()]
    pieces += [
        array[:25, :40] for array in arrays.values() if array[:25].size > 1000 and array.ndim == 2
    ]
    times = [
        with_mixcode(piece)[1:3] for piece in pieces if piece.size == 1000 and not piece.dtype.names
    ]
    for way, seconds in zip(("write", "read"), zip(*times, strict=True), strict=True):
        print(f"1,000 values, {way}: median {median(seconds):.4f} s, worst {max(seconds):.4f} s")


def flac(flags, data):
    command = ["flac", *flags.split(), "--silent", "--stdout", "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def same_sound(*files):
    """FLAC writes a header of its own."""
    first, second = (wave.open(io.BytesIO(file)) for file in files)  # noqa: SIM115
    return first.readframes(first.getnframes()) == second.readframes(second.getnframes())


def sound(corpus):
    for path in sorted(corpus.rglob("*.wav")):
        data, ways = path.read_bytes(), (partial(flac, "-8 --no-padding"), partial(flac, "-d"))
        size = trip(data, mixcode.compress, mixcode.decompress).size
        ratio = size / trip(data, *ways, same=same_sound).size
        print(f"{path.name}: {size:,} bytes, {ratio:.3f} of flac -8")


def with_peak_memory(function):
    """The result, the seconds, and how far private memory rose; mapped files do not count."""
    process, done = psutil.Process(), threading.Event()

    def private():
        usage = process.memory_info()
        return usage.rss - usage.shared

    def watch():
        while not done.wait(0.005):
            seen.append(private())

    seen, watcher = [private()], threading.Thread(target=watch)
    watcher.start()
    seconds, result = timed(function)
    done.set()
    watcher.join()
    return result, seconds, max(seen) - seen[0]


def gigabyte(dtype):
    """A memory-mapped field of 1 GB, to bytes and back into another, on all cores."""
    with tempfile.TemporaryDirectory() as folder:
        shape = (4000 // np.dtype(dtype).itemsize, 500, 500)
        source, target = (np.memmap(Path(folder, n), dtype, "w+", shape=shape) for n in "ab")
        rng = np.random.default_rng(0)
        for plane in source:
            plane[:] = np.rint(rng.normal(size=shape[1:]) / 3).cumsum(1) + 100
        blob, writing, wrote = with_peak_memory(lambda: mixcode.compress_array(source))
        _, reading, read = with_peak_memory(lambda: mixcode.decompress_array(blob, out=target))
        if not all(map(np.array_equal, source, target)):
            raise SystemExit("the array did not come back")
    print(f"1 GB of {dtype} to {len(blob) / 1e6:.0f} MB, which count as extra when writing")
    for way, rise, seconds in ("write", wrote, writing), ("read", read, reading):
        print(f"{way}: {rise / 1e6:.0f} MB extra, {seconds:.0f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sections", nargs="*", default=["lossless", "lossy", "chunks", "sound"])
    parser.add_argument("--arrays", type=Path, help="a folder to use in place of CORPUS/arrays")
    parser.add_argument("--dtype", default="float32", help="of the section `gigabyte`")
    options = parser.parse_intermixed_args()
    paths = sorted((options.arrays or options.corpus / "arrays").glob("*.npy"))
    arrays = {path.stem: np.load(path) for path in paths}
    for array in arrays.values():  # compile or load all machine code first
        mixcode.decompress_array(mixcode.compress_array(array[: max(len(array) // 8, 1)]))
    sections = {
        "lossless": lambda: lossless(arrays),
        "lossy": lambda: lossy(arrays),
        "chunks": lambda: chunks(arrays),
        "sound": lambda: sound(options.corpus),
        "gigabyte": lambda: gigabyte(options.dtype),
    }
    for name in options.sections:
        sections[name]()


if __name__ == "__main__":
    main()
