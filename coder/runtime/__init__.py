"""From a model as a user gives it to symbols on a channel.

- `kinds`, `copying`, `states`: what a model is, its fresh copy, and that copy as kernels take it
- `loop`: the one loop that makes a code of a predictor
- `support`: which symbols a model takes
- `conversion`, `symbols`: users' symbols as arrays with the same values, and of the right type
- `authorship`: which parts of a model are plug-ins
- `driver`: feeding an array to a model, and saying where that failed
- `direct`, `views`: the same for a distribution, in one call that reads its arguments in place
- `started`: models that keep their state between calls
- `bare`, `coders`, `in_step`, `ledger`, `check`: the public functions and classes on top of these
"""
