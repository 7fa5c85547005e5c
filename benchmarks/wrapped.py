"""Files with something inside: documents, pictures, photos, tensors and ARM64 code.

    python benchmarks/wrapped.py DATA/held-out [PART ...]

Sizes are geometric means, and speeds are of CPU time on one thread, after compiling. Every round
trip is verified. The part `folder` needs 7-Zip's `7zz`.
"""

import argparse
import gzip
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import lepton_jpeg_python as lepton
import numpy as np
import zstandard
from measuring import XZ_BEST, XZ_USUAL, both_ways, print_head, print_row, trip
from PIL import Image

import mixcode

ZSTD = zstandard.ZstdCompressor(3).compress, zstandard.decompress
LEPTON = partial(lepton.compress_bytes, config={"max_partitions": 1}), lepton.decompress_bytes


def level(number):
    return partial(mixcode.compress, level=number, threads=1), partial(
        mixcode.decompress, threads=1
    )


def trips(files, codec):
    return [trip(data, *codec, clock=time.process_time) for data in files]


def read(folder, *patterns):
    return [path.read_bytes() for each in patterns or "*" for path in sorted(folder.glob(each))]


def report(name, files, ours, peer="", theirs=None):
    """Each row has our size over the original's, and then all beside a peer's."""
    shares = [each.size / len(data) for each, data in zip(ours, files, strict=True)]
    seconds = np.sum([each[1:] for each in ours], axis=0)
    cells = [
        f"{geometric_mean(shares):.3f}",
        both_ways(*sum(map(len, files)) / seconds / 1e6),
        peer,
    ]
    if theirs:
        ratios = [mine.size / other.size for mine, other in zip(ours, theirs, strict=True)]
        speeds = np.sum([each[1:] for each in theirs], axis=0) / seconds
        cells += [f"{geometric_mean(ratios):.3f}", f"{max(ratios):.3f}", both_ways(*speeds)]
    print_row(name, *cells)


def compare(name, files, number, peer, codec):
    pairs = [(trips([data], level(number))[0], trips([data], codec)[0]) for data in files]
    report(name, files, [ours for ours, _ in pairs], peer, [theirs for _, theirs in pairs])


def documents(data):
    compare("PDF, zip, Office, gz", read(data / "documents"), 6, "xz -6", XZ_USUAL)


def streams(data):
    plain = read(data / "files")
    theirs = trips(plain, level(6))
    for number in 1, 6, 9:
        files = [gzip.compress(each, number) for each in plain]
        report(f"zlib {number}", files, trips(files, level(6)), "its plain bytes", theirs)


def pictures(data):
    compare("PNG", read(data / "pictures", "*.png"), 6, "xz -6", XZ_USUAL)
    paths = [path for path in sorted((data / "pictures").iterdir()) if path.suffix != ".png"]
    arrays = (
        partial(mixcode.compress_array, threads=1),
        partial(mixcode.decompress_array, threads=1),
    )
    theirs = [trip(np.asarray(Image.open(path)), *arrays, same=np.array_equal) for path in paths]
    files = [path.read_bytes() for path in paths]
    report("BMP, TIFF, PNM", files, trips(files, level(6)), "`compress_array`", theirs)


def photos(data):
    for number in 6, 9:
        compare(f"JPEG, -{number}", read(data / "photos"), number, "Lepton", LEPTON)


def tensors(data):
    for number in 0, 6:
        files = read(data / "tensors", "*.safetensors")
        compare(f"bfloat16, -{number}", files, number, "xz -6", XZ_USUAL)


def arm(data):
    for number in 0, 6:
        compare(f"ARM64, -{number}", read(data / "arm"), number, "xz -9e", XZ_BEST)


def storing(data):
    kinds = "documents", "pictures", "photos", "tensors", "arm"
    for number in 1, 3, 4:
        files = [each for kind in kinds for each in read(data / kind)]
        compare(f"All those, -{number}", files, number, "zstd -3", ZSTD)


def seven_zip(*arguments, given, made):
    def run(data):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, given).write_bytes(data)
            subprocess.run(
                ["7zz", *arguments, "-mmt=1"], cwd=folder, capture_output=True, check=True
            )
            return Path(folder, made).read_bytes()

    return run


def folder(data):
    files = read(data / "folder")
    ours = trips(files, level(6))
    report("A mixed folder", files, ours, "xz -9e", trips(files, XZ_BEST))
    write = seven_zip("a", "-mx=9", "a.7z", "f", given="f", made="a.7z")
    theirs = trip(files[0], write, seven_zip("x", "a.7z", given="a.7z", made="f"))
    report("", files, ours, "7-Zip -mx=9", [theirs])


PARTS = documents, streams, pictures, photos, tensors, arm, storing, folder


def warm_up(data):
    for kind in "documents", "pictures", "photos", "tensors", "arm":
        for number in 0, 1, 3, 4, 6, 9:
            trips([min(read(data / kind), key=len)[: 1 << 20]], level(number))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(part.__name__ for part in PARTS))
    given = parser.parse_args()
    warm_up(given.data)
    print_head("Files", "Size / original", "MB/s", "Peer", "Size / peer", "Worst", "Speed / peer's")
    for part in PARTS:
        if part.__name__ in given.parts or not given.parts:
            part(given.data)


if __name__ == "__main__":
    main()
