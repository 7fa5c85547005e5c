"""The rANS coder: a two-part code of static tables and 32 interleaved states.

- `code`: `TableCode`, which puts both parts into a channel
- `message`, `workspace`: the same from compiled code, and the memory that it takes
- `description`: part one, and the frequencies that it stands for
- `fitting`: the writer's choice of tables, which is not format
- `writer`, `reader`: what a model's kernel codes with
- `tokens`: numbers that are too large for a table

It is specified in docs/spec/rans.md.
"""
