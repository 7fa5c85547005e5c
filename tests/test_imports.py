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
# Who may not import what, as patterns for the start of a module's name.
RULES = {
    "the coder stands alone": (r"(?!mixcode\.(models|cli)\b)", r"mixcode\.(models|cli)\b"),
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
    "models use only the documented interface": (
        r"mixcode\.models\b",
        r"mixcode\.(?!(models|errors|plugin|lanes|exact|grid|dtypes)\b)",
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


@pytest.mark.parametrize("module", ["plugin", "dtypes"])
def test_each_part_is_documented_and_used(module):
    page = (ROOT / "docs/parts.md").read_text("utf-8")
    used = {
        alias.name
        for path in (ROOT / "models").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module == f"mixcode.{module}"
        for alias in node.names
    }
    assert used == set(importlib.import_module(f"mixcode.{module}").__all__)
    assert not [name for name in used if not re.search(rf"`@?{name}\b", page)]
