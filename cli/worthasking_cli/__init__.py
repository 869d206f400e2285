"""The `worthasking` command line: parsing and printing only."""
