"""From a model as a user gives it to symbols on a channel.

- `states`: the fresh working copy of a model, compiled where it can be
- `loop`: the one loop that makes a code of a predictor
- `support`: which symbols a model takes
- `symbols`: users' symbols as arrays of the right type
- `driver`: feeding an array to a model, and saying where that failed
- `shortcut`: the same for a lone symbol, in a fraction of the time
- `started`: models that keep their state between calls
"""
