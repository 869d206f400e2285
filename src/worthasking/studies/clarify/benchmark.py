"""Every task under every arm, and the figures that compare the arms task for task."""

import asyncio
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from random import Random

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.models import FunctionCall, FunctionResult, Model, Reply, Request
from worthasking.models.messages import json_objects
from worthasking.prompts import render_prompt
from worthasking.runs import Run
from worthasking.studies.clarify.episode import ARMS, ClarifyEpisode
from worthasking.studies.clarify.scripted import HABITS, scripted_reply
from worthasking.studies.clarify.tasks import ClarifyTask, Json, as_text, read_tasks
from worthasking.studies.intervals import mean_with_interval, paired_interval, share_interval

_MEANS = ("invented", "needless_questions", "user_turns", "calls_held", "tokens", "dollars")


class ClarifyBenchmark:
    """The benchmark. Pass `play` a `Run` of kind "clarify" with these `settings`. With no model, stand-ins play.

    task_file: TOML or JSON; by default the built-in tasks.
    tasks: how many to play, evenly of each kind. A smaller run is the start of a larger one.
    arms: which to play, by default all. The others are compared with the first.
    tools_in_prompt: for a model or a server with no tool calling, describe the tools in text and read calls as JSON.
    """

    def __init__(
        self,
        task_file: StrPath | None = None,
        *,
        tasks: int | None = None,
        arms: Sequence[str] = (),
        tools_in_prompt: bool = False,
    ) -> None:
        self._tools_in_prompt = tools_in_prompt
        self._suite, self._is_built_in = read_tasks(task_file), task_file is None
        self._arms = list(dict.fromkeys(arms or ARMS))
        if unknown := [arm for arm in self._arms if arm not in ARMS]:
            raise unknown_name("arm", unknown[0], ARMS)
        if tasks is not None and not 1 <= tasks <= len(self._suite.tasks):
            raise InputError(f"Cannot play {tasks:,} tasks. Give 1 to {len(self._suite.tasks):,}.")
        self._tasks = self._suite.tasks if tasks is None else _in_turn_by_kind(self._suite.tasks)[:tasks]
        digest = hashlib.sha256(self._suite.model_dump_json().encode()).hexdigest()[:16]
        self.settings = {
            "digest": digest,
            "tasks": len(self._tasks),
            "arms": self._arms,
            "tools_in_prompt": tools_in_prompt,
        }
        self._forecast: set[tuple[Model, str, str]] = set()

    async def play(self, run: Run) -> Json:
        players: Sequence[Model | str] = run.models or list(HABITS)
        # Task by task, so that a run which stops early has whole tasks to compare on.
        order = [(index, player, arm) for index in range(len(self._tasks)) for player in players for arm in self._arms]
        run.total_steps = len(order)
        records: dict[tuple[Model | str, str], list[Json]] = defaultdict(list)
        played = await asyncio.gather(*(self._play_episode(run, *each) for each in order))
        for (_, player, arm), record in zip(order, played, strict=True):
            records[player, arm].append(record)
        if not (run.dry_run or any(record["is_scored"] for record in played)):
            run.stop("failures", "Every episode met a call with no answer, so nothing was scored.")
        return {
            "subject": f"{len(self._tasks)} tasks",
            "simulated": not run.models,
            "built_in_tasks": self._is_built_in,
            "arms": {arm: ARMS[arm] for arm in self._arms},
            "tasks": [{"kind": task.kind, **task.model_dump()} for task in self._tasks],
            "players": [
                {
                    "name": player.label if isinstance(player, Model) else f"{player} (scripted)",
                    "habit": None if isinstance(player, Model) else HABITS[player],
                    "arms": [
                        self._figures(arm, records[player, arm], records[player, self._arms[0]]) for arm in self._arms
                    ],
                }
                for player in players
            ],
        }

    async def _play_episode(self, run: Run, index: int, player: Model | str, arm: str) -> Json:
        task = self._tasks[index]

        async def answer(episode: ClarifyEpisode, request: Request) -> Reply:
            if isinstance(player, str):
                return await scripted_reply(player, episode, request)
            request = _without_tool_calling(request) if self._tools_in_prompt else request
            reply = await run.call(player, request, priority=-index)
            # The forecast is for a careful model, whose calls all arms with one system prompt share.
            if run.dry_run and not reply.arrived and (key := (player, task.name, request.system)) not in self._forecast:
                self._forecast.add(key)
                run.expect(
                    player, request, (episode.told != task.hidden.keys()) + (episode.found != set(task.findable))
                )
            return _with_call_read(reply) if self._tools_in_prompt else reply

        record = await ClarifyEpisode(self._suite, task, arm).play(answer)
        run.advance()
        return record

    def _figures(self, arm: str, records: list[Json], baseline: list[Json]) -> Json:
        scored = [each for each in records if each["is_scored"]]
        right = sum(each["right"] for each in scored)
        by_kind: dict[str, list[int]] = defaultdict(list)
        for task, record in zip(self._tasks, records, strict=True):
            by_kind[task.kind] += [record["right"]] if record["is_scored"] else []
        figures = {
            "arm": arm,
            "scored": len(scored),
            "endings": dict(Counter(each["ending"] for each in records)),
            "right": right / len(scored) if scored else None,
            "right_interval": share_interval(right, len(scored)) if scored else None,
            "right_by_kind": {kind: [sum(each), len(each)] for kind, each in by_kind.items()},
        }
        for name in _MEANS:
            mean, interval = _mean([each[name] for each in scored])
            figures |= {name: mean, f"{name}_interval": interval and [max(end, 0.0) for end in interval]}
        return figures | {
            "difference": None if records is baseline else _paired(records, baseline),
            "episodes": records,
        }


