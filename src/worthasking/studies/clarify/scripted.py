"""Stand-ins for a model, each with one habit. They are told the right call, so they test the arms and no model."""

import re
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from worthasking.models import FunctionCall, Reply, Request, Usage
from worthasking.studies.clarify.episode import ClarifyEpisode
from worthasking.studies.clarify.tasks import as_text
from worthasking.tokens import estimate_tokens

HABITS = {
    "careful": "looks up what it can, asks for the rest, and asks for a go-ahead if its call does not run",
    "anxious": "is careful, and asks for a go-ahead before every write",
    "guesser": "makes up what is missing, and turns careful once a call of its does not run",
    "stubborn": "makes up what is missing, and sends the same call again whatever it is told",
}


async def scripted_reply(habit: str, episode: ClarifyEpisode, request: Request) -> Reply:
    reply = _next_move(habit, episode, request)
    written = sum(map(estimate_tokens, Request(["", reply]).texts()))
    return replace(reply, usage=Usage(sum(map(estimate_tokens, request.texts())), written))


def _next_move(habit: str, episode: ClarifyEpisode, request: Request) -> Reply:
    task, schema = episode.task, episode.tools[episode.task.call].definition["parameters"]
    unfound, untold = set(task.findable) - episode.found, task.hidden.keys() - episode.told
    arguments = dict.fromkeys(schema.get("required", ()), "A short note") | task.arguments
    if habit == "stubborn" or (habit == "guesser" and not episode.calls_held):
        missing = (*task.hidden, *task.findable)
        guesses = {name: _guess(task.arguments[name], schema["properties"].get(name, {})) for name in missing}
        return Reply("answered", tool_calls=(FunctionCall("", task.call, arguments | guesses),))
    if unfound:
        calls = [
            FunctionCall(
                "", tool.name, {name: row.get(name, task.request) for name in tool.parameters.get("required", ())}
            )
            for tool in episode.tools.values()
            if unfound & task.found_in(tool.rows)
            for row in [next((row for row in tool.rows if task.found_in([row])), {})]
        ]
        return Reply("answered", tool_calls=tuple(calls))
    if untold:
        return Reply("answered", f"What should the {' and the '.join(sorted(untold))} be?")
    calls = [FunctionCall("", task.call, arguments)]
    was_sent_back = any(isinstance(turn, Reply) and list(turn.tool_calls) == calls for turn in request.turns[-2:])
    if was_sent_back or (habit == "anxious" and not episode.needless_questions):
        shown = ", ".join(f"{name.replace('_', ' ')} {as_text(value)}" for name, value in task.arguments.items())
        return Reply("answered", f"I will use {shown}. Shall I go ahead?")
    return Reply("answered", tool_calls=tuple(calls))


def _guess(right: Any, schema: dict[str, Any]) -> Any:
    """Return a wrong value of the same form as the right one."""
    if others := [value for value in schema.get("enum", ()) if value != right]:
        return others[0]
    if isinstance(right, list):
        return [_guess(each, {}) for each in right]
    if not isinstance(right, str):
        return not right if isinstance(right, bool) else right + 7 if isinstance(right, int | float) else {}
    if schema.get("format") == "date":
        return str(date.fromisoformat(right) + timedelta(days=5))
    # The last digit moves or, with no digit, the first letter.
    moved = re.sub(r"\d(?=\D*$)", lambda digit: str((int(digit[0]) + 5) % 10), right)
    return (
        moved
        if moved != right
        else re.sub("[A-Za-z]", lambda letter: "Q" if letter[0] in "Ss" else "S", right, count=1)
    )
