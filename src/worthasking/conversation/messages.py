"""One message of any vendor or framework, read into parts that say who wrote what.

A message holds blocks. OpenAI, Anthropic, MCP, LangChain, Vercel and OpenTelemetry name a block's kind in `type`,
Pydantic AI in `part_kind`, and Gemini and Bedrock by the one key that is set. `kind_of` gives these one spelling, and
the tables below say what each kind is. SDK objects and their JSON are read alike, and no SDK is imported. A block or an
item of any other kind, such as reasoning, a video or a vendor's bookkeeping, is no evidence and no error.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from worthasking.errors import InputError

Kind = Literal["system", "user", "assistant", "call", "result", "error", "generated"]


@dataclass(frozen=True, slots=True)
class Part:
    """A stretch of a conversation with one author.

    kind: "assistant" is text that the user saw. "generated" is text that a model wrote and a framework filed under
        another role, such as a summary. Documents and search results are "result", and a failed result is "error".
    text: for a call, its arguments as JSON text or its free-form input. Never binary data.
    """

    kind: Kind
    text: str
    tool: str = ""
    call_id: str = ""


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_ROLES: dict[str, Kind] = {
    **dict.fromkeys(("user", "human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("assistant", "ai", "model", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "function"), "result"),
}
_TEXT = _kinds("text input_text output_text refusal guard_content citations_content audio_transcription")
_TEXT_KEYS = _kinds("type text annotations citations cache_control prompt_cache_breakpoint meta _meta extras index")
_DOCUMENTS = _kinds("document search_result text-plain resource resource_link")
_MEDIA = _kinds(
    "image image_url input_image computer_screenshot audio input_audio output_audio video input_video file input_file "
    "inline_data file_data blob media"
)
_SUMMARIES = _kinds("compaction advisor_tool_result")
_CALLS = _kinds("program executable_code tool-call builtin-tool-call tool_call_chunk")
_CALL_ENDINGS = ("_call", "tool_use")
_RESULTS = _kinds(
    "program_output function_response tool_response code_execution_result tool-return builtin-tool-return retry-prompt"
)
_RESULT_ENDINGS = ("_call_output", "tool_result", "tool_call_response")
_KEYED = {  # how Gemini and Bedrock name a kind, in either spelling
    key: kind
    for kind in (
        *("thought", "function_call", "function_response", "tool_use", "tool_result", "tool_call", "tool_response"),
        *("text", "json", "executable_code", "code_execution_result", "inline_data", "file_data", "image", "video"),
        *("audio", "document", "search_result", "guard_content", "citations_content", "audio_transcription"),
    )
    for key in (kind, to_camel(kind))
}

_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
_INPUT_KEYS = ("arguments", "args", "input", "action", "actions", "operation", "code", "queries")
_OUTPUT_KEYS = ("output", "outputs", "content", "response", "result", "results")
_RESULT_KEYS = (*_OUTPUT_KEYS, "server_tool_call_response", "error")
_FAILURE_KEYS = _kinds("type part_kind status outcome is_error isError error")
_FAILED = _kinds("error failed denied interrupted retried skipped OUTCOME_FAILED OUTCOME_DEADLINE_EXCEEDED")

_SAYS_IT_FAILED = re.compile(r"\s*(?:error|traceback|an error occurred)\b", re.IGNORECASE)
_HAND_OFFS = ("For context: below is a transcript", "For context, here is the conversation", "<CONVERSATION HISTORY>")
_MIN_BINARY_CHARACTERS = 400
_BINARY_MARKS = ("base64", "mimeType", "mime_type", "encrypted_")
_BINARY = re.compile(rf"(?<![\w+/-])[A-Za-z0-9+/_-]{{{_MIN_BINARY_CHARACTERS},}}={{0,2}}")


def field_of(holder: Any, key: str) -> Any:
    """Return a field of a dictionary or of an SDK's object, or `None`."""
    return holder.get(key) if _is_mapping(type(holder)) else getattr(holder, key, None)


def first_field(holder: Any, *keys: str) -> Any:
    """Return the first of these fields that is set, or `None`."""
    return _first(_fields(holder), keys)


def _first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def read_message(message: Any) -> list[Part]:
    """Return the parts of one message or item. What is not a message at all raises an `InputError` that names it."""
    if isinstance(message, Part):
        return [message]
    try:
        return _parts(message)
    except (RecursionError, TypeError, KeyError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"A message is malformed ({error!r:.100}). Pass it as its SDK gave it.") from None


