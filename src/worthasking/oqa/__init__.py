"""Optimal question asking: the game, its exact oracle, and the gap between a player and the oracle."""

from worthasking.oqa.catalogue import BUILT_IN_TABLES, generate_table, load_table
from worthasking.oqa.game import Game, Play, Position, Transcript, Turn
from worthasking.oqa.gaps import planning_gap
from worthasking.oqa.oracle import solve
from worthasking.oqa.pictures import entropy_figure
from worthasking.oqa.players import PLAYERS, column_order_player, greedy_player
from worthasking.oqa.regret import ScoredGame, ScoredQuestion
from worthasking.oqa.report import GapReport
from worthasking.oqa.solution import Node, Solution

__all__ = [
    "BUILT_IN_TABLES",
    "PLAYERS",
    "Game",
    "GapReport",
    "Node",
    "Play",
    "Position",
    "ScoredGame",
    "ScoredQuestion",
    "Solution",
    "Transcript",
    "Turn",
    "column_order_player",
    "entropy_figure",
    "generate_table",
    "greedy_player",
    "load_table",
    "planning_gap",
    "solve",
]
