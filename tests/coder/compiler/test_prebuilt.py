"""A wheel's machine code, on a copy of the package for which a few functions are compiled."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest

import mixcode
from mixcode.compiler.fingerprint import content_hash, fingerprint, is_name
from mixcode.compiler.storage import prebuilt
from mixcode.container import registry
from mixcode.entropy.writer import Writer

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="wheels are linked by cc, on Linux"
)

EXAMPLE = """
import mixcode
from mixcode.compiler.labels import label_text
SHIFT = 1

@mixcode.native
class Pair:
    def __init__(self, number):
        self.number = number

@mixcode.kernel
def numbered(label):
    return label

@mixcode.kernel
def shifted(pair):
    if pair.number < 0:
        raise mixcode.ArgumentError("negative")
    return pair.number // 1.0 + SHIFT, numbered("a label")

def show():
    number, label = shifted(Pair(2.5))
    try:
        shifted(Pair(-1.0))
    except mixcode.ArgumentError as error:
        print(number, label_text(label), error)
"""
BUILD = """
import pathlib
from mixcode import example
from mixcode.compiler.storage import prebuilding
(objects := pathlib.Path("objects")).mkdir()
prebuilding.collect_in(objects)
example.show()
prebuilding.link(objects)
"""
USE = """
import sys
from mixcode import example
example.show()
print("llvmlite" in sys.modules or "numba" in sys.modules)
"""


def python(site, script, **told):
    kept = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    environment = kept | {"NUMBA_CACHE_DIR": str(site / "cache")} | told
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=site, env=environment, text=True).splitlines()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    shutil.copytree(mixcode.__path__[0], site / "mixcode", ignore=lambda *_: ["__pycache__"])
    (site / "mixcode" / "example.py").write_text(EXAMPLE)
    python(site, BUILD)
    return site


@pytest.mark.parametrize("told", [{}, {"NUMBA_CPU_NAME": "generic"}])
def test_results_labels_and_exceptions_need_no_compiler(site, told):
    assert python(site, USE, **told) == ["3.0 a label negative", "False"]


def test_checked_indices_need_the_compiler(site):
    assert python(site, USE, NUMBA_BOUNDSCHECK="1") == ["3.0 a label negative", "True"]


def test_edited_sources_never_run_old_code(site, tmp_path):
    shutil.copytree(site / "mixcode", tmp_path / "mixcode", ignore=lambda *_: ["__pycache__"])
    for shift in 20, 300:  # the first leaves the wheel's code, and the second the cache's
        (tmp_path / "mixcode" / "example.py").write_text(EXAMPLE.replace("= 1\n", f"= {shift}\n"))
        assert python(tmp_path, USE) == [f"{shift + 2}.0 a label negative", "True"]


@pytest.mark.parametrize(
    ("lacking", "told", "level"),
    [
        ("nothing", "", "x86-64-v4"),
        ("X86_V4", "", "x86-64-v3"),
        ("X86_V3 X86_V4", "", "x86-64"),
        ("nothing", "generic", "x86-64"),
    ],
)
def test_the_level_suits_the_cpu(monkeypatch, lacking, told, level):
    features = {name: name not in lacking.split() for name in ("X86_V3", "X86_V4")}
    monkeypatch.setattr(prebuilt, "__cpu_features__", features)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setenv("NUMBA_CPU_NAME", told)
    assert prebuilt.level() == level


@pytest.mark.parametrize(
    ("unnamed", "level"),
    [("nothing", "x86-64-v4"), ("avx512vl", "x86-64-v3"), ("bmi2", "x86-64"), ("movbe", "x86-64")],
)
def test_a_feature_that_nobody_names_is_absent(monkeypatch, unnamed, level):
    features = {name: True for name in prebuilt.LEVELS["x86_64"]["x86-64-v4"] if name != unnamed}
    monkeypatch.setattr(prebuilt, "__cpu_features__", {"AVX2": True, "FMA3": True, "F16C": True})
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: features)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    assert prebuilt.level() == level


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only it has levels")
def test_llvm_knows_the_features_and_agrees_with_numpy(monkeypatch):
    from llvmlite import binding

    assert set(prebuilt.LEVELS["x86_64"]["x86-64-v4"]) <= set(binding.get_host_cpu_features())
    by_numpy = prebuilt.level()
    monkeypatch.setattr(prebuilt, "__cpu_features__", {})
    assert prebuilt.level() == by_numpy


def test_only_our_own_classes_go_by_name():
    lookalike = type("Writer", (Writer,), {"__module__": Writer.__module__})
    assert is_name(fingerprint(Writer))
    assert fingerprint(lookalike) == content_hash(lookalike)


def test_the_quick_way_to_the_built_in_models_finds_the_same(monkeypatch):
    monkeypatch.setattr(registry, "SITE", str(Path(distribution("mixcode").locate_file(""))))
    own = registry.own.__wrapped__()
    assert "file" in own and own == {name: registry.installed()[name] for name in own}