def _parts(message: Any) -> list[Part]:
    fields = _fields(message)
    if role := fields.get("role"):
        return _spoken_parts(fields, str(role))
    kind = fields.get("type")
    if kind == "constructor" or ("data" in fields and isinstance(fields["data"], Mapping)):  # as LangChain serialises
        return _parts(fields.get("kwargs") or {"type": kind, **fields["data"]})
    if fields.get("kind") in ("request", "response"):
        return _without_blanks(_pydantic_ai_parts(fields))
    if str(kind) in _ROLES or "parts" in fields:
        return _spoken_parts(fields, str(kind or "user"))
    if kind:
        return _without_blanks(_block_parts(fields, "generated"))
    if is_mcp_result(fields):
        return [_result({"content": fields})]
    shape = f"has the fields {sorted(map(str, fields))[:8]}" if fields else f"is a {type(message).__name__}"
    raise InputError(
        f"A message {shape} and has no role. Give messages such as {{'role': 'user', 'content': '...'}}, or those "
        "of OpenAI, Anthropic, Gemini, Bedrock, MCP, OpenTelemetry, LangChain or Pydantic AI."
    )


def _spoken_parts(fields: Mapping[str, Any], role: str) -> list[Part]:
    if (speaker := _ROLES.get(role) or _ROLES.get(role.lower())) is None:
        raise InputError(f"A message has the role {role!r:.40}. Use user, assistant, system, developer or tool.")
    if speaker == "result" and "parts" not in fields and not _lists_results(fields):
        return [_result(fields)]
    if (content := fields.get("content")) is None:
        if speaker == "user" and len(fields) > 1 and "content" not in fields and "parts" not in fields:
            raise InputError(
                f"A user's message has the fields {sorted(map(str, fields))[:8]}. Put its text in `content`."
            )
        content = _first(fields, ("parts", "refusal"))
    is_marked = (extra := fields.get("additional_kwargs")) and field_of(extra, "lc_source")  # a summary by LangChain
    if speaker != "system" and (is_marked or _is_hand_off(content)):
        speaker = "generated"
    if content is None or isinstance(content, str):
        parts = [Part(speaker, content)] if content else []
    else:
        parts = _joined_parts(content if isinstance(content, Sequence) else [content], speaker)
    if fields.get("tool_calls") or fields.get("invalid_tool_calls"):
        calls = [_call(_fields(it)) for key in ("tool_calls", "invalid_tool_calls") for it in fields.get(key) or ()]
        ids = {call.call_id for call in calls}  # LangChain has these among its blocks too
        parts = [it for it in parts if it.kind != "call" or it.call_id not in ids] + calls
    if legacy := fields.get("function_call"):
        parts.append(_call(_fields(legacy)))
    return parts


def _lists_results(message: Mapping[str, Any]) -> bool:
    """The Vercel AI SDK puts several in one message. In a message that answers one call, they are that tool's data."""
    blocks = [] if message.get("tool_call_id") else message.get("content")
    return isinstance(blocks, list) and bool(blocks) and all(kind_of(each)[0] == "tool-result" for each in blocks)


def _joined_parts(blocks: Sequence[Any], speaker: Kind) -> list[Part]:
    parts: list[Part] = []
    for block in blocks:
        for part in _without_blanks(_block_parts(block, speaker)):
            goes_on = part.kind == speaker != "result" and parts and parts[-1].kind == speaker
            parts.append(Part(speaker, f"{parts.pop().text}\n{part.text}") if goes_on else part)
    return parts


def _without_blanks(parts: Iterator[Part]) -> list[Part]:
    return [part for part in parts if part.text or part.kind in ("call", "result", "error")]


def _is_hand_off(content: Any) -> bool:
    """OpenAI and ADK open another agent's history in set words."""
    opening = content[0] if isinstance(content, list) and content else content
    if opening is not None and not isinstance(opening, str):
        opening = _fields(opening).get("text")
    return isinstance(opening, str) and (opening == "For context:" or opening.startswith(_HAND_OFFS))


def _pydantic_ai_parts(fields: Mapping[str, Any]) -> Iterator[Part]:
    """A prompt that follows a tool's return in one request is `ToolReturn.content`, unless a run ended between them."""
    speaker: Kind = "user"
    has_ended = any(field_of(part, "content") == "Final result processed." for part in fields["parts"])
    for part in map(_fields, fields["parts"]):
        kind, content = part.get("part_kind"), part.get("content")
        if kind == "user-prompt":
            for item in [content] if isinstance(content, str) else content or ():
                if isinstance(text := item if isinstance(item, str) else field_of(item, "content"), str):
                    yield Part(speaker, text)
        elif kind in ("system-prompt", "text"):
            yield Part("assistant" if kind == "text" else "system", str(content))
        elif kind == "speech":
            yield Part("user" if part.get("speaker") == "user" else "assistant", part.get("transcript") or "")
        elif kind == "capability":  # what the application tells the model, such as its state
            yield Part("result", text_of(content))
        elif kind in _CALLS or kind in _RESULTS or kind in _SUMMARIES:
            yield from _block_parts(part, "generated")
            speaker = "result" if kind == "tool-return" and not has_ended else speaker


