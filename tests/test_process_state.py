"""Nothing that another library leaves behind in the process changes a byte."""

import contextlib
import ctypes
import os
import platform
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from goldens import inputs, targets
from process_states import STATES, control_word, enter
from samples import LARGER, SAMPLES, Sample, as_written, comparable, draws, restore, surface, text

import mixcode
from mixcode import exact, models

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"),
    reason="the states are set through glibc's fenv_t",
)

TINY = draws(400, 1000, "tiny") * 5e-324
CASES = (
    SAMPLES
    | LARGER
    | {
        "subnormals": Sample(lambda _: np.append(surface(400) / 3, TINY[:5])),
        "subnormals-32": Sample(lambda _: draws(400, 999, 0).astype("u4").view("f4")),
        "subnormal-bound": Sample(lambda _: TINY, {"max_error": 5e-322}),
        "float16": Sample(lambda _: (surface(400) / 1e5).astype("f2"), {"max_error": 1e-6}),
    }
)


@contextlib.contextmanager
def state(name):
    saved = ctypes.create_string_buffer(64)
    ctypes.CDLL(None).fegetenv(saved)
    with np.errstate(all="raise" if name == "strict" else None), warnings.catch_warnings():
        warnings.simplefilter("error")
        enter(name)
        before = control_word()
        try:
            yield
            assert control_word() == before
        finally:
            ctypes.CDLL(None).fesetenv(saved)


@pytest.mark.parametrize("name", CASES)
def test_files_are_the_same_in_every_state(name):
    sample = CASES[name]
    original = sample.make(min(sample.golden_count, 4000))
    fixed = Sample(lambda _: original, sample.options, write=sample.write)
    blob = fixed.compress(0)
    expected = restore(blob)
    assert {"max_error", "relative_error"} & sample.options.keys() or expected == comparable(
        as_written(original)
    )
    for each in STATES:
        with state(each):
            written, read = fixed.compress(0), restore(blob)
        assert (written, read) == (blob, expected), each


INPUTS, TARGETS = inputs(60), targets(60)
FLIPS, REALS = draws(300, 10, 0) < 7, draws(300, 99, 1) / 10
FAINT, ACCURACY = np.array([1e-42, 3e-42], np.float32), np.float32(0.1)
BARE = {
    "coins": (FLIPS, lambda: models.Mixture(models.nine_coins(), prior=np.arange(1, 10))),
    "named": (FLIPS, lambda: mixcode.load_model("switching:rate=0.013")),
    "faint-weights": (FLIPS, lambda: models.Categorical(FAINT)),
    "faint-coin": (True, lambda: models.Coin(FAINT[0])),
    "grid": (REALS, lambda: models.StudentT(3, REALS[::-1], 2, ACCURACY)),
    "linear": (TARGETS, lambda: models.BayesLinear(INPUTS, 0.1).two_part()),
    "network": (TARGETS, lambda: models.Network(INPUTS, 0.1, max_hidden=1).fit(TARGETS)),
    "network-prediction": (
        TARGETS,
        lambda: models.Network(INPUTS, 0.1, max_hidden=1).fit(TARGETS).distribution(INPUTS),
    ),
}


@pytest.mark.parametrize("name", BARE)
def test_bare_bits_are_the_same_in_every_state(name):
    symbols, make = BARE[name]

    def results():
        model = make()
        bits = mixcode.encode(symbols, model)
        decoded = mixcode.decode(bits, model, np.shape(symbols))
        return bits, decoded.tolist(), mixcode.measure(symbols, model).parts

    expected = results()
    for each in STATES:
        with state(each):
            found = results()
        assert found == expected, each


@pytest.mark.parametrize("name", STATES)
def test_kernels_and_grids(name):
    def results():
        return exact.log(3.0), exact.log2(5e-324), mixcode.round_to_grid(REALS, 0.3).tobytes()

    expected = results()
    with state(name):
        found = results()
    assert found == expected


@pytest.mark.parametrize("name", STATES)
def test_an_executors_threads_may_be_in_any_state(name):
    data = text(3000)
    with ThreadPoolExecutor(1, initializer=enter, initargs=[name]) as pool:
        before = pool.submit(control_word).result()
        blob = mixcode.compress(data, executor=pool)
        assert blob == mixcode.compress(data)
        assert mixcode.decompress(blob, executor=pool) == data
        assert pool.submit(control_word).result() == before


SCRIPT = """
import sys, numpy, process_states
process_states.enter(sys.argv[1])
before = process_states.control_word()
from samples import LARGER, SAMPLES, restore
for name in sys.argv[2:]:
    blob = (SAMPLES | LARGER)[name].compress(500)
    restore(blob)
    print(blob.hex())
assert process_states.control_word() == before
"""


def in_new_process(name, samples, **environment):
    command = [sys.executable, "-c", SCRIPT, name, *samples]
    environment = os.environ | {key: str(value) for key, value in environment.items()}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    output = subprocess.check_output(command, cwd=Path(__file__).parent, env=environment, text=True)
    assert output.split() == [CASES[sample].compress(500).hex() for sample in samples]


def test_the_state_may_be_set_before_the_first_import(tmp_path):
    """With no bytecode yet, and then in a process that finds what the first one left."""
    samples = ["level-6", "student-t", "mixture", "array-lossy-integers"]
    for name in "upward", "strict":
        in_new_process(name, samples, PYTHONPYCACHEPREFIX=tmp_path)


def test_compiling_with_numbas_jit_disabled(tmp_path):
    in_new_process("upward", ["two-part"], NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path)


def test_a_module_that_is_imported_directly_has_the_same_constants(tmp_path):
    script = """
import sys, process_states
process_states.enter(sys.argv[1])
import mixcode.exact
print([each.hex() for each in vars(mixcode.exact).values() if type(each) is float])
"""
    printed = {
        subprocess.check_output(
            [sys.executable, "-X", f"pycache_prefix={tmp_path / name}", "-c", script, name],
            cwd=Path(__file__).parent,
        )
        for name in ("upward", "downward", "strict")
    }
    assert len(printed) == 1
