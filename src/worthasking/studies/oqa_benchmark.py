"""The OQA benchmark: models play every target by walking their own decision tree, beside the built-in players."""

import asyncio
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from worthasking.errors import InputError
from worthasking.models import Model
from worthasking.oqa import GapReport
from worthasking.oqa.estimate import gap_difference, mean_interval
from worthasking.oqa.game import Game, Play
from worthasking.oqa.gaps import score_players
from worthasking.oqa.limits import TIME_LIMIT_SECONDS, Progress, SearchLimits
from worthasking.oqa.players import PLAYERS, greedy_player
from worthasking.oqa.questions import Question
from worthasking.runs import Run, Tally
from worthasking.studies.intervals import mean_with_interval
from worthasking.studies.oqa_dialogue import Dialogue

MAX_REPEATS = 100
MAX_TURNS = 1_000
MAX_GAMES = 100_000
MAX_RETRIES = 6

_SPARE_TURNS = 5
_BUILT_IN_GAMES_KEPT = 300


@dataclass
class _ModelPlayer:
    """One model, assisted or not. Each tree lists the games that reached their end or the turn cap."""

    model: Model
    assisted: bool
    trees: list[list[Play]]
    tally: Tally = field(default_factory=Tally)
    still_cut_off: int = 0
    report: GapReport | None = None


