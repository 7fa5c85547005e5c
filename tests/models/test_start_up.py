"""A process imports only the parts of the models that its job needs."""

import subprocess
import sys

import byte_samples

import mixcode


def models_imported_by(function, data, options=""):
    call = f"mixcode.{function}(sys.stdin.buffer.read(), {options})"
    script = f"import sys, mixcode; {call}; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script], input=data, capture_output=True, check=True
    )
    modules = run.stdout.decode().split()
    return {name.removeprefix("mixcode.models.") for name in modules if "mixcode.models." in name}


def test_reading_bytes_imports_of_planning_only_the_table_of_levels():
    modules = models_imported_by("decompress", mixcode.compress(byte_samples.prose(5000)))
    assert {name for name in modules if ".planning." in name} == {"bytes.planning.levels"}
    assert "arrays" not in modules


def test_writing_text_imports_no_array_model():
    modules = models_imported_by("compress", byte_samples.prose(5000))
    assert "bytes.planning.cutting" in modules
    assert "arrays" not in modules


def test_writing_text_at_level_0_imports_no_array_model():
    modules = models_imported_by("compress", byte_samples.prose(50_000), "level=0")
    assert "fast_bytes.planning.planner" in modules
    assert not modules & {"arrays", "fast_arrays"}
