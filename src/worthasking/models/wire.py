"""Each provider's request and reply shapes. No I/O."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

from worthasking.models.catalog import Api, Rules
from worthasking.models.messages import FunctionCall, FunctionResult, Outcome, Reply, Request, Usage

Json = dict[str, Any]

_XAI_TICKS_PER_DOLLAR = 1e10
_MAX_TOKEN_COUNT = 10**10
_MAX_CHARGE_DOLLARS = 1e6
_NESTED_SETTINGS = ("generationConfig", "output_config", "text")
_CONTENT_FIELDS = ("model", "messages", "input", "contents", "system", "instructions", "systemInstruction", "tools")
_SCHEMA_FIELDS = ("response_format", "format", "responseJsonSchema", "responseMimeType")


class Dialect(Protocol):
    """One API."""

    def url(self, base_url: str, name: str, rules: Rules) -> str: ...

    def headers(self, key: str, rules: Rules) -> dict[str, str]: ...

    def body(self, name: str, request: Request, rules: Rules) -> Json: ...

    def read(self, received: Json) -> Reply | None:
        """Return `None` for a body that is no reply of this provider's."""


def dig(data: Any, *path: str | int) -> Any:
    """Return what is at `path` in JSON of any shape, or `None`."""
    for step in path:
        try:
            data = None if isinstance(data, str) else data[step]
        except (LookupError, TypeError):
            return None
    return data


def items_at(data: Any, *path: str | int) -> list[Any]:
    return found if isinstance(found := dig(data, *path), list) else []


def text_at(data: Any, *path: str | int) -> str:
    return found if isinstance(found := dig(data, *path), str) else ""


def parameters_of(sent: Mapping[str, Any]) -> Json:
    """Return the settings in a request's body, without its text, and with `schema` true if it had one."""
    body = dict(sent)
    for name in _NESTED_SETTINGS:
        body |= body.pop(name, {})
    settings = {name: value for name, value in body.items() if name not in (*_CONTENT_FIELDS, *_SCHEMA_FIELDS)}
    return settings | {"schema": not body.keys().isdisjoint(_SCHEMA_FIELDS)}


def price_tier_of(body: Mapping[str, Any]) -> dict[str, str]:
    """Return the tier and the speed that a request asks for or a reply was served at, as genai-prices names them."""
    places = (body, body.get("usage"), body.get("usageMetadata"))
    fields = {"service_tier": ("service_tier", "serviceTier", "trafficType"), "speed": ("speed",)}
    return {
        name: found.lower().removeprefix("on_demand_")
        for name, spellings in fields.items()
        for place in places
        for spelling in spellings
        if (found := text_at(place, spelling))
    }


def _count(data: Any, *path: str) -> int | None:
    found = dig(data, *path)
    return int(found) if type(found) in (int, float) and 0 <= found < _MAX_TOKEN_COUNT else None


def _charged_dollars(usage: Any) -> float | None:
    """Return the charge that xAI or OpenRouter states. Under a key of the user's own, OpenRouter's is only its fee."""
    if type(ticks := dig(usage, "cost_in_usd_ticks")) is int and 0 <= ticks < 2**63:
        return ticks / _XAI_TICKS_PER_DOLLAR
    parts = [dig(usage, "cost")]
    if dig(usage, "is_byok"):
        parts.append(dig(usage, "cost_details", "upstream_inference_cost"))
    is_stated = all(type(part) in (int, float) and 0 <= part < _MAX_CHARGE_DOLLARS for part in parts)
    return float(sum(parts)) if is_stated else None


def _conversation(
    request: Request,
    model_role: str,
    said: Callable[[str, str], Json],
    called: Callable[[Reply], list[Json]],
    returned: Callable[[Iterable[FunctionResult]], list[Json]],
) -> list[Json]:
    """Return a request's turns, given how an API spells words, tool calls and their results."""
    turns = [request.turns] if isinstance(request.turns, str) else request.turns
    items = []
    for role, turn in zip(cycle(("user", model_role)), turns):
        if isinstance(turn, str):
            items.append(said(role, turn))
        else:
            items += called(turn) if isinstance(turn, Reply) else returned(turn)
    return items


