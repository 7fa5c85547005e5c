"""Checked files: blocks that name their model, as docs/format.md specifies."""
