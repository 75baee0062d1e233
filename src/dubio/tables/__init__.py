"""Tables as people save them, and as dubio writes them."""

from dubio.tables.reading import read_table
from dubio.tables.table import Table
from dubio.tables.writing import to_csv

__all__ = ["Table", "read_table", "to_csv"]
