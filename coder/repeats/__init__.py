"""`search` finds exact repeats, and `copies` sends them. `alignment` and `edits` allow changes."""
