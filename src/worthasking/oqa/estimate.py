"""From scored games to a planning gap, with its interval and what a reader must know of it."""

from collections.abc import Sequence
from itertools import pairwise
from math import fsum, hypot, log2, sqrt

import numpy as np

from worthasking.core.information import Floats, divergence_bits
from worthasking.oqa.game import Game, Play
from worthasking.oqa.scores import GapReport, Method, ScoredGame
from worthasking.oqa.solution import Solution

# The chance of saying that targets do not follow the prior when they do is below this.
_FALSE_ALARM = 0.01


def summarise(
    solution: Solution, plays: list[Play], scored: list[ScoredGame], by_row: dict[int, Play], proved: bool
) -> GapReport:
    """Return the gap of one player's games. `by_row` has the oracle's game on each of their targets."""
    game, rows = plays[0].game, [play.row for play in plays]
    oracle_games = [by_row[row] for row in rows]
    costs = np.array([each.cost for each in scored])
    excess = costs - [each.cost for each in oracle_games]

    every_target = len(set(rows)) == len(game.opening.rows)
    shares = np.full(len(rows), 1 / len(rows))
    method: Method
    interval: tuple[float, float] | None = None
    if every_target:
        shares = game.problem.weights_of(np.array(rows)) / np.bincount(rows)[rows] / game.opening.mass
        method, gap, half_width = "every target", tidy(fsum(shares * costs) - solution.expected_cost), 0.0
        if not _plays_by_rule(plays):
            # Either variance is at least that of replaying one target, which is the only chance left.
            spread = min(costs.std(ddof=1), excess.std(ddof=1))
            half_width = _margin(float(spread * np.linalg.norm(shares)), len(rows))
        # No player beats a proved optimum in the long run, though one lucky set of games can.
        interval = max(gap - half_width, min(gap, 0.0) if solution.optimal else -np.inf), gap + half_width
    elif proved:
        regrets = np.array([each.regret for each in scored])
        method, gap = "regret", tidy(regrets.mean())
        if len(rows) > 1:
            interval = _regret_interval(regrets, solution.expected_cost / (solution.expected_questions or 1))
    else:
        method, gap = "mean", tidy(excess.mean())
        interval = mean_interval(excess) if len(rows) > 1 else None

    turns = max(len(each.turns) for each in (*plays, *oracle_games))
    return GapReport(
        gap=gap,
        interval=interval,
        method=method,
        mean_questions=tidy(fsum(shares * [len(play.turns) for play in plays])),
        mean_cost=tidy(fsum(shares * costs)),
        optimum=solution.expected_cost,
        optimal=solution.optimal,
        lower_bound=solution.lower_bound,
        entropy_curve=_entropy_curve(plays, shares, turns),
        oracle_entropy_curve=_entropy_curve(oracle_games, shares, turns),
        notes=_notes(game, solution, scored, gap, every_target, proved),
        scope=solution.scope,
        games=scored,
    )


def tidy(figure: float) -> float:
    """Return `figure` without the rounding error that would show optimal play as a gap of -1e-16."""
    return round(float(figure), 12) + 0.0


def _entropy_curve(plays: Sequence[Play], shares: Floats, turns: int) -> list[float]:
    """Return the mean entropy after each number of questions. A game that has ended keeps its last."""
    changes = [plays[0].game.opening.entropy_bits] + [0.0] * turns
    for play, share in zip(plays, shares.tolist(), strict=True):
        for turn, (before, after) in enumerate(pairwise(play.positions), 1):
            changes[turn] += share * (after.entropy_bits - before.entropy_bits)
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
    if yes_or_no := sum(bool(question.values) for each in scored for question in each.questions):
        notes.append(f"Questions that got only a yes or no, where the oracle is told the whole value: {yes_or_no:,}.")
    if every_target:
        if gap < 0 and solution.optimal:
            notes.append("These games beat the optimum, which takes luck or a player that can see the target.")
    elif _strays_from_prior(game, [each.row for each in scored]):
        notes.append(
            "These targets do not follow the prior, so the figure describes them alone and is a biased estimate "
            "of the planning gap. Draw targets at random, or play every one."
        )
    else:
        notes.append(
            "The games cover only some targets. The estimate assumes that they were drawn at random from the prior."
        )
    return notes


