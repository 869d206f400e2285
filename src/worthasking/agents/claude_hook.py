"""The gate as a `PreToolUse` command hook of Claude Code. Each call starts a process, so little is imported."""

import json
import sys
import time
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from worthasking.check import Call, Context, findings_in
from worthasking.check.arguments import read_proposal, whole_call
from worthasking.check.effects import call_only_reads
from worthasking.conversation.calls import unusable
from worthasking.conversation.claude_transcript import POLL_SECONDS, LiveSession
from worthasking.conversation.index import Conversation
from worthasking.conversation.tools import Tool, read_tool, without_schema
from worthasking.errors import InputError
from worthasking.gate.rules import Rules
from worthasking.gate.settings import Settings, as_declared, read_settings

_NEED_NO_GATE = {"ask_user", "ledger", "only_reads", *Rules.__match_args__}


def main(config: str | Path | None = None) -> NoReturn:
    """Answer the event on standard input. A call that cannot be checked is denied, unless the gate only watches."""
    started = time.monotonic() - time.process_time()  # the transcript has been catching up during the imports
    is_shadow = False
    try:
        with redirect_stdout(sys.stderr):  # what a rule prints must not spoil the answer
            given, settings = json.loads(sys.stdin.buffer.read()), read_settings(config)
            is_shadow = bool(settings.of(given["tool_name"]).get("shadow"))
            session = LiveSession(Path(given["transcript_path"]))
            while session.must_wait(given, time.monotonic() - started):
                time.sleep(POLL_SECONDS)
            unfinished = session.unfinished.get(given["tool_use_id"])
            reason = unusable(unfinished) if unfinished else _note(given, session, settings)
    except (Exception, SystemExit) as error:  # Claude Code would run the tool after a crash
        reason = failure_note(error)
    print(json.dumps(decision("" if is_shadow else reason)))
    sys.exit(0)


def decision(reason: str) -> dict[str, Any]:
    """Deny a call for a reason, or else have no opinion: to allow it would pass over the permission rules."""
    denial = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": denial} if reason else {}


def failure_note(error: BaseException) -> str:
    cause = error if isinstance(error, InputError) else type(error).__name__
    return f"The tool was not run, because worthasking could not check it: {cause}"


def _note(given: dict[str, Any], session: LiveSession, settings: Settings) -> str:
    """Return the gate's note on a call that it holds, or "". A tool with no known schema may take any arguments."""
    name, arguments = given["tool_name"], given["tool_input"]
    tool = read_tool(session.tools.get(name) or without_schema(name))
    conversation = Conversation().extended(session.parts())
    if _finds_nothing(as_declared(tool, settings.of(name)), arguments, conversation, settings.of(name)):
        return ""
    from worthasking.gate import Gate

    gate = Gate(tool, config=settings, ask_user=False)
    inquiry = gate.inquire(arguments, conversation, call_id=given["tool_use_id"], other_tools=session.tools)
    if inquiry.remedy != "run":
        return inquiry.note
    return inquiry.sent_back if inquiry.answers else ""  # a hook cannot put in a value that the records gave


def _finds_nothing(tool: Tool, proposed: Any, conversation: Conversation, keywords: dict[str, Any]) -> bool:
    """Return whether a gate would have nothing to decide, so that most calls need not wait for the engine to load.

    At the usual prices only a fault or a rule holds a call. Whatever has either, or other prices, is left to the gate.
    """
    if not _NEED_NO_GATE.issuperset(keywords) or (arguments := read_proposal(proposed)) is None:
        return False
    call = Call(whole_call(tool), arguments, call_only_reads(tool, arguments), datetime.now().astimezone())
    context, rules = Context(call, conversation), Rules.among(keywords)
    rules.check(call.whole)
    return not (
        any(each.fault for each in findings_in(context)) or tool.fault(arguments) or rules.verdict(context, arguments)
    )
