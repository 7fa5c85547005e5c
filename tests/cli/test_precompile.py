"""`mixcode --precompile`."""

import os
import subprocess
import sys

import pytest


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.mark.slow
def test_precompiling_fills_the_cache(tmp_path):
    """With one job. `.ci/run` takes them all, and checks the list with tests/unlisted_paths.py."""
    script = """if True:
        from mixcode.cli import compressor
        from mixcode.cli.precompile.jobs import JOBS
        for name in [name for name in JOBS if not name.startswith("switching")]:
            del JOBS[name]
        compressor.main()
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = python("-c", script, "--precompile", env=environment)
    assert done.returncode == 0, done.stderr
    script = """if True:
        import sys, mixcode
        model = mixcode.load_model("switching")
        mixcode.decode(mixcode.encode([1, 0, 1], model), model, 3)
        assert "numba" not in sys.modules
    """
    done = python("-c", script, env=environment)
    assert done.returncode == 0, done.stderr


def test_precompiling_needs_somewhere_to_write(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = python("-m", "mixcode.cli.compressor", "--precompile", env=environment)
    assert done.returncode == 1 and "NUMBA_CACHE_DIR" in done.stderr
