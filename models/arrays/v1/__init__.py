"""All that a reader of the array model runs. It is specified in docs/spec/arrays.md. Version 2 only
gives a meaning to codes that version 1 refuses, so this one package reads both.

Frozen: every constant, limit and order of arithmetic here is format, and old files depend on it.
"""
