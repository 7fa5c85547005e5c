"""The disk cache never runs stale code, and never stands in the way."""

import os
import re
import subprocess
import sys
import time

import pytest

import mixcode
from mixcode.compiler.fingerprint import fingerprint
from mixcode.compiler.storage import cache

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


RAISING = """
import pickle, sys, mixcode, numpy as np
if sys.argv[1] == "warm":
    pickle.loads = pickle.load = pickle.Unpickler = None

class Own(Exception): pass

@mixcode.kernel
def pair(x):
    if x < 0:
        raise Own('a "quoted" \\\\ é', 3)
    return x, 0.5

try:
    print(pair(1), pair(-1))
except Own as error:
    print(error.args == ('a "quoted" \\\\ é', 3), pair(2), "numba" in sys.modules)
"""


def test_the_cache_holds_no_pickle(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for run, compiles in ("cold", True), ("warm", False):
        command = [sys.executable, "-c", RAISING, run]
        output = subprocess.check_output(command, env=environment, text=True)
        assert output == f"True (2, 0.5) {compiles}\n"
    (cached,) = (tmp_path / "mixcode").iterdir()
    assert not re.search(rb"\x80[\x04\x05]\x95", cached.read_bytes())  # how a pickle starts


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "mixcode"


def test_the_cache_is_private_whatever_the_umask(folder):
    before = os.umask(0)
    try:
        cache.write("key", b"code")
    finally:
        os.umask(before)
    assert cache.read("key") == b"code"
    assert not any(path.stat().st_mode & 0o022 for path in (folder, *folder.iterdir()))


@pytest.mark.parametrize("mode", [0o775, 0o757, 0o1777])
@pytest.mark.parametrize("name", [".", "key.mixcode"])
def test_what_others_can_write_is_not_read(folder, name, mode):
    cache.write("key", b"code")
    (folder / name).chmod(mode)
    assert cache.read("key") is None
    cache.write("key", b"compiled again")
    assert cache.read("key") == b"compiled again"
    assert (b"again" in (folder / "key.mixcode").read_bytes()) == (name != ".")


def test_another_users_files_are_not_read(folder, monkeypatch):
    cache.write("key", b"code")
    if os.geteuid() == 0:
        os.chown(folder / "key.mixcode", 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert cache.read("key") is None


def test_a_file_serves_only_its_own_key(folder):
    cache.write("key", b"code")
    (folder / "key.mixcode").rename(folder / "other.mixcode")
    assert cache.read("other") is None


def test_the_files_used_least_lately_are_trimmed(folder, monkeypatch):
    ages = {"used": 9, "idle": 8, "recent": 2, "ancient": 61}
    for key in ages:
        cache.write(key, bytes(96))
    for key, days in ages.items():
        os.utime(folder / f"{key}.mixcode", (0, time.time() - days * 86400))
    (folder / "notes.txt").write_bytes(bytes(1000))
    cache.write("new", bytes(96))
    assert {path.stem for path in folder.iterdir()} == {"used", "idle", "recent", "new", "notes"}
    cache.read("used")
    monkeypatch.setattr(cache, "MAX_BYTES", 400)
    cache.write("newest", bytes(96))
    assert {path.stem for path in folder.iterdir()} == {"used", "recent", "new", "newest", "notes"}


OUTLIVING = """
import gc
from mixcode import exact
from mixcode.compiler import calls
from mixcode.compiler.storage import loader
function = calls.entry_for(exact.exp2, 3.0)
vars(loader).clear()
gc.collect()
print(function(3.0))
"""


def test_loaded_code_outlives_the_modules_as_at_exit():
    command, environment = [sys.executable, "-c", OUTLIVING], os.environ | {"PYTHONMALLOC": "debug"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, "8.0\n")
