"""Version 1 of the language model, frozen. See docs/spec/language.md."""
