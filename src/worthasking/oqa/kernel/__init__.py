"""The search for optimal trees, in the part of Python that numba compiles.

`search` is depth-first branch and bound over sets of rows. `survey` lists the attributes that split a set, `bounds`
says the least that each could cost, and `memo` remembers what was proved. `engine` compiles all this on first use.

The kernel allocates nothing and does not recurse: all its state is in a `Workspace`, so a search can pause after any
step and a tree can be of any depth. Costs here are totals: the sum over rows of weight times the cost of the questions
asked about that row. A group is what the search must tell apart: a row, or with a target column the rows of one label.
"""
