"""From a model as a user gives it to symbols on a channel.

- `modelling`, `inputs`: what a model is, and its symbols as arrays
- `driver`: feeding an array to a model, and saying where that failed
- `direct`: the same for a distribution, in one call that reads its arguments in place
- `started`: models that keep their state between calls
- `messages`: the public functions and classes on top of these
"""
