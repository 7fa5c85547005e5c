"""Level 0 for arrays: the two-part code, whose reader is told the model and learns nothing."""
