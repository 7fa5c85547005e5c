"""Calls from Python into machine code."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from mixcode.compiler.labels import label_number
from mixcode.compiler.marks import NATIVE, ByClass, Constant, Intrinsic, Marked
from mixcode.compiler.objects import packing
from mixcode.compiler.objects.layout import Address, Fixed, Layout
from mixcode.compiler.objects.packing import DTYPES, NUMBERS
from mixcode.compiler.objects.proxies import Compiled, class_of, compiled
from mixcode.compiler.storage import store
from mixcode.errors import ArgumentError, ArgumentTypeError
from mixcode.fenv import default_fenv, is_default


def _dispatch(target: Marked, given: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A shortcut like `Marked`'s own, for which an array's dtype, rank and flags count too."""
    key = (*[(v.dtype, v.ndim, v.flags.num) if type(v) is np.ndarray else type(v) for v in given],)
    shortcut = target.shortcuts.get(key)
    if shortcut and not keywords and is_default():
        return shortcut[0](*given, *shortcut[1])
    if str in key and type(target) is not ByClass and isinstance(given[0], Compiled):
        return target(*[label_number(v) if type(v) is str else v for v in given], **keywords)
    return _call(target, given, keywords, key)


Marked.dispatch = _dispatch


@default_fenv
def _call(target: Marked, given: tuple[Any, ...], keywords: dict[str, Any], key: Any) -> Any:
    """Run `target` compiled, or from the same source as Python if an argument is plain."""
    if type(target) is ByClass:
        first = as_argument(given[0])
        function = target.function(_dispatch_class(first))
        if not keywords and _is_settled(given[0], first) and type(first) is not np.ndarray:
            target.shortcuts[tuple(map(type, given))] = function, ()
        return function(first, *given[1:], **keywords)
    complete = keywords or len(given) != target.function.__code__.co_argcount
    arguments = _with_defaults(target.function, given, keywords) if complete else given
    arguments = tuple(map(as_argument, arguments))
    function = entry_for(target, *arguments)
    if not keywords and all(map(_is_settled, given, arguments)):
        target.shortcuts[key] = function, arguments[len(given) :]
    return function(*arguments)


def _is_settled(given: Any, argument: Any) -> bool:
    """Whether every value with this one's key is passed as it is, to the same function."""
    varies = isinstance(given, np.ndarray | Constant) or type(given) in NATIVE
    return given is argument and (type(given) is np.ndarray or not varies)


def entry_for(target: Any, *arguments: Any) -> Callable[..., Any]:
    """What runs for arguments like these. It checks nothing: it takes exactly these types."""
    layouts = tuple(map(_layout_of, arguments))
    if None not in layouts:
        return target.entries.get(layouts) or store.entry(target, cast(tuple[Layout, ...], layouts))
    if type(target) is Intrinsic:
        raise ArgumentTypeError(f"{target.function.__name__} takes only numbers and arrays")
    return cast(Callable[..., Any], target.function)


def as_argument(value: Any) -> Any:
    """A value as a kernel takes it. A copied array is read-only, so that no write is lost."""
    cls = type(value)
    if cls is int and not -(2**63) <= value < 2**63:
        raise ArgumentError(f"{value} does not fit in a 64-bit integer")
    if cls in NUMBERS or isinstance(value, Compiled):
        return value
    if cls is np.ndarray and value.ndim and packing.is_addressable(value):
        return value
    if cls is str:
        return label_number(value)
    if cls in NATIVE:
        return compiled(value)
    if hasattr(cls, "for_kernel"):
        return as_argument(value.for_kernel())
    if isinstance(value, list | tuple | int | float) or hasattr(cls, "__array__"):
        return value if cls is Constant else _as_array(value)
    return value


def _as_array(value: Any) -> Any:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return value
    array = np.array(array, array.dtype if array.dtype in DTYPES else np.float64, order="C")
    array.flags.writeable = False
    return array if array.ndim else array[()]


def _layout_of(value: Any) -> Layout | None:
    cls = type(value)
    if isinstance(value, Compiled):
        return value._layout
    if cls is np.ndarray and value.dtype in DTYPES:
        return packing.array_layout(value.dtype, value.ndim, value.flags.writeable)
    if cls is Address:
        return cast(Address, value)
    return Fixed(value) if value is None or cls is Constant else NUMBERS.get(cls)


def _dispatch_class(value: Any) -> type:
    if type(value) in NUMBERS:
        return float if isinstance(value, float | np.floating) else int
    return class_of(value)


_signature = functools.cache(inspect.signature)


def _with_defaults(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[Any, ...]:
    missing = function.__code__.co_argcount - len(arguments)
    if not keywords and 0 < missing <= len(function.__defaults__ or ()):
        return (*arguments, *function.__defaults__[-missing:])
    bound = _signature(function).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.args
