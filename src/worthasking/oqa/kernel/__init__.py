"""The search for optimal trees, in the part of Python that numba compiles.

`engine` compiles it on first use. It allocates nothing and does not recurse: all its state is in a `Workspace`,
so a search can pause after any step and a tree can be of any depth.

Costs here are totals: the sum over rows of weight times the cost of the questions asked about that row.
"""
