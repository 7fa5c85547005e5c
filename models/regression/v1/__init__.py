"""Version 1 of the regression codes, frozen: files depend on it. See docs/spec/regression.md."""
