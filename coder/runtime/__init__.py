"""From a model as a user gives it to symbols on a channel.

- `kinds`, `copying`, `states`: what a model is, its fresh copy, and that copy as kernels take it
- `loop`: the one loop that makes a code of a predictor
- `support`: which symbols a model takes
- `arrays`, `symbols`: users' symbols as arrays with the same values, and of the right type
- `authorship`: which parts of a model are plug-ins
- `driver`: feeding an array to a model, and saying where that failed
- `shortcut`: the same for a lone symbol, in a fraction of the time
- `started`: models that keep their state between calls
"""
