"""The tool calls that await a result, and results and definitions written in each vendor's form."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal, NamedTuple, get_args

from worthasking.conversation.messages import field_of, first_field, kind_of, read_message
from worthasking.conversation.notes import HELD_HEADING, Held, Note
from worthasking.conversation.tools import LISTS, Tool, dumped, list_definitions
from worthasking.errors import InputError, unknown_name

Style = Literal["openai", "responses", "anthropic", "gemini", "bedrock"]
Message = dict[str, Any]

_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status")
_UNFINISHED = {
    reason: cause
    for cause, reasons in {
        "was cut off": "length max_tokens model_context_window_exceeded incomplete cancelled continuation "
        "model_length abort in_progress queued insufficient_system_resource",
        "was refused or filtered": "refusal content_filter content_filtered guardrail_intervened safety recitation "
        "language blocklist prohibited_content spii image_safety image_prohibited_content image_recitation escalation "
        "pup_limited_disabled model_armor",
        "ended in an error": "error failed other image_other no_image schema_enforcement_failed malformed_response "
        "malformed_model_output malformed_tool_use malformed_function_call unexpected_tool_call too_many_tool_calls "
        "missing_thought_signature error_limit",
    }.items()
    for reason in reasons.split()
}


class Call(NamedTuple):
    """A call that a model proposed. `arguments` is a mapping or JSON text. `id` is empty if the vendor gave none."""

    id: str
    name: str
    arguments: Any


class Result(NamedTuple):
    """What answers a call. `is_free_form` marks one of OpenAI's custom tools."""

    call_id: str
    name: str
    text: str
    has_failed: bool
    is_free_form: bool = False


def why_unfinished(*replies: Any) -> str:
    """Return why a model's reply cannot be acted on, such as "was cut off", or "" if nothing says so.

    replies: whole responses, or the choices, candidates, messages and items in them.
    """
    for reply in replies:
        for key in _STOP_KEYS:
            reason = field_of(reply, key)
            if cause := _UNFINISHED.get(str(getattr(reason, "value", reason)).lower()):
                return cause
        content = field_of(reply, "content")
        blocks = content if isinstance(content, list) else ()
        if field_of(reply, "refusal") or any(field_of(block, "type") == "refusal" for block in blocks):
            return _UNFINISHED["refusal"]
        listed = first_field(reply, "choices", "candidates")
        inner = listed[0] if listed and isinstance(listed, list) else field_of(reply, "response_metadata")
        if inner and (cause := why_unfinished(inner)):
            return cause
    return ""


def unusable(unfinished: str) -> str:
    """Return what the model is told of a call from an unfinished response or, failing that, with broken arguments."""
    cause = f"The response that called it {unfinished}" if unfinished else "Its arguments are not a JSON object"
    return Note(Held.UNUSABLE).written(f"{HELD_HEADING} {cause}. If it is wanted, call it again.", [], "")


