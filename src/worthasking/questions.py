"""Putting a turn into words and into a form."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from worthasking.core.machine import Machine, Turn
from worthasking.core.steps import Ask
from worthasking.core.variables import NOT_APPLICABLE, Variable
from worthasking.prompts import render_prompt

_OPTIONS_NUMBERED = 20
_OPTIONS_IN_LINE = 12
_CANDIDATES_IN_LINE = 3
_YES_NO = ({"yes", "no"}, {"true", "false"}, {"y", "n"})
_PLURAL = re.compile(r"^(?!.* of ).*[a-z]{2}[^aisu\W]s$", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")


def phrase(machine: Machine, turn: Turn) -> Ask:
    situation, probes = machine.situation, machine.probes(turn)
    questions, options, fields = [], {}, {}
    for name, (index, probe) in probes.items():
        variable, action = situation.answer(probe), machine.problem.actions[index]
        if variable.ordered or variable.cuts:
            options[name] = list(variable.values)
        else:
            chances = probe.likelihood.predict(situation.belief.factors[probe.factor])[: len(variable.values)]
            options[name] = [variable.values[code] for code in np.argsort(-chances.round(12), kind="stable")]
        # None stands for leaving a value out, and a write-only one, such as a customer's address, is never shown.
        options[name] = [] if variable.is_open and variable.schema.get("writeOnly") else options[name]
        options[name] = [option for option in options[name] if option not in (None, *variable.unrecorded)]
        text = action.text if len(machine.problem.menu.probes[index]) == 1 else ""
        questions.append(_question(variable, options[name], text, is_numbered([variable] * len(probes))))
        fields[name] = _field(variable, options[name])
    last_readings = machine.events[-1].readings if machine.events else {}
    again = all(name in last_readings and last_readings[name].kind == "unclear" for name in probes)
    again = again and all(reading.kind == "unclear" for reading in last_readings.values())
    # A question ends in a line break, so that a reply typed after it starts on a line of its own.
    text = render_prompt("question", questions=questions, again=again) + "\n"
    return Ask(turn.id, text, tuple(probes), options, {"type": "object", "properties": fields})


def is_numbered(variables: Sequence[Variable]) -> bool:
    """Options get numbers only where a number in the reply can mean nothing else."""
    variable = variables[0]
    if len(variables) > 1 or variable.is_open or variable.cuts:
        return False
    return not any(_NUMBER.fullmatch(str(value)) for value in variable.values)


def _question(variable: Variable, options: list[Any], text: str, numbered: bool) -> dict[str, Any]:
    """Return the fields of one question in `prompts/question.txt`."""
    most = _OPTIONS_NUMBERED if numbered else _CANDIDATES_IN_LINE if variable.is_open else _OPTIONS_IN_LINE
    labels = [_label(option) for option in options[:most]]
    subject = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", variable.name).split()).rstrip("?")
    return {
        "text": text,
        "subject": subject if subject.isupper() else subject.lower(),
        "description": "" if text else variable.description,
        "options": labels,
        "unshown": len(options) - len(labels),
        "numbered": numbered,
        "yes_no": {label.casefold() for label in labels} - {NOT_APPLICABLE} in _YES_NO or variable.name.endswith("?"),
        "is_plural": bool(_PLURAL.search(subject)),
        "is_count": variable.schema.get("type") == "integer" or (bool(labels) and all(map(str.isdigit, labels))),
        "is_open": variable.is_open,
        "takes_number": bool(variable.cuts) and not _NUMBER.fullmatch(labels[0]),
    }


def _label(option: Any) -> str:
    if isinstance(option, bool):
        return "yes" if option else "no"
    return " ".join(option.split()) if isinstance(option, str) else json.dumps(option, ensure_ascii=False, default=str)


def _field(variable: Variable, options: list[Any]) -> dict[str, Any]:
    field = {"description": variable.description} if variable.description else {}
    if variable.is_open:
        return {**field, **variable.schema, **({"examples": options} if options else {})}
    if variable.cuts:
        return {**field, "anyOf": [{"type": "number"}, {"enum": options}]}
    kind = {"type": "string"} if all(isinstance(option, str) for option in options) else {}
    return {**field, **kind, **variable.schema, "enum": options}
