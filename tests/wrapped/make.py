"""How the files beside this one were made: `PYTHONPATH=tests python tests/wrapped/make.py`.

Golden files hold their bytes, so this writes only those that are absent.
"""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from byte_samples import prose
from photos import photo, zero_padded
from picture_samples import bitmaps, interlaced_png, small_png
from samples import archive, noise, npy, text
from zlib_ng import zlib_ng


def deflated(library, level, data, memory=8, strategy=0):
    packer = library.compressobj(level, zlib.DEFLATED, 15, memory, strategy)
    first = packer.compress(data[:-999]) + packer.flush(zlib.Z_SYNC_FLUSH)
    return first + packer.compress(data[-999:]) + packer.flush()


def encoders():
    """Streams of many settings in a zip, and one within another."""
    data = prose(3000) + archive(3000)
    members = [deflated(each, level, data) for each in (zlib, zlib_ng) for level in (1, 2, 6, 9)]
    members += [deflated(zlib, 6, data, 1, strategy) for strategy in (zlib.Z_RLE, zlib.Z_FIXED)]
    with zipfile.ZipFile(file := io.BytesIO(), "w") as made:
        for number, member in enumerate([*members, deflated(zlib, 0, noise(300))]):
            made.writestr(zipfile.ZipInfo(str(number)), member)
        made.writestr(zipfile.ZipInfo("nested"), gzip.compress(npy(500), mtime=0), 8)
    return file.getvalue()


def photos():
    kinds = [
        {"subsampling": 2, "progressive": True, "restart_marker_rows": 1},
        {"subsampling": 1, "quality": 99, "restart_marker_blocks": 3},
        {"mode": "CMYK", "optimize": True, "quality": 30},
        {"mode": "L", "progressive": True, "quality": 90},
    ]
    return b"".join(photo(300, 45, **kind) for kind in kinds) + zero_padded(
        photo(40, 40, **kinds[1])
    )


FILES = {
    "small.png": small_png,
    "interlaced.png": interlaced_png,
    "bitmaps": bitmaps,
    "small.jpg": lambda: photo(16, 9, "L", optimize=True, quality=40),
    "photos.bin": photos,
    "small.gz": lambda: gzip.compress(text(260), mtime=0),
    "encoders.zip": encoders,
    "long.zlib": lambda: deflated(zlib, 9, prose(90_000), memory=4),
}

if __name__ == "__main__":
    for name, make in FILES.items():
        if not (path := Path(__file__).with_name(name)).exists():
            path.write_bytes(make())
