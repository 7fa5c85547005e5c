"""A writer's choice of model, with everything that the headers will say about it."""

import functools
from typing import Any, NamedTuple

from mixcode.container.format.brief import TRAINED
from mixcode.container.format.header import MAX_BLOCK_SIZE, MIB, Content, Header
from mixcode.container.format.records import Record
from mixcode.container.given import Reference, as_reference
from mixcode.container.naming.notation import load_model, parse_model
from mixcode.container.naming.recording import rebuild, record_of, same_model, side_digest
from mixcode.container.registry import find_factory, find_name, plug_ins_named, version_of
from mixcode.errors import ArgumentError, ModelError
from mixcode.fenv import default_fenv
from mixcode.protocol.interfaces import DEFAULT_MEMORY_LIMIT
from mixcode.runtime.given import conditioned
from mixcode.runtime.modelling.kinds import is_built_in, plug_ins_within, require_model
from mixcode.runtime.started import is_predictor, start

DEFAULT_LEVEL = 6
# For models that state no block size. Round, so that restarts every 10 or 1,000 keep in step.
DEFAULT_BLOCK_SYMBOLS = 16_000_000
_CODED_FIELDS = 8  # the most that naming a default model adds to a header
_SAVED_BY_A_RECORD = 6  # beside the header of a stored block
_PLAIN = {float, type(None)}


class Coding(NamedTuple):
    model: Any
    record: Record
    digest: bytes | None = None  # not None when the reader must supply the model
    may_store: bool = False  # the model is our choice, not the caller's
    doubted: bool = False  # the reader's model will differ from this one, so blocks are checked
    plug_ins: tuple[str, ...] = ()  # its parts that are not built in, for which they are too
    memory: int = 0  # of a started model, which no longer states it
    independent: bool = False  # no block copies from another
    given: Reference | None = None

    def block_size(self, itemsize: float, whole: bool = False) -> int:
        """Bytes to a block, for symbols of `itemsize` bytes."""
        # Side data line up with the symbols only if these are not cut.
        if self.digest is not None and (whole or self.digest) and self.record.name != TRAINED:
            return MAX_BLOCK_SIZE
        size = getattr(self.model, "block_size", None)
        size = size or int(_block_symbols(self.model) * min(itemsize, 8))
        if not hasattr(size, "__index__") or not 0 < size <= MAX_BLOCK_SIZE:
            raise ModelError(f"block_size must be from 1 to {MAX_BLOCK_SIZE:,}, not {size!r}")
        return int(size)

    def stores(self, size: int, payload_size: int) -> bool:
        """Whether a block is shorter as it is."""
        if self.record.name == TRAINED:
            return payload_size > size + _SAVED_BY_A_RECORD
        return self.may_store and payload_size + _CODED_FIELDS >= size

    def for_flush(self, size: int) -> "Coding | None":
        """The coding that carries on from flush to flush, if there is one."""
        if self.plug_ins or self.digest is not None or self.given:
            return None  # these are checked, or lined up, by blocks
        if not hasattr(type(self.model), "for_flush"):
            return self if is_predictor(self.model) and not self.doubted else None
        model = self.model.for_flush(size)
        return model and Coding(model, _bare_record(model))

    def for_block(self, head: bytes, offset: int) -> "Coding":
        if not hasattr(type(self.model), "for_block"):
            return self
        model = self.model.for_block(head, offset)
        return self._replace(model=model, doubted=not is_built_in(type(self.model).__module__))

    def started(self) -> "Coding":
        return self._replace(model=start(self.model), memory=stated_memory(self.model, 0))

    def label(self, header: Header) -> None:
        """Name the model in a block's header."""
        header.record, header.digest = self.record, self.digest
        header.memory = (self.memory or stated_memory(self.model, header.count)) // MIB

    def report(self, header: Header) -> None:
        """After coding, add what the model found in the block."""
        if hasattr(type(self.model), "contents"):
            unwrapped, kinds = self.model.contents(header.literals)
            self.label(header)
            header.growth = unwrapped - header.literals
            header.contents = tuple(Content(*kind) for kind in kinds)
            if not (kinds or self.given) and self.record.name == "file":  # a byte shorter
                header.record = Record(self.record.name, 1, self.record.settings)

    def planning_memory(self, header: Header) -> int:
        """What a writer needs beyond a reader."""
        return stated_memory(self.model, header.count, "planning_memory")


