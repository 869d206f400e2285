"""The clarify benchmark: does a model know when to ask, when to look something up and when to go ahead?

Each of the `tasks` is a request, some simulated tools and the one call that fulfils it. An `episode` puts a model in a
tool loop with a scripted user, under one arm: a way to keep it from guessing. It ends when something is written.
`benchmark` plays every task under every arm and pairs the results. `scripted` holds stand-ins of known habits.
"""

from worthasking.studies.clarify.benchmark import ClarifyBenchmark

__all__ = ["ClarifyBenchmark"]
