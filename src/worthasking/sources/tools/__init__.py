"""A tool's arguments, and what past calls, records and samples say about them."""
