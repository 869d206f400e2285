"""Every task under every arm, by every player."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product, zip_longest
from random import Random

from pydantic import ValidationError

from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.models import FunctionCall, FunctionResult, Model, Reply, Request
from worthasking.models.messages import closed_object, json_objects
from worthasking.prompts import render_prompt
from worthasking.runs import Run
from worthasking.studies.clarify.episode import ARMS, ClarifyEpisode
from worthasking.studies.clarify.generated import generate_tasks
from worthasking.studies.clarify.scores import compare_arms, leaderboard
from worthasking.studies.clarify.scripted import HABITS, scripted_reply
from worthasking.studies.clarify.tasks import MAX_TASKS, ClarifyTask, Json, as_text, read_tasks
from worthasking.studies.clarify.user import Reading

DEFAULT_GENERATED = 72
MAX_REPEATS = 100

_SCORED_AS_ZERO = ("cut_off", "refused", "empty", "unusable")


class ClarifyBenchmark:
    """The benchmark. Pass `play` a `Run` of kind "clarify" with these `settings`. With no model, stand-ins play.

    The options are those of `worthasking bench clarify`. A `user_model` must also be among the run's models.
    """

    def __init__(
        self,
        task_file: StrPath | None = None,
        *,
        generate: int | None = None,
        seed: int = 0,
        tasks: int | None = None,
        repeats: int = 1,
        arms: Sequence[str] = (),
        user_model: Model | None = None,
        tools_in_prompt: bool = False,
    ) -> None:
        self._tools_in_prompt, self._repeats, self._user_model = tools_in_prompt, repeats, user_model
        self._suite, self._is_built_in = read_tasks(task_file), task_file is None
        self._arms = list(dict.fromkeys(arms or ARMS))
        if unknown := [arm for arm in self._arms if arm not in ARMS]:
            raise unknown_name("arm", unknown[0], ARMS)
        if not 1 <= repeats <= MAX_REPEATS:
            raise InputError(f"Cannot make {repeats:,} repeats. Ask for 1 to {MAX_REPEATS}.")
        generate = DEFAULT_GENERATED * bool(self._suite.tables) if generate is None else generate
        if not 0 <= generate <= MAX_TASKS * bool(self._suite.tables):
            raise InputError(f"Cannot generate {generate:,} tasks. Give 0 to {MAX_TASKS:,}, and [[tables]] to draw on.")
        generated = generate_tasks(self._suite.tables, generate, seed)
        if not (every := [*self._suite.tasks, *generated]):
            raise InputError("There is no task to play. Add [[tasks]] to the file, or generate some from [[tables]].")
        if tasks is not None and not 1 <= tasks <= len(every):
            raise InputError(f"Cannot play {tasks:,} tasks. Give 1 to {len(every):,}.")
        self._tasks = every if tasks is None else _in_turn_by_kind(self._suite.tasks, generated)[:tasks]
        self.settings = {
            "digest": hashlib.sha256(self._suite.model_dump_json().encode()).hexdigest()[:16],
            "generated": generate,
            "seed": seed,
            "tasks": len(self._tasks),
            "repeats": repeats,
            "arms": self._arms,
            "user_model": user_model and user_model.label,
            "tools_in_prompt": tools_in_prompt,
        }
        self._forecast: set[tuple[Model, int, str]] = set()

    async def play(self, run: Run) -> Json:
        models = [model for model in run.models if model is not self._user_model]
        players: Sequence[Model | str] = models or list(HABITS)
        await self._check_user_model(run)
        # Task by task, so that a run which stops early has whole tasks to compare on.
        order = list(product(range(self._repeats), range(len(self._tasks)), players, self._arms))
        run.total_steps = len(order)
        records: dict[Model | str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
        played = await asyncio.gather(*(self._play_episode(run, *each) for each in order))
        for (*_, player, arm), record in zip(order, played, strict=True):
            records[player][arm].append(record)
        if not (run.dry_run or any(record["is_scored"] for record in played)):
            run.stop("failures", "Every episode met a call with no answer, so nothing was scored.")
        names = {each: each.label if isinstance(each, Model) else f"{each} (scripted)" for each in players}
        return {
            "subject": f"{len(self._tasks)} tasks",
            "simulated": not models,
            "built_in_tasks": self._is_built_in,
            "arms": {arm: ARMS[arm] for arm in self._arms},
            "tasks": [{"kind": x.kind, "fewest_questions": len(x.needed), **x.model_dump()} for x in self._tasks],
            "leaderboard": leaderboard({names[player]: records[player][self._arms[0]] for player in players}),
            "players": [
                {"name": names[player], "habit": HABITS.get(str(player)), "arms": compare_arms(records[player])}
                for player in players
            ],
        }

    async def _check_user_model(self, run: Run) -> None:
        """A weak model finds a question in any text, which would let nonsense score as well as asking."""
        if not (model := self._user_model):
            return
        user = ClarifyEpisode(self._suite, max(self._tasks, key=lambda task: len(task.needed)), "alone").user
        reply = await run.call(model, user.reading_request("banana"))
        if any(each.get("asks_for") or each.get("act") == "choose" for each in json_objects(reply.text)):
            raise InputError(f'{model.label} takes "banana" for a question. Choose a stronger --user-model, or none.')

    async def _play_episode(self, run: Run, repeat: int, index: int, player: Model | str, arm: str) -> Json:
        episode = ClarifyEpisode(self._suite, task := self._tasks[index], arm)
        priority = -(repeat * len(self._tasks) + index)

        async def answer(request: Request) -> Reply:
            if isinstance(player, str):
                return scripted_reply(player, episode, request)
            request = _without_tool_calling(request) if self._tools_in_prompt else request
            reply = await run.call(player, request, repeat, priority=priority, zero_if=_SCORED_AS_ZERO)
            # The forecast is for a careful model, whose calls all arms with one system prompt share.
            if run.dry_run and not reply.arrived and (key := (player, priority, request.system)) not in self._forecast:
                self._forecast.add(key)
                self._expect_rest(run, episode, player, request)
            return _with_call_read(reply) if self._tools_in_prompt else reply

        async def read(message: str) -> Reading | None:
            if not self._user_model:
                return episode.user.read(message)
            reply = await run.call(self._user_model, episode.user.reading_request(message), priority=priority)
            with suppress(ValidationError):
                return Reading.model_validate([{}, *json_objects(reply.text)][-1])
            return None

        record = await episode.play(answer, read)
        run.advance()
        return {"task": task.name, "kind": task.kind, "repeat": repeat + 1, **record}

    def _expect_rest(self, run: Run, episode: ClarifyEpisode, player: Model, request: Request) -> None:
        task, is_unmet = episode.task, episode.task.kind == "cannot be met"
        questions = len(set(task.needed) - episode.user.told)
        look_ups = not episode.look_ups and bool(task.findable or is_unmet)
        listings = "".join(as_text(tool.rows) for tool in episode.tools.values() if look_ups and not tool.parameters)
        run.expect(player, replace(request, system=request.system + listings), questions + look_ups)
        if self._user_model:
            run.expect(self._user_model, episode.user.reading_request(task.request), questions + is_unmet)


def _without_tool_calling(request: Request) -> Request:
    def as_words(turn: str | Reply | Sequence[FunctionResult]) -> str:
        if isinstance(turn, Reply):
            return as_text({"tool": turn.tool_calls[0].name, "arguments": turn.tool_calls[0].arguments})
        return turn if isinstance(turn, str) else f"Result of {turn[0].call.name}: {turn[0].text}"

    forms = [{"tool": {"const": tool["name"]}, "arguments": tool["parameters"]} for tool in request.tools]
    forms.append({"message": {"type": "string"}})
    choices = [closed_object(**form) for form in forms]
    system = render_prompt("clarify/tools_in_prompt", system=request.system, tools=map(as_text, request.tools))
    return replace(
        request, turns=list(map(as_words, request.turns)), system=system, schema={"anyOf": choices}, tools=()
    )


def _with_call_read(reply: Reply) -> Reply:
    said = [{}, *json_objects(reply.text)][-1]
    if "tool" in said:
        return replace(reply, text="", tool_calls=(FunctionCall("", str(said["tool"]), said.get("arguments", {})),))
    return replace(reply, text=as_text(said.get("message") or reply.text))


def _in_turn_by_kind(written: Sequence[ClarifyTask], generated: Sequence[ClarifyTask]) -> list[ClarifyTask]:
    by_kind = defaultdict(list)
    for task in (*Random(0).sample(written, len(written)), *generated):
        by_kind[task.kind].append(task)
    return [task for task in chain(*zip_longest(*by_kind.values())) if task]
