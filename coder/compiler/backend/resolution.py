"""Numba's typing, with its answers kept. Numba tries each of an operator's templates, those for
NumPy first, in every round of inference and again when it lowers. The answer depends only on the
types."""

import functools
import operator
from typing import Any

from numba import TypingError, types
from numba.extending import models, register_model

from mixcode.compiler.backend import scalars
from mixcode.compiler.backend.internals import Numpy_rules_ufunc, registry, typing
from mixcode.compiler.backend.kinds import Vector

_SHARED = registry.cpu_target.typing_context
_OPERATORS = {id(value) for value in (*vars(operator).values(), bool) if callable(value)}


class Function(types.Function):  # type: ignore[misc]
    """An operator. Error messages show the class's name, so it has its base's."""

    def __init__(self, templates: tuple[Any, ...]) -> None:
        super().__init__(templates)
        self._signatures: dict[tuple[Any, ...], Any] = {}
        self._for_scalars = types.Function([*filter(_takes_scalars, templates)] or templates)

    def get_call_type(self, context: Any, kinds: Any, keywords: Any) -> Any:
        if keywords or not _are_settled(kinds):
            return super().get_call_type(_SHARED, kinds, keywords)
        kinds = tuple(kinds)
        if kinds not in self._signatures:
            found = self._on_scalars(kinds) or super().get_call_type(_SHARED, kinds, {})
            self._signatures[kinds] = found
        return self._signatures[kinds]

    def _on_scalars(self, kinds: tuple[Any, ...]) -> Any:
        if not all(isinstance(kind, Vector | types.Number | types.Boolean) for kind in kinds):
            return None
        try:
            signature = self._for_scalars.get_call_type(_SHARED, kinds, {})
        except TypingError:
            return None
        self._impl_keys[signature.args] = self._for_scalars.get_impl_key(signature)
        return signature


register_model(Function)(models.OpaqueModel)
_operator = functools.cache(Function)


def _takes_scalars(template: Any) -> bool:
    return not (Numpy_rules_ufunc in template.__mro__ or hasattr(template, "_overload_func"))


def _are_settled(kinds: Any) -> bool:
    return all(isinstance(kind, types.Type) and kind.is_precise() for kind in kinds)


@functools.cache
def _call_signature(function: Any, kinds: tuple[Any, ...]) -> Any:
    own = scalars.signature(_SHARED, function, kinds)
    return own or _SHARED.resolve_function_type(function, kinds, {})


class Typing(typing.Context):  # type: ignore[misc]
    """A view of the context that all of Numba shares, which stays as it is for other users."""

    def __init__(self) -> None:
        self.__dict__ = _SHARED.__dict__

    def resolve_value_type(self, value: Any) -> Any:
        return self._operator(value) or _SHARED.resolve_value_type(value)

    def resolve_function_type(self, function: Any, kinds: Any, keywords: Any) -> Any:
        if found := self._operator(function):
            try:
                return found.get_call_type(self, kinds, keywords)
            except TypingError:
                pass  # Numba has other places to look, and words the error
        fixed = isinstance(function, types.Function | types.NumberClass)
        if fixed and not keywords and _are_settled(kinds):
            return _call_signature(function, tuple(kinds))
        return _SHARED.resolve_function_type(function, kinds, keywords)

    def refresh(self) -> None:
        _SHARED.refresh()

    def _operator(self, value: Any) -> Function | None:
        kind: Any = self._lookup_global(value) if id(value) in _OPERATORS else None
        return _operator(kind.templates) if type(kind) is types.Function else None
