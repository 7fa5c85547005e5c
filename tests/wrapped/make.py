"""How the files beside this one were made: `PYTHONPATH=tests python tests/wrapped/make.py`.

Golden files hold their bytes, so this writes only those that are absent.
"""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from byte_samples import prose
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


FILES = {
    "small.gz": lambda: gzip.compress(text(260), mtime=0),
    "encoders.zip": encoders,
    "long.zlib": lambda: deflated(zlib, 9, prose(90_000), memory=4),
}

if __name__ == "__main__":
    for name, make in FILES.items():
        if not (path := Path(__file__).with_name(name)).exists():
            path.write_bytes(make())
