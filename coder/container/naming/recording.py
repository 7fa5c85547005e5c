"""From a model object to the record from which a reader can make it again, if there is one."""

import inspect
import io
import pickle
from _blake2 import blake2b
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from mixcode.container.format.records import MAX_DEPTH, Record, pack_record, read_record
from mixcode.container.registry import find_name, for_reader, version_of
from mixcode.errors import LimitError, MixcodeError, ModelError
from mixcode.runtime.modelling.kinds import is_model


class _Unrecorded(Exception):
    """The model, or a member, is not registered, hides its settings, or has side data."""

    def __init__(self, side_data: bool = False) -> None:
        self.side_data = side_data


def record_of(model: Any, origin: Record | None = None) -> Record | None:
    """None if the reader must supply the model. `origin` is the record that it was made from."""
    try:
        return _record(model, 0)
    except _Unrecorded as reason:
        return None if reason.side_data else origin


def rebuild(record: Record, supplied: Any = None) -> Any:
    """The model that a reader will make, by way of the very bytes that it will read."""
    return for_reader(read_record(io.BytesIO(pack_record(record))), supplied)


def same_model(first: Any, second: Any) -> bool:
    """Whether two models have the same class and state, bit for bit."""
    try:
        return _fingerprint(first) == _fingerprint(second)
    except Exception:  # what cannot be pickled cannot be shown to be the same
        return False


def side_digest(model: Any) -> bytes:
    """A short digest of the model's side data, or nothing if it declares none."""
    if not callable(getattr(type(model), "side_data", None)):
        return b""
    import hashlib  # loads OpenSSL

    return hashlib.sha256(model.side_data()).digest()[:8]


def _record(model: Any, depth: int) -> Record:
    declared = callable(getattr(model, "settings", None))
    settings = model.settings() if declared else {}
    if settings is None or (name := find_name(type(model))) is None:
        raise _Unrecorded(side_data=settings is None)
    if not declared:
        keys = inspect.signature(type(model)).parameters
        settings = {key: getattr(model, key) for key in keys if hasattr(model, key)}
    if not isinstance(settings, dict) or not all(isinstance(key, str) for key in settings):
        raise ModelError(f"{type(model).__name__}.settings() must return keywords, or None")
    values = {key: _record_value(value, depth + 1) for key, value in settings.items()}
    record = Record(name, version_of(type(model)), values)
    with suppress(MixcodeError):
        if declared or same_model(rebuild(record), model):
            return record
    raise _Unrecorded


def _record_value(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise LimitError(f"a model's settings may be nested {MAX_DEPTH} deep")
    if isinstance(value, list | tuple):
        items = [_record_value(item, depth + 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return _record(value, depth) if is_model(value) else value


def _fingerprint(model: Any) -> bytes:
    hasher = blake2b()
    pickler = pickle.Pickler(SimpleNamespace(write=hasher.update), 4)  # nothing is ever unpickled
    pickler.fast = True  # no memo, so equal values count as equal whether or not they are shared
    pickler.dump(model)
    return hasher.digest()
