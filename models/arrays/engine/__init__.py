"""The compiled predictors that code a plane of keys, one value after another.

- `numeric`: for quantities. A `centre`, a `spread` and a `shape` make a distribution, and
  `guesses` first offer values that recur exactly.
- `symbolic`: for labels, down a tree of binary decisions.
- `recall` and `mixer` serve both: earlier keys, and the chance of a decision given contexts.
"""
