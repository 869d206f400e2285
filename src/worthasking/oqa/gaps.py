"""The planning gap: how many more questions a player asks than the oracle."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import fsum
from pathlib import Path
from typing import Any

import numpy as np

from worthasking.core.information import Floats
from worthasking.errors import InputError
from worthasking.extras import require_extra
from worthasking.oqa.estimate import margin, mean_interval, plays_by_rule, regret_interval, strays_from_prior
from worthasking.oqa.game import Game, Play
from worthasking.oqa.limits import MEMORY_LIMIT_MB, TIME_LIMIT_SECONDS, Progress, SearchLimits
from worthasking.oqa.players import PLAYERS, Player, built_in_player, find_player, play_out, tree_player
from worthasking.oqa.problem import Prior
from worthasking.oqa.scores import GapReport, Method, RegretScorer, ScoredGame
from worthasking.oqa.solution import Solution
from worthasking.oqa.transcripts import Transcripts, replay
from worthasking.tables import TableSource
from worthasking.tables.cells import find_name

# A player meets every target on a table of up to this many rows, and on a larger one a sample.
_MAX_ROWS_PLAYED = 10_000
_DEFAULT_SAMPLE = 1_000


def planning_gap(
    table: "Game | TableSource",
    games: Transcripts | Player,
    *,
    target: str | None = None,
    prior: Prior | None = None,
    costs: Mapping[str, float] | None = None,
    ignore: Iterable[str] = (),
    exact_numbers: bool = False,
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
        games: a file of transcripts; `GameTranscript`s or dicts of `target` and `questions`; the name of a built-in
            player; or a function `player(position, turns)` that returns an attribute, or None to give up.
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
    reports = planning_gaps(
        game, games, sample=sample, seed=seed, time_limit=time_limit, memory_limit_mb=memory_limit_mb, progress=progress
    )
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
    """
    require_extra("A planning gap", "numba", "scipy")
    game = table if isinstance(table, Game) else Game(table)
    by = [by] if isinstance(by, str) else by
    players: dict[str, str | Player | list[Play]] = {}
    for number, source in enumerate(sources, 1):
        for name, player in _players_in(game, source, by).items():
            players[f"{name} ({number})" if name in players else name] = player
    if sample is not None and all(isinstance(each, list) for each in players.values()):
        raise InputError("Transcripts name their own targets. Ask for a sample only with a player.")
    many = len(game.opening.rows) > _MAX_ROWS_PLAYED
    targets = game.draw_targets(_DEFAULT_SAMPLE if sample is None and many else sample, seed=seed)

    with SearchLimits(time_limit, memory_limit_mb, progress) as limits:
        searcher, solution = game.solve(limits)
    if limits.stopped_by == "interrupt" and any(map(callable, sources)):
        raise KeyboardInterrupt
    plays = {}
    for name, player in players.items():
        player = built_in_player(player, game, solution, seed) if isinstance(player, str) else player
        plays[name] = player if isinstance(player, list) else [play_out(game, player, row) for row in targets]
    with SearchLimits(time_limit, memory_limit_mb, progress) as searcher.limits:
        scorer = RegretScorer(searcher, proved=solution.optimal)
        scored = {name: list(map(scorer.score, each)) for name, each in plays.items()}
    follow_tree, without_regrets = tree_player(game, solution), RegretScorer(searcher, proved=False)
    rows = {play.row for each in plays.values() for play in each}
    by_row = {row: without_regrets.score(play_out(game, follow_tree, row)) for row in rows}
    return {name: _summarise(game, solution, plays[name], scored[name], by_row, scorer.proved) for name in plays}


def _players_in(game: Game, source: Transcripts | Player, by: Sequence[str] | None) -> Mapping[str, Any]:
    """Return a source's players by name, each as a function, the name of a built-in one, or its games."""
    if callable(source):
        return {getattr(source, "__name__", "player"): source}
    if isinstance(source, str) and _names_a_player(source):
        return {find_player(source): find_player(source)}
    unnamed = Path(source).name if isinstance(source, str | os.PathLike) else "player"
    return {name or unnamed: plays for name, plays in replay(game, source, by).items()}


def _names_a_player(text: str) -> bool:
    """Return whether `text` is meant as a player: it is no file, and is a player's name or a bare word."""
    bare_word = text.replace("-", "").replace("_", "").isalnum() and len(text) < 100
    return bool(bare_word or find_name(text, PLAYERS)) and not Path(text).is_file()