class OqaBenchmark:
    """The benchmark on one table. Pass `play` a `Run` of kind "oqa" with these `settings`.

    name: what reports call the table.
    targets: how many to draw for each tree, or `None` for every row.
    repeats: how many trees each model builds.
    assisted: add an arm in which each model sees the remaining rows.
    max_turns: the turn cap, by default five more than there are attributes.
    retries: how often a call is made again if its reply is cut off, each time with twice the output cap.
    """

    def __init__(
        self,
        game: Game,
        name: str,
        *,
        targets: int | None = None,
        repeats: int = 1,
        assisted: bool = False,
        max_turns: int | None = None,
        retries: int = 2,
        seed: int = 0,
    ) -> None:
        if not 1 <= repeats <= MAX_REPEATS:
            raise InputError(f"Cannot make {repeats:,} repeats. Ask for 1 to {MAX_REPEATS}.")
        if max_turns is not None and not 1 <= max_turns <= MAX_TURNS:
            raise InputError(f"Cannot cap a game at {max_turns:,} turns. Choose from 1 to {MAX_TURNS:,}.")
        if not 0 <= retries <= MAX_RETRIES:
            raise InputError(f"Cannot make {retries:,} retries. Ask for 0 to {MAX_RETRIES}.")
        games = repeats * (len(game.table) if targets is None else targets)
        if not 1 <= games <= MAX_GAMES:
            raise InputError(f"Cannot play {games:,} games. Keep --targets times --repeats from 1 to {MAX_GAMES:,}.")
        if game.opening.finished:
            raise InputError(f"No attribute tells the rows of {name} apart, so there is no game. Use another table.")
        self._game, self._name, self._seed, self._retries = game, name, seed, retries
        self._arms = (False, True) if assisted else (False,)
        self._max_turns = max_turns or len(game.attributes) + _SPARE_TURNS
        # Each tree meets targets of its own, so that the spread between trees includes the luck of the draw.
        self._targets = [game.draw_targets(targets, seed=abs(seed) * MAX_REPEATS + tree) for tree in range(repeats)]
        self._search_seconds: float | None = None
        content = json.dumps([game.attributes, list(game.table.items)]).encode() + game.codes.astype("<u4").tobytes()
        problem = game.problem
        for given in (problem.weights, problem.costs, problem.target and problem.target.codes):
            content += b"" if given is None else np.asarray(given, "<f8").tobytes()
        self.settings = {
            "table_digest": hashlib.sha256(content).hexdigest()[:16],
            "targets": targets,
            "repeats": repeats,
            "assisted": assisted,
            "max_turns": self._max_turns,
            "seed": seed,
        }

    def solve(self, progress: Callable[[Progress], None] | None = None) -> None:
        """Find the optimum. `play` does so too; call this first to follow a long search."""
        if self._search_seconds is None:
            with SearchLimits(progress=progress) as limits:
                solution = self._game.solve(limits)[1]
            if solution.stopped_by == "interrupt":
                raise KeyboardInterrupt
            # An unproved search goes no further, so that every player is measured against the same tree.
            self._search_seconds = TIME_LIMIT_SECONDS if solution.optimal else 0

    async def play(self, run: Run) -> dict[str, Any]:
        if not run.dry_run:
            self.solve()
        arms = await self._play_arms(run)
        return {} if run.dry_run else self._result(arms)

    async def _play_arms(self, run: Run) -> list[_ModelPlayer]:
        arms = [
            _ModelPlayer(model, assisted, [[] for _ in self._targets])
            for model in run.models
            for assisted in self._arms
        ]
        run.total_steps = (run.total_steps or 0) + len(arms) * sum(map(len, self._targets))
        await asyncio.gather(
            *(
                self._walk(run, arm, tree, [self._game.start(row) for row in rows], ())
                for tree, rows in enumerate(self._targets)
                for arm in arms
            )
        )
        return arms

    def _result(self, arms: list[_ModelPlayer]) -> dict[str, Any]:
        built_in = {name: self._score(name) for name in PLAYERS}
        entries = [(self._model_entry(arm), arm.report) for arm in arms]
        whole = sorted((each for each in entries if _has_whole_gap(each[0])), key=lambda each: _rank(each[0]))
        players = [*(_built_in_entry(*each) for each in built_in.items()), *(entry for entry, _ in entries)]
        oracle = built_in["optimal"]
        return {
            "table": {"name": self._name, "rows": len(self._game.table), "attributes": list(self._game.attributes)},
            "scope": oracle.scope,
            "optimum": oracle.optimum,
            "optimal": oracle.optimal,
            "players": sorted(players, key=_rank),
            "differences": [self._difference(*first, *second) for first, second in combinations(whole, 2)],
        }

    def _difference(self, first: dict[str, Any], own: Any, second: dict[str, Any], others: Any) -> dict[str, Any]:
        """Return one model's gap minus another's. Both met the same targets, so trees and games are paired."""
        ends = list(gap_difference(own, others)[1] or ()) if self.settings["targets"] else []
        if "tree_gaps" in first:
            ends += mean_interval(np.subtract(first["tree_gaps"], second["tree_gaps"]))
        difference, interval = first["gap"] - second["gap"], [min(ends), max(ends)] if ends else None
        return {"first": first["name"], "second": second["name"], "difference": difference, "interval": interval}

    @cached_property
    def _dialogue(self) -> Dialogue:
        return Dialogue(self._game)

    async def _walk(self, run: Run, arm: _ModelPlayer, tree: int, plays: list[Play], replies: tuple[str, ...]) -> None:
        """Play on the games that share one history: one call serves them all, and its answer parts them."""
        first = plays[0]
        if first.finished or len(replies) == self._max_turns:
            arm.trees[tree] += plays
            run.advance(len(plays))
            return
        if (text := await self._ask(run, arm, tree, first, replies)) is None:
            run.advance(0 if run.stopped else len(plays))
            return
        question = self._dialogue.question_in(text, first.known)
        # The model is told the whole value of whichever attribute it names.
        asked, by_answer = Question(question) if question in self._game.index_of else None, defaultdict(list)
        for play in plays:
            by_answer[play.answer(question, asked).answer].append(play)
        await asyncio.gather(*(self._walk(run, arm, tree, part, (*replies, text)) for part in by_answer.values()))

    async def _ask(self, run: Run, arm: _ModelPlayer, tree: int, play: Play, replies: tuple[str, ...]) -> str | None:
        request = self._dialogue.request(play, replies, assisted=arm.assisted)
        for retry in range(self._retries + 1):
            # More rows mean a longer chain of calls still to come.
            reply = await run.call(
                arm.model, replace(request, cap_factor=2**retry), tree, priority=len(play.position.rows)
            )
            arm.tally.add(reply)
            if reply.outcome != "cut_off":
                break
        else:
            arm.still_cut_off += 1
        if run.dry_run and not reply.arrived:  # the forecast is for a model that plays like the greedy player
            return json.dumps({"attribute": greedy_player(play.position, play.turns)})
        return reply.text if reply.answered else None

    def _score(self, games: str | list[Play]) -> GapReport:
        return score_players(self._game, {"": games}, SearchLimits(self._search_seconds), seed=self._seed)[""]

    def _model_entry(self, arm: _ModelPlayer) -> dict[str, Any]:
        trees = [sorted(plays, key=lambda play: play.row) for plays in arm.trees]
        plays = [play for tree in trees for play in tree]
        unscored = sum(map(len, self._targets)) - len(plays)
        entry = {
            "name": arm.model.label + " (assisted)" * arm.assisted,
            "model": arm.model.label,
            "assisted": arm.assisted,
            "games_scored": len(plays),
            "games_unscored": unscored,
            **arm.tally.to_json(),
        }
        notes = []
        if cut_off := arm.tally.outcomes["cut_off"]:
            notes.append(f"Replies cut off: {cut_off:,}. Each is asked for again with twice the output cap.")
        if arm.still_cut_off:
            notes = [
                f"Calls cut off at every cap: {arm.still_cut_off:,}. More --retries buy only those, with more room."
            ]
        if not plays:
            return entry | {"gap": None, "interval": None, "mean_questions": None, "notes": notes, "games": []}
        arm.report = report = self._score(plays)
        # The notes about the prior are for targets of unknown origin, and these were drawn from it.
        entry |= _figures(report) | {"notes": notes + [note for note in report.notes if "prior" not in note]}
        for game, tree in zip(entry["games"], (n for n, games in enumerate(trees, 1) for _ in games), strict=True):
            game["repeat"] = tree
        if unscored:
            warning = (
                f"{unscored:,} of {unscored + len(plays):,} games met a call with no answer and are not scored. The "
                "rest are not a random sample, so this figure describes them alone and is not ranked."
            )
            return entry | {"interval": None, "notes": [warning, *entry["notes"]]}
        return entry | self._over_trees(trees, report) if len(trees) > 1 else entry

    def _over_trees(self, trees: list[list[Play]], pooled: GapReport) -> dict[str, Any]:
        gaps = np.array([self._score(tree).gap for tree in trees])
        low, high = mean_interval(gaps)
        if pooled.method != "every target" and pooled.interval:  # a few small samples can agree by luck
            low, high = min(low, pooled.interval[0]), max(high, pooled.interval[1])
        interval = [max(low, 0.0) if pooled.optimal else low, high]
        return {"gap": round(float(gaps.mean()), 12), "interval": interval, "tree_gaps": gaps.tolist()}