def without_idempotency_key(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a call asks for. A new key makes no new request."""
    return {name: value for name, value in arguments.items() if "idempot" not in name.lower()}


def parse_arguments(arguments: Any) -> Mapping[str, Any] | None:
    """Return a call's arguments, or `None` if they are not a JSON object, as when the model stopped half-way."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
    return {} if arguments is None else arguments if isinstance(arguments, Mapping) else None


def pending_calls(messages: Sequence[Any], free_form: Collection[str] = ()) -> tuple[Style, list[Call], str]:
    """Return the style of the model's last reply, its calls, and `why_unfinished` of it.

    free_form: the custom tools whose calls to take from a Responses reply. Its other kinds of call are the caller's.
    """
    if isinstance(messages, str) or not isinstance(messages, Sequence) or not messages:
        raise InputError("`messages` is the conversation as a list, ending in the model's reply. Append that first.")
    last = messages[-1]
    if (listed := field_of(last, "tool_calls")) and isinstance(listed, list | tuple):
        return "openai", [read_call(each) for each in listed], why_unfinished(last)
    if field_of(last, "function_call") and field_of(last, "role") == "assistant":
        raise InputError("The reply has a `function_call`, which OpenAI has deprecated. Request it with `tools=`.")
    content = first_field(last, "content", "parts") if _is_from_model(last) else None
    blocks = [(block, *kind_of(block)) for block in content] if isinstance(content, list | tuple) else []
    if found := [(block, kind, fields) for block, kind, fields in blocks if kind in ("tool_use", "function_call")]:
        is_typed = bool(field_of(found[0][0], "type"))
        style: Style = "anthropic" if is_typed else "bedrock" if found[0][1] == "tool_use" else "gemini"
        return style, [read_call(fields) for _, _, fields in found], why_unfinished(last)
    items = list(takewhile(_is_from_model, reversed(messages)))[::-1]
    calls = [
        item
        for item in items
        if field_of(item, "type") == "function_call"
        or (field_of(item, "type") == "custom_tool_call" and field_of(item, "name") in free_form)
    ]
    is_foreign = not calls and first_field(last, "type", "content") is None  # must not pass for a reply without calls
    if is_foreign and any(part.kind == "call" for part in read_message(last)):
        raise InputError("Results cannot be written for this reply. Pass one of OpenAI, Anthropic, Gemini or Bedrock.")
    spoken = [item for item in items if field_of(item, "type") == "message"]
    return "responses", [read_call(item) for item in calls], why_unfinished(*calls, *spoken)


def _is_from_model(item: Any) -> bool:
    is_result = str(field_of(item, "type")).endswith(("_call_output", "human", "tool"))
    return field_of(item, "role") in (None, "assistant", "model") and not is_result


def read_call(given: Any) -> Call:
    inner = first_field(given, "function", "custom") or given
    arguments = first_field(inner, "arguments", "args", "input")
    if field_of(given, "type") in ("custom", "custom_tool_call"):
        arguments = {"input": arguments}
    call_id = first_field(given, "call_id", "toolUseId", "id")
    return Call(str(call_id or ""), str(field_of(inner, "name") or ""), arguments)


def result_messages(style: Style, results: Sequence[Result]) -> list[Message]:
    """Return the messages that give a model these results."""
    written = [_written_result(style, result) for result in results]
    if style in ("openai", "responses") or not written:
        return written
    return [{"role": "user", "parts" if style == "gemini" else "content": written}]


def _written_result(style: Style, result: Result) -> Message:
    call_id, name, text, has_failed, is_free_form = result
    match style:
        case "openai":
            return {"role": "tool", "tool_call_id": call_id, "content": text}
        case "responses":
            kind = "custom_tool_call_output" if is_free_form else "function_call_output"
            return {"type": kind, "call_id": call_id, "output": text}
        case "anthropic":
            return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": has_failed}
        case "gemini":
            response = {"name": name, "response": {"error" if has_failed else "output": text}}
            return {"function_response": response | ({"id": call_id} if call_id else {})}
        case "bedrock":  # which refuses blank text, and on some models any status
            block = {"toolUseId": call_id, "content": [{"text": text if text.strip() else '""'}]}
            return {"toolResult": block | ({"status": "error"} if has_failed else {})}


def write_definitions(style: Style, given: Sequence[Any], tools: Mapping[str, Tool]) -> list[Message]:
    """Return the `tools` of a request. A definition that was given in this style keeps its other fields.

    given: the tools, groups and the provider's own tools, in order. tools: those that were read from it, by name.
    """
    if style not in get_args(Style):
        raise unknown_name("style of tool definition called", style, get_args(Style))
    written = _written_definitions(style, given, iter(tools.values()))
    functions = [each for each in written if style == "gemini" and "name" in each]
    return [{"function_declarations": functions}] * bool(functions) + [it for it in written if it not in functions]


def _written_definitions(style: Style, source: Any, tools: Iterator[Tool]) -> list[Message]:
    source = dumped(source)
    if isinstance(source, list | tuple):
        return [written for each in source for written in _written_definitions(style, each, tools)]
    if not isinstance(source, Mapping):
        return [_written_definition(style, next(tools))]
    if (listed := list_definitions(source)) == [source]:
        written = _written_definition(style, next(tools))
        is_native = written.keys() - {"description", "strict", "format"} <= source.keys()
        return [{**source, **written} if is_native else written]
    inner, rest = _written_definitions(style, listed, tools), {k: it for k, it in source.items() if k not in LISTS}
    if source.get("type") == "namespace":
        return [{**rest, "tools": inner}] if style == "responses" else inner
    return inner + [rest] * bool(rest and "tools" not in source)


def _written_definition(style: Style, tool: Tool) -> Message:
    named = {"name": tool.name, "description": tool.description}
    strict = {} if tool.strict is None else {"strict": tool.strict}
    if tool.input_format is not None and style in ("openai", "responses"):
        custom = {**named, "format": _input_format(style, tool.input_format)}
        return {"type": "custom", **({"custom": custom} if style == "openai" else custom)}
    match style:
        case "openai":
            return {"type": "function", "function": {**named, "parameters": tool.schema, **strict}}
        case "responses":  # strict by default, which would have the model fill in every option
            return {"type": "function", **named, "parameters": tool.schema, "strict": False, **strict}
        case "anthropic":
            return {**named, "input_schema": tool.schema, **strict}
        case "gemini":
            return {**named, "parameters_json_schema": tool.schema}
        case "bedrock":  # which refuses an empty description
            named["description"] = tool.description or tool.name
            return {"toolSpec": {**named, "inputSchema": {"json": tool.schema}, **strict}}


def _input_format(style: Style, given: Mapping[str, Any]) -> Message:
    """Chat Completions nests a grammar, and Responses does not."""
    grammar = given.get("grammar") or {key: each for key, each in given.items() if key != "type"}
    return {"type": given["type"], **({"grammar": grammar} if grammar and style == "openai" else grammar)}
