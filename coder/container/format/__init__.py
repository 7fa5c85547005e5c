"""Headers, model records and dtypes: bytes in, values out. Released files depend on all of it."""
