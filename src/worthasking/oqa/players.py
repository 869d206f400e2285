"""Players of the game. A player is given the position and the turns so far, and names an attribute or gives up."""

from collections.abc import Callable, Sequence
from random import Random

from worthasking.errors import unknown_name
from worthasking.oqa.game import Game, GameTurn, Play, Position
from worthasking.oqa.solution import Solution
from worthasking.tables.cells import find_name

Player = Callable[[Position, Sequence[GameTurn]], str | None]

PLAYERS = ("optimal", "greedy", "random", "column-order")


def greedy_player(position: Position, turns: Sequence[GameTurn]) -> str:
    """Ask for the most information per cost, and among equals the first column."""

    def bits_per_cost(attribute: str) -> float:
        cost = position.game.cost_of(attribute)
        return round(position.gains_bits[attribute], 12) / cost if cost else float("inf")

    return max(position.useful, key=bits_per_cost)


def tree_player(game: Game, solution: Solution) -> Player:
    """Return a player that follows the solution's tree."""
    nodes = {game.opening: solution.tree}
    questions: dict[Position, str | None] = {}

    def player(position: Position, turns: Sequence[GameTurn]) -> str | None:
        if position not in questions:
            node = nodes.pop(position)
            if node.attribute is not None:
                values, children = game.table.columns[node.attribute].values, node.children
                nodes.update({child: children[values[code]] for code, child in position.split(node.attribute).items()})
            questions[position] = node.attribute
        return questions[position]

    return player


def find_player(name: str) -> str:
    """Return the built-in player that `name` spells."""
    if found := find_name(name, PLAYERS):
        return found
    raise unknown_name("player", name, PLAYERS)


def built_in_player(name: str, game: Game, solution: Solution, seed: int) -> Player:
    random = Random(seed)
    players: dict[str, Player] = {
        "optimal": tree_player(game, solution),
        "greedy": greedy_player,
        "random": lambda position, turns: random.choice(position.useful),
        "column-order": lambda position, turns: position.useful[0],
    }
    return players[name]


def play_out(game: Game, player: Player, row: int) -> Play:
    """Play one game. It is left unfinished if the player gives up, or takes twice as many turns as it could need."""
    play, most_turns = game.start(row), 2 * len(game.attributes) + 10
    while not play.finished and len(play.turns) < most_turns:
        question = player(play.position, tuple(play.turns))
        if question is None:
            break
        play.ask(str(question))
    return play
