"""Version 1. Frozen: released files and bare bits depend on every prediction here."""
