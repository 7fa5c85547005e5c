"""`int`, `min` and `max` of numbers. For each tuple of types, Numba would compile, optimise and
load a function of its own."""

import operator
from typing import Any

from numba import types

from mixcode.compiler.backend.internals import do_minmax

_BETTER = {min: operator.lt, max: operator.gt}


def signature(context: Any, function: Any, kinds: Any) -> Any:
    """None for any other call."""
    name = function.typing_key if isinstance(function, types.Function) else None
    if not all(isinstance(kind, types.Integer | types.Float | types.Boolean) for kind in kinds):
        return None
    kinds = [types.unliteral(kind) for kind in kinds]
    if name is int and len(kinds) == 1:
        return (kinds[0] if isinstance(kinds[0], types.Integer) else types.intp)(*kinds)
    if name in (min, max) and len(kinds) > 1:
        return context.unify_types(*kinds)(*kinds)
    return None


def emit(context: Any, builder: Any, function: Any, call: Any, values: Any) -> Any:
    if function.typing_key is int:
        return context.cast(builder, values[0], call.args[0], call.return_type)
    return do_minmax(context, builder, call.args, values, _BETTER[function.typing_key])
