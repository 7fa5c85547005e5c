"""One short recogniser for each format. They only propose nodes."""
