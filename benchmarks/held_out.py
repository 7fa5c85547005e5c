# /// script
# dependencies = [
#     "astropy", "huggingface_hub", "ml_dtypes", "netCDF4", "nibabel", "numpy", "onnx", "pandas",
#     "pillow", "pip", "safetensors", "zopfli==0.4.3",
# ]
# ///
"""Makes the benchmarks' data from pinned packages of PyPI and of Debian 12 for x86-64.

    uv run benchmarks/held_out.py FOLDER

Nothing may be tuned on FOLDER/held-out; FOLDER/tuning is there for that. The held-out data were
chosen by kind before any was measured. Packages are unpacked in FOLDER/packages, for the next run.
"""

import argparse
from pathlib import Path

import numpy as np
from data_sets import packages, tuning, unseen
from data_sets.recipes import content

SETS = {"tuning": tuning.FOLDERS, "held-out": unseen.FOLDERS}


def save(item, path):
    """An item is bytes, the name of a file in a package, or an array."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(item, bytes | str):
        path.write_bytes(content(item) if isinstance(item, str) else item)
    else:
        array = np.asarray(item)
        np.save(path, np.ascontiguousarray(array, array.dtype.newbyteorder("<")))


def make_set(folders, target):
    """Returns the source files that it read."""
    packages.sources.clear()
    for folder, items in folders.items():
        print(target / folder, flush=True)
        for name, item in items().items():
            save(item, target / folder / name)
    return set(packages.sources)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    packages.root = folder / "packages"
    sources = [make_set(folders, folder / name) for name, folders in SETS.items()]
    if shared := set.intersection(*sources):
        raise SystemExit(f"These serve both sets: {sorted(map(str, shared))}")


if __name__ == "__main__":
    main()
