"""Installs the committed project from a wheel and from a git URL, and tries its commands.

    python tests/installs.py PYTHON [PYTHON ...]

It needs uv and a package index. Everything happens in a temporary folder outside the checkout.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, check=True):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if check and result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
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


def main(pythons):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
        run("git", "clone", ROOT, "clone")
        run("uv", "build", "--python", pythons[0], "--out-dir", "dist", "clone")
        sources = {"a wheel": next(folder.glob("dist/*.whl")), "git": f"git+{ROOT.as_uri()}"}
        for python in pythons:
            for kind, source in sources.items():
                environment = Path(tempfile.mkdtemp(dir=folder))
                run("uv", "venv", "--python", python, environment)
                run("uv", "pip", "install", "--python", environment, source)
                try_commands(environment / ("Scripts" if os.name == "nt" else "bin"))
                print(f"{run(python, '-V').stdout.strip()}, from {kind}: works", flush=True)
        os.chdir(ROOT)


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
