"""Which module may import which, read from the source. Imports inside functions count."""

import ast
import graphlib
import importlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = {"coder": "mixcode", "models": "mixcode.models", "cli": "mixcode.cli"}
SOURCES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]): path
    for folder, package in PACKAGES.items()
    for path in (ROOT / folder).rglob("*.py")
}
MODULES = {name.removesuffix(".__init__") for name in SOURCES}


def imports_in(source, package):
    """All but those that only a type checker follows."""
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            members = (f"{base}.{alias.name}" for alias in node.names)
            yield from (member if member in MODULES else base for member in members)


IMPORTS = {
    name.removesuffix(".__init__"): set(imports_in(path.read_bytes(), name.rpartition(".")[0]))
    for name, path in SOURCES.items()
}

FROZEN = r"mixcode\.models\.(\w+\.)+v\d+\b"
FROZEN_IN_CODER = ["entropy", "protocol", "repeats", "lanes", "exact", "grid"]
CHOICES_IN_CODER = ["entropy.rans.fitting", "repeats.search", "repeats.alignment"]
CHOICE = rf"mixcode\.({'|'.join(CHOICES_IN_CODER)})\b"
FROZEN_CODER = rf"(?!{CHOICE})mixcode\.({'|'.join(FROZEN_IN_CODER)})\b"
# Who may not import what, as patterns for the start of a module's name.
RULES = {
    "the coder stands alone": (r"(?!mixcode\.(models|cli)\b)", r"mixcode\.(models|cli)\b"),
    "models know no container, stream or table": (
        r"mixcode\.models\b",
        r"mixcode\.(container|streams|tables|zarr|numcodecs|xarray)\b",
    ),
    "models know no command": (r"mixcode\.models\b", r"mixcode\.cli\b"),
    "only the backend knows Numba": (r"(?!mixcode\.compiler\.backend\b)", r"numba\b"),
    "the format is only bytes and values": (
        r"mixcode\.container\.format\b",
        r"mixcode\.container\.(?!format\b)",
    ),
    "naming needs no pipeline": (
        r"mixcode\.container\.(naming|registry)\b",
        r"mixcode\.container\.pipeline\b",
    ),
    "the protocol knows no coder": (
        r"mixcode\.protocol\b",
        r"mixcode\.(entropy|runtime|container)\b",
    ),
    "frozen models use only documented or frozen parts": (
        FROZEN,
        rf"(?!{FROZEN_CODER})mixcode\.(?!(models|errors|plugin|dtypes)\b)",
    ),
    "the coder's frozen part rests on itself and the compiler": (
        FROZEN_CODER,
        rf"(?!{FROZEN_CODER}|{CHOICE})mixcode\.(?!(compiler|errors|fenv)\b)",
    ),
    "only the rANS writer asks for a choice": (
        rf"(?!mixcode\.entropy\.rans\.writer$)({FROZEN_CODER}|{FROZEN})",
        CHOICE,
    ),
    "frozen code rests on frozen code": (FROZEN, rf"(?!{FROZEN})mixcode\.models\b"),
}


def test_every_form_of_import_is_seen():
    source = "import a.b\nfrom mixcode import errors, open\ndef f():\n  from ..models import Coin"
    found = set(imports_in(source, "mixcode.cli"))
    assert found == {"a.b", "mixcode.errors", "mixcode", "mixcode.models"}


@pytest.mark.parametrize("rule", RULES)
def test_layers(rule):
    subject, forbidden = RULES[rule]
    pairs = [(name, other) for name, others in IMPORTS.items() for other in others]
    subjects = [pair for pair in pairs if re.match(subject, pair[0])]
    assert subjects and any(re.match(forbidden, other) for _, other in pairs)
    assert not [pair for pair in subjects if re.match(forbidden, pair[1])]


def test_there_is_no_circle():
    order = graphlib.TopologicalSorter(IMPORTS).static_order()  # raises with the circle's members
    assert set(order) >= MODULES


# Each is a promise to plug-ins, so it is added here on purpose, and never because a model needs it.
PARTS = {
    "plugin": """DEFAULT_MEMORY_LIMIT MAX_ALPHABET NEARLY_ONE TABLE_LANES TOTAL Batch Blueprint
        Copies Direct Leaf Logits PredictorBlueprint Strings TableCode Tokens Trial Weights
        as_symbols by_class chance_of_one code_symbols contiguous default_fenv find_repeats
        flat_piece is_predictor lazy own_threads pieces position range_check renewable restore
        spread support surprisal up_to working_copy""",
    "dtypes": "field_axes has_overlaps pack_dtype read_dtype read_npy_header without_gaps",
}


@pytest.mark.parametrize("module", PARTS)
def test_the_parts_are_those_chosen_and_documented(module):
    page, names = (ROOT / "docs/parts.md").read_text("utf-8"), PARTS[module].split()
    offered = dir(importlib.import_module(f"mixcode.{module}"))
    assert {name for name in offered if name[0] != "_"} == set(names)
    assert not [name for name in names if not re.search(rf"`@?{name}\b", page)]


@pytest.mark.parametrize("package", ["mixcode", "mixcode.models"])
def test_every_name_in_a_stub_is_exported(package):
    module = importlib.import_module(package)
    stub = SOURCES[f"{package}.__init__"].with_suffix(".pyi")
    listed = re.findall(r" as (\w+)", stub.read_text())
    errors = [name for name in module.__all__ if name not in listed]
    assert len(listed) > 30 and set(listed) <= set(module.__all__) <= set(dir(module))
    assert all(getattr(module, name) is not None for name in listed)
    assert all(issubclass(getattr(module, name), Exception) for name in errors)
    assert not hasattr(module, "export")


def test_the_spec_names_the_coders_frozen_modules():
    page = (ROOT / "docs/spec/README.md").read_text("utf-8")
    names = re.findall(r"`coder/([\w/]+?)(?:/|\.py)`", page)
    assert {name.replace("/", ".") for name in names} == {*FROZEN_IN_CODER, *CHOICES_IN_CODER}
    assert {f"mixcode.{name}" for name in FROZEN_IN_CODER + CHOICES_IN_CODER} <= MODULES
