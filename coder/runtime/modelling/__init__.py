"""What a model is, its fresh states, and the loop that makes a code of a predictor."""
