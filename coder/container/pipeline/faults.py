"""Why a block did not decode: damage, or a model that is not the writer's."""

from typing import Any

from mixcode.container.format.header import Header
from mixcode.container.registry import plug_ins_named
from mixcode.errors import DamagedError, FormatError, VersionError
from mixcode.runtime.modelling.authorship import plug_ins_within


def damage(header: Header, fault: str) -> DamagedError:
    return DamagedError(f"the file is damaged: {_place(header)} {fault}")


def decoding_fault(header: Header, supplied: Any, fault: str) -> FormatError:
    """The error for a block that failed although its payload's checksum, if it has one, is good."""
    doubt = _doubt(header, supplied)
    if header.record and header.payload_checksum is not None:
        doubt = doubt or "it needs a newer version of mixcode"
        return VersionError(f"the file is intact, but {doubt}: {_place(header)} {fault}")
    if doubt:
        return DamagedError(f"the file is damaged, or {doubt}: {_place(header)} {fault}")
    return damage(header, fault)


def _doubt(header: Header, supplied: Any) -> str:
    """How the reader's model may be another than the writer's; empty if it cannot be."""
    passed = header.digest is not None
    names = sorted(plug_ins_named(header.record)) or (plug_ins_within(supplied) if passed else [])
    causes = ["another was passed as model="] if passed else []
    if names:
        listed = " or ".join(repr(name[:80]) for name in names)
        causes.append(f"the plug-in {listed} was changed without raising its `version`")
    if not causes:
        return ""
    return f"the model differs from the writer's (most likely {', or '.join(causes)})"


def _place(header: Header) -> str:
    return f"the block of bytes {header.offset}:{header.offset + header.size}"
