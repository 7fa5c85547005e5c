"""Installs the committed project from wheels and from a git URL, and tries its commands.

    python tests/installs.py [--stores] PYTHON [PYTHON ...]

It needs uv and a package index. Everything happens in a temporary folder outside the checkout.
On Linux it also builds a precompiled wheel for the first Python, which takes minutes.

It runs the tests of Zarr, netCDF and HDF5 with the oldest Zarr on the first Python, and with the
newest that the last Python can have. `--stores` does only that.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


# The golden files decode, and are written again, without the compiler or the slow way to a name.
GOLDEN = """
import sys
import mixcode
mixcode.decompress(mixcode.compress(b"some text" * 99))
assert "importlib.metadata" not in sys.modules
import goldens
for path in goldens.FOLDER.glob("*/*.mix"):
    restored = goldens.read(path.stem, path.read_bytes())
    assert goldens.digest(restored) == goldens.digests(path.parent)[path.stem], path
for name, sample in goldens.GOLDEN.items():
    goldens.read(name, sample.compress(sample.golden_count))
assert not {"numba", "llvmlite"} & set(sys.modules)
"""


def run(*command, check=True, **environment):
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    if check and result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result


def try_commands(scripts):
    original = (ROOT / "LICENSE").read_bytes()
    for flags in (["-1"], ["--model", "mixture:restart=10"]):
        Path("text").write_bytes(original)
        run(scripts / "mixcode", *flags, "--rm", "text")
        run(scripts / "mixcode", "-l", "text.mix")
        run(scripts / "mixcode", "-d", "--rm", "text.mix")
        assert Path("text").read_bytes() == original
    run(scripts / "mixcode", "--version")
    run(scripts / "mixlab", "--help")
    missing = run(scripts / "python", "-c", "import mixcode.zarr", check=False)
    assert "mixcode[zarr]" in missing.stderr, missing.stderr


def install(python, *sources):
    """In a new environment. Gives the folder of its commands."""
    environment = Path(tempfile.mkdtemp(dir=".")).absolute()
    run("uv", "venv", "--python", python, environment)
    run("uv", "pip", "install", "--python", environment, *sources)
    return environment / ("Scripts" if os.name == "nt" else "bin")


def try_precompiled(python, wheel):
    scripts = install(python, wheel)
    try_commands(scripts)
    for cpu in "", "generic":
        run(scripts / "python", "-c", GOLDEN, PYTHONPATH=str(ROOT / "tests"), NUMBA_CPU_NAME=cpu)
        print(f"{wheel.name}, on {cpu or 'this'} CPU: works", flush=True)


def try_stores(pythons, wheel):
    """The codecs read their callers' frames, which any release of Zarr may change."""
    project = tomllib.loads(Path("clone/pyproject.toml").read_text())["project"]
    oldest = [each.replace(">=", "==") for each in project["optional-dependencies"]["zarr"]]
    tests = *Path("clone/tests").glob("test_zarr*.py"), "clone/tests/test_array_stores.py"
    for python, pins in (pythons[0], oldest), (pythons[-1], []):
        others = "dask[array]", "h5py", "hypothesis", "netCDF4", "pytest"
        scripts = install(python, f"{wheel}[xarray]", *pins, *others)
        run(scripts / "pytest", "-q", *tests)
        version = run(scripts / "python", "-c", "import zarr; print(zarr.__version__)").stdout
        print(f"Zarr {version.strip()}: works", flush=True)


def main(pythons, stores_only):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
        run("git", "clone", ROOT, "clone")
        run("uv", "build", "--python", pythons[0], "--out-dir", "dist", "clone")
        sources = {"a wheel": next(folder.glob("dist/*.whl")), "git": f"git+{ROOT.as_uri()}"}
        try_stores(pythons, sources["a wheel"])
        for python in () if stores_only else pythons:
            for kind, source in sources.items():
                try_commands(install(python, source))
                print(f"{run(python, '-V').stdout.strip()}, from {kind}: works", flush=True)
        if sys.platform == "linux" and not stores_only:
            build = "uv", "build", "--wheel", "--python", pythons[0], "--out-dir", "platform"
            run(*build, "clone", MIXCODE_PRECOMPILE="1")
            try_precompiled(pythons[0], next(folder.glob("platform/*.whl")))
        os.chdir(ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    parser.add_argument("--stores", action="store_true")
    arguments = parser.parse_args()
    main(arguments.pythons, arguments.stores)
