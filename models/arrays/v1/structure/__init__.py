"""The reversible transforms that lead from any dtype and shape to planes of keys. In order, they
are `parts`, `columns`, `numbers`, `floats` and `integers`. The other modules serve these."""
