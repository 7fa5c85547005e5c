"""The entry points of the installed models, by name."""

import functools
import importlib
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from mixcode.runtime.modelling.authorship import is_built_in

GROUP = "mixcode.models"
SITE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


class EntryPoint(NamedTuple):
    name: str
    module: str
    attribute: str

    def load(self) -> Any:
        path = filter(None, self.attribute.split("."))
        return functools.reduce(getattr, path, importlib.import_module(self.module))


Named = dict[str, list[EntryPoint]]


def named(name: str) -> list[EntryPoint]:
    """Those of all the name's versions."""
    return own().get(name) or installed().get(name, [])


@functools.cache
def installed() -> Named:
    from importlib.metadata import entry_points

    found = entry_points(group=GROUP)
    return _by_name(EntryPoint(each.name, each.module, each.attr or "") for each in found)


@functools.cache
def own() -> Named:
    """Those that an installer has put beside this package. To ask `importlib.metadata` takes
    longer than coding a small file."""
    try:
        (folder,) = (name for name in os.listdir(SITE) if re.fullmatch(r"mixcode-.*-info", name))
        with open(os.path.join(SITE, folder, "entry_points.txt"), encoding="utf-8") as file:
            section = file.read().partition(f"[{GROUP}]")[2].partition("[")[0]
    except (OSError, ValueError):  # as in an editable install
        return {}
    return _by_name(map(EntryPoint._make, re.findall(r"(\S+) = (\S+):(\S+)", section)))


def _by_name(entries: Iterable[EntryPoint]) -> Named:
    entries = list(entries)
    found: Named = {entry.name: [] for entry in entries}
    for entry in entries:
        for name in {entry.name, stem(entry.name)} & found.keys():
            found[name].append(entry)
    # A stranger cannot take over a built-in name, or add a version to it.
    return {
        name: [entry for entry in entries if is_built_in(entry.module)] or entries
        for name, entries in found.items()
    }


def stem(name: str) -> str:
    """`NAME`, for `NAME.v1` too."""
    return re.sub(r"\.v\d+$", "", name)