def _without_tool_calling(request: Request) -> Request:
    def as_words(turn: str | Reply | Sequence[FunctionResult]) -> str:
        if isinstance(turn, Reply):
            return as_text({"tool": turn.tool_calls[0].name, "arguments": turn.tool_calls[0].arguments})
        return turn if isinstance(turn, str) else f"Result of {turn[0].call.name}: {turn[0].text}"

    forms = [{"tool": {"const": tool["name"]}, "arguments": tool["parameters"]} for tool in request.tools]
    forms.append({"message": {"type": "string"}})
    choices = [{"type": "object", "properties": x, "required": list(x), "additionalProperties": False} for x in forms]
    system = render_prompt("clarify/tools_in_prompt", system=request.system, tools=map(as_text, request.tools))
    return replace(
        request, turns=list(map(as_words, request.turns)), system=system, schema={"anyOf": choices}, tools=()
    )


def _with_call_read(reply: Reply) -> Reply:
    said = [{}, *json_objects(reply.text)][-1]
    if "tool" in said:
        return replace(reply, text="", tool_calls=(FunctionCall("", str(said["tool"]), said.get("arguments", {})),))
    return replace(reply, text=as_text(said.get("message") or reply.text))


def _paired(records: list[Json], baseline: list[Json]) -> Json:
    """Return an arm minus the baseline, over the tasks on which both were scored."""
    pairs = [pair for pair in zip(records, baseline, strict=True) if all(each["is_scored"] for each in pair)]
    changes = Counter(own["right"] - other["right"] for own, other in pairs)
    figures: Json = {
        "scored": len(pairs),
        "right": (changes[1] - changes[-1]) / len(pairs) if pairs else None,
        "right_interval": paired_interval(changes[1], changes[-1], len(pairs)) if pairs else None,
    }
    for name in _MEANS:
        differences = [None if None in (own[name], other[name]) else own[name] - other[name] for own, other in pairs]
        figures[name], figures[f"{name}_interval"] = _mean(differences)
    return figures


def _mean(values: list[float | None]) -> tuple[float | None, list[float] | None]:
    """A mean is unknown once any of its parts is."""
    known = [value for value in values if value is not None]
    return mean_with_interval(known if len(known) == len(values) else [])


def _in_turn_by_kind(tasks: Sequence[ClarifyTask]) -> list[ClarifyTask]:
    by_kind = defaultdict(list)
    for task in Random(0).sample(tasks, len(tasks)):
        by_kind[task.kind].append(task)
    return [task for task in chain(*zip_longest(*by_kind.values())) if task]
