"""From a header to the model that reads its block, and why one failed to."""

from typing import Any

from mixcode.container import registry
from mixcode.container.format.brief import TRAINED
from mixcode.container.format.header import Header
from mixcode.container.format.records import Record
from mixcode.container.naming.recording import side_digest
from mixcode.container.registry import check_version, find_name, for_reader, plug_ins_named
from mixcode.errors import ArgumentError, DamagedError, FormatError, MissingModelError, VersionError
from mixcode.runtime.modelling.kinds import is_stateless, plug_ins_within
from mixcode.runtime.started import is_predictor, start

_STATELESS: dict[tuple[str, int], Any] = {}  # one of each serves every block


class UnknownModelError(MissingModelError, VersionError):
    """Without the flag PLUG_IN, a name is of a later release's model or of a plug-in of 0.1."""


class Run:
    """Flushed blocks in a row, which one started model reads without forgetting."""

    _model: Any = None
    _expected: tuple[int, int] | None = None  # the next block's offset and `carried`

    def model_for(self, header: Header, record: Record, supplied: Any) -> Any:
        expected, self._expected = self._expected, None  # a failure spoils the model
        if not header.carried:
            model = reader_model(header, record, supplied)
            if not (getattr(model, "carries_on", False) is True or is_predictor(model)):
                raise DamagedError("names a model that cannot carry on")
            self._model = start(model)
        elif (header.offset, header.carried) != expected:
            raise DamagedError("carries on from a block that is missing")
        return self._model

    def pass_over(self, header: Header) -> None:
        self._expected = header.offset + header.size, (header.carried or 0) + header.literals


def reader_model(header: Header, record: Record, supplied: Any) -> Any:
    if header.digest is not None:
        return _checked(supplied, record, header.digest)
    if not record.settings and (record.name, record.version) in _STATELESS:
        return _STATELESS[record.name, record.version]
    try:
        model = for_reader(record, supplied)
    except (MissingModelError, VersionError) as error:
        if not plug_ins_named(record):
            raise
        if supplied is not None:
            check_version(record, supplied)
            return supplied
        if isinstance(error, VersionError) or header.payload_checksum is not None:
            raise
        needs = "the file needs a newer version of mixcode, or a plug-in"
        raise UnknownModelError(f"{needs}: {error}") from error
    except ArgumentError as error:
        if isinstance(error, registry.UnknownSettingError) and not plug_ins_named(record):
            raise VersionError(f"the file needs a newer version of mixcode: {error}") from error
        raise DamagedError(f"has no model ({error})") from error
    if not record.settings and is_stateless(model):
        _STATELESS[record.name, record.version] = model
    return model


def _checked(supplied: Any, record: Record, digest: bytes) -> Any:
    wanted = f"a {record.name[:80]!r} model with side data" if record.name else "its own model"
    if trained := record.name == TRAINED:
        wanted = f"the trained model {digest.hex()}"
    if supplied is None:
        option = "model= or -D" if trained else "model="
        raise MissingModelError(f"the file does not hold {wanted}: pass the same one as {option}")
    if record.name and find_name(type(supplied)) not in (record.name, None):
        raise MissingModelError(f"the file needs {wanted}, not a {type(supplied).__name__}")
    check_version(record, supplied)
    if digest and not (given := side_digest(supplied)).startswith(digest):
        names = f"it needs the model {digest.hex()}, not {given[: len(digest)].hex() or 'this one'}"
        what = "trained model is not the one" if trained else "model's side data are not those"
        raise MissingModelError(f"the {what} the file was written with: {names}")
    return supplied


def decoding_fault(header: Header, supplied: Any, fault: str) -> FormatError:
    """The error for a block that failed although its payload's checksum, if it has one, is good."""
    passed = header.digest is not None
    names = sorted(plug_ins_named(header.record)) or (plug_ins_within(supplied) if passed else [])
    causes = ["another was passed as model="] if passed else []
    if listed := " or ".join(repr(name[:80]) for name in names):
        causes.append(f"the plug-in {listed} was changed without raising its `version`")
    doubt = causes and f"the model differs from the writer's (most likely {', or '.join(causes)})"
    if header.record and header.payload_checksum is not None:
        doubt = doubt or "it needs a newer version of mixcode"
        return VersionError(*header.damage(fault, f"intact, but {doubt}").args)
    return header.damage(fault, f"damaged, or {doubt}" if doubt else "damaged")
