"""The documented examples run: each page's Python blocks in order, and each example program."""

import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def name(path):
    return path.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name)
def test_python_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    runpy.run_path("page.py", run_name="__main__")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=name)
@pytest.mark.slow
def test_examples(example):
    subprocess.run([sys.executable, example], check=True, timeout=300)


def test_the_readmes_commands(tmp_path):
    """With this environment's commands standing in for `uv run`."""
    original = (ROOT / "README.md").read_bytes()
    (tmp_path / "README.md").write_bytes(original)
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    commands = [line.split("#")[0].split()[2:] for line in lines if line.startswith("uv run mix")]
    for program, *arguments in commands:
        command = [Path(sys.executable).with_name(program), *arguments]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    assert (tmp_path / "README.md.mix").stat().st_size < 0.6 * len(original)
    assert (tmp_path / "copy.md").read_bytes() == original


def test_only_the_readmes_test_command_installs_a_group():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert settings["tool"]["uv"]["default-groups"] == []
    (group,) = re.findall(r"uv run --group (\w+) pytest", (ROOT / "README.md").read_text("utf-8"))
    assert any(each.startswith("pytest>") for each in settings["dependency-groups"][group])


def anchors(page):
    """Its headings, as GitHub spells them in links."""
    prose = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):]+)\)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []
