"""Each provider's request and reply shapes. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

from worthasking.models.catalog import Rules
from worthasking.models.messages import Outcome, Reply, Request, Usage

Json = dict[str, Any]

_XAI_TICKS_PER_DOLLAR = 1e10
_MAX_TOKEN_COUNT = 10**10
_CONTENT_FIELDS = ("model", "messages", "system", "contents", "systemInstruction", "generationConfig", "output_config")
_SCHEMA_FIELDS = ("response_format", "format", "responseJsonSchema", "responseMimeType")


class Dialect(Protocol):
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
    body = {**sent, **sent.get("generationConfig", {}), **sent.get("output_config", {})}
    settings = {name: value for name, value in body.items() if name not in (*_CONTENT_FIELDS, *_SCHEMA_FIELDS)}
    return settings | {"schema": not body.keys().isdisjoint(_SCHEMA_FIELDS)}


def _count(data: Any, *path: str) -> int | None:
    found = dig(data, *path)
    return int(found) if type(found) in (int, float) and 0 <= found < _MAX_TOKEN_COUNT else None


def _turns(request: Request, model_role: str) -> list[tuple[str, str]]:
    turns = [request.turns] if isinstance(request.turns, str) else request.turns
    return list(zip(cycle(("user", model_role)), turns))


def _without_unset(**fields: Any) -> Json:
    """Some models refuse even a null."""
    return {name: value for name, value in fields.items() if value is not None}


def _bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _reply(
    ending: Outcome, text: str, reason: str, model: str, usage: Usage | None, dollars: float | None = None
) -> Reply:
    outcome = "empty" if ending == "answered" and not text.strip() else ending
    return Reply(outcome, text if outcome == "answered" else "", reason, model or None, usage, dollars)


@dataclass(frozen=True)
class _Endings:
    """Stop reasons, which are open strings: the lists grow."""

    outcomes: Mapping[str, Outcome]
    otherwise: Outcome = "unusable"

    def __getitem__(self, reason: str) -> Outcome:
        return self.outcomes.get(reason, self.otherwise) if reason else "answered"


class _Chat:
    """OpenAI's Chat Completions, which xAI and compatible servers speak too."""

    # Compatible servers have their own words for a normal end, such as "eos".
    endings = _Endings({"length": "cut_off", "content_filter": "refused"}, "answered")

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        base_url = base_url if urlsplit(base_url).path else f"{base_url}/v1"
        return base_url.removesuffix("/chat/completions") + "/chat/completions"

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return _bearer(key)

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        turns = [("system", request.system)] * bool(request.system) + _turns(request, "assistant")
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        return _without_unset(
            model=name,
            messages=[{"role": role, "content": text} for role, text in turns],
            temperature=request.temperature if rules.takes_temperature else None,
            response_format={"type": "json_schema", "json_schema": schema} if request.schema else None,
            **{rules.cap_field: rules.max_output_tokens},
        )

    def read(self, received: Json) -> Reply | None:
        if not isinstance(choice := dig(received, "choices", 0), dict):
            return None
        reason, refusal = text_at(choice, "finish_reason"), text_at(choice, "message", "refusal")
        if reason in ("error", "abort"):  # the server broke off, which says nothing of the model and may pass
            return None
        parts = items_at(choice, "message", "content")
        text = text_at(choice, "message", "content") or "".join(text_at(part, "text") for part in parts)
        if "</think>" in text:  # open models reason in the text, and that is no part of the answer
            text = text.rpartition("</think>")[2].lstrip()
        ticks = dig(received, "usage", "cost_in_usd_ticks")
        dollars = ticks / _XAI_TICKS_PER_DOLLAR if type(ticks) is int and 0 <= ticks < 2**63 else None
        ending = "refused" if refusal else self.endings[reason]
        usage = self._usage(received.get("usage"))
        return _reply(ending, text, refusal or reason, text_at(received, "model"), usage, dollars)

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


class _Anthropic:
    endings = _Endings(
        {
            "end_turn": "answered",
            "stop_sequence": "answered",
            "max_tokens": "cut_off",
            "model_context_window_exceeded": "cut_off",
            "refusal": "refused",
        }
    )

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        return base_url.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return _bearer(key) | {"anthropic-version": rules.api_version}

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        return _without_unset(
            model=name,
            system=request.system or None,
            messages=[{"role": role, "content": text} for role, text in _turns(request, "assistant")],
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
        return _reply(self.endings[reason], text, reason, text_at(received, "model"), usage)

    def _usage(self, usage: Any) -> Usage | None:
        uncached, output = _count(usage, "input_tokens"), _count(usage, "output_tokens")
        if uncached is None or output is None:
            return None
        read, written = _count(usage, "cache_read_input_tokens") or 0, _count(usage, "cache_creation_input_tokens") or 0
        thinking = _count(usage, "output_tokens_details", "thinking_tokens") or 0
        return Usage(uncached + read + written, output, read, written, thinking)


class _Gemini:
    endings = _Endings(
        {
            "STOP": "answered",
            "MAX_TOKENS": "cut_off",
            **dict.fromkeys(("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "refused"),
        }
    )

    def url(self, base_url: str, name: str, rules: Rules) -> str:
        root, _, last = base_url.rpartition("/")
        versioned = f"{root}/{last}" if last in ("v1", "v1beta") else f"{base_url}/{rules.api_version}"
        return f"{versioned}/models/{quote(name.removeprefix('models/'), safe='')}:generateContent"

    def headers(self, key: str, rules: Rules) -> dict[str, str]:
        return {"x-goog-api-key": key} if key else {}

    def body(self, name: str, request: Request, rules: Rules) -> Json:
        return _without_unset(
            systemInstruction={"role": "user", "parts": [{"text": request.system}]} if request.system else None,
            contents=[{"role": role, "parts": [{"text": text}]} for role, text in _turns(request, "model")],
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
        return _reply(ending, text, blocked or reason, text_at(received, "modelVersion"), usage)

    def _usage(self, usage: Any) -> Usage | None:
        if (prompt := _count(usage, "promptTokenCount")) is None:
            return None
        tools, cached, shown, thoughts = (
            _count(usage, f"{part}TokenCount") or 0
            for part in ("toolUsePrompt", "cachedContent", "candidates", "thoughts")
        )
        return Usage(prompt + tools, shown + thoughts, cache_read_tokens=cached, reasoning_tokens=thoughts)


DIALECTS: Mapping[str, Dialect] = {"chat": _Chat(), "anthropic": _Anthropic(), "gemini": _Gemini()}
