"""The built-in models."""

from mixcode.exports import export_lazily

export_lazily(__name__)
