from worthasking.oqa.catalogue import BUILT_IN_TABLES, generate_table, load_table
from worthasking.oqa.oracle import solve
