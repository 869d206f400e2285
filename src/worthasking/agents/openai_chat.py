"""Why a Chat Completions reply ended, which the OpenAI Agents SDK drops before any hook can see it.

A run's model may come from its agent, its settings or a provider, so the method that fetches a reply is wrapped in
each class of model. Only a request that holds a tool from `gated` is looked at.
"""

import functools
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from worthasking.gate.batch import KEY

_FETCHERS = (
    ("agents.models.openai_chatcompletions", "OpenAIChatCompletionsModel", "_fetch_response"),
    ("agents.extensions.models.litellm_model", "LitellmModel", "_fetch_response"),
    ("agents.extensions.models.any_llm_model", "AnyLLMModel", "_fetch_chat_response"),
)


def watch_finish_reasons() -> None:
    """From now on, set `finish_reason` on what a request's tools hold under `KEY`.

    Call it before each request, since a provider imports its class only when a run first needs it.
    """
    for module, name, method in _FETCHERS:
        if kind := getattr(sys.modules.get(module), name, None):
            _watch(kind, method)


@functools.cache
def _watch(kind: type, method: str) -> None:
    fetch = getattr(kind, method)

    @functools.wraps(fetch)
    async def watched(*arguments: Any, **options: Any) -> Any:
        reply = await fetch(*arguments, **options)
        tools = options["tools"] if "tools" in options else arguments[4]
        if not (run := next((getattr(tool, KEY) for tool in tools if hasattr(tool, KEY)), None)):
            return reply
        return (reply[0], _Stream(reply[1], run)) if isinstance(reply, tuple) else _noted(reply, run)

    setattr(kind, method, watched)


@dataclass
class _Stream:
    _stream: Any
    _run: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> AsyncIterator[Any]:
        return (_noted(chunk, self._run) async for chunk in self._stream)


def _noted(reply: Any, run: Any) -> Any:
    if reply.choices and (reason := reply.choices[0].finish_reason):
        run.finish_reason = reason.partition(":")[0]  # a filter may add its cause
    return reply
