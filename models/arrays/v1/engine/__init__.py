"""The compiled predictors that code a plane of keys, one value after another.

- `numeric`: `least_squares`, a `scale_model` and a `residual_model` make a distribution over
  `cells`, and `guesses` first offer values that recur exactly.
- `symbolic`: for labels, down a tree of binary decisions.
- `contours`: for fields that move by a step or less.
- `match_model` and `mixer` serve these: earlier keys, and the chance of a decision given contexts.
"""