def _message(role: str, content: Any) -> Json:
    return {"role": role, "content": content}


def _call(call_id: str, name: str, arguments: Any) -> FunctionCall:
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    except (ValueError, RecursionError):
        parsed = arguments
    return FunctionCall(call_id, name, parsed)


def _without_unset(**fields: Any) -> Json:
    """Some models refuse even a null."""
    return {name: value for name, value in fields.items() if value is not None}


def _bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _reply(
    ending: Outcome,
    reason: str,
    text: str,
    calls: list[FunctionCall],
    model: str,
    usage: Usage | None,
    dollars: float | None = None,
) -> Reply:
    if ending == "answered" and (text.strip() or calls):
        return Reply(ending, text, reason, model or None, usage, dollars, tool_calls=tuple(calls))
    return Reply("empty" if ending == "answered" else ending, "", reason, model or None, usage, dollars)


@dataclass(frozen=True)
class _Endings:
    """An API's stop reasons, between spaces. The lists grow, and a reason that is not known is never an answer."""

    answered: str
    cut_off: str
    refused: str

    def __getitem__(self, reason: str) -> Outcome:
        known: dict[Outcome, str] = {"answered": self.answered, "cut_off": self.cut_off, "refused": self.refused}
        found = (outcome for outcome, reasons in known.items() if reason.lower() in reasons.split())
        return next(found, "unusable") if reason else "answered"  # some compatible servers state no reason


def _openai_url(base_url: str, path: str) -> str:
    base_url = base_url if urlsplit(base_url).path else f"{base_url}/v1"
    return base_url.removesuffix(path) + path