def _margin(standard_error: float, games: int) -> float:
    """Return half the width of a 95% Student's t interval."""
    from scipy.special import stdtrit

    return float(stdtrit(games - 1, 0.975)) * standard_error


def mean_interval(samples: Floats) -> tuple[float, float]:
    half_width = _margin(float(samples.std(ddof=1)) / sqrt(len(samples)), len(samples))
    return float(samples.mean()) - half_width, float(samples.mean()) + half_width


def _regret_interval(regrets: Floats, typical_cost: float) -> tuple[float, float]:
    """Return a 95% interval for the mean regret.

    A good player's regret is mostly zero and now and then large, so a small sample often holds none of the large
    ones. The upper end therefore allows for one more game, a question worse than the worst that was seen.
    """
    low, _ = mean_interval(regrets)
    _, high = mean_interval(np.append(regrets, regrets.max() + typical_cost))
    return max(low, 0.0), high


def gap_difference(first: GapReport, second: GapReport) -> tuple[float, tuple[float, float] | None]:
    """Return the first gap minus the second, and a 95% interval if each gap has one.

    Games on the same sample of targets are paired, with room for one more game that either player loses by a question.
    Otherwise the two intervals are added in quadrature (Zou and Donner's MOVER).
    """
    difference = round(first.gap - second.gap, 12)
    if not (first.interval and second.interval):
        return difference, None
    own, others = (sorted(each.games, key=lambda game: game.row) for each in (first, second))
    if first.method == second.method != "every target" and [x.row for x in own] == [x.row for x in others]:
        measure = "regret" if first.method == "regret" else "cost"
        excess = [getattr(a, measure) - getattr(b, measure) for a, b in zip(own, others, strict=True)]
        question = first.mean_cost / (first.mean_questions or 1)
        return difference, mean_interval(np.append(excess, [difference - question, difference + question]))
    below = hypot(first.gap - first.interval[0], second.interval[1] - second.gap)
    above = hypot(first.interval[1] - first.gap, second.gap - second.interval[0])
    return difference, (difference - below, difference + above)


def _plays_by_rule(plays: Sequence[Play]) -> bool:
    """Return whether the same answers so far always led to the same question, or to stopping."""
    next_question: dict[int, object] = {}
    histories: dict[tuple[int, str | None], int] = {}
    for play in plays:
        history = 0
        for turn in play.turns:
            if next_question.setdefault(history, (turn.attribute, turn.values)) != (turn.attribute, turn.values):
                return False
            history = histories.setdefault((history, turn.answer), len(histories) + 1)
        if next_question.setdefault(history, False) is not False:
            return False
    return True


def _strays_from_prior(game: Game, rows: Sequence[int]) -> bool:
    """Return whether some row, or some answer, is the target's far more or less often than the prior allows.

    Each share is held to the Chernoff bound P ≤ 2^(−n · KL(seen ‖ expected)), with a Bonferroni correction.
    """
    possible, target = game.opening.rows, game.problem.target
    seen, expected = [], []
    for codes in (np.arange(len(game.table)), *game.codes, *([] if target is None else [target.codes])):
        expected.append(np.bincount(codes[possible], game.opening.probabilities))
        seen.append(np.bincount(codes[rows], minlength=len(expected[-1])) / len(rows))
    pairs = [np.stack([shares, 1 - shares], axis=-1) for shares in (np.concatenate(seen), np.concatenate(expected))]
    return bool(len(rows) * divergence_bits(*pairs).max() > log2(2 * len(pairs[0]) / _FALSE_ALARM))
