"""Every word that the gate gives anyone: questions for the user, and notes for the model.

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

from worthasking.conversation.index import RECORD_KEY
from worthasking.conversation.tools import Tool
from worthasking.core.evidence import Reading
from worthasking.core.steps import Ask
from worthasking.gate.arguments import Argument
from worthasking.gate.config import Config
from worthasking.gate.evidence.facts import SOURCED
from worthasking.gate.kinds import READS, WRITES, shape_of, singular
from worthasking.gate.risk import Finding
from worthasking.gate.saved import SavedCall
from worthasking.language import name_words, unit_named, word_set

REFUSAL_HEADING = "The tool was not run."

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


def can_ask(config: Config, call: SavedCall, finding: Finding, argument: Argument) -> bool:
    """Return whether a customer could understand a question about this argument, and answer it in a few words."""
    if finding.status == "lost" or (argument.schema.get("format") == "date-time" and not call.utc_offset):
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


def title(argument: Argument) -> str:
    label = _label(argument) or " ".join(name_words(argument.name))
    return label[:1].upper() + label[1:]


def _intent(tool: Tool) -> str:
    """Say what is about to be done. A verb is one that tools often have, or the one that opens the description."""
    words = [word for word in name_words(tool.name.rpartition("__")[2]) if word.isalpha() and word != "api"]
    verbs = {*READS, *WRITES, *map(singular, name_words(tool.description[:40])[:1])}
    if len(words) > 1 and words[-1] in READS and words[0] not in READS:  # order_status_check
        words = [words[-1], *words[:-1]]
    first = next((place for place, word in enumerate(words) if word in verbs), -1)
    thing = list(takewhile(lambda word: word not in _LINKS | {"off", "out", "up"}, words[first + 1 :])) or words[:first]
    if not words or len(thing) > _MAX_LABEL_WORDS or not all(map(_is_word, thing)):
        return "Before I go ahead"
    named = " ".join(_SPELT_OUT.get(word, word) for word in thing)
    if first < 0:
        return f"For the {named}" if len(thing) == 2 else "Before I go ahead"  # a longer name may open with a verb
    verb = _VERB_SPELT_OUT.get(words[first], words[first])
    return f"Before I {verb} the {named}" if thing else f"Before I {_ALONE.get(verb, 'go ahead')}"


@lru_cache(maxsize=4_096)
def _question(argument: Argument) -> str:
    """Return the question for an argument, or "" if it cannot be worded well."""
    label, holds = _label(argument), argument.item if argument.schema.get("type") == "array" else argument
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
    shape = shape_of(argument.item if argument.schema.get("type") == "array" else argument, None)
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
    "missing": "Get it with a tool, or ask the user",
    "invalid": "Correct it",
    "lost": "Make the call again",
    "filler": "Leave it out, unless the user wants it",
    "left out": "Add it, unless the user does not want it",
    "placeholder": "Fill it in or take it out",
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


def doubt(finding: Finding, reading: Reading | None, was_looked_up: bool, only_reads: bool) -> str:
    """Tell the model what was and was not found for one argument, and what to do. It offers no guess."""
    why = "a look-up gave a value, but not surely enough" if was_looked_up else finding.why
    if finding.status in SOURCED and not was_looked_up:
        why = f"{why}, but a mistake here is costly"
    if reading is not None:
        return f"`{finding.argument}`: {why}, and {_ANSWERS[reading.kind]}. Go by what they said, and do not guess."
    advice = _ADVICE.get(finding.status, _ADVICE[finding.kind])
    if finding.chance == 1:
        return f"`{finding.argument}`: {why}. {advice}."
    if "again" in finding.circumstances:
        return (
            f"`{finding.argument}`: {why}. This very call was held before, and will be again until the user has agreed."
        )
    way_out = "repeat the call unchanged" if only_reads else "show it to the user, and call again once they agree"
    return f"`{finding.argument}`: {why}. {advice}. If you are sure of it, {way_out}."


def note(opening: str, held: str, settled: Mapping[str, Any], replies: Sequence[str]) -> str:
    """Return a paragraph for the model that ends in a line of JSON, which later calls read as a record of this one."""
    record = {key: value for key, value in {"held": held, "settled": settled, "user_said": replies}.items() if value}
    return f"{opening}\n{json.dumps({RECORD_KEY: record}, ensure_ascii=False)}" if record else ""
