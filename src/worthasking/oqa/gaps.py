"""The planning gap: how many more questions a player asks than the oracle."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from worthasking.errors import InputError, unknown_name
from worthasking.extras import require_extra
from worthasking.files import StrPath
from worthasking.oqa.estimate import summarise, tidy
from worthasking.oqa.game import Game, Play
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Progress, SearchLimits
from worthasking.oqa.players import Player, built_in_player, expected_random_play, find_player, play_out, tree_player
from worthasking.oqa.problem import Prior
from worthasking.oqa.questions import QuestionReader
from worthasking.oqa.replay import read_aliases, replay, understood
from worthasking.oqa.scores import GapReport, RegretScorer
from worthasking.oqa.transcripts import Transcripts, read_log
from worthasking.tables import TableSource

# A player meets every target on a table of up to this many rows, and on a larger one a sample.
_MAX_ROWS_PLAYED = 10_000
_DEFAULT_SAMPLE = 1_000
_LEAST_RANDOM_GAMES = 300


def planning_gap(
    table: "Game | TableSource",
    games: Transcripts | Player,
    *,
    target: str | None = None,
    prior: Prior | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: Iterable[str] = (),
    exact_numbers: bool = False,
    aliases: StrPath | Mapping[str, str] | None = None,
    sample: int | None = None,
    seed: int = 0,
    time_limit: float | None = TIME_LIMIT_SECONDS,
    memory_limit_mb: float | None = MEMORY_LIMIT_MB,
    progress: Callable[[Progress], None] | None = None,
) -> GapReport:
    """Return how many more questions a player asks than the optimal tree, with the regret of each question.

    Args:
        table: as for `solve`, like the arguments from `target` to `exact_numbers`. Or a `Game`, which holds them all
            and keeps its search from one call to the next.
        games: a log's path or records; the name of a built-in player; or a function `player(position, turns)` that
            returns an attribute, or None to give up.
        aliases: what the log's wordings mean: an attribute, `ATTRIBUTE=VALUE` or "none". A mapping or a file.
        sample: how many targets a player meets, drawn from the prior. None: every row, or 1,000 on a table of over
            10,000 rows.
        time_limit: seconds for the optimum, and as many again for the regrets. At a limit, or on Ctrl-C during
            the search, the gap is measured against the best tree so far.
    """
    game = table
    if not isinstance(game, Game):
        game = Game(game, target=target, prior=prior, costs=costs, ignore=ignore, exact_numbers=exact_numbers)
    elif target or prior is not None or costs or ignore or exact_numbers:
        raise InputError("A Game has its own target, prior, costs and columns. Pass them to Game(...) instead.")
    limits: dict[str, Any] = {"time_limit": time_limit, "memory_limit_mb": memory_limit_mb, "progress": progress}
    reports = planning_gaps(game, games, aliases=aliases, sample=sample, seed=seed, **limits)
    if len(reports) > 1:
        raise InputError(
            f"These games are by {len(reports):,} players, such as {next(iter(reports))!r:.60}. "
            "Call worthasking.oqa.planning_gaps, which scores each apart."
        )
    return next(iter(reports.values()))


def planning_gaps(
    table: "Game | TableSource",
    *sources: Transcripts | Player,
    by: str | Sequence[str] | None = None,
    fields: Mapping[str, str] | None = None,
    aliases: StrPath | Mapping[str, str] | None = None,
    reader: Callable[[list[str]], Mapping[str, str]] | None = None,
    sample: int | None = None,
    seed: int = 0,
    time_limit: float | None = TIME_LIMIT_SECONDS,
    memory_limit_mb: float | None = MEMORY_LIMIT_MB,
    progress: Callable[[Progress], None] | None = None,
) -> dict[str, GapReport]:
    """Return each player's planning gap by name, all against one tree. Other arguments are those of `planning_gap`.

    Args:
        sources: each is what `planning_gap` takes as `games`. Games from different sources are never pooled.
        by: the fields of a transcript that name its player. None: `player`, `agent` and `model`, where present.
        fields: the name of the field that holds "target" or "questions", where it cannot be told from its values.
        reader: is given the wordings that were not understood, and returns aliases for those that it can read.
    """
    require_extra("A planning gap", "numba", "scipy")
    game = table if isinstance(table, Game) else Game(table)
    if unknown := set(fields or ()) - {"target", "questions"}:
        raise unknown_name("part of a game", unknown.pop(), ("target", "questions"))
    logs = {
        index: read_log(game, source, [by] if isinstance(by, str) else by, fields or {})
        for index, source in enumerate(sources)
        if not (callable(source) or _names_a_player(source))
    }
    if sample is not None and len(logs) == len(sources):
        raise InputError("Transcripts name their own targets. Ask for a sample only with a player.")
    words = QuestionReader(game.problem)
    words.add_aliases(read_aliases(aliases or {}))
    readings: Mapping[str, str] = {}
    if reader:
        tried = (play for log in logs.values() for plays in replay(game, words, log).values() for play in plays)
        unread = dict.fromkeys(turn.question for play in tried for turn in play.turns if turn.kind == "unknown")
        words.add_aliases(readings := reader(list(unread)))

    players: dict[str, str | Player | list[Play]] = {}
    notes: dict[str, list[str]] = {}
    for index, source in enumerate(sources):
        if index not in logs:
            name = getattr(source, "__name__", "player") if callable(source) else find_player(str(source))
            players[f"{name} ({index + 1})" if name in players else name] = source if callable(source) else name
        for name, plays in replay(game, words, logs.get(index, ())).items():
            name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "player")
            name = f"{name} ({index + 1})" if name in players else name
            players[name], notes[name] = understood(name, plays, set(filter(readings.get, readings)))
    reports = score_players(game, players, SearchLimits(time_limit, memory_limit_mb, progress), sample, seed)
    return {name: replace(each, notes=[*notes.get(name, ()), *each.notes]) for name, each in reports.items()}


def _names_a_player(source: object) -> bool:
    """Return whether `source` is a bare word, or words, and no file."""
    return isinstance(source, str) and bool(re.fullmatch(r"[\w -]{1,99}", source)) and not Path(source).is_file()


def score_players(
    game: Game,
    players: Mapping[str, str | Player | list[Play]],
    limits: SearchLimits,
    sample: int | None = None,
    seed: int = 0,
) -> dict[str, GapReport]:
    """Score players against one tree. Each is the name of a built-in one, a function, or the games that it played."""
    many = len(game.opening.rows) > _MAX_ROWS_PLAYED
    targets = game.draw_targets(_DEFAULT_SAMPLE if sample is None and many else sample, seed=seed)
    seconds = limits.seconds
    with limits:
        searcher, solution = game.solve(limits)
    if limits.stopped_by == "interrupt" and any(map(callable, players.values())):
        raise KeyboardInterrupt
    plays = {}
    for name, player in players.items():
        rounds = -(-_LEAST_RANDOM_GAMES // len(targets)) if player == "random" and sample is None else 1
        player = built_in_player(player, solution, seed) if isinstance(player, str) else player
        plays[name] = player if isinstance(player, list) else [play_out(game, player, row) for row in targets * rounds]
    with SearchLimits(seconds, limits.memory_bytes / 1e6, limits.report) as searcher.limits:
        scorer = RegretScorer(searcher, proved=solution.optimal)
        scored = {name: list(map(scorer.score, each)) for name, each in plays.items()}
    follow_tree, rows = tree_player(solution), {play.row for each in plays.values() for play in each}
    by_row = {row: play_out(game, follow_tree, row) for row in rows}
    reports = {name: summarise(solution, plays[name], scored[name], by_row, scorer.proved) for name in plays}
    for name, player in players.items():
        if player == "random" and sample is None and (exact := expected_random_play(game)):
            gap, cost, asked = map(tidy, (exact[0] - solution.expected_cost, *exact))
            figures: dict[str, Any] = {"gap": gap, "interval": (gap, gap), "mean_cost": cost, "mean_questions": asked}
            notes = [note for note in reports[name].notes if "luck" not in note]
            reports[name] = replace(reports[name], **figures, notes=notes)
    return reports
