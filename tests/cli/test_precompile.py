"""`mixcode --precompile`, and the list of built-in paths behind it."""

import os
import subprocess
import sys
from pathlib import Path


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_after_precompiling_other_inputs_compile_nothing_built_in(tmp_path):
    done = python("-m", "mixcode.cli.compressor", "--precompile")
    assert done.returncode == 0, done.stderr
    done = python(Path(__file__).parents[1] / "unlisted_paths.py", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr


def test_precompiling_needs_somewhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = python("-m", "mixcode.cli.compressor", "--precompile", env=environment)
    assert done.returncode == 1 and "NUMBA_CACHE_DIR" in done.stderr
