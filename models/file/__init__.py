"""The default model for files. `v1` is its format, and `planning` finds the arrays in a file."""
