"""Files and incremental coding, in the manner of the `lzma` module."""
