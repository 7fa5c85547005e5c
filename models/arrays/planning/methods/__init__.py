"""Chooses a plane's method and its settings. `search` leads."""
