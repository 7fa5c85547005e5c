"""The decorators that mark code for compilation. Nothing compiles until it is first called."""

import functools
import types
import weakref
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar, cast, overload

from mixcode.fenv import default_fenv, is_default

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
T = TypeVar("T")

# Whether each native class checks its indices. A subclass is plain until it is marked too.
NATIVE: weakref.WeakKeyDictionary[type, bool] = weakref.WeakKeyDictionary()


class Constant(int):
    """An integer that is compiled in, as a field, a global or an argument."""


class Marked:
    """A function that compiled code can call, and that runs compiled when Python calls it."""

    dispatch: ClassVar[Callable[..., Any]]  # set by `calls`, which builds on this module

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.entries: dict[tuple[Any, ...], Callable[..., Any]] = {}
        # Where the arguments' classes settle everything: what to call, and the defaults to add.
        self.shortcuts: dict[tuple[Any, ...], tuple[Callable[..., Any], tuple[Any, ...]]] = {}
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        shortcut = self.shortcuts.get((*map(type, arguments),))
        if shortcut is None or keywords or not is_default():
            return self.dispatch(arguments, keywords)
        return shortcut[0](*arguments, *shortcut[1])

    def __reduce__(self) -> str:
        return self.function.__qualname__


class Kernel(Marked):
    """A function that Numba compiles."""

    def __init__(
        self, function: Callable[..., Any], inline: bool = True, boundscheck: bool = False
    ) -> None:
        super().__init__(function)
        self.inline, self.boundscheck = inline, boundscheck

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else types.MethodType(self, instance)


class Attempt(Kernel):
    """A kernel for work so brief that calling it is most of the cost. It keeps the GIL, unless
    its last argument is a number other than 0. If it raises, it returns None and its
    arguments' cells stay as they were."""


class Intrinsic(Marked):
    """A function that emits LLVM instructions; see `operands`."""


class ByClass(Marked):
    """A function from the class of the first argument to the kernel that handles it."""


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = ..., boundscheck: bool | None = ...
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, inline: bool = True, boundscheck: bool | None = None) -> Any:
    """Compile a function, into its callers unless `inline` is false.

    Indices are checked unless `boundscheck` is false, which is the default only inside mixcode.
    Called from Python with a plain model among its arguments, it runs as Python instead.
    """

    def mark(function: Callable[..., Any]) -> Kernel:
        own = str(function.__module__).startswith("mixcode.")
        return Kernel(function, inline, not own if boundscheck is None else boundscheck)

    return mark if function is None else mark(function)


def intrinsic(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make an operation from a function that takes and returns `Operand`s."""
    return Intrinsic(emit)


def by_class(choose: Callable[[type], Callable[..., Any]]) -> Callable[..., Any]:
    """Make a kernel that depends on its first argument's class. A number counts as `float` or
    `int`; a tuple, list or strided array in compiled code counts as `Sequence`."""
    return ByClass(choose)


@overload
def native(cls: Class, /) -> Class: ...
@overload
def native(*, boundscheck: bool = ...) -> Callable[[Class], Class]: ...
def native(cls: Any = None, /, *, boundscheck: bool = True) -> Any:
    """Compile a class into the coding loop. `__init__` still runs in Python."""

    def mark(cls: Class) -> Class:
        NATIVE[cls] = boundscheck
        return cls

    return mark if cls is None else mark(cls)


class lazy(Generic[T]):
    """A class constant that is computed from its class on first use, such as a table."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self.function = function
        self._value = functools.cache(default_fenv(function))

    def __get__(self, instance: object, owner: type) -> T:
        return self._value(owner)


@functools.cache
def method_kernel(function: Callable[..., Any], boundscheck: bool) -> Kernel:
    """The kernel for a method, which may have been marked as one already."""
    if isinstance(function, Marked):
        return cast(Kernel, function)
    return Kernel(function, boundscheck=boundscheck)


@Marked
def restore(target: Any, saved: Any) -> None:
    """Give `target` the state of `saved`, a copy of it made in Python. The backend writes this
    function from the objects' layout."""
    raise TypeError("only native objects can be restored")
