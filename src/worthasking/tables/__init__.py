"""The one reader of tables, from files as people save them to categories or raw records.

1. `readers/` splits a source of any format into numbered rows, and `layout` finds the header and the body among them.
   `read_records` stops here, and hands the rows over as they were written.
2. `raw_columns` gathers the rows into compact columns, and `id_columns` sets aside those that hold names, ids or prose.
3. `categories` turns each other column into values and codes, with `cells`, `numbers` and `dates` to say which
   spellings mean the same. `table` runs these steps, and holds the result.
"""

from worthasking.tables.categories import Column
from worthasking.tables.cells import cell_text
from worthasking.tables.records import Record, Records, read_records
from worthasking.tables.table import Table, TableSource

__all__ = ["Column", "Record", "Records", "Table", "TableSource", "cell_text", "read_records"]
