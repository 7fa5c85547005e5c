"""Models by name. A name selects only among the entry points of installed packages."""

import functools
import sys
from typing import TYPE_CHECKING, Any

from mixcode.container.format.records import Record
from mixcode.errors import ArgumentError, LimitError, MissingModelError, ModelError, VersionError
from mixcode.fenv import default_fenv
from mixcode.runtime.authorship import is_built_in

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "mixcode.models"


@functools.cache
def _entry_points() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points  # slow to import, and needed only to code

    found: dict[str, dict[str, EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, {})[entry.value] = entry
    # A stranger cannot take over a built-in name.
    return {
        name: [e for e in entries.values() if is_built_in(e.module)] or list(entries.values())
        for name, entries in found.items()
    }


def forget_entry_points() -> None:
    _entry_points.cache_clear()


def model_names() -> list[str]:
    """The names of the installed models."""
    return sorted(_entry_points())


def find_factory(name: str) -> Any:
    """The class or function that is registered as `name`."""
    if name not in _entry_points():
        forget_entry_points()  # it may have been installed since
    entries = _entry_points().get(name)
    if not entries:
        raise MissingModelError(
            f"no model named {name[:80]!r} is installed; install its plug-in, or choose from: "
            + ", ".join(model_names())
        )
    if len(entries) > 1:
        rivals = " and ".join(entry.value for entry in entries)
        raise MissingModelError(f"both {rivals} are installed as {name!r}; remove one")
    try:
        return entries[0].load()
    except Exception as error:
        raise MissingModelError(f"the model {name!r} cannot be loaded: {error!r}") from error


def find_name(kind: type) -> str | None:
    """The name of exactly this class, not of a base class, which would predict differently."""
    for name, (entry, *rivals) in _entry_points().items():
        # Importing every plug-in to look at it would be slow.
        alias = entry.module == kind.__module__ and entry.module in sys.modules
        if not rivals and (alias or (entry.attr or "").rpartition(".")[2] == kind.__name__):
            try:
                if find_factory(name) is kind:
                    return name
            except MissingModelError:
                continue
    return None


def plug_ins_named(value: Any) -> set[str]:
    """The names in a record, at any depth, that are not those of built-in models."""
    if isinstance(value, list | tuple):
        return set().union(*map(plug_ins_named, value))
    if not isinstance(value, Record):
        return set()
    members = plug_ins_named(list(value.settings.values()))
    ours = any(is_built_in(entry.module) for entry in _entry_points().get(value.name, ()))
    return members if ours or not value.name else members | {value.name}


def version_of(model: Any) -> int:
    version = getattr(model, "version", 1)
    if not isinstance(version, int) or not 0 <= version < 1 << 32:
        raise ModelError(f"a model's version is a small whole number, not {version!r}")
    return version


def check_version(record: Record, model: Any) -> None:
    if version_of(model) != record.version:
        raise VersionError(
            f"the file needs version {record.version} of the model {record.name!r}, "
            f"not version {version_of(model)}"
        )


@default_fenv
def build(record: Record) -> Any:
    """Make the model of a record. Whatever its constructor raises becomes a named error."""
    factory = find_factory(record.name)
    check_version(record, factory)
    settings = {key: _build_value(value) for key, value in record.settings.items()}
    try:
        return factory(**settings)
    except LimitError:
        raise
    except MemoryError as error:
        raise LimitError(f"the model {record.name!r} needs more memory than there is") from error
    except Exception as error:
        raise ArgumentError(f"the model {record.name!r} refuses its settings: {error}") from error


def _build_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_build_value, value))
    return build(value) if isinstance(value, Record) else value
