"""Optimal question asking: the game, its exact oracle, and the gap between a player and the oracle.

A row of a table is hidden, and each turn asks for one of its attributes. `problem` turns a table with its prior, costs
and target into arrays. `oracle` finds the tree with the least expected cost: it drives the compiled `kernel` within
`limits`, and returns a `solution`.

`game` holds the rules, and reads a question in words through `questions` and `wording`. Games come from `players` or
from a log, which `transcripts` reads and `replay` plays again. `scores` gives each question its regret against the
oracle, `estimate` sums those into a planning gap, and `gaps` takes these steps in turn.
"""

from worthasking.oqa.catalogue import BUILT_IN_TABLES, generate_table, load_table
from worthasking.oqa.estimate import gap_difference
from worthasking.oqa.game import Game
from worthasking.oqa.gaps import planning_gap, planning_gaps
from worthasking.oqa.oracle import solve
from worthasking.oqa.players import PLAYERS
from worthasking.oqa.scores import GapReport
from worthasking.oqa.solution import Node, Solution

__all__ = [
    "BUILT_IN_TABLES",
    "PLAYERS",
    "Game",
    "GapReport",
    "Node",
    "Solution",
    "gap_difference",
    "generate_table",
    "load_table",
    "planning_gap",
    "planning_gaps",
    "solve",
]
