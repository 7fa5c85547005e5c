"""A pretrained language model, in exact arithmetic. `v1` is its format."""

from mixcode.models.language.model import LanguageModel

__all__ = ["LanguageModel"]
