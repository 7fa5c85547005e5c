"""All that a reader of the array model runs. It is specified in docs/spec/arrays.md. Version 2 only
gives a meaning to codes that version 1 refuses, so this one package reads both.

Frozen: every constant, limit and order of arithmetic here is format, and old files depend on it.

- `code`: the way in, for `ArrayModel` and for models that embed it
- `planner`: the questions that a writer answers
- `structure`: from any dtype and shape to planes of keys
- `methods`: the ways to code a plane of keys, and their settings
- `engine`: the compiled predictors
- `domain`, `syntax`, `types`: what all of these share
"""
