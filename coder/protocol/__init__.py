"""What a model may use: the channel's interface, and the forms of a prediction."""
