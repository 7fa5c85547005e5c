"""`mixlab coins`: the nine coins on a list of flips."""
