"""Messages as loggers rewrite them, put back into forms that `conversation.messages` reads.

`calls_in` finds whatever looks like a call, in any shape, so that one which no reader takes is still counted.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from worthasking.conversation.messages import Part, field_of, first_field, read_message

_TOOL_BLOCKS = ("tool_use", "tool_result", "tool-call", "tool-result")
_DEFINITIONS = ("tools", "functions", "toolConfig")
_NUMBERED_CALL = re.compile(r"tool_calls\.\d+\..*arguments$")
_QUOTE = r"""\\*["']"""
_CALL_IN_TEXT = re.compile(
    rf"(?:arguments|[nN]ame{_QUOTE}: ?{_QUOTE}[\w.-]+{_QUOTE}, ?{_QUOTE}(?:args|input)){_QUOTE}: ?(?:{_QUOTE})?\{{"
)


def decoded(value: Any) -> Any:
    """Return the data in a field that exporters write as JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return decoded(json.loads(value))
    return value


def as_call(value: Any) -> Part | None:
    """Return the call that an object stands for, if it has a name and arguments and is no definition."""
    if not isinstance(value, dict):
        return None
    inner = value["function"] if isinstance(value.get("function"), dict) else value
    name = first_field(inner, "name", "toolName", "tool_name", "tool")
    arguments = first_field(inner, "arguments", "args")
    if arguments is None and (value.get("type") == "tool_use" or value.keys() & {"toolCallId", "toolUseId"}):
        name, arguments = name or value.get("type"), value.get("input")
    if not (isinstance(name, str) and isinstance(arguments, str | dict)) or "description" in inner:
        return None
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    return Part("call", text, name, str(first_field(value, "call_id", "toolCallId", "toolUseId", "id") or ""))


def calls_in(value: Any) -> Iterator[Part]:
    """Yield what looks like a call anywhere in some data, but for what a user, a prompt or a tool said."""
    value = decoded(value)
    if isinstance(value, str):
        yield from (Part("call", value[it.start() : it.end() + 80]) for it in _CALL_IN_TEXT.finditer(value))
    elif call := as_call(value):
        yield call
    elif isinstance(value, list):
        yield from (call for each in value for call in calls_in(each))
    elif isinstance(value, dict) and not _is_input(value):
        yield from (Part("call", str(each)) for key, each in value.items() if _NUMBERED_CALL.search(str(key)))
        yield from calls_in([each for key, each in value.items() if each and key not in _DEFINITIONS])


def _is_input(message: dict[str, Any]) -> bool:
    is_result = str(message.get("type")).endswith(("result", "_output", "_response"))
    return is_result or message.get("role") in ("user", "human", "system", "developer", "tool", "function")


def read_logged(message: Any) -> tuple[list[Part], list[Part]]:
    """Return the parts of a message, and what looks like a call in it and is not among them."""
    if not isinstance(message, dict):
        return read_message(message), []
    message = _restored(message)
    parts = read_message(message)
    read = {key for part in parts if part.kind == "call" for key in (part.call_id, part.text)}
    return parts, [call for call in calls_in(message) if (call.call_id or call.text) not in read]


def _restored(message: dict[str, Any]) -> Any:
    if "role" not in message:
        is_item = message.get("type") not in (None, "function", "tool-call")
        return message if is_item else as_call(message) or message
    role, content, extra = message["role"], message.get("content"), message.get("additional_kwargs")
    calls = decoded(message.get("tool_calls") or message.get("toolCalls") or field_of(extra, "tool_calls"))
    listed = [] if role == "tool" and isinstance(content, str) and "tool-result" not in content else decoded(content)
    listed = listed if isinstance(listed, list) else [listed]
    if role == "assistant" and isinstance(content, str) and listed and all(map(as_call, listed)):
        message, calls = message | {"content": None}, calls or listed
    elif listed and all(map(_is_block, listed)) and (role != "tool" or listed[0]["type"] == "tool-result"):
        message = message | {"content": None, "parts": listed}
    if not calls and (legacy := field_of(extra, "function_call")):
        calls = [legacy]
    if isinstance(calls, list):
        return message | {"tool_calls": calls}
    return message | {"tool_calls": None, "unread": calls} if calls else message


def _is_block(value: Any) -> bool:
    """Blocks may be logged as JSON text, which must not be mistaken for data that a user pasted."""
    kind = value.get("type") if isinstance(value, dict) else None
    return kind in _TOOL_BLOCKS or (isinstance(kind, str) and bool(value.keys() & {"text", kind, "source"}))
