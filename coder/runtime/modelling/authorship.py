"""Telling the built-in models from those that users wrote, however they are wrapped."""

import functools
from typing import Any

from mixcode.compiler.objects.packing import fields_of
from mixcode.compiler.objects.proxies import Compiled, unpacked
from mixcode.runtime.modelling.kinds import Forking, is_model


def is_built_in(module: str) -> bool:
    return module.startswith("mixcode.")


def is_stateless(model: Any) -> bool:
    """The built-in models of any dtype keep nothing from a call, and leave the symbols as a reader
    gets them."""
    return _is_stateless(model.__class__)


@functools.lru_cache(64)
def _is_stateless(kind: type) -> bool:
    is_whole_model = is_built_in(kind.__module__) and hasattr(kind, "settings")
    return is_whole_model and getattr(kind, "dtype", int) is None


def plug_ins_within(model: Any) -> list[str]:
    """The names of the users' classes and functions that the model is, or holds at any depth."""
    names: set[str] = set()
    seen: dict[int, Any] = {}  # holds each value, so that its id is not used again
    waiting = [model]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, Compiled):
            waiting.append(unpacked(value))
        elif isinstance(value, Forking) and value.origin() is not value:
            waiting.append(value.origin())
        elif (ours := is_built_in(type(value).__module__)) and hasattr(value, "__dict__"):
            waiting += fields_of(value).values()
        elif _runs_code(value) and not (isinstance(value, tuple) and ours):
            names.add(getattr(value, "__name__", type(value).__name__))
        elif isinstance(value, list | tuple):
            waiting += value
    return sorted(names)


def _runs_code(value: Any) -> bool:
    is_function = callable(value) and not isinstance(value, type)  # a dtype may be a class
    return is_function or is_model(value) or hasattr(value, "cdf")
