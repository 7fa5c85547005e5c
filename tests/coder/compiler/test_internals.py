"""What a port to another Numba must know, and would not learn from an error."""

import re
from pathlib import Path

import pytest

from mixcode.compiler.backend import internals, library, lowering, pipeline, resolution

# If Numba renamed one of these, ours would never be called, and compiling would only be slower.
OVERRIDES = {
    library.Library: "add_llvm_module finalize _get_module_for_linking",
    lowering._Lower: "lower_block delvar alloca_lltype _lower_call_normal",
    pipeline._AllPasses: "define_pipelines",
    pipeline._Interpreter: "post_process",
    resolution.Function: "get_call_type",
    resolution.Typing: "resolve_value_type resolve_function_type refresh",
}


@pytest.mark.parametrize("cls", OVERRIDES)
def test_numba_has_each_method_that_is_overridden(cls):
    for name in OVERRIDES[cls].split():
        assert name in vars(cls) and hasattr(cls.__base__, name), name


def test_one_module_imports_numbas_internals():
    deep = re.compile(r"(from|import) numba\.(?!extending\b)")
    modules = Path(internals.__file__).parent.glob("*.py")
    assert [path.name for path in modules if deep.search(path.read_text())] == ["internals.py"]
