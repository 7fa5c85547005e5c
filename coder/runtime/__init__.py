"""From a model as a user gives it to symbols on a channel. `messages` is the way in."""
