"""The reversible transforms that lead from any dtype and shape to planes of keys.

In order: `parts`, `columns` (with `members`, `records` and `repeats`), `numbers` (with
`quantizers`), `floats` (with `grids`), and `integers`.
"""
