"""Version 2 of the file model, frozen: written files depend on it. See docs/spec/file.md."""