def kind_of(block: Any) -> tuple[str, Mapping[str, Any]]:
    """Return a block's kind, which is empty if it names none, and the fields that hold its content."""
    fields = _fields(block)
    if isinstance(kind := fields.get("type"), str) or isinstance(kind := fields.get("part_kind"), str):
        return kind, fields
    for key, kind in _KEYED.items():
        if (value := fields.get(key)) is not None and value is not False:
            return kind, fields if kind in ("text", "json") else _fields(value)
    return "", fields


def _block_parts(block: Any, speaker: Kind) -> Iterator[Part]:
    kind, fields = ("text", {"text": block}) if isinstance(block, str) else kind_of(block)
    if kind in _TEXT:
        yield Part(speaker, _text_in(fields))
    elif kind == "inline_data" and str(first_field(fields, "mime_type", "mimeType")).startswith("text/"):
        data = fields.get("data") or b""  # bytes in Gemini's SDK, and base64 in its JSON
        file = base64.urlsafe_b64decode(f"{data}==") if isinstance(data, str) else data
        yield Part("result", file.decode(errors="replace"))
    elif kind in _DOCUMENTS:
        yield Part("result", _document_text(fields))
    elif kind in _SUMMARIES:
        yield Part("generated", text_of(fields.get("content")))
    elif kind == "tool-result":
        yield _vercel_result(fields)
    elif kind in _RESULTS or kind.endswith(_RESULT_ENDINGS):
        yield _result(fields)
    elif kind in _CALLS or (kind.endswith(_CALL_ENDINGS) and kind != "image_generation_call"):
        yield (call := _call(fields, kind))
        if first_field(fields, *_OUTPUT_KEYS, "error") is not None:  # the vendor ran it
            yield _result({**fields, "name": call.tool})
    elif kind == "current_time_reminder":
        yield Part("system", f"The current time is {fields.get('current_time')}.")


def _call(fields: Mapping[str, Any], kind: str = "") -> Part:
    inner = _fields(_first(fields, ("function", "custom", "server_tool_call")) or fields)
    arguments = _first(inner, _INPUT_KEYS)
    text = arguments if isinstance(arguments, str) else _as_json({} if arguments is None else arguments)
    name = inner.get("name") or inner.get("tool_name") or inner.get("toolName") or kind.removesuffix("_call")
    return Part("call", text, str(name), str(_first(fields, _ID_KEYS) or ""))


def _result(fields: Mapping[str, Any]) -> Part:
    content = _first(fields, _RESULT_KEYS)
    if _is_mapping(type(content)) and len(content) == 1:  # as Gemini wraps it
        content = content.get("output", content.get("result", content))
    text = text_of(content)
    if text.startswith("{") and ('"error":' in text[:20] or '"isError"' in text or '"is_error"' in text):
        content = _parsed(text)
    has_failed = reports_failure(fields) or reports_failure(content) or _SAYS_IT_FAILED.match(text)
    name, call_id = fields.get("name") or fields.get("tool_name"), _first(fields, _ID_KEYS)
    return Part("error" if has_failed else "result", text, str(name or ""), str(call_id or ""))


def _vercel_result(fields: Mapping[str, Any]) -> Part:
    """Its `output` has a `type` and a `value`. Earlier releases have `result` and `isError`."""
    output = fields.get("output") or {"value": fields.get("result")}
    has_failed = fields.get("isError") or str(field_of(output, "type")).startswith(("error", "execution-denied"))
    named = {"name": fields.get("toolName"), "id": fields.get("toolCallId")}
    return _result(named | {"content": _fields(output).get("value", output), "is_error": has_failed})


def reports_failure(result: Any) -> bool:
    """Return whether a result, or the block that carries it, says in a field that the tool failed."""
    if result is None or isinstance(result, str):
        return False
    if isinstance(result, list):  # the commands of a shell call
        return bool(result) and all(_is_set(field_of(field_of(each, "outcome"), "exit_code")) for each in result)
    if _FAILURE_KEYS.isdisjoint(fields := _fields(result)):
        return False
    kind = str(_first(fields, ("type", "part_kind")))
    is_carrier = kind.endswith(("_call", *_RESULT_ENDINGS)) or not fields.keys().isdisjoint(_OUTPUT_KEYS)
    status = _first(fields, ("status", "outcome")) if is_carrier else None  # an order, too, can have "failed"
    return (
        fields.get("is_error") is True
        or fields.get("isError") is True
        or (_is_set(fields.get("error")) and (is_carrier or len(fields) == 1))
        or str(getattr(status, "value", status)) in _FAILED
        or kind.endswith(("_error", "retry-prompt"))
        or (kind.endswith("execution_result") and _is_set(fields.get("return_code")))
    )


