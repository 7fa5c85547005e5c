"""Writes the golden files that are absent: `python tests/goldens.py [SAMPLE ...]`.

A golden file is what some version wrote, and every later one must read it. It is never rewritten.
Beside it, in `digests.json`, stands the SHA-256 of what it decoded to when it was written.
"""

import hashlib
import json
import sys
from importlib.metadata import version
from pathlib import Path

from samples import SAMPLES, comparable, restore

FOLDER = Path(__file__).parent / "golden"


def digest(restored):
    if not isinstance(restored, bytes):
        dtype, shape, data = restored
        restored = f"{dtype.str} {dtype.names} {shape} ".encode() + data
    return hashlib.sha256(restored).hexdigest()


def digests(folder):
    path = folder / "digests.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def write_absent(names):
    folder = FOLDER / version("mixcode")
    folder.mkdir(parents=True, exist_ok=True)
    known = digests(folder)
    for name in names:
        path, sample = folder / f"{name}.mix", SAMPLES[name]
        if not path.exists():
            blob = sample.compress(sample.golden_count)
            known[name] = digest(restore(blob))
            if "max_error" not in sample.options:
                assert known[name] == digest(comparable(sample.make(sample.golden_count)))
            path.write_bytes(blob)
            (folder / "digests.json").write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
            print(f"wrote {path}: {len(blob):,} bytes")


if __name__ == "__main__":
    write_absent(sys.argv[1:] or SAMPLES)
