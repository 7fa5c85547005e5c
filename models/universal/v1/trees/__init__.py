"""Context trees: the mixture over all of them, and the two-part code that sends the best."""
