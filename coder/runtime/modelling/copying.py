"""A fresh copy of a model, compiled where it can be."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from mixcode import lanes
from mixcode.compiler.marks import NATIVE
from mixcode.compiler.objects.packing import DTYPES, fields_of
from mixcode.compiler.objects.proxies import Compiled, compiled, unpacked
from mixcode.errors import ModelError
from mixcode.runtime.modelling.kinds import Forking, has_code, has_start, predicts


def fresh(model: Any) -> Any:
    if isinstance(model, Forking):
        return model.fork()
    if not has_start(model):
        return copy_of(model)
    if (state := model.start()) is model:
        raise ModelError(f"{type(model).__name__}.start must return a new object, not itself")
    return state.fork() if isinstance(state, Forking) else compiled(state)


def copy_of(state: Any) -> Any:
    """A deep copy that shares read-only arrays, and starts the members that know how."""
    state, plan = unpacked(state) if isinstance(state, Compiled) else state, _Plan()
    plan.visit(state)
    try:
        duplicate = copy.deepcopy(state, plan.replacements)
    except (TypeError, copy.Error) as error:
        remedy = "give it a `start` method that returns a fresh predictor"
        raise ModelError(f"{type(state).__name__} cannot be copied ({error}); {remedy}") from error
    return _compile_within(duplicate, {})


def _starts_itself(value: Any) -> bool:
    # Much else has a `start`, such as a thread or a timer.
    return has_start(value) and (isinstance(value, Forking) or predicts(value) or has_code(value))


def _is_member(value: Any) -> bool:
    plain = (predicts(value) or has_code(value)) and not isinstance(value, Compiled | type)
    return plain or type(value) in NATIVE or _starts_itself(value)


def _is_member_list(value: Any) -> bool:
    return type(value) in (list, tuple) and bool(value) and all(map(_is_member, value))


class _Plan:
    """Finds what `deepcopy` must not copy in its own way."""

    def __init__(self) -> None:
        self.replacements: dict[int, Any] = {}
        self._holders: dict[int, Any] = {}  # of each member or list, the first to hold it

    def visit(self, owner: Any) -> None:
        self._holders.setdefault(id(owner), None)
        for name, value in self._held(owner):
            if type(value) is np.ndarray and value.dtype in DTYPES:
                shared = not value.flags.writeable and value.flags.c_contiguous
                self.replacements[id(value)] = value if shared else lanes.aligned_copy(value)
            elif id(value) in self._holders:
                self._check_sharing(owner, name, value)
            elif _is_member(value) or type(value) is list:
                self._holders[id(value)] = owner
                if _starts_itself(value):
                    self.replacements[id(value)] = _apart(owner, value)
                elif type(value) is not list:
                    self.visit(value)

    def _held(self, owner: Any) -> Iterator[tuple[str, Any]]:
        for name, value in fields_of(owner).items():
            if not _is_member_list(value):
                yield name, value
            elif len(set(map(id, value))) < len(value):  # each member of a list starts afresh
                self.replacements[id(value)] = type(value)(_apart(owner, item) for item in value)
            else:
                yield from ((name, item) for item in value)

    def _check_sharing(self, owner: Any, name: str, value: Any) -> None:
        """A native object embeds its members and lists, so it cannot share them."""
        embedded = type(value) is list or type(value) in NATIVE or _starts_itself(value)
        holders = type(owner), type(self._holders[id(value)])
        if embedded and not hasattr(value, "for_kernel") and any(cls in NATIVE for cls in holders):
            held = f"{type(owner).__name__}.{name} holds a {type(value).__name__} that is also held"
            raise ModelError(f"{held} elsewhere; native objects can share only arrays")


def _apart(owner: Any, member: Any) -> Any:
    """In a plain owner a built-in model keeps its whole interface."""
    if isinstance(member, Forking) and type(owner) not in NATIVE:
        return member.duplicate()
    return fresh(member)


def _compile_within(value: Any, done: dict[int, Any]) -> Any:
    """Compile a copy, or else its native members, each once however often it is held."""
    if id(value) not in done:
        done[id(value)] = value, compiled(value)
        if done[id(value)][1] is value and not _starts_itself(value):
            for name, field in list(fields_of(value).items()):
                if _is_member_list(field) and type(field) is list:
                    field[:] = [_compile_within(item, done) for item in field]
                elif _is_member_list(field):
                    object.__setattr__(value, name, tuple(_compile_within(m, done) for m in field))
                elif _is_member(field):
                    object.__setattr__(value, name, _compile_within(field, done))
    return done[id(value)][1]
