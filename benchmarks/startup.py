"""Start-up: whole commands from a precompiled wheel, and first runs from source.

    python benchmarks/startup.py FILE [--wheel WHEEL] [--against CHECKOUT]

The first table codes FILE's first 100 kB from a read-only install with an empty cache, in turn with
`python -c "import numpy"`. The second runs the README's three commands from source with an empty
cache, here and in CHECKOUT. Times are medians of wall time. It needs uv and a package index.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BASELINE = 'python -c "import numpy"'
SCRIPT = """
import numpy as np, mixcode
array = np.sin(np.arange(100)[:, None] / 9 + np.arange(125) / 17)
assert np.array_equal(mixcode.decompress_array(mixcode.compress_array(array)), array)
"""
README_COMMANDS = (
    ["mixcode", "-f", "README.md"],
    ["mixcode", "-f", "-d", "README.md.mix", "-o", "copy.md"],
    ["mixlab", "coins", "1101111011"],
)


def run(*command, **environment):
    kept = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    return subprocess.run(command, env=kept | environment, check=True, capture_output=True)


def seconds(*command, **environment):
    began = time.perf_counter()
    run(*command, **environment)
    return time.perf_counter() - began


def install(source, name):
    run("uv", "venv", "--python", sys.executable, name)
    run("uv", "pip", "install", "--compile-bytecode", "--python", name, source)
    return Path(name, "bin").absolute()


def from_wheel(wheel, data, rounds):
    scripts = install(wheel, "wheel")
    run("chmod", "-R", "a-w", "wheel")
    Path("data").write_bytes(data)
    work = {BASELINE: ["python", "-c", "import numpy"], "array script": ["python", "-c", SCRIPT]}
    for level in range(10):
        work[f"-{level}"] = ["mixcode", "-f", f"-{level}", "data", "-o", f"{level}.mix"]
        work[f"-d of -{level}"] = ["mixcode", "-f", "-d", f"{level}.mix", "-o", f"{level}.out"]
    cache = {"NUMBA_CACHE_DIR": os.path.abspath("unused")}
    for program, *arguments in work.values():
        imports = run(scripts / program, *arguments, PYTHONPROFILEIMPORTTIME="1", **cache).stderr
        assert b" numpy\n" in imports and b" numba" not in imports and b" llvmlite" not in imports
    times = {name: [] for name in work}
    for _ in range(rounds):
        for name, (program, *arguments) in work.items():
            times[name].append(seconds(scripts / program, *arguments, **cache))
    assert all(Path(f"{level}.out").read_bytes() == data for level in range(10))
    assert not os.path.exists("unused")
    print("| From the wheel | ms | × NumPy's import |\n| --- | --- | --- |")
    for name, each in times.items():
        ratio = statistics.median(each) / statistics.median(times[BASELINE])
        print(f"| {name} | {1000 * statistics.median(each):.0f} | {ratio:.2f} |")


def from_source(other, rounds):
    Path("README.md").write_bytes((ROOT / "README.md").read_bytes())
    installs = install(ROOT, "here"), install(other, "other")
    times = [], []
    for _ in range(rounds):
        for scripts, each in zip(installs, times, strict=True):
            cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")}
            each.append([seconds(scripts / c[0], *c[1:], **cache) for c in README_COMMANDS])
    names = [*(" ".join(command) for command in README_COMMANDS), "all three"]
    columns = [zip(*([*row, sum(row)] for row in each), strict=True) for each in times]
    print(f"| From source | s | s in {other.name} | Ratio |\n| --- | --- | --- | --- |")
    for name, *pair in zip(names, *columns, strict=True):
        here, there = map(statistics.median, pair)
        print(f"| {name} | {here:.1f} | {there:.1f} | {here / there:.2f} |")


def main():
    def path(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=path)
    parser.add_argument("--wheel", type=path, help="a precompiled wheel; else one is built")
    parser.add_argument("--against", type=path, metavar="CHECKOUT")
    parser.add_argument("--rounds", type=int, default=11, help="of the first table")
    parser.add_argument("--source-rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not options.wheel:
            build = "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", ROOT
            print(f"Built the wheel in {seconds(*build, MIXCODE_PRECOMPILE='1'):.0f} s.\n")
        wheel = options.wheel or next(Path("dist").glob("*.whl"))
        from_wheel(wheel, options.file.read_bytes()[:100_000], options.rounds)
        if options.against:
            print()
            from_source(options.against, options.source_rounds)
        os.chdir(ROOT)


if __name__ == "__main__":
    main()