@default_fenv
def byte_coding(
    level: int | None, model: Any, independent: bool = False, given: Any = None
) -> Coding:
    if independent or given is not None:
        coding = byte_coding(level, model)._replace(given=as_reference(given))
        if coding.given:  # a model that can take none is refused before anything is written
            conditioned(coding.model, coding.given.data[:0])
        return coding._replace(independent=independent)
    level = _checked_level(level, model)
    if model is None:
        return _shared_default("file", level=level) if level else _shared_default("fast-file")
    if getattr((coding := _chosen(model)).model, "lossy", False):
        raise ArgumentError("a lossy model would change the bytes; use it with compress_array")
    return coding


@default_fenv
def array_coding(
    model: Any,
    max_error: float | None,
    exact: Any,
    relative_error: float | None = None,
    level: int | None = None,
    narrow: bool = False,
) -> Coding:
    name = "array" if _checked_level(level, model) else "fast-array"
    if model is None:
        bounds = {type(max_error), type(relative_error)}
        plain = type(exact) is tuple and all(value is ... for value in exact) and bounds <= _PLAIN
        make = _shared_default if plain else default_coding
        name, own = ("tensor", {"level": level}) if narrow else (name, {})
        return make(name, max_error=max_error, exact=exact, relative_error=relative_error, **own)
    if max_error is not None or relative_error is not None or not isinstance(exact, tuple) or exact:
        raise ArgumentError("max_error, relative_error and exact need the default: omit model=")
    if narrow and _chosen(model).record.name != "tensor":
        raise ArgumentError("bfloat16 and float8 arrays take only the default model: omit model=")
    return _chosen(model)


def as_model(model: Any) -> Any:
    """A model from a model or a model string."""
    if isinstance(model, str):
        return load_model(model)
    require_model(model)
    return model


def stated_memory(model: Any, count: int, name: str = "memory") -> int:
    return int(getattr(model, name)(count)) if callable(getattr(type(model), name, None)) else 0


def _block_symbols(model: Any) -> int:
    """Fewer for a model that would outgrow a reader's default limit."""
    count, room = DEFAULT_BLOCK_SYMBOLS, DEFAULT_MEMORY_LIMIT * 3 // 4
    while stated_memory(model, count) > room >= stated_memory(model, 1000):
        count //= 2
    return count


def _checked_level(level: int | None, model: Any) -> int:
    if level is not None and model is not None:
        raise ArgumentError("a level is a choice of model: give a level or a model, not both")
    if level is not None and level not in range(10):
        raise ArgumentError(f"level must be from 0 to 9, not {level!r}")
    return DEFAULT_LEVEL if level is None else int(level)


def default_coding(name: str, version: int | None = None, **settings: Any) -> Coding:
    factory = find_factory(name, version)
    model = factory(**settings)
    return Coding(model, Record(name, version_of(factory), model.settings()), may_store=True)


_shared_default = functools.lru_cache(16)(default_coding)  # for the many chunks of a store


def _bare_record(model: Any) -> Record:
    return Record(find_name(type(model)) or "", version_of(model))


def _chosen(choice: Any) -> Coding:
    model = as_model(choice)
    if find_name(type(model)) == TRAINED:  # too large to be searched for plug-ins at each record
        return Coding(model, _bare_record(model), side_digest(model))
    origin = parse_model(choice) if isinstance(choice, str) else None
    record = record_of(model, origin)
    plug_ins = tuple(sorted(plug_ins_named(record)) or plug_ins_within(model))
    if record is None:
        return Coding(model, _bare_record(model), side_digest(model), plug_ins=plug_ins)
    with ModelError.instead_of(ArgumentError, why="settings() does not rebuild the model"):
        rebuilt = rebuild(record, model)
    doubted = not plug_ins and record is not origin and not same_model(rebuilt, model)
    return Coding(model, record, doubted=doubted, plug_ins=plug_ins)
