"""Telling predictors, codes and models that start themselves apart."""

from typing import Any

from mixcode.compiler.objects.proxies import class_of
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
