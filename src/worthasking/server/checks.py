"""The body of a check, and its answer. Nothing is kept about a conversation, so a client repeats the user's replies."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, Field

from worthasking.callbacks import reject_awaitable, run_sync
from worthasking.check.findings import Fault, Status
from worthasking.conversation.calls import Call, pending_calls, why_unfinished
from worthasking.conversation.index import Conversation
from worthasking.conversation.messages import Part, field_of, text_of
from worthasking.conversation.tools import list_definitions, name_of, without_schema
from worthasking.core.steps import Ask
from worthasking.errors import InputError, unknown_name
from worthasking.files import StrPath
from worthasking.gate import Gate
from worthasking.gate.batch import Batch, Gates
from worthasking.gate.settings import read_settings

_MAX_TOOL_LISTS_KEPT = 32


class Check(BaseModel, extra="forbid", use_attribute_docstrings=True):
    tools: list[dict[str, Any]]
    """The tool definitions that the model was given, in any vendor's form."""
    messages: list[dict[str, Any]] = Field(min_length=1)
    """The conversation in any vendor's form, ending in the model's reply."""
    system: Any = None
    """The system prompt, where the vendor keeps it apart from the messages."""
    today: str | None = None
    """The user's day or moment, in ISO 8601. By default the system prompt's, or else the server's."""
    replies: list[str] = Field([], max_length=50)
    """The user's words in reply to each `question` so far about these same calls, in order."""


class Finding(BaseModel, from_attributes=True, use_attribute_docstrings=True):
    argument: str
    """Its dotted name, or empty for the call as a whole."""
    status: Status
    fault: Fault | None
    why: str
    holds: bool
    """Whether this alone keeps the call from running as the model wrote it."""


class Verdict(BaseModel, use_attribute_docstrings=True):
    id: str
    """The vendor's id of the call, or empty if it has none. Verdicts come in the order of the calls."""
    remedy: Literal["run", "return", "ask"]
    """Run the tool only on `run`. `ask` is a `return` that only the user can settle."""
    message: str
    """On `run`, add it to the tool's result. Otherwise it is the tool's result. Pass it on unchanged."""
    findings: list[Finding]
    question: str | None = None
    """On the first `ask`, what you may put to the user. Then check again with their words added to `replies`."""
    arguments: dict[str, Any] | None = None
    """On `run`, what to run the tool with, if that is not what the model wrote."""


class Verdicts(BaseModel):
    calls: list[Verdict]


class Checker:
    """Gives verdicts as an adapter with these settings would, and runs no tool. A request can change no setting."""

    def __init__(self, config: StrPath | None = None) -> None:
        self._settings = read_settings(config)
        self.has_rules = any("rules" in each for each in (self._settings.shared, *self._settings.tools.values()))
        self._gates_for = lru_cache(_MAX_TOOL_LISTS_KEPT)(self._make_gates)

    def check(self, given: Check) -> Verdicts:
        gates, tools = self._gates_for(json.dumps(given.tools))
        opening = Conversation().extended([Part("system", text_of(given.system))] if given.system else [])
        conversation = replace(opening, message_count=0).extended(given.messages)  # so that an error names its own
        calls, unfinished = _last_calls(given.messages, tools)

        def gate_of(name: str) -> Gate | None:
            return gates.of(name, tools[name]) if name in tools else None

        batch, placed = Batch(), {str(place): call for place, call in enumerate(calls)}
        options: dict[str, Any] = {"unfinished": unfinished, "today": given.today, "wait": reject_awaitable}
        run_sync(gates.start(batch, placed, gate_of, conversation, can_pause=True, **options))
        for place, call in placed.items():
            if call.name not in tools:
                batch.held[place] = f"Error: {unknown_name('tool called', call.name, tools)}"
        for reply in given.replies:
            if (question := batch.advance()) is None:
                raise InputError("There are more `replies` than questions. Start each reply of the model's with none.")
            batch.answer(question.id, reply)
        question = batch.advance()
        verdicts = [_verdict(batch, place, call.id, bool(given.replies)) for place, call in placed.items()]
        if question and (asking := next((each for each in verdicts if each.remedy == "ask"), None)):
            asking.question = question.text.strip()
        return Verdicts(calls=verdicts)

    def _make_gates(self, definitions_json: str) -> tuple[Gates, dict[str, Any]]:
        """Only a tool that is called has its schema read, which can take longer than the check."""
        tools: dict[str, Any] = {}
        for given in json.loads(definitions_json):
            # Anthropic defines some tools that the caller runs, and sends no schema for them.
            unlisted = [without_schema(given["name"])] if "name" in given else []
            for each in list_definitions(given) or unlisted:
                if not isinstance(name := name_of(each), str) or tools.setdefault(name, each) is not each:
                    raise InputError(f"A tool has the name {name!r:.80}. Give each tool a name of its own.")
        gates = Gates(None, {"config": self._settings})
        gates.check_names(tools, is_complete=False)
        return gates, tools


def _last_calls(messages: list[Any], tools: dict[str, Any]) -> tuple[list[Call], str]:
    """The client writes the results, so a framework's form will do as well as a vendor's."""
    with suppress(InputError):
        _, calls, unfinished = pending_calls(messages, tools)
        if calls:
            return calls, unfinished
    calls = [Call(it.call_id, it.tool, it.text) for it in Conversation().extended(messages[-1:]).open_calls]
    blocks = content if isinstance(content := messages[-1].get("content"), list) else ()
    is_vercels = any(field_of(each, "toolName") and not field_of(each, "providerExecuted") for each in blocks)
    are_the_providers = not is_vercels and all(call.name not in tools for call in calls)
    return [] if are_the_providers else calls, why_unfinished(messages[-1])


def _verdict(batch: Batch, place: str, call_id: str, has_replies: bool) -> Verdict:
    message = batch.held.get(place, "")
    verdict = Verdict(id=call_id, remedy="return" if message else "run", message=message, findings=[])
    if place not in batch.calls:
        return verdict
    inquiry = batch.calls[place].inquiry
    if is_a_question := isinstance(inquiry.next(), Ask):
        inquiry.plan.call.may_ask = False  # decide again, for a client that leaves the asking to the model
        inquiry.tell({})
    verdict.message, verdict.findings = inquiry.note, [Finding.model_validate(each) for each in inquiry.findings]
    if batch.arguments(place) is None:
        verdict.remedy = "ask" if is_a_question else "return"
    elif verdict.message and not has_replies:  # records changed a value, and this client may not read `arguments`
        verdict.remedy, verdict.message = "return", inquiry.sent_back
    elif (corrected := batch.corrected(place)) is not None:
        verdict.arguments = corrected
    return verdict
