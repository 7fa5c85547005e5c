"""Version 1 of the array model: all that a reader runs. It is specified in docs/spec/arrays.md.

Frozen: every constant, limit and order of arithmetic here is format, and old files depend on it.

- `code`: the way in, for `ArrayModel` and for models that embed this version
- `planner`: the questions that a writer answers
- `structure`: from any dtype and shape to planes of keys
- `methods`: the ways to code a plane of keys, and their settings
- `engine`: the compiled predictors
- `domain`, `syntax`, `types`: what all of these share
"""
