"""Version 2 of the array model: version 1, and what follows the codes that version 1 refuses.

So it reads the bare bits of version 1 too. It is as frozen, and specified in docs/spec/arrays.md.

- `code`: the way in
- `planner`: the further questions that a writer answers
- `records`: records of very many fields
- `numbers`: a column's further forms, which are `scaled`, and `quantizers` and `logarithms` for
  `relative_error`
- `contours`, `knots`: further ways to code a plane of keys
"""
