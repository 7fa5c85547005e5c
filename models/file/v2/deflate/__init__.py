"""A deflate stream (RFC 1951) as its plain bytes, and its tokens and blocks given those."""
