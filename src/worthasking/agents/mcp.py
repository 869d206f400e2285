"""Gates for the tools of an MCP client session, and questions as MCP's elicitations. Needs `worthasking[mcp]`."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mcp import Client, ClientSession, types

from worthasking.agents.delegation import current_caller
from worthasking.conversation.calls import Call, why_unfinished
from worthasking.conversation.masking import is_secret
from worthasking.conversation.tools import without_schema
from worthasking.core.steps import Ask
from worthasking.drivers import Asker
from worthasking.errors import InputError
from worthasking.gate.batch import Batch, Gates, PerTool, only_watching
from worthasking.replies import read_reply

__all__ = ["GatedSession", "from_elicitation", "to_elicitation"]

_FORM_KEYWORDS = {
    "string": ("minLength", "maxLength"),
    "number": ("minimum", "maximum"),
    "integer": ("minimum", "maximum"),
    "boolean": (),
}
_FORM_FORMATS = ("date", "date-time", "email", "uri")


class GatedSession:
    """An MCP `Client` or `ClientSession` whose `call_tool` goes through a gate. All else is the session's own.

    messages: the list that holds the conversation and that you keep appending to, or a function that returns it.
    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the call, as in `wa.arun`. Without it doubts go back to the model.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """

    def __init__(
        self,
        session: Client | ClientSession,
        messages: Sequence[Any] | Callable[[], Sequence[Any]],
        per_tool: PerTool | None = None,
        *,
        ask: Asker | None = None,
        **settings: Any,
    ) -> None:
        self._session, self._messages, self._gates = session, messages, Gates(per_tool, settings, ask)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None, *rest: Any, **options: Any) -> Any:
        """Return the server's result, with any note as one more block, or an error result if the call is held."""
        call, batch = Call("", name, arguments), Batch()
        with only_watching(name, self._gates.is_shadow):
            tools = {it.name: it for it in await list_tools(self._session)}  # a server may change them at any time
            self._gates.check_names(tools, is_complete=False)
            # A tool that the server does not list is checked against an open schema, so `authorize` still sees it.
            gate = self._gates.of(name, tools.get(name) or without_schema(name))
            messages = self._messages() if callable(self._messages) else self._messages
            unfinished, seen = why_unfinished(*messages[-1:]), current_caller().view(messages)
            batch = await self._gates.decide([call], lambda _: gate, seen, can_pause=False, unfinished=unfinished)
        if outcome := await batch.begin(call.id):
            return types.CallToolResult(content=[types.TextContent(text=outcome.message)], is_error=True)
        corrected = batch.corrected(call.id)
        result = await self._session.call_tool(name, arguments if corrected is None else corrected, *rest, **options)
        current_caller().view([{"role": "tool", "content": result}])
        if note := await batch.finish(call.id, result, has_failed=getattr(result, "is_error", True)):
            return result.model_copy(update={"content": [*result.content, types.TextContent(text=f"\n{note}")]})
        return result


async def list_tools(session: Client | ClientSession) -> list[types.Tool]:
    """Return the tools on every page of a server's listing."""
    inner, tools, cursor = session.session if isinstance(session, Client) else session, list[types.Tool](), None
    while True:
        page = await inner.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
        tools += page.tools
        if not page.next_cursor or page.next_cursor == cursor:
            return tools
        cursor = page.next_cursor


def to_elicitation(question: Ask) -> types.ElicitRequestFormParams:
    """Return a question as a form. What a form cannot hold, such as a time or a list, is asked for in words."""
    properties = question.schema["properties"]
    if secret := [name for name, schema in properties.items() if is_secret(name, schema)]:
        raise InputError(f"MCP forbids asking for a secret such as {secret[0]!r} in a form. Give it with `lookups=`.")
    fields = {name: _form_field(schema) for name, schema in properties.items()}
    schema = {"type": "object", "properties": fields, "required": list(question.schema.get("required", ()))}
    return types.ElicitRequestFormParams(message=question.text.strip(), requested_schema=schema)


def from_elicitation(question: Ask, result: types.ElicitResult) -> dict[str, Any] | None:
    """Return the reply that a filled form makes, or `None` if the user declined or cancelled."""
    if result.action != "accept":
        return None
    reply = {}
    for name, schema in question.schema["properties"].items():
        if (value := (result.content or {}).get(name)) not in (None, ""):
            reply[name] = next((each for each in schema.get("enum", ()) if _choice(each) == value), value)
            if isinstance(value, str) and (schema.get("type") == "array" or schema.get("format") == "time"):
                reply[name] = read_reply(value, schema=schema)
    return reply


def _form_field(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A form has no default, since a field that the user leaves alone must not count as their answer."""
    field = {key: schema[key] for key in ("title", "description") if key in schema}
    kind = schema.get("type") if isinstance(schema.get("type"), str) else None
    if schema.get("enum") and kind != "boolean":
        return {**field, "type": "string", "enum": [_choice(each) for each in schema["enum"]]}
    if kind == "array" and (choices := schema.get("items", {}).get("enum")) and set(map(type, choices)) == {str}:
        return {**field, "type": "array", "items": {"type": "string", "enum": list(choices)}}
    if kind not in _FORM_KEYWORDS:
        return {**field, "type": "string"}
    formats = {"format": schema["format"]} if kind == "string" and schema.get("format") in _FORM_FORMATS else {}
    return {**field, "type": kind, **{key: schema[key] for key in _FORM_KEYWORDS[kind] if key in schema}, **formats}


def _choice(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