class _Chat:
    """OpenAI's Chat Completions, which xAI and compatible servers speak too."""

    endings = _Endings(
        answered="stop eos eos_token stop_sequence end_turn tool_calls",
        cut_off="length model_length max_tokens",
        refused="content_filter refusal",
    )
    # The server broke off, which says nothing of the model and may pass.
    breakdowns = ("error", "abort", "insufficient_system_resource")

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        return _openai_url(base_url, "/chat/completions")

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return _bearer(key)

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        system = [_message("system", request.system)] if request.system else []
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        return _without_unset(
            model=name,
            messages=system + _conversation(request, "assistant", _message, self._called, self._returned),
            tools=[{"type": "function", "function": tool} for tool in request.tools] or None,
            temperature=request.temperature if rules.takes_temperature else None,
            response_format={"type": "json_schema", "json_schema": schema} if request.schema else None,
            **{rules.cap_field: rules.max_output_tokens},
        )

    def read(self, received: Json) -> Reply | None:
        if not isinstance(choice := dig(received, "choices", 0), dict):
            return None
        reason, refusal = text_at(choice, "finish_reason"), text_at(choice, "message", "refusal")
        if reason in self.breakdowns or choice.get("error"):
            return None
        parts = items_at(choice, "message", "content")
        text = text_at(choice, "message", "content") or "".join(text_at(part, "text") for part in parts)
        if "</think>" in text:  # open models reason in the text, and that is no part of the answer
            text = text.rpartition("</think>")[2].lstrip()
        calls = [
            _call(text_at(each, "id"), text_at(each, "function", "name"), dig(each, "function", "arguments"))
            for each in items_at(choice, "message", "tool_calls")
        ]
        ending = "refused" if refusal else self.endings[reason]
        usage, model = received.get("usage"), text_at(received, "model")
        return _reply(ending, refusal or reason, text, calls, model, self._usage(usage), _charged_dollars(usage))

    def _called(self, reply: Reply) -> list[Json]:
        message = dig(reply.received, "choices", 0, "message")
        kept = ("content", "tool_calls", "reasoning_content", "reasoning_details")
        return [_without_unset(role="assistant", **{name: message.get(name) for name in kept})]

    def _returned(self, results: Iterable[FunctionResult]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": each.call.id, "content": each.text} for each in results]

    def _usage(self, usage: Any) -> Usage | None:
        prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        if not prompt or completion is None:  # a server that does not count sends zeros
            return None
        reasoning = _count(usage, "completion_tokens_details", "reasoning_tokens") or 0
        # OpenAI counts reasoning inside the completion and xAI beside it. The total holds it under both.
        output = completion + reasoning if reasoning > completion else completion
        return Usage(
            prompt,
            max(output, (_count(usage, "total_tokens") or 0) - prompt),
            _count(usage, "prompt_tokens_details", "cached_tokens") or 0,
            _count(usage, "prompt_tokens_details", "cache_write_tokens") or 0,
            reasoning,
        )


class _Responses:
    """OpenAI's Responses API. Nothing is left on the server, so reasoning travels back and forth, encrypted."""

    endings = _Endings(
        answered="completed", cut_off="max_output_tokens reasoning_deadline_exceeded", refused="content_filter"
    )

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        return _openai_url(base_url, "/responses")

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return _bearer(key)

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        schema = {"type": "json_schema", "name": "reply", "strict": True, "schema": request.schema}
        return _without_unset(
            model=name,
            instructions=request.system or None,
            input=_conversation(request, "assistant", _message, self._called, self._returned),
            # Tools are strict by default here, which would have the model fill in every optional argument.
            tools=[{"type": "function", **tool, "strict": False} for tool in request.tools] or None,
            max_output_tokens=rules.max_output_tokens,
            temperature=request.temperature if rules.takes_temperature else None,
            text={"format": schema} if request.schema else None,
            store=False,
        )

    def read(self, received: Json) -> Reply | None:
        if not isinstance(items := received.get("output"), list) or received.get("status") == "failed":
            return None
        messages = [item for item in items if dig(item, "type") == "message"]
        parts = [part for item in messages if dig(item, "phase") != "commentary" for part in items_at(item, "content")]
        text, refusal = ("".join(text_at(part, field) for part in parts) for field in ("text", "refusal"))
        calls = [
            _call(text_at(item, "call_id"), text_at(item, "name"), dig(item, "arguments"))
            for item in items
            if dig(item, "type") == "function_call"
        ]
        reason = text_at(received, "incomplete_details", "reason") or text_at(received, "status")
        ending = "refused" if refusal else self.endings[reason]
        usage, model = received.get("usage"), text_at(received, "model")
        return _reply(ending, refusal or reason, text, calls, model, self._usage(usage), _charged_dollars(usage))

    def _called(self, reply: Reply) -> list[Json]:
        return items_at(reply.received, "output")

    def _returned(self, results: Iterable[FunctionResult]) -> list[Json]:
        return [{"type": "function_call_output", "call_id": each.call.id, "output": each.text} for each in results]

    def _usage(self, usage: Any) -> Usage | None:
        prompt, output = _count(usage, "input_tokens"), _count(usage, "output_tokens")
        if not prompt or output is None:
            return None
        read, written = (_count(usage, "input_tokens_details", f"{x}_tokens") or 0 for x in ("cached", "cache_write"))
        return Usage(prompt, output, read, written, _count(usage, "output_tokens_details", "reasoning_tokens") or 0)


class _Anthropic:
    """Anthropic's Messages API."""

    endings = _Endings(
        answered="end_turn stop_sequence tool_use",
        cut_off="max_tokens model_context_window_exceeded",
        refused="refusal",
    )

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        return base_url.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return _bearer(key) | {"anthropic-version": rules.api_version}

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        tools = [
            {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
            for tool in request.tools
        ]
        return _without_unset(
            model=name,
            system=request.system or None,
            messages=_conversation(request, "assistant", _message, self._called, self._returned),
            tools=tools or None,
            max_tokens=rules.max_output_tokens,
            temperature=request.temperature if rules.takes_temperature else None,
            output_config={"format": {"type": "json_schema", "schema": request.schema}} if request.schema else None,
        )

    def read(self, received: Json) -> Reply | None:
        if not isinstance(blocks := received.get("content"), list):
            return None
        text = "".join(text_at(block, "text") for block in blocks if dig(block, "type") == "text")
        reason = text_at(received, "stop_reason")
        usage = self._usage(received.get("usage"))
        calls = [
            _call(text_at(block, "id"), text_at(block, "name"), dig(block, "input"))
            for block in blocks
            if dig(block, "type") == "tool_use"
        ]
        return _reply(self.endings[reason], reason, text, calls, text_at(received, "model"), usage)

    def _called(self, reply: Reply) -> list[Json]:
        return [_message("assistant", reply.received["content"])]

    def _returned(self, results: Iterable[FunctionResult]) -> list[Json]:
        blocks = [{"type": "tool_result", "tool_use_id": each.call.id, "content": each.text} for each in results]
        return [_message("user", blocks)]

    def _usage(self, usage: Any) -> Usage | None:
        uncached, output = _count(usage, "input_tokens"), _count(usage, "output_tokens")
        if uncached is None or output is None:
            return None
        read, written = _count(usage, "cache_read_input_tokens") or 0, _count(usage, "cache_creation_input_tokens") or 0
        thinking = _count(usage, "output_tokens_details", "thinking_tokens") or 0
        return Usage(uncached + read + written, output, read, written, thinking)


class _Gemini:
    """Google's `generateContent`."""

    endings = _Endings(
        answered="stop",
        cut_off="max_tokens continuation",
        refused="safety recitation language blocklist prohibited_content spii escalation model_armor",
    )

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        root, _, last = base_url.rpartition("/")
        versioned = f"{root}/{last}" if last in ("v1", "v1beta") else f"{base_url}/{rules.api_version}"
        return f"{versioned}/models/{quote(name.removeprefix('models/'), safe='')}:generateContent"

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        tools = [
            {"name": tool["name"], "description": tool["description"], "parametersJsonSchema": tool["parameters"]}
            for tool in request.tools
        ]
        return _without_unset(
            systemInstruction={"role": "user", "parts": [{"text": request.system}]} if request.system else None,
            contents=_conversation(request, "model", self._said, self._called, self._returned),
            tools=[{"functionDeclarations": tools}] if tools else None,
            generationConfig=_without_unset(
                maxOutputTokens=rules.max_output_tokens,
                temperature=request.temperature if rules.takes_temperature else None,
                responseMimeType="application/json" if request.schema else None,
                responseJsonSchema=request.schema or None,
            ),
        )

    def read(self, received: Json) -> Reply | None:
        if received.keys().isdisjoint(("candidates", "promptFeedback", "usageMetadata")):
            return None
        parts = items_at(received, "candidates", 0, "content", "parts")
        text = "".join(text_at(part, "text") for part in parts if not dig(part, "thought"))
        blocked = text_at(received, "promptFeedback", "blockReason")
        reason = text_at(received, "candidates", 0, "finishReason")
        ending = "refused" if blocked else self.endings[reason]
        usage = self._usage(received.get("usageMetadata"))
        called = filter(None, (dig(part, "functionCall") for part in parts))
        calls = [_call(text_at(each, "id"), text_at(each, "name"), dig(each, "args")) for each in called]
        return _reply(ending, blocked or reason, text, calls, text_at(received, "modelVersion"), usage)

    def _said(self, role: str, text: str) -> Json:
        return {"role": role, "parts": [{"text": text}]}

    def _called(self, reply: Reply) -> list[Json]:
        return [{"role": "model", "parts": items_at(reply.received, "candidates", 0, "content", "parts")}]

    def _returned(self, results: Iterable[FunctionResult]) -> list[Json]:
        responses = [
            _without_unset(id=each.call.id or None, name=each.call.name, response={"output": each.text})
            for each in results
        ]
        return [{"role": "user", "parts": [{"functionResponse": each} for each in responses]}]

    def _usage(self, usage: Any) -> Usage | None:
        if (prompt := _count(usage, "promptTokenCount")) is None:
            return None
        tools, cached, shown, thoughts = (
            _count(usage, f"{part}TokenCount") or 0
            for part in ("toolUsePrompt", "cachedContent", "candidates", "thoughts")
        )
        return Usage(prompt + tools, shown + thoughts, cache_read_tokens=cached, reasoning_tokens=thoughts)


DIALECTS: Mapping[Api, Dialect] = {
    "chat": _Chat(),
    "responses": _Responses(),
    "anthropic": _Anthropic(),
    "gemini": _Gemini(),
}
