"""Version 1 of the table model, frozen. See docs/spec/tables.md."""
