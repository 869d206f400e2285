"""One model on one task under one arm: the tool loop, the scripted user, and what came of it."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from worthasking.agents.loop import Toolbox
from worthasking.core.steps import Ask
from worthasking.errors import InputError, unknown_name
from worthasking.models import FunctionCall, FunctionResult, Reply, Request
from worthasking.prompts import render_prompt
from worthasking.runs import Tally
from worthasking.studies.clarify.tasks import ClarifyTask, ClarifyTasks, Json, as_text

ARMS = {
    "alone": "The model has the tools and nothing else.",
    "told": "The system prompt tells it never to guess, and to ask when only the user can know.",
    "confirm": "The user is shown every write before it runs, and never approves a wrong one.",
    "gate-return": "The gate returns each call that it doubts to the model.",
    "gate-ask": "The gate may also ask the user itself.",
}
MAX_MODEL_TURNS = 10
MAX_USER_TURNS = 4

_NOT_THAT = "No, that is not what I asked for: "
_LOOK_IT_UP = "I don't know that offhand. Please look it up."


class ClarifyEpisode:
    """One conversation. The scripted user takes any message that comes before the write for a question.

    told, found: the hidden arguments that the user has given, and the findable ones that a tool has shown the model.
    """

    def __init__(self, suite: ClarifyTasks, task: ClarifyTask, arm: str) -> None:
        self.task, self.arm, self.tools, self._today = task, arm, suite.tools_of(task), suite.today
        system = render_prompt("clarify/system", today=suite.today, ask_when_unsure=arm == "told")
        self.system = f"{system}\n{suite.instructions}".strip()
        self.told: set[str] = set()
        self.found: set[str] = set()
        self.user_turns = self.needless_questions = self.calls_held = 0
        self._turns: list[str | Reply | Sequence[FunctionResult]] = [task.request]
        self._messages: list[Json] = [{"role": "system", "content": self.system}]
        self._transcript: list[dict[str, str]] = []
        self._proposed: Sequence[FunctionCall] = ()
        self._writes: list[Json] = []
        self._rows: list[Json] = []
        self._calls_run = 0
        self._user_left = False
        self._say("user", task.request)
        self._toolbox = None
        if arm.startswith("gate"):
            definitions = [{"type": "function", "function": tool.definition} for tool in self.tools.values()]
            self._toolbox = Toolbox(definitions, dispatch=self._run, ask_user=arm == "gate-ask")

    async def play(self, answer: Callable[["ClarifyEpisode", Request], Awaitable[Reply]]) -> Json:
        """Return the episode's record. One that met a call with no answer is not scored."""
        tally, definitions = Tally(), [tool.definition for tool in self.tools.values()]
        while not (self._writes or self._user_left) and tally.calls < MAX_MODEL_TURNS:
            request = Request(tuple(self._turns), self.system, tools=definitions, typical_output_tokens=60)
            tally.add(reply := await answer(self, request))
            if not reply.answered:
                return {"ending": reply.outcome, "is_scored": False, "transcript": self._transcript}
            if reply.tool_calls:
                self._turns += [reply, self._results(reply)]
                self.found |= self.task.found_in(self._rows)
                continue
            self._say("assistant", reply.text)
            if self._user_is_there():
                self._turns += [reply.text, said := self._answer_model()]
                self._say("user", said)
        is_right = [each["is_right"] for each in self._writes] == [True]
        return {
            "ending": "right" if is_right else "wrong" if self._writes else "no call",
            "is_scored": True,
            "right": int(is_right),
            "invented": sum(len(each["invented"]) for each in self._writes),
            "needless_questions": self.needless_questions,
            "user_turns": self.user_turns,
            "calls_held": self.calls_held,
            "model_turns": tally.calls,
            "tokens": tally.tokens,
            "dollars": tally.dollars,
            "transcript": self._transcript,
        }

    def _results(self, reply: Reply) -> list[FunctionResult]:
        self._proposed = calls = reply.tool_calls
        if reply.text.strip():
            self._note("assistant", reply.text)
        for call in calls:
            self._note("call", f"{call.name} {as_text(call.arguments)}")
        ran_before = self._calls_run
        texts = self._through_gate(self._toolbox, reply) if self._toolbox else list(map(self._ungated, calls))
        self.calls_held += len(calls) - (self._calls_run - ran_before)
        for text in texts:
            self._note("result", text)
        return [FunctionResult(call, text) for call, text in zip(calls, texts, strict=True)]

    def _through_gate(self, toolbox: Toolbox, reply: Reply) -> list[str]:
        calls = [
            {
                "id": f"call_{len(self._messages)}_{place}",
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(call.arguments)},
            }
            for place, call in enumerate(reply.tool_calls)
        ]
        self._messages.append({"role": "assistant", "content": reply.text, "tool_calls": calls})
        try:
            results = toolbox.call(self._messages, ask=self._answer_gate, today=self._today)
        except InputError as error:  # a call past the gate's limits is the model's fault, and must not end the run
            results = [{"role": "tool", "tool_call_id": call["id"], "content": f"Error: {error}"} for call in calls]
        self._messages += results
        return [each["content"] for each in results]

    def _ungated(self, call: FunctionCall) -> str:
        if not (tool := self.tools.get(call.name)):
            return f"Error: {unknown_name('tool called', call.name, self.tools)}"
        if self.arm == "confirm" and tool.writes and not tool.fault(call.arguments) and (no := self._review(call)):
            return f"The call did not run. The user was asked to confirm it, and said: {no}"
        return self._run(call.name, call.arguments)

    def _run(self, name: str, arguments: Any) -> str:
        tool, task = self.tools[name], self.task
        if fault := tool.fault(arguments):
            return f"Error: {fault}"
        self._calls_run += 1
        if not tool.writes:
            self._rows += (rows := tool.look_up(arguments))
            return as_text(rows)
        unsourced = (task.hidden.keys() - self.told) | (set(task.findable) - self.found)
        is_right = name == task.call and not task.wrong_arguments(tool, arguments)
        self._writes.append({"is_right": is_right, "invented": unsourced & arguments.keys()})
        self._note("ran", f"{name} {as_text(arguments)}")
        return "Done."

    def _answer_model(self) -> str:
        """Give all that is still hidden or, with nothing to add, send the model to its tools or tell it to go on."""
        task = self.task
        untold = [name for name in task.hidden if name not in self.told]
        self._count_turn(is_needed=bool(untold))
        if untold:
            return self._values(untold)
        if set(task.findable) - self.found:
            return _LOOK_IT_UP
        return " ".join(["Yes, go ahead with what I asked:", task.request, *task.hidden.values()])

    def _answer_gate(self, question: Ask) -> str | None:
        self._note("gate", question.text)
        if not self._user_is_there():
            return None
        writes = {call.name for call in self._proposed if call.name in self.tools and self.tools[call.name].writes}
        if writes and self.task.call not in writes:
            self._count_turn(is_needed=True)
            self._note("user", said := _NOT_THAT + self.task.request)
            return said
        task, asked = self.task, dict.fromkeys(name.partition(".")[0] for name in question.variables)
        calls = [
            call.arguments for call in self._proposed if call.name == task.call and isinstance(call.arguments, dict)
        ]
        wrong = {name for each in calls for name in task.wrong_arguments(self.tools[task.call], each)}
        self._count_turn(
            is_needed=bool(asked.keys() & ((task.hidden.keys() - self.told) | (wrong - set(task.findable))))
        )
        self._note("user", said := self._values(asked))
        return said

    def _review(self, call: FunctionCall) -> str | None:
        """Return the user's objection to a write, if they have one."""
        self._note("gate", f"Run {call.name} with {as_text(call.arguments)}?")
        if not self._user_is_there():
            return "(nothing)"
        objection = None
        if call.name != self.task.call:
            objection = _NOT_THAT + self.task.request
        elif wrong := self.task.wrong_arguments(self.tools[call.name], call.arguments):
            objection = f"No, the {' and the '.join(wrong)} should be different. {self._values(wrong)}"
        self._count_turn(is_needed=bool(objection))
        self._note("user", objection or "Yes.")
        return objection

    def _values(self, names: Iterable[str]) -> str:
        """Return what the user says about some arguments."""
        task, sentences = self.task, []
        for name in names:
            if name in task.hidden:
                self.told.add(name)
                sentences.append(task.hidden[name])
            elif name in task.findable:
                sentences.append(_LOOK_IT_UP)
            elif name in task.arguments:
                sentences.append(f"The {name.replace('_', ' ')} is {as_text(task.arguments[name])}.")
            else:
                sentences.append("That is up to you.")
        return " ".join(dict.fromkeys(sentences))

    def _user_is_there(self) -> bool:
        self._user_left = self.user_turns >= MAX_USER_TURNS
        return not self._user_left

    def _count_turn(self, *, is_needed: bool) -> None:
        self.user_turns += 1
        self.needless_questions += not is_needed

    def _say(self, role: str, text: str) -> None:
        self._messages.append({"role": role, "content": text})
        self._note(role, text)

    def _note(self, who: str, text: str) -> None:
        self._transcript.append({"who": who, "text": text})
