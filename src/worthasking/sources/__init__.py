"""Where a task comes from: a table, a task file or a verifier.

`table_tasks` makes each row a hypothesis and each column a question. It cuts numbers into ranges with `binning`, takes
P(answer | row) from `table_likelihoods`, and has `calibration` fit the confidence on rows that are left out.
`task_files` reads a task written in TOML or JSON, and `verifiers` weights a task's variables by a checker's scores.
"""
