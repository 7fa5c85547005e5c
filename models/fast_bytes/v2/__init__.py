"""Version 2 of level 0 for bytes, frozen. See docs/spec/fast-bytes.md."""
