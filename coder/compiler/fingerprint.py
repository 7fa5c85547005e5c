"""What identifies a function or a class: mixcode's own by name, and any other by a hash of
everything that compiling it would read.

Numba's own cache looks only at the file of the outermost function, so it would run an old model
after a plug-in was edited, and write files that the new one cannot read.
"""

import enum
import importlib
import inspect
import linecache
import sys
import types
from _blake2 import blake2b  # hashlib would load OpenSSL, at every start
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import NATIVE, Kernel, Marked, lazy

# Covered by their versions, which are part of every cache key.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "llvmlite"}
_VALUES = (int, float, complex, bytes, slice, range, enum.Enum, np.dtype, np.generic, type(None))

Node = tuple[str, list[Any]]  # what a thing says itself, and the things that it refers to

_FROZEN_NODES: dict[Any, Node] = {}
_FROZEN_HASHES: dict[Any, str] = {}
_CLASSES: dict[str, type] = {}


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def fingerprint(root: Any) -> str:
    return _own_name(root) or content_hash(root)


def _own_name(thing: Any) -> str | None:
    """`module:name`, if that tells one of mixcode's functions or classes from all others."""
    if isinstance(thing, type):
        module, name = str(thing.__module__), thing.__qualname__
    else:  # by its code, since a wrapper borrows the names of what it wraps
        function = thing.function
        module, name = str(function.__globals__.get("__name__")), function.__code__.co_qualname
    if not module.startswith("mixcode.") or "<" in name:
        return None
    if isinstance(thing, Kernel):
        return f"{module}:{name}:{type(thing).__name__}:{thing.inline:d}{thing.boundscheck:d}"
    if isinstance(thing, type) and getattr(sys.modules.get(module), name, None) is not thing:
        return None
    return f"{module}:{name}"


def is_name(token: str) -> bool:
    """Whether a fingerprint is a name, which stays the same when the source changes."""
    return ":" in token


def content_hash(root: Any) -> str:
    """A user's function or class is hashed afresh, as its globals may have changed."""
    if root in _FROZEN_HASHES:
        return _FROZEN_HASHES[root]
    order: dict[int, int] = {id(root): 0}
    things, said = [root], []
    for thing in things:
        text, references = _node(thing)
        for reference in references:
            if order.setdefault(id(reference), len(things)) == len(things):
                things.append(reference)
        said.append((text, [order[id(reference)] for reference in references]))
    result = digest(said)
    if isinstance(root, type):
        _CLASSES[result] = root
    if _package(root) == "mixcode":
        _FROZEN_HASHES[root] = result
    return result


def class_with(token: str) -> type:
    """The native class that has this fingerprint."""
    if is_name(token):
        module, name = token.split(":")
        return cast(type, getattr(importlib.import_module(module), name))
    if token not in _CLASSES:  # so far only constructed inside cached machine code
        for cls in list(NATIVE):
            fingerprint(cls)
    return _CLASSES[token]


def _package(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, types.ModuleType) else thing.__module__
    return str(name).partition(".")[0]


def _node(thing: Any) -> Node:
    if thing in _FROZEN_NODES:
        return _FROZEN_NODES[thing]
    references: list[Any] = []
    text = digest([_describe(part, references) for part in _parts(thing)])
    # Numba freezes a jitted function's globals when it first compiles it.
    if _package(thing) == "mixcode" or hasattr(thing, "py_func"):
        _FROZEN_NODES[thing] = text, references
    return text, references


def _parts(thing: Any) -> Iterator[Any]:
    yield thing.__qualname__
    if isinstance(thing, type):
        yield NATIVE.get(thing), getattr(thing, "_fields", None)
        if thing in NATIVE:  # a constructor's signature says how compiled code builds one
            code = getattr(inspect.getattr_static(thing, "__init__"), "__code__", None)
            yield code and (code.co_varnames, thing.__init__.__defaults__)  # type: ignore[misc]
        for base in thing.__mro__[:-1]:
            for name, member in vars(base).items():
                compiled = thing in NATIVE or name == "in_kernel" or isinstance(member, _VALUES)
                if compiled and not name.startswith("__"):
                    yield name, member
    elif isinstance(thing, Marked):
        yield type(thing).__name__
        yield (thing.inline, thing.boundscheck) if isinstance(thing, Kernel) else None
        yield from _function_parts(thing.function)
    elif hasattr(thing, "py_func"):
        yield repr(sorted(thing.targetoptions.items())), repr(thing.locals)
        yield from _function_parts(thing.py_func)
    else:
        yield from _function_parts(thing)


def _function_parts(function: Any) -> Iterator[Any]:
    yield function.__code__, function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
    names = list(_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in values:  # grows, to follow `package.module.CONSTANT`
        if isinstance(value, types.ModuleType) and _package(value) not in _LIBRARIES:
            present = {*vars(value), *(dir(value) if _package(value) == "mixcode" else ())}
            found = (getattr(value, name) for name in names if name in present)  # some are lazy
            values += [new for new in found if not any(new is old for old in values)]
        if inspect.isfunction(value) and _package(value) not in _LIBRARIES | {"mixcode"}:
            # It may stand for a `numba.extending.overload`, which is usually in the same file.
            yield digest(linecache.getlines(value.__code__.co_filename))
        yield value


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _describe(value: Any, references: list[Any]) -> Any:
    """A value as plain data; a function or class is left to be visited."""
    if isinstance(value, str):
        label_number(value)
        return value
    if isinstance(value, _VALUES):
        return type(value).__name__, repr(value)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_describe(item, references) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, blake2b(value.tobytes()).hexdigest()
    if isinstance(value, types.CodeType):
        source = value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
        return value.co_code, source, _describe(value.co_consts, references)
    if isinstance(value, property | staticmethod | lazy):
        inner = getattr(value, "fget", None) or getattr(value, "__func__", None)
        return type(value).__name__, _describe(inner or vars(value)["function"], references)
    if isinstance(value, types.ModuleType):
        return value.__name__
    return _describe_callable(value, references)


def _describe_callable(value: Any, references: list[Any]) -> Any:
    if type(value).__module__.startswith("numba."):  # jitted, vectorized or an intrinsic
        value = getattr(value, "_dispatcher", None) or getattr(value, "_defn", value)
    if isinstance(value, type | types.FunctionType | Marked) or hasattr(type(value), "recompile"):
        if _package(value) not in _LIBRARIES:
            references.append(value)
            return "reference"
    elif type(value).__module__.startswith("numba."):
        inner = getattr(value, "py_func", None) or getattr(value, "_pyfunc", None)
        return _describe(inner, references) if inner else str(getattr(value, "name", type(value)))
    # A library's function, or a value that compiled code cannot read anyway.
    return type(value).__name__, str(getattr(value, "__name__", ""))