def _summarise(
    game: Game,
    solution: Solution,
    plays: list[Play],
    scored: list[ScoredGame],
    by_row: dict[int, ScoredGame],
    proved: bool,
) -> GapReport:
    rows = [play.row for play in plays]
    oracle_games = [by_row[row] for row in rows]
    costs = np.array([each.cost for each in scored])
    excess = costs - [each.cost for each in oracle_games]

    every_target = len(set(rows)) == len(game.opening.rows)
    shares = np.full(len(rows), 1 / len(rows))
    method: Method
    interval: tuple[float, float] | None = None
    if every_target:
        shares = game.problem.weights_of(np.array(rows)) / np.bincount(rows)[rows] / game.opening.mass
        method, gap, half_width = "every target", _tidy(fsum(shares * costs) - solution.expected_cost), 0.0
        if not plays_by_rule(plays):
            # Either variance is at least that of replaying one target, which is the only chance left.
            spread = min(costs.std(ddof=1), excess.std(ddof=1))
            half_width = margin(float(spread * np.linalg.norm(shares)), len(rows))
        # No player beats a proved optimum in the long run, though one lucky set of games can.
        interval = max(gap - half_width, min(gap, 0.0) if solution.optimal else -np.inf), gap + half_width
    elif proved:
        regrets = np.array([each.regret for each in scored])
        method, gap = "regret", _tidy(regrets.mean())
        if len(rows) > 1:
            interval = regret_interval(regrets, solution.expected_cost / (solution.expected_questions or 1))
    else:
        method, gap = "mean", _tidy(excess.mean())
        interval = mean_interval(excess) if len(rows) > 1 else None

    turns = max(len(each.questions) for each in (*scored, *oracle_games))
    return GapReport(
        gap=gap,
        interval=interval,
        method=method,
        mean_questions=_tidy(fsum(shares * [len(play.turns) for play in plays])),
        mean_cost=_tidy(fsum(shares * costs)),
        optimum=solution.expected_cost,
        optimal=solution.optimal,
        lower_bound=solution.lower_bound,
        entropy_curve=_entropy_curve(game, scored, shares, turns),
        oracle_entropy_curve=_entropy_curve(game, oracle_games, shares, turns),
        notes=_notes(game, solution, scored, gap, every_target, proved),
        scope=solution.scope,
        games=scored,
    )


def _tidy(figure: float) -> float:
    """Return `figure` without the rounding error that would show optimal play as a gap of -1e-16."""
    return round(float(figure), 12) + 0.0


def _entropy_curve(game: Game, scored: Sequence[ScoredGame], shares: Floats, turns: int) -> list[float]:
    """Return the mean entropy after each number of questions. A game that has ended keeps its last."""
    changes = [game.opening.entropy_bits] + [0.0] * turns
    for each, share in zip(scored, shares.tolist(), strict=True):
        before = game.opening.entropy_bits
        for turn, question in enumerate(each.questions, 1):
            changes[turn] += share * (question.entropy_bits - before)
            before = question.entropy_bits
    return [max(0.0, round(bits, 9)) for bits in np.cumsum(changes).tolist()]


def _notes(
    game: Game, solution: Solution, scored: list[ScoredGame], gap: float, every_target: bool, proved: bool
) -> list[str]:
    notes = []
    if not solution.optimal:
        notes.append(
            f"The optimum is not proved ({solution.stopped_by}). The gap is against the best tree found, so the true "
            f"gap may be up to {solution.expected_cost - solution.lower_bound:.3f} larger, and there are no regrets."
        )
    elif not proved:
        notes.append("Some regrets could not be proved within the limits, and are left empty.")
    if unfinished := sum(not each.finished for each in scored):
        notes.append(
            f"Unfinished games: {unfinished:,} of {len(scored):,}. Each is charged what the oracle would still need, "
            "so the player's own gap is at least this large."
        )
    if every_target:
        if gap < 0 and solution.optimal:
            notes.append("These games beat the optimum, which takes luck or a player that can see the target.")
    elif strays_from_prior(game, [each.row for each in scored]):
        notes.append(
            "These targets do not follow the prior, so the figure describes them alone and is a biased estimate "
            "of the planning gap. Draw targets at random, or play every one."
        )
    else:
        notes.append(
            "The games cover only some targets. The estimate assumes that they were drawn at random from the prior."
        )
    return notes
