"""The one reader of tables, from files as people save them to categories or raw records."""

from worthasking.tables.categories import Column
from worthasking.tables.cells import cell_text
from worthasking.tables.records import Record, Records, read_records
from worthasking.tables.table import Table, TableSource

__all__ = ["Column", "Record", "Records", "Table", "TableSource", "cell_text", "read_records"]
