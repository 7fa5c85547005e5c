"""Tables in checked files, by way of Arrow. They are specified in docs/spec/tables.md."""

from mixcode.extras import needing

with needing("tables", "tables need pyarrow"):
    import pyarrow  # noqa: F401
