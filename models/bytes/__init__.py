"""The context-mixing model for bytes. `v1` is its format, and `planning` the encoder's choices."""
