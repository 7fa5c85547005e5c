"""Checked files: blocks that name their model, as docs/spec/container.md specifies."""
