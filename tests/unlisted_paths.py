"""Fails on any built-in machine code that a precompiled wheel would lack, or could not hold.

It runs the jobs of `mixcode --precompile`, and then inputs that were made for other tests.
"""

import contextlib
import io
import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import goldens
from test_docs import ROOT, blocks

from mixcode.cli.precompile.jobs import JOBS
from mixcode.compiler.fingerprint import fingerprint, is_name
from mixcode.compiler.objects.layout import Members, Record, tokens_in
from mixcode.compiler.storage import loader, store

PAGES = (
    "README.md",
    "docs/api.md",
    "docs/arrays.md",
    "docs/bits-back.md",
    "docs/distributions.md",
    "docs/files.md",
    "docs/levels.md",
    "docs/tables.md",
)


def spelled(layout):
    if isinstance(layout, Members):
        return f"[{' | '.join(map(spelled, layout.options))}]"
    if not isinstance(layout, Record):
        return str(getattr(layout, "dtype", layout)) + "[]" * getattr(layout, "rank", 0)
    members = (each for each in layout.fields.values() if isinstance(each, Record | Members))
    return f"{str(layout.token).rpartition(':')[2]}({', '.join(map(spelled, members))})"


def first_called_by(work):
    """The built-in functions, each with its types, that nothing before `work` has called."""
    with (
        mock.patch.object(store, "entry", wraps=store.entry) as entry,
        mock.patch.object(loader, "load", wraps=loader.load) as load,
        contextlib.redirect_stdout(io.StringIO()),
    ):
        work()
    names = [
        f"{fingerprint(target)}({', '.join(map(spelled, layouts))})"
        for (target, layouts), _ in entry.call_args_list
        if all(map(is_name, (fingerprint(target), *tokens_in(layouts))))
    ]
    return names, [code for (code,), _ in load.call_args_list]


def run_page(page):
    Path("page.py").write_text("\n".join(blocks(ROOT / page, "python")), "utf-8")
    runpy.run_path("page.py", run_name="__main__")


def round_trip(name):
    sample = goldens.GOLDEN[name]
    goldens.read(name, sample.compress(sample.golden_count))
    for path in goldens.FOLDER.glob(f"*/{name}.mix"):
        goldens.read(name, path.read_bytes())


def faults():
    for name, job in JOBS.items():
        if any(code.needs_numba or not code.portable for code in first_called_by(job)[1]):
            yield f"{name}: needs Numba, or an address, at run time"
    others = {name: partial(round_trip, name) for name in goldens.GOLDEN}
    others |= {page: partial(run_page, page) for page in PAGES}
    for name, work in others.items():
        yield from (f"{name}: {entry}" for entry in first_called_by(work)[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = "\n".join(faults())
    sys.exit(found or None)
