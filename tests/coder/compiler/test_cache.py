"""The disk cache never runs stale code, and never stands in the way."""

import os
import subprocess
import sys

import pytest

import mixcode
from mixcode.compiler.fingerprint import fingerprint

PLUGIN = """
import mixcode, settings

@mixcode.native
class Edited:
    def predict(self):
        return settings.base() + {extra}

    def update(self, symbol):
        pass
"""
SETTINGS = """
import mixcode
BASE = {base}

@mixcode.kernel
def base():
    return BASE
"""
SCRIPT = """
import sys, mixcode, plugin
print(mixcode.start(plugin.Edited()).predict(), "numba" in sys.modules)
"""


def install(folder, base=0.25, extra=0.125):
    (folder / "plugin.py").write_text(PLUGIN.format(extra=extra))
    (folder / "settings.py").write_text(SETTINGS.format(base=base))


def launch(folder, cache="cache"):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
    command = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def result(process):
    """The prediction, and whether anything was compiled."""
    prediction, compiled = process.communicate(timeout=200)[0].split()
    return float(prediction), compiled == "True"


def test_processes_share_a_cold_cache_and_edits_are_never_stale(tmp_path):
    install(tmp_path)
    racing = [launch(tmp_path) for _ in range(3)]
    assert [result(process)[0] for process in racing] == [0.375] * 3
    assert result(launch(tmp_path)) == (0.375, False)
    install(tmp_path, base=0.5)
    assert result(launch(tmp_path)) == (0.625, True)

    for cached in (tmp_path / "cache" / "mixcode").iterdir():
        cached.write_bytes(cached.read_bytes()[:-9])
    assert result(launch(tmp_path)) == (0.625, True)


def test_with_nowhere_to_cache_it_still_runs(tmp_path):
    install(tmp_path)
    assert result(launch(tmp_path, "plugin.py/not-a-folder")) == (0.375, True)


TEMPLATE = """
import math, numba, numpy as np, mixcode
TABLE = np.array([1.0, 2.0])
RATE = 0.5

@numba.njit
def jitted(x): return x + 3

@mixcode.kernel
def helper(x, scale=4): return jitted(x) * scale

class Base:
    def inherited(self): return 5

def make(captured):
    @mixcode.native
    class Model(Base):
        limit = 6
        @property
        def size(self): return 7
        def predict(self): return math.sqrt(helper(TABLE[0] * RATE * captured)) + 8
    return Model

Model = make(9)
"""


def fingerprint_of(source):
    namespace = {"__name__": "plugin"}
    exec(source, namespace)
    return fingerprint(namespace["Model"])


@pytest.mark.parametrize("edited", ["2.0", "0.5", *"3456789", "sqrt"])
def test_everything_that_is_compiled_is_in_the_key(edited):
    assert fingerprint_of(TEMPLATE) == fingerprint_of(TEMPLATE)
    changed = TEMPLATE.replace(edited, "exp" if edited == "sqrt" else "11")
    assert fingerprint_of(changed) != fingerprint_of(TEMPLATE)


THETA = 0.25


@mixcode.native
class FromGlobal:
    def predict(self):
        return THETA

    def update(self, symbol):
        pass


def test_a_changed_global_takes_effect_at_the_next_start(monkeypatch):
    earlier = mixcode.start(FromGlobal())
    assert earlier.predict() == 0.25
    monkeypatch.setitem(globals(), "THETA", 0.75)
    assert mixcode.start(FromGlobal()).predict() == 0.75
    assert earlier.predict() == 0.25
    with pytest.raises(mixcode.ModelError, match="changed after it started"):
        mixcode.encode([1], earlier)