def _is_set(value: Any) -> bool:
    """A tool's data may hold an array or a table, which refuses to be true or false."""
    return value is not None and not hasattr(value, "shape") and bool(value)


def text_of(content: Any) -> str:
    """Return a tool's result as text, or as JSON text where it has structure, without images and other binary data."""
    if content is None or isinstance(content, str):
        return _without_binary(content or "")
    if is_mcp_result(fields := _fields(content)):
        structured = first_field(fields, "structured_content", "structuredContent")
        return text_of(fields["content"] or None) or text_of(structured)
    blocks = content if isinstance(content, list | tuple) else [content]
    texts = []
    for block in blocks:
        if (text := _block_text(block)) is None:
            return _as_json(content)
        texts.append(text)
    return "\n".join(filter(None, texts)) if blocks else "[]"


def _block_text(block: Any) -> str | None:
    """Return the text of a block inside a result, or `None` if it is the tool's own data that only looks like one."""
    kind, fields = kind_of(block)
    keys = {key for key, each in _fields(block).items() if each is not None}
    keys -= {"id"} if str(fields.get("id")).startswith("lc_") else set()  # LangChain numbers its blocks
    if kind in _TEXT and "text" in keys and keys <= _TEXT_KEYS:
        return _without_binary(_text_in(fields))
    if keys == {"json"}:
        return _as_json(fields["json"])
    source = first_field(fields, "source", "resource")
    payload = first_field(fields, "data", "base64", "image_url", "file_data", "file_id")
    if kind in _MEDIA and (_fields(source) or payload is not None):
        return ""
    return _document_text(fields) if kind in _DOCUMENTS and _is_set(source) else None


def _text_in(fields: Mapping[str, Any]) -> str:
    text = first_field(fields, "text", "content", "refusal")
    return text if isinstance(text, str) else text_of(first_field(text, "text") if "text" in _fields(text) else text)


def _document_text(fields: Mapping[str, Any]) -> str:
    source = first_field(fields, "source", "resource")
    inner = _fields(source)
    body = inner.get("data") if str(inner.get("type")) == "text" else first_field(inner, "text", "content")
    address = source if isinstance(source, str) else first_field({**fields, **inner}, "url", "uri")
    pieces = (first_field(fields, "title", "name"), _is_set(address) and str(address), fields.get("context"), body)
    return "\n".join(text_of(each) for each in (*pieces, first_field(fields, "text", "content")) if _is_set(each))


def is_mcp_result(result: Any) -> bool:
    """Return whether this is MCP's `CallToolResult`, as an object or as JSON."""
    fields, marks = _fields(result), ("isError", "is_error", "structuredContent", "structured_content")
    if not isinstance(blocks := fields.get("content"), list):
        return False
    is_bare = len(fields) == 1 and bool(blocks) and all(_block_text(block) is not None for block in blocks)
    return is_bare or any(key in fields for key in marks)


def _fields(holder: Any) -> Mapping[str, Any]:
    if type(holder) is dict or _is_mapping(type(holder)):
        return holder  # type: ignore[no-any-return]
    own = getattr(holder, "__dict__", {})
    return {**own, **extra} if _is_model(type(holder)) and (extra := holder.__pydantic_extra__) else own


# `isinstance` with an abstract class is slow, and every message is read at every decision.
_is_mapping: Callable[[type], bool] = lru_cache(maxsize=1_024)(lambda kind: issubclass(kind, Mapping))
_is_model: Callable[[type], bool] = lru_cache(maxsize=1_024)(lambda kind: issubclass(kind, BaseModel))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _as_json(value: Any) -> str:
    try:
        return _without_binary(_ENCODER.encode(value))
    except (TypeError, ValueError):  # keys that JSON cannot have, or a cycle
        return _without_binary(str(value))


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return ""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, BaseModel) or hasattr(value, "__dataclass_fields__"):
        return {key: each for key, each in _fields(value).items() if each is not None} or str(value)
    return list(value) if isinstance(value, set | frozenset) else str(getattr(value, "value", value))


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)


def _without_binary(text: str) -> str:
    is_suspect = len(text) > _MIN_BINARY_CHARACTERS and any(mark in text for mark in _BINARY_MARKS)
    return _BINARY.sub("", text) if is_suspect else text
