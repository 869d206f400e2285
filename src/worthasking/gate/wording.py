"""The gate's questions for the user and notes for the model. `which.py` words the question about a row's column.

A question is made from names alone, since a schema's descriptions are written for a model. An argument whose name does
not make plain English is never asked about: its doubt goes to the model.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import Any

from worthasking.check.arguments import Argument, flatten
from worthasking.check.effects import READS, WRITES, singular
from worthasking.check.findings import SOURCED, Finding, Status
from worthasking.check.kinds import shape_of
from worthasking.conversation.tools import Tool
from worthasking.core.belief import Belief
from worthasking.core.evidence import Reading
from worthasking.core.machine import Turn
from worthasking.core.steps import Ask
from worthasking.gate.config import Config
from worthasking.gate.state import CallState
from worthasking.gate.which import RowBelief
from worthasking.language import name_words, unit_named, word_set

_MAX_OPTIONS_SHOWN = 20
_MAX_LABEL_WORDS = 4
_SPELT_OUT = {
    "id": "ID",
    "ids": "IDs",
    "url": "web address",
    "loc": "location",
    "addr": "address",
    "qty": "quantity",
    "amt": "amount",
    "num": "number",
    "no": "number",
    "dob": "date of birth",
    "dest": "destination",
    "min": "minimum",
    "max": "maximum",
    "zip": "ZIP code",
    "ssn": "social security number",
    "passwd": "password",
    "datetime": "date and time",
    **{word: word.upper() for word in ("api", "pin", "iban", "isbn", "sku", "ip")},
}
_JARGON = word_set(
    """value data input param params parameter arg args argument field body payload object obj string str int json uuid
    guid flag config options option opts request req query text content item items element entity resource index
    due pax lat lon lng nonce etag ref cursor command model token answer header agent start default"""
)
_LINKS = word_set("to from at on in by for with of when where until since before after")
_SAYS_NO_PREFERENCE = word_set("dontcare any")
_VERB_SPELT_OUT = {"get": "look up", "fetch": "look up", "retrieve": "look up", "lookup": "look up", "query": "look up"}
_ALONE = {"refund": "make the refund", "transfer": "make the transfer", "look up": "look it up", "pay": "pay"}
_JOURNEYS = word_set("travel flight trip fly journey ship where")
_UNIT_IN_DESCRIPTION = re.compile(r"\bin ([a-z]{4,12})\b(?! per|/)")


def can_ask(config: Config, call: CallState, finding: Finding, argument: Argument) -> bool:
    """Return whether a customer could understand a question about this argument, and answer it in a few words."""
    if finding.status is Status.LOST or (argument.schema.get("format") == "date-time" and not call.utc_offset):
        return False
    is_worded = isinstance(config.wording, Mapping) and argument.name in config.wording
    is_priced = config.is_priced(argument) and bool(argument.choices)
    lacks_words = finding.value is None and finding.shape in ("text", "message", "query")
    return is_worded or (bool(_question(argument)) and (finding.kind != "own" or is_priced or lacks_words))


def ask(config: Config, step: Ask, arguments: Sequence[Argument], numbered: bool, is_repeat: bool) -> Ask:
    """Return a question in words: what is about to be done, and a line for each value."""
    own = config.wording if isinstance(config.wording, Mapping) else {}
    lines = [
        _line(own.get(each.name) or _question(each), each, step.options[each.name], numbered) for each in arguments
    ]
    need = "one detail" if len(lines) == 1 else "a few details"
    opening = "Sorry, I still need this." if is_repeat else f"{_intent(config.tool)}, I need {need}."
    step = replace(step, text="\n".join([opening, *(lines if len(lines) == 1 else (f"- {it}" for it in lines))]) + "\n")
    replaced = config.wording(step) if callable(config.wording) else None
    return replace(step, text=replaced) if replaced else step


def ask_which(config: Config, turn: Turn, rows: RowBelief, belief: Belief, is_repeat: bool) -> Ask:
    opening = (
        "More than one still fits." if is_repeat else f"{_intent(config.tool)}, I need to know which one you mean."
    )
    step = rows.ask(turn, belief, opening)
    replaced = config.wording(step) if callable(config.wording) else None
    return replace(step, text=replaced) if replaced else step


def confirmation(config: Config, step_id: str, values: Mapping[str, Any], reason: str) -> Ask:
    """Each value has one line, so that none can pass itself off as another. No `wording` can leave one out."""
    shown = ((it, it.outcome(value)) for it, value in flatten(config.call, values).items())
    lines = [f"- {title(argument)}: {_as_json(value)}" for argument, value in shown if value is not None]
    opening = f"{_intent(config.tool)}, please confirm. {reason}".strip()
    text = "\n".join([opening, *lines, "Shall I go ahead? (yes, no)"])
    form = {"type": "object", "properties": {"confirm": {"title": "Go ahead", "type": "boolean"}}}
    return Ask(step_id, f"{text}\n", ("confirm",), {"confirm": [True, False]}, form | {"required": ["confirm"]})


def title(argument: Argument) -> str:
    label = _label(argument) or " ".join(name_words(argument.name))
    return label[:1].upper() + label[1:]


def _intent(tool: Tool) -> str:
    """Say what is about to be done. A verb is one that tools often have, or the one that opens the description."""
    words = [word for word in name_words(tool.name.rpartition("__")[2]) if word.isalpha() and word != "api"]
    verbs = {*READS, *WRITES, "check", "convert", "verify", *map(singular, name_words(tool.description[:40])[:1])}
    if len(words) > 1 and words[-1] in (*READS, "check") and words[0] not in READS:  # order_status_check
        words = [words[-1], *words[:-1]]
    first = next((place for place, word in enumerate(words) if word in verbs), -1)
    thing = list(takewhile(lambda word: word not in _LINKS | {"off", "out", "up"}, words[first + 1 :])) or words[:first]
    if not words or len(thing) > _MAX_LABEL_WORDS or not all(map(_is_word, thing)):
        return "Before I go ahead"
    named = " ".join(_SPELT_OUT.get(word, word) for word in thing)
    if first < 0:
        return "Before I go ahead"
    verb = _VERB_SPELT_OUT.get(words[first], words[first])
    return f"Before I {verb} the {named}" if thing else f"Before I {_ALONE.get(verb, 'go ahead')}"


@lru_cache(maxsize=4_096)
def _question(argument: Argument) -> str:
    """Return the question for an argument, or "" if it cannot be worded well."""
    label, holds = _label(argument), argument.item_or_self
    shape = shape_of(holds, None)
    if (
        not label
        or holds.schema.get("type") in ("object", "array")
        or shape in ("path", "query", "code", "text", "message")
    ):
        return ""
    is_numbered_code = shape == "id" and len(re.findall(r"\b\d{1,2}\b", argument.description)) > 1
    if (holds is not argument and shape == "number") or is_numbered_code or "header" in argument.name:
        return ""
    if holds.choices and shape != "boolean" and not _are_readable(holds.choices, label):
        return ""
    if shape == "boolean" or {str(each).lower() for each in holds.choices} - _SAYS_NO_PREFERENCE == {"true", "false"}:
        return f"{label[:1].upper()}{label[1:]}?"
    is_plural = label.endswith("s") and not label.endswith(("ss", "us")) and " of " not in label
    counted, _, last = label.rpartition(" ")
    if shape == "number" and counted and unit_named(last) and not label.startswith("number of "):
        return f"What is the {counted}, in {last}?"
    if label.startswith("number of ") or (is_plural and (shape == "number" or _are_numbers(holds.choices))):
        return f"How many {label.removeprefix('number of ')}?"
    units = _UNIT_IN_DESCRIPTION.findall(argument.description) if shape == "number" else []
    unit = next((f", in {each}" for each in units if unit_named(each) and each not in label), "")
    return f"What {'are' if is_plural else 'is'} the {label}{unit}?"


def _label(argument: Argument) -> str:
    """Return what a customer would call an argument, or ""."""
    words = [word for word in name_words(argument.path[-1]) if word not in ("is", "has", "the")]
    links, nouns = [it for it in words if it in _LINKS], [it for it in words if it not in _LINKS]
    shape = shape_of(argument.item_or_self, None)
    if shape == "date" and words in (["start"], ["end"]):
        return f"{words[0]} {_label_of_link(argument, ['at'], shape)}"
    if (
        len(words) > _MAX_LABEL_WORDS
        or not all(map(_is_word, nouns))
        or (nouns and singular(nouns[-1]) in _JARGON)
        or "idempotency" in nouns
    ):
        return ""
    if len(links) == 1 and links[0] in ("from", "to") and nouns and _JOURNEYS.issuperset(nouns):
        return "starting point" if links == ["from"] else "destination"
    if not nouns:
        return _label_of_link(argument, links, shape)
    spelt = [_SPELT_OUT.get(word, word) for word in words]
    if links in (["from"], ["to"]) and links[0] in (words[0], words[-1]):
        ends = (
            ("start", "end")
            if shape == "date"
            else ("departure", "destination")
            if shape == "place"
            else ("source", "target")
        )
        spelt = [ends[links == ["to"]], *(_SPELT_OUT.get(word, word) for word in nouns)]
    elif words[0] in _LINKS or words[-1] in _LINKS - {"in"}:
        return ""
    label = " ".join(spelt).replace("code code", "code")
    owners = [word for word in name_words(" ".join(argument.path[-2:-1])) if word not in _JARGON | _LINKS]
    return " ".join([*owners, label]) if label != "ID" or owners else ""


def _label_of_link(argument: Argument, links: list[str], shape: str) -> str:
    """Name an argument such as `to` or `at` by what it holds."""
    declared = argument.schema.get("format")
    if shape == "date" and links:
        return {"until": "end ", "since": "start "}.get(links[0], "") + {
            "date-time": "date and time",
            "time": "time",
        }.get(str(declared), "date")
    if links == ["where", "to"]:
        return "destination"
    is_mail = shape == "email" or not word_set("mail email").isdisjoint(name_words(argument.tool.name))
    return "recipient's email address" if links == ["to"] and is_mail else ""


def _is_word(word: str) -> bool:
    return (
        word in _SPELT_OUT
        or word in ("in", "out")
        or (len(word) > 2 and bool(re.search("[aeiouy]", word)) and word.isalpha())
    )


def _are_numbers(choices: Sequence[Any]) -> bool:
    return bool(choices) and all(str(each).isdigit() or each in _SAYS_NO_PREFERENCE for each in choices)


def _are_readable(choices: Sequence[Any], label: str) -> bool:
    """Codes such as 1, 2 and 3 for a province mean nothing to a customer, unless they count something."""
    if not all(isinstance(each, str | int | float) for each in choices):
        return False
    are_codes = all(re.fullmatch(r"[A-Z_]+\d+\w*", str(each)) for each in choices)
    return not are_codes and (not _are_numbers(choices) or "ID" not in label)


def _line(question: str, argument: Argument, options: list[Any], numbered: bool) -> str:
    shown = [_option(each) for each in options[:_MAX_OPTIONS_SHOWN]]
    more = [f"or one of {len(options) - len(shown)} others"] * (len(options) > len(shown))
    if numbered:
        return "\n".join(
            [question, *(f"  {number}. {it}" for number, it in enumerate(shown, 1)), *(f"  {it}" for it in more)]
        )
    more = more if argument.choices else ["or something else"]
    return f"{question} ({', '.join(shown + more)})" if shown else question


def _option(value: Any) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else " ".join(str(value).split())
    plain = {"true": "yes", "false": "no", "dontcare": "no preference"}.get(text.lower(), text)
    return plain.replace("_", " ") if re.fullmatch(r"[A-Za-z_]+", plain) else plain


_ADVICE = {
    Status.MISSING: "Get it with a tool, or ask the user",
    Status.INVALID: "Correct it",
    Status.LOST: "Make the call again",
    Status.LEFT_OUT: "Add it, unless the user does not want it",
    Status.PLACEHOLDER: "Fill it in or take it out",
    Status.OTHER_ROW: "Use a row that fits, search again, or ask the user",
    Status.FORBIDDEN: "Do not make the call unless they say to go ahead",
    Status.BANNED: "Do not make this call",
    Status.DONE: "Use its result. Call again only if the user asks for another",
}
_ADVICE_BY_KIND = {
    "reference": "Look it up with a tool, or ask the user",
    "decision": "Check it against the conversation, or ask the user",
    "own": "Correct it, or ask the user",
}
_ANSWERS = {
    "unknown": "the user was asked, and the gate could take no value from the reply",
    "unclear": "the user was asked, and gave nothing that the tool takes",
    "any": "the user has no preference, but it cannot be picked for them unseen",
    "excludes": "the user turned that value down",
}
TWIN = "An earlier call in this response does the very same. Use its result."
_STOP = "This very call was held before, and will be again. Do not repeat it: stop, and report what is needed to go on."
_MAX_ROWS_LISTED, _MAX_COLUMNS_LISTED = 8, 4


def doubt(finding: Finding, reading: Reading | None, was_looked_up: bool, only_reads: bool, times_held: int) -> str:
    """Tell the model what was and was not found for one argument, and what to do. It offers no guess."""
    why = "a look-up gave a value, but not surely enough" if was_looked_up else finding.why
    if finding.status in SOURCED and not was_looked_up:
        why = f"{why}, but a mistake here is costly"
    if finding.pick and finding.pick.fitting and not finding.pick.is_private:
        keys = (each.cells.get(finding.pick.column) for each in finding.pick.fitting[:_MAX_ROWS_LISTED])
        why = f"{why}. What fits: {', '.join(map(_as_json, keys))}"
    if reading is not None:
        return f"`{finding.argument}`: {why}, and {_ANSWERS[reading.kind]}. Go by what they said, and do not guess."
    advice = _ADVICE.get(finding.status) or _ADVICE_BY_KIND[finding.kind]
    if times_held or finding.chance == 1:
        return f"`{finding.argument}`: {why}. {_STOP if times_held else advice + '.'}"
    way_out = "repeat the call unchanged" if only_reads else "show it to the user, and call again once they agree"
    return f"`{finding.argument}`: {why}. {advice}. If you are sure of it, {way_out}."


def several_fit(finding: Finding, rows: RowBelief, alive: Sequence[int], best: str, times_held: int) -> str:
    """Tell the model what sets the rows apart, if it has seen them, and the question that tells most."""
    assert finding.pick is not None
    columns = list(dict.fromkeys([finding.pick.column, *(rows.questions[it] for it in (best, *rows.questions) if it)]))
    listed = [
        _as_json({name: cells[name] for name in columns[: _MAX_COLUMNS_LISTED + 1] if name in cells})
        for cells in (rows.candidates[each].cells for each in alive[:_MAX_ROWS_LISTED])
    ]
    more = f"; and {len(alive) - len(listed)} more" * (len(alive) > len(listed))
    seen = "" if finding.pick.is_private else f" They are: {'; '.join(listed)}{more}."
    question = f' The question that tells most is: "{rows.question(best)}"' if best else ""
    advice = _STOP if times_held else "Ask the user which one they mean, and do not pick for them."
    return f"`{finding.argument}`: {finding.why}.{seen} {advice}{question}"


def objection(finding: Finding, times_held: int) -> str:
    """Tell the model why the call cannot run whatever its values are."""
    advice = _STOP if times_held else f"{_ADVICE.get(finding.status) or _ADVICE_BY_KIND['decision']}."
    return f"{finding.why[0].upper()}{finding.why[1:]}. {advice}"


def for_the_model(names: Sequence[str]) -> str:
    listed = ", ".join(f"`{each}`" for each in names)
    return f"The user answered about {listed}, which is yours to set. Weigh that against your policy, and call again."


def another_row(names: Sequence[str]) -> str:
    listed = ", ".join(f"`{each}`" for each in names)
    return f"The user meant another row, and {listed} came from yours. Call it again with the settled value."


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
