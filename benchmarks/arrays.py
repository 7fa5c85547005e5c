"""The array model against pcodec, Blosc2, xz, SZ3, zfp and FLAC, on one thread.

    python benchmarks/arrays.py CORPUS [--arrays FOLDER] [SECTION...]

CORPUS/arrays, or FOLDER, holds .npy files. Every size is that of a stream that was decoded again.
"""

import argparse
import lzma
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import geometric_mean, median

import blosc2
import numpy as np
import pcodec
import psutil
import pysz
import zfpy

import mixcode

RELATIVE_ERRORS = 1e-2, 1e-3, 1e-4
FILL = 1e9  # a field's values beyond this, and NaN, are fill values


def timed(function, argument, patience=0.25):
    """The result, and the best time of up to three runs."""
    times = []
    while len(times) < 3 and sum(times) < patience:
        start = time.perf_counter()
        result = function(argument)
        times.append(time.perf_counter() - start)
    return result, min(times)


def run(array, compress, decompress):
    """The size, the seconds each way, and what came back."""
    blob, writing = timed(compress, array)
    back, reading = timed(decompress, blob)
    return len(blob), writing, reading, back


def with_mixcode(array, error=None):
    return run(
        array,
        lambda array: mixcode.compress_array(array, max_error=error, threads=1),
        lambda blob: mixcode.decompress_array(blob, threads=1),
    )


def with_xz(array):
    preset = 9 | lzma.PRESET_EXTREME
    return run(array.tobytes(), lambda data: lzma.compress(data, preset=preset), lzma.decompress)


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


def with_pcodec(array):
    kind, size = array.dtype.kind, array.itemsize
    plain = {"M": "i8", "m": "i8", "b": "u1", "c": f"f{size // 2}"}.get(kind)
    if kind not in "iuf" and not plain:
        return None
    flat = array.ravel().astype(array.dtype.newbyteorder("="))
    config = pcodec.ChunkConfig(compression_level=12, enable_8_bit=True)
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


def show(label, ratio, figures):
    print(f"{label:26}{ratio:7.3f}" + "".join(f"{figure:9.1f}" for figure in figures), flush=True)


def show_means(label, rows):
    ratio, *figures = map(geometric_mean, zip(*rows, strict=True))
    show(label, ratio, figures)


def lossless(arrays):
    print("size/best peer; speed/xz's compression; M values/s of mixcode and pcodec (write, read)")
    rows = []
    for name, array in arrays.items():
        ours, xz, pco = with_mixcode(array), with_xz(array), with_pcodec(array)
        peers = [peer for peer in (xz, pco, with_blosc(array)) if peer]
        if any(np.asarray(each[3]).tobytes() != array.tobytes() for each in (ours, *peers)):
            raise SystemExit(f"{name} did not come back")
        ratio = ours[0] / min(peer[0] for peer in peers)
        row = [ratio, xz[1] / ours[1], xz[1] / ours[2], *rates(array, ours, *filter(None, [pco]))]
        show(f"{name[:17]:17}{ours[0]:9}", row[0], row[1:])
        rows.append(row)
    show_means("geometric mean", [row[:5] for row in rows])
    show_means("where pcodec applies", [row for row in rows if len(row) > 5])


def lossy(arrays):
    """The peers know no fill values. Each gets the field as it is, and with those replaced by the
    mean at no charge for a mask, and its smaller stream within the bound counts."""
    print("size/better of SZ3 and zfp; M values/s of mixcode and SZ3 (write, read)")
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
            show(f"{name[:17]:17}{ours[0]:9}", rows[-1][0], rows[-1][1:])
        show_means(f"geometric mean at {relative:g}", rows)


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


def sound(corpus):
    for path in sorted(corpus.rglob("*.wav")):
        command = ["flac", "-8", "--no-padding", "--silent", "--stdout", path]
        flac = subprocess.run(command, capture_output=True, check=True).stdout
        size, _, _, back = run(path.read_bytes(), mixcode.compress, mixcode.decompress)
        if back != path.read_bytes():
            raise SystemExit(f"{path.name} did not come back")
        print(f"{path.name}: {size:,} bytes, {size / len(flac):.3f} of flac -8")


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
    result, seconds = timed(lambda _: function(), None)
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
