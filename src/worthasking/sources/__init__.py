"""Where a task comes from: tables, task files, tool schemas, past calls and verifiers."""
