"""What the bytes so far say about the next: context hashes, match models and the match flag."""
