"""Tables in checked files, by way of Arrow. They are specified in docs/spec/tables.md."""

from mixcode.errors import MissingExtraError

try:
    import pyarrow  # noqa: F401
except ImportError as error:
    raise MissingExtraError("tables need pyarrow: pip install 'mixcode[tables]'") from error
