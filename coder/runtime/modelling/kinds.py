"""Telling models apart: predictors, codes and those that start themselves; ours and users'."""

import functools
from typing import Any

from mixcode.compiler.objects.packing import fields_of
from mixcode.compiler.objects.proxies import Compiled, class_of, unpacked
from mixcode.errors import ModelError


class Forking:
    """A model whose `fork` makes its working copy: the base of `Blueprint` and `Running`."""

    def fork(self) -> Any:
        raise NotImplementedError

    def duplicate(self) -> "Forking":
        """An independent object of the same class, in the same state."""
        raise NotImplementedError

    def origin(self) -> Any:
        """The model as its author made it."""
        return self


def predicts(state: Any) -> bool:
    cls = class_of(state)
    return hasattr(cls, "predict") and hasattr(cls, "update")


def has_code(state: Any) -> bool:
    return callable(getattr(class_of(state), "code", None))


def has_start(model: Any) -> bool:
    return callable(getattr(type(model), "start", None))


def is_model(model: Any) -> bool:
    return predicts(model) or has_code(model) or has_start(model)


def is_for_stacks(model: Any) -> bool:
    """Whether it pushes and pops by itself."""
    return hasattr(type(model), "push") and hasattr(type(model), "pop") and not is_model(model)


def require_model(model: Any) -> None:
    if is_for_stacks(model):
        raise ModelError(f"a {type(model).__name__} takes bits back, which needs a mixcode.Stack")
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class; pass an instance, as in {model.__name__}()")
    if not is_model(model):
        needs = "`predict` and `update`, or `code`"
        raise ModelError(f"a {type(model).__name__} is not a model: it needs {needs}")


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
