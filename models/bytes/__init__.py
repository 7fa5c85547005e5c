"""The context-mixing model for bytes. docs/levels.md describes it."""

from mixcode.models.bytes.model import ByteModel

__all__ = ["ByteModel"]