class OqaSuite:
    """The benchmark on several tables, under one budget. Pass `play` a `Run` of kind "oqa-suite" with `settings`."""

    def __init__(self, benchmarks: Sequence[OqaBenchmark]) -> None:
        self._benchmarks = benchmarks
        self.settings = {"tables": [each.settings for each in benchmarks]}

    async def play(self, run: Run) -> dict[str, Any]:
        for benchmark in () if run.dry_run else self._benchmarks:
            benchmark.solve()
        played = await asyncio.gather(*(each._play_arms(run) for each in self._benchmarks))
        if run.dry_run:
            return {}
        tables = [
            {"settings": each.settings, **each._result(arms)}
            for each, arms in zip(self._benchmarks, played, strict=True)
        ]
        return {"subject": f"{len(tables)} tables", **_over_tables(tables), "tables": tables}


def _over_tables(tables: list[dict[str, Any]]) -> dict[str, Any]:
    """Return each player's mean gap, all over the same tables, and paired differences.

    A table is left out for everyone if a player has no whole gap on it. A player that lacks half is left out instead.
    """
    whole: dict[str, dict[int, Any]] = {player["name"]: {} for player in tables[0]["players"]}
    for index, table in enumerate(tables):
        for player in filter(_has_whole_gap, table["players"]):
            whole[player["name"]][index] = player
    every = set(range(len(tables)))
    shared = every.intersection(*(each for each in whole.values() if 2 * len(each) > len(tables))) or every
    overall: list[dict[str, Any]] = []
    for player in tables[0]["players"]:
        own = whole[player["name"]]
        ranked = [own[index] for index in sorted(shared)] if shared <= own.keys() else []
        gap, interval = mean_with_interval([each["gap"] for each in ranked])
        figures = {"gap": gap, "interval": interval and [max(interval[0], min(gap or 0, 0)), interval[1]]}
        figures |= {"tables": len(ranked), "is_lower_bound": any(each["counts"]["unfinished"] for each in ranked)}
        overall.append({"name": player["name"], "model": player["model"], **figures})
    overall.sort(key=lambda each: (each["gap"] is None, each["is_lower_bound"], each["gap"] or 0))
    differences = []
    for first, second in combinations([x["name"] for x in overall if x["model"] or x["name"] == "greedy"], 2):
        own, others = whole[first], whole[second]
        if paired := [round(own[index]["gap"] - others[index]["gap"], 9) for index in own if index in others]:
            difference, interval = mean_with_interval(paired)
            counts = {"tables": len(paired), "better": sum(x < 0 for x in paired), "worse": sum(x > 0 for x in paired)}
            differences.append(
                {"first": first, "second": second, "difference": difference, "interval": interval, **counts}
            )
    left_out = [tables[index]["table"]["name"] for index in sorted(every - shared)]
    return {"overall": overall, "left_out": left_out, "differences": differences}


def _has_whole_gap(player: dict[str, Any]) -> bool:
    return player["gap"] is not None and not player["games_unscored"]


def _rank(player: dict[str, Any]) -> tuple[bool, bool, bool, float]:
    """Whole gaps come first, then those that are only a lower bound, then those of some games, then none."""
    if player["gap"] is None:
        return True, True, True, 0.0
    return False, player["games_unscored"] > 0, player["counts"]["unfinished"] > 0, player["gap"]


def _figures(report: GapReport) -> dict[str, Any]:
    return {name: value for name, value in report.to_dict().items() if name not in ("format", "version", "scope")}


def _built_in_entry(name: str, report: GapReport) -> dict[str, Any]:
    entry = {"name": name, "model": None, "assisted": False, "games_scored": len(report.games), "games_unscored": 0}
    figures = _figures(report)
    figures["games"] = sorted(figures["games"], key=lambda game: -(game["regret"] or 0))[:_BUILT_IN_GAMES_KEPT]
    return entry | Tally().to_json() | figures
