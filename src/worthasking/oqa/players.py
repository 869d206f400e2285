"""Players of the game. A player is given the position and the turns so far, and names an attribute or gives up."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worthasking.errors import unknown_name
from worthasking.oqa.game import Game, GameTurn, Play, Position
from worthasking.oqa.solution import Node, Solution
from worthasking.tables.cells import find_name

Player = Callable[[Position, Sequence[GameTurn]], str | None]

PLAYERS = ("optimal", "greedy", "random", "column-order")

# Summing over every way that the random player can go takes about a second at these sizes.
_MAX_RANDOM_CELLS = 50_000
_MAX_RANDOM_STEPS = 6_000_000


def greedy_player(position: Position, turns: Sequence[GameTurn]) -> str:
    """Ask for the most information per cost, and among equals the first column."""

    def bits_per_cost(attribute: str) -> float:
        cost = position.game.cost_of(attribute)
        return round(position.gains_bits[attribute], 12) / cost if cost else float("inf")

    return max(position.useful, key=bits_per_cost)


def tree_player(solution: Solution) -> Player:
    """Return a player that follows the solution's tree."""
    root, nodes = solution.tree, dict[Position, Node]()

    def player(position: Position, turns: Sequence[GameTurn]) -> str | None:
        if position not in nodes:
            nodes[position] = reduce(lambda node, turn: node.children[str(turn.answer)], turns, root)
        return nodes[position].attribute

    return player


def find_player(name: str) -> str:
    """Return the built-in player that `name` spells."""
    if found := find_name(name, PLAYERS):
        return found
    raise unknown_name("player", name, PLAYERS)


def built_in_player(name: str, solution: Solution, seed: int) -> Player:
    random = Random(seed)
    players: dict[str, Player] = {
        "optimal": tree_player(solution),
        "greedy": greedy_player,
        "random": lambda position, turns: random.choice(position.useful),
        "column-order": lambda position, turns: position.useful[0],
    }
    return players[name]


def expected_random_play(game: Game) -> tuple[float, float] | None:
    """Return the random player's exact mean cost and mean questions, or None if there is too much to sum."""
    if game.codes.size > _MAX_RANDOM_CELLS:
        return None
    rows, target = game.opening.rows, game.problem.target

    def masks(cells: NDArray[Any]) -> dict[float, int]:
        return {cell: int.from_bytes(np.packbits(cells == cell).tobytes()) for cell in set(cells.tolist())}

    answers = [(game.cost_of(name), [*masks(game.codes[at, rows]).values()]) for name, at in game.index_of.items()]
    shares, labels = masks(game.opening.probabilities), masks(target.codes[rows]) if target else {}
    most_sets = _MAX_RANDOM_STEPS // (len(shares) + len(labels) + sum(len(each) for _, each in answers))
    known: dict[int, tuple[float, float]] = {}

    def totals(left: int, attributes: list[tuple[float, list[int]]]) -> tuple[float, float]:
        """The cost and the questions still to come on the rows of a bit mask, times the chance of those rows."""
        if len(known) > most_sets:
            raise OverflowError
        useful: list[tuple[float, list[int]]] = []  # only these can split a part of the rows
        for attribute in attributes:
            for part in attribute[1]:
                if common := left & part:
                    useful += [attribute] if common != left else ()
                    break
        cost = questions = 0.0
        if useful and not any(left & mask == left for mask in labels.values()):
            chance = sum(share * (left & mask).bit_count() for share, mask in shares.items())
            for price, parts in useful:
                cost, questions = cost + chance * price, questions + chance
                for part in parts:
                    if (rest := left & part).bit_count() > 1:
                        later = known.get(rest) or totals(rest, useful)
                        cost, questions = cost + later[0], questions + later[1]
        return known.setdefault(left, (cost / max(len(useful), 1), questions / max(len(useful), 1)))

    with suppress(OverflowError):
        return totals(sum(shares.values()), answers)
    return None


def play_out(game: Game, player: Player, row: int) -> Play:
    """Play one game. It is left unfinished if the player gives up, or takes twice as many turns as it could need."""
    play, most_turns = game.start(row), 2 * len(game.attributes) + 10
    while not play.finished and len(play.turns) < most_turns:
        question = player(play.position, tuple(play.turns))
        if question is None:
            break
        play.ask(str(question))
    return play
