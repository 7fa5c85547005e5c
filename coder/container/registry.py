"""Models by name and version. A name selects only among the entry points of installed packages. The
entry points `NAME`, `NAME.v1`, `NAME.v2`, ... are one model's versions, which their `version`
attributes tell apart."""

import functools
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from mixcode.container.format.records import Record
from mixcode.errors import ArgumentError, LimitError, MissingModelError, ModelError, VersionError
from mixcode.fenv import default_fenv
from mixcode.runtime.modelling.kinds import is_built_in

GROUP = "mixcode.models"
SITE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_BUILT_IN: dict[str, dict[int, Any]] = {}  # no later installation changes these
_OWN_NAMES: dict[type, str] = {}


class UnknownSettingError(ArgumentError):
    """A model's constructor has no such keyword."""


class EntryPoint(NamedTuple):
    name: str
    module: str
    attribute: str


Named = dict[str, list[EntryPoint]]


def _entries(name: str) -> list[EntryPoint]:
    """Those of all the name's versions."""
    return own().get(name) or installed().get(name, [])


@functools.cache
def installed() -> Named:
    from importlib.metadata import entry_points

    found = entry_points(group=GROUP)
    return _by_name([EntryPoint(each.name, each.module, each.attr or "") for each in found])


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
    return _by_name([EntryPoint(*each) for each in re.findall(r"(\S+) = (\S+):(\S+)", section)])


def _by_name(entries: list[EntryPoint]) -> Named:
    found: Named = {entry.name: [] for entry in entries}
    for entry in entries:
        for name in {entry.name, _stem(entry.name)} & found.keys():
            found[name].append(entry)
    # A stranger cannot take over a built-in name, or add a version to it.
    return {
        name: [entry for entry in entries if is_built_in(entry.module)] or entries
        for name, entries in found.items()
    }


def _stem(name: str) -> str:
    """`NAME`, for `NAME.v1` too."""
    return re.sub(r"\.v\d+$", "", name)


def model_names() -> list[str]:
    """The names of the installed models."""
    return sorted(installed())


def _factories(name: str) -> dict[int, Any]:
    """The classes or functions that are registered as `name`, by version."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if not _entries(name):
        installed.cache_clear()  # it may have been installed since
    if not (entries := _entries(name)):
        remedy = f"install its plug-in, or choose from: {', '.join(model_names())}"
        raise MissingModelError(f"no model named {name[:80]!r} is installed; {remedy}")
    factories: dict[int, Any] = {}
    for entry in entries:
        try:
            path = filter(None, entry.attribute.split("."))
            factory: Any = functools.reduce(getattr, path, importlib.import_module(entry.module))
        except Exception as error:
            raise MissingModelError(f"the model {name!r} cannot be loaded: {error!r}") from error
        if factories.setdefault(version := version_of(factory), factory) is not factory:
            rivals = " and ".join(f"{entry.module}:{entry.attribute}" for entry in entries)
            clash = f"are installed as {name!r}, two of them as version {version}"
            raise MissingModelError(f"{rivals} {clash}; remove one")
    if is_built_in(entries[0].module):
        _BUILT_IN[name] = factories
    return factories


def find_factory(name: str, version: int | None = None) -> Any:
    """What is registered under this name and version; by default the newest, which writers use."""
    factories = _factories(name)
    if version is not None and version not in factories:
        raise _other_version(name, version, " or ".join(map(str, sorted(factories))))
    return factories[max(factories) if version is None else version]


def find_name(kind: type) -> str | None:
    """The name of exactly this class, not of a base class, which would predict differently."""
    if kind in _OWN_NAMES:
        return _OWN_NAMES[kind]
    name = _name_among(own(), kind) or _name_among(installed(), kind)
    if name in _BUILT_IN:
        _OWN_NAMES[kind] = name
    return name


def _name_among(entries: Named, kind: type) -> str | None:
    for name in sorted(entries, key=lambda name: _stem(name) != name):  # versions last
        if any(_may_name(entry, kind) for entry in entries[name]):
            with suppress(MissingModelError):
                if kind in _factories(name).values():
                    return name
    return None


def _may_name(entry: EntryPoint, kind: type) -> bool:
    """Importing every plug-in to look at it would be slow."""
    alias = entry.module == kind.__module__ and entry.module in sys.modules
    return alias or entry.attribute.rpartition(".")[2] == kind.__name__


def plug_ins_named(value: Any) -> set[str]:
    """The names in a record, at any depth, that are not those of built-in models."""
    if isinstance(value, list | tuple):
        return set().union(*map(plug_ins_named, value))
    if not isinstance(value, Record):
        return set()
    members = plug_ins_named(list(value.settings.values()))
    ours = any(is_built_in(entry.module) for entry in _entries(value.name))
    return members if ours or not value.name else members | {value.name}


def version_of(model: Any) -> int:
    version = getattr(model, "version", 1)
    if not isinstance(version, int) or not 0 <= version < 1 << 32:
        raise ModelError(f"a model's version is a small whole number, not {version!r}")
    return version


def check_version(record: Record, model: Any) -> None:
    # `also_reads` speaks for the version beside it, not for a subclass's own.
    owner = next((cls for cls in type(model).__mro__ if "version" in vars(cls)), object)
    if record.version not in (version_of(model), *vars(owner).get("also_reads", ())):
        name = record.name or type(model).__name__
        raise _other_version(name, record.version, str(version_of(model)))


def _other_version(name: str, needed: int, present: str) -> VersionError:
    wanted = f"version {needed} of the model {name[:80]!r}"
    return VersionError(f"the file needs {wanted}, not version {present}")


@default_fenv
def build(record: Record, adopt: Callable[[Any], Any] | None = None) -> Any:
    """Make the model of a record. Whatever its constructor raises becomes a named error. `adopt`
    gives what is to stand for the model, and for each member."""
    factory = find_factory(record.name, record.version)
    settings = {key: _build_value(value, adopt) for key, value in record.settings.items()}
    try:
        model = factory(**settings)
    except LimitError:
        raise
    except MemoryError as error:
        raise LimitError(f"the model {record.name!r} needs more memory than there is") from error
    except Exception as error:
        refusal = f"the model {record.name!r} refuses its settings: {error}"
        try:
            inspect.signature(factory).bind_partial(**settings)
        except TypeError:
            raise UnknownSettingError(refusal) from error
        raise ArgumentError(refusal) from error
    return adopt(model) if adopt else model


def for_reader(record: Record, supplied: Any) -> Any:
    """As `build`. A model that a header can only name may have the reader's stand in for it."""
    return build(record, lambda m: m.for_reader(supplied) if hasattr(type(m), "for_reader") else m)


def _build_value(value: Any, adopt: Callable[[Any], Any] | None) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_build_value(item, adopt) for item in value)
    return build(value, adopt) if isinstance(value, Record) else value
