"""Version 1 of the byte model, frozen: written files depend on it. See docs/spec/bytes.md."""
