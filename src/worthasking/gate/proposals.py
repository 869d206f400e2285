"""Judge a proposed call against the schema and the conversation."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from worthasking.errors import InputError
from worthasking.gate.arguments import Argument, Unfit, flatten, plain
from worthasking.gate.planning import Prices
from worthasking.gate.support import Conversation, Support, assess
from worthasking.gate.support.conversation import DO_NOT_RETRY
from worthasking.replies import read_reply
from worthasking.replies.options import name_words

MAX_PROPOSAL_VALUES = 100_000

_LONGEST_STOP_WORDS = 8


def read_proposal(proposed: Any) -> dict[str, Any]:
    """Return a model's arguments as JSON data. Text that is no JSON object proposes nothing."""
    if isinstance(proposed, str | bytes):
        try:
            proposed = json.loads(proposed)
        except (ValueError, RecursionError):
            proposed = None
        proposed = proposed if isinstance(proposed, dict) else None
    arguments = {} if proposed is None else plain(proposed)
    if not isinstance(arguments, dict):
        raise InputError(f"The proposed arguments are a {type(proposed).__name__}. Give a mapping, or its JSON text.")
    level, count = list(arguments.values()), 0
    for _ in range(32):
        count += len(level)
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [item for items in nested for item in items]
    if level or count > MAX_PROPOSAL_VALUES:
        raise InputError(f"A call holds at most {MAX_PROPOSAL_VALUES:,} values, nested 32 deep. Split this one.")
    return arguments


def judge(
    call: Argument, proposed: Mapping[str, Any], conversation: Conversation, prices: Prices
) -> dict[Argument, Support]:
    fitted, invalid = {}, set()
    for argument, value in flatten(call, proposed).items():
        try:
            fitted[argument] = None if value is None else argument.fit(value)
        except Unfit:
            fitted[argument] = None
            if not argument.is_default(value):
                invalid.add(argument)
    supports = assess(fitted, conversation.passages)
    for argument, support in supports.items():
        if argument in invalid and not support.is_supported:
            note = "the model proposed a value that the schema does not allow"
            supports[argument] = replace(support, standing="missing" if argument.is_needed else "doubted", note=note)
        elif support.standing == "doubted" and prices.of(argument) == 0:
            supports[argument] = Support("implied", fitted[argument], "`if_wrong` leaves it to the model")
    return supports


def reason_not_to_ask(tool_name: str, conversation: Conversation) -> str:
    """Return why the user must be left alone now, or ""."""
    if any(DO_NOT_RETRY.format(tool=tool_name) in refusal for refusal in conversation.refusals):
        return "The same tool was just held back, and the user has said nothing since."
    last = next((each.text for each in reversed(conversation.passages) if each.speaker == "user"), None)
    if last is None or len(last.words) > _LONGEST_STOP_WORDS or len(last.raw) > 200:
        return ""
    is_about_the_tool = not set(name_words(tool_name)).isdisjoint(last.words)  # "cancel it", to cancel_order
    has_stop_word = not {"stop", "mind", "nevermind", "forget", "abort", "quit", "enough"}.isdisjoint(last.words)
    is_stop = has_stop_word and not is_about_the_tool and read_reply(last.raw, ["yes", "no"]).kind == "cancel"
    return "The user said to stop." if is_stop else ""


def read_samples(call: Argument, samples: Iterable[Any]) -> list[dict[str, Any]]:
    """Return the valid values of each sample of a model's arguments, by dotted name."""
    read = []
    for sample in samples:
        values = {}
        for argument, value in flatten(call, read_proposal(sample)).items():
            with suppress(Unfit):
                values[argument.name] = argument.fit(value)
        read.append(values)
    return read
