"""Version 1 of the trained model, frozen. See docs/spec/trained.md."""
