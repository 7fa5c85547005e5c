"""Installs the committed project from wheels and from a git URL, and tries its commands.

    python tests/installs.py [--only CHECK ...] [-k TESTS] PYTHON [PYTHON ...]

It needs uv and a package index. Everything happens in a temporary folder outside the checkout.
The checks are:

- stores: the tests of Zarr, netCDF and HDF5, with the oldest Zarr on the first Python, and with
  the newest that the last Python can have
- commands: on each Python
- numba: the golden files, the encoder's pins and the compiler's tests, with the oldest Numba on
  the first Python. It compiles every model, unless `-k` chooses among the tests
- precompiled: on Linux, a wheel for the first Python, which takes minutes to build
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = "stores", "commands", "numba", "precompiled"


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


def audit(wheel):
    shown = run("uv", "tool", "run", "auditwheel", "show", wheel).stdout
    tag = re.search(r'following platform tag: "(\w+)"', " ".join(shown.split()))[1]
    assert tag.startswith("manylinux_") and tag in wheel.stem.split("-")[-1].split("."), shown
    print(f"auditwheel gives it the tag {tag}", flush=True)


def try_precompiled(python):
    build = "uv", "build", "--wheel", "--python", python, "--out-dir", "platform", "clone"
    run(*build, MIXCODE_PRECOMPILE="1")
    audit(wheel := next(Path("platform").glob("*.whl")))
    scripts = install(python, wheel)
    try_commands(scripts)
    for cpu in "", "generic":
        run(scripts / "python", "-c", GOLDEN, PYTHONPATH=str(ROOT / "tests"), NUMBA_CPU_NAME=cpu)
        print(f"{wheel.name}, on {cpu or 'this'} CPU: works", flush=True)


def project():
    return tomllib.loads(Path("clone/pyproject.toml").read_text())["project"]


def try_oldest_numba(python, wheel, chosen):
    """Files must not depend on the compiler's version."""
    oldest = re.search(r"numba>=([\d.]+)", " ".join(project()["dependencies"]))[1]
    extras = f"{wheel}[language,tables,tensors,zarr]"
    scripts = install(python, extras, f"numba=={oldest}", "hypothesis", "pytest")
    tests = *Path("clone/tests/container").glob("test_golden*.py"), "clone/tests/coder/compiler"
    summary = run(scripts / "pytest", "-q", "-m", "", "-k", chosen, *tests).stdout.splitlines()[-1]
    print(f"Numba {oldest}: {summary}", flush=True)


def try_stores(pythons, wheel):
    """The codecs read their callers' frames, which any release of Zarr may change."""
    oldest = [each.replace(">=", "==") for each in project()["optional-dependencies"]["zarr"]]
    tests = *Path("clone/tests").glob("test_zarr*.py"), "clone/tests/test_array_stores.py"
    for python, pins in (pythons[0], oldest), (pythons[-1], []):
        others = "dask[array]", "h5py", "hypothesis", "netCDF4", "pytest"
        scripts = install(python, f"{wheel}[xarray]", *pins, *others)
        run(scripts / "pytest", "-q", *tests)
        version = run(scripts / "python", "-c", "import zarr; print(zarr.__version__)").stdout
        print(f"Zarr {version.strip()}: works", flush=True)


def main(pythons, checks, chosen):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
        run("git", "clone", ROOT, "clone")
        run("uv", "build", "--python", pythons[0], "--out-dir", "dist", "clone")
        sources = {"a wheel": next(folder.glob("dist/*.whl")), "git": f"git+{ROOT.as_uri()}"}
        if "stores" in checks:
            try_stores(pythons, sources["a wheel"])
        for python in pythons if "commands" in checks else ():
            for kind, source in sources.items():
                try_commands(install(python, source))
                print(f"{run(python, '-V').stdout.strip()}, from {kind}: works", flush=True)
        if "numba" in checks:
            try_oldest_numba(pythons[0], sources["a wheel"], chosen)
        if "precompiled" in checks and sys.platform == "linux":
            try_precompiled(pythons[0])
        os.chdir(ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("-k", default="", help="as pytest's, for the check `numba`")
    arguments = parser.parse_args()
    main(arguments.pythons, arguments.only, arguments.k)
