"""The compiled predictors that code a plane of keys, one value after another: `numeric`, `symbolic`
for labels, and `contours` for fields that move by a step or less. The other modules serve these."""
