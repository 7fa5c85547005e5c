"""From contexts to the probabilities of a node's 16 branches, and learning from the outcome."""
