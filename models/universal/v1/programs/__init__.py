"""A computable Solomonoff predictor: the mixture over all short programs of a small language."""
