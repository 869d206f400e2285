"""Gates for the Claude Agent SDK, as hooks. Needs `worthasking[claude]`."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from mcp import Client

from worthasking.agents.claude_hook import decision, failure_note
from worthasking.agents.mcp import list_tools
from worthasking.caching import Recent
from worthasking.conversation.calls import Call
from worthasking.conversation.claude_transcript import POLL_SECONDS, LiveSession
from worthasking.conversation.messages import Part, field_of
from worthasking.conversation.tools import list_definitions, read_tool
from worthasking.drivers import Asker
from worthasking.gate import Gate
from worthasking.gate.batch import Batch, Gates, PerTool

__all__ = ["gated"]

_log = logging.getLogger("worthasking")

_MAX_CALL_SECONDS = 3_600
_IDLE_SESSION_SECONDS = 60


def gated(
    options: ClaudeAgentOptions,
    tools: Iterable[Any] = (),
    per_tool: PerTool | None = None,
    *,
    ask: Asker | None = None,
    **settings: Any,
) -> ClaudeAgentOptions:
    """Return `options` with hooks that put a gate on the tools of its in-process MCP servers, and on `tools`.

    tools: definitions of other tools, under the names that Claude calls them by, such as "mcp__shop__refund" or "Edit".
    per_tool: `{name: settings}` for a tool's `Gate`, a ready `Gate`, or `False` for none.
    ask: puts questions to the user during the run, as in `wa.arun`. Without it doubts go back to the model.
    settings: for every `Gate` that is made here, such as `shadow=True`.
    """
    gates = Gates(per_tool, settings, ask)
    hooks, listed = _Hooks(options, tools, gates), dict(options.hooks or {})
    on_failure: Any = None if gates.is_shadow else "block"
    before = HookMatcher(hooks=[hooks.before], timeout=_MAX_CALL_SECONDS, on_failure=on_failure)
    after = HookMatcher(hooks=[hooks.after])
    added: dict[Any, HookMatcher] = {"PreToolUse": before, "PostToolUse": after, "PostToolUseFailure": after}
    return replace(options, hooks=listed | {event: [*listed.get(event, ()), own] for event, own in added.items()})


class _Hooks:
    def __init__(self, options: ClaudeAgentOptions, tools: Iterable[Any], gates: Gates) -> None:
        self._gates, self._servers = gates, options.mcp_servers if isinstance(options.mcp_servers, dict) else {}
        self._tools = {tool.name: tool for tool in (read_tool(each, check=False) for each in list_definitions(tools))}
        self._is_listed, prompt = False, options.system_prompt
        self._system = prompt if isinstance(prompt, str) else field_of(prompt, "append") or field_of(prompt, "prompt")
        self._sessions = Recent[LiveSession](seconds=_IDLE_SESSION_SECONDS)
        self._begun = Recent[Batch](seconds=_MAX_CALL_SECONDS)  # no hook follows a refusal of permission
        own = tuple(f"mcp__{server}__" for server, config in self._servers.items() if field_of(config, "instance"))
        unlisted = [name for name in gates.per_tool if name.startswith(own) or (own and name in gates.file.tools)]
        gates.check_names([*self._tools, *unlisted])

    async def before(self, given: Any, tool_use_id: str | None, context: Any) -> Any:
        try:
            reason = await self._reason_to_deny(given)
        except Exception as error:
            _log.warning("The gate failed on %r with %r.", given.get("tool_name"), error)
            reason = "" if self._gates.is_shadow else failure_note(error)
        return decision(reason)

    async def after(self, given: Any, tool_use_id: str | None, context: Any) -> Any:
        batch, call_id = self._begun.pop((given["session_id"], given["tool_use_id"])), given["tool_use_id"]
        note = batch and await batch.finish(call_id, given.get("tool_response"), has_failed="error" in given)
        added = {"hookEventName": given["hook_event_name"], "additionalContext": note}
        return {"hookSpecificOutput": added} if note else {}

    async def _reason_to_deny(self, given: Any) -> str:
        call = Call(given["tool_use_id"], given["tool_name"], given["tool_input"])
        await self._list_tools()
        if not (gate := self._gate(call.name)):
            return ""
        session = await self._session(given, for_stop_reason=not gate.is_shadow)
        messages = [Part("system", self._system or ""), *session.parts()]
        unfinished = session.unfinished.get(call.id, "")
        batch = await self._gates.decide([call], self._gate, messages, can_pause=False, unfinished=unfinished)
        if batch.corrected(call.id) is not None:  # a hook can edit a call only by also deciding its permission
            batch.send_back(call.id)
        if outcome := await batch.begin(call.id):
            return outcome.message
        self._begun.keep((given["session_id"], call.id), batch)
        return ""

    def _gate(self, name: str) -> Gate | None:
        return self._gates.of(name, self._tools[name]) if name in self._tools else None

    async def _list_tools(self) -> None:
        for server, config in () if self._is_listed else self._servers.items():
            if instance := field_of(config, "instance"):
                async with Client(instance) as client:
                    for tool in await list_tools(client):
                        name = f"mcp__{server}__{tool.name}"
                        self._tools.setdefault(name, replace(read_tool(tool, check=False), name=name))
        self._gates.check_names(self._tools)
        self._is_listed = True

    async def _session(self, given: Any, *, for_stop_reason: bool) -> LiveSession:
        path, started = given["transcript_path"], time.monotonic()
        session = self._sessions.keep(path, self._sessions.get(path) or LiveSession(Path(path)))
        must_wait = partial(session.must_wait, given, for_stop_reason=for_stop_reason)
        while await asyncio.to_thread(must_wait, time.monotonic() - started):
            await asyncio.sleep(POLL_SECONDS)
        return session
