"""The context-mixing model for bytes. `v1` is its format, and `planning` the encoder's choices."""

from mixcode.models.bytes.model import ByteModel

__all__ = ["ByteModel"]
