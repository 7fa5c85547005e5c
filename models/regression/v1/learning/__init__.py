"""The prequential code: both sides train the same networks on the rows so far."""
