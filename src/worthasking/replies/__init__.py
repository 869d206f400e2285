"""Free text to evidence, with no model.

`worthasking.language` finds every mention of a variable in a reply. This package adds the doubt: `candidates` keeps
the mentions that are plainly an answer, `readings` gives a value only where exactly one is wanted, and `answers` shares
a reply out among several questions. Whatever is left is `unclear`.
"""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from worthasking.caching import word_cache
from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable
from worthasking.errors import InputError
from worthasking.replies.answers import MAX_REPLY_CHARACTERS, read_answers

__all__ = ["MAX_REPLY_CHARACTERS", "read_answers", "read_reply"]

_SCHEMA_ASKED_BY = {
    "how many": {"type": "integer"},
    "how much": {"type": "number"},
    "what time": {"format": "time"},
    **{f"{word} {noun}": {"format": "date"} for word in ("what", "which") for noun in ("day", "date")},
}


def read_reply(
    text: str,
    options: Iterable[Any] | None = None,
    *,
    question: str = "",
    today: date | None = None,
    schema: Mapping[str, Any] | None = None,
) -> Reading:
    """Return what `text` says in answer to `question`, or an `unclear` reading where that is in doubt.

    options: the values that may be chosen, as any JSON values. The one chosen comes back as it was given.
    today: the day that "tomorrow" counts from, or the moment for "in 20 minutes". Without it, these are `unclear`.
    schema: with no `options`, the JSON Schema of the answer. By default that is a string, or a yes or no, unless
        the question asks "how many", "how much", "what time" or "which day".
    """
    if isinstance(options, str | bytes):
        raise InputError("`options` is one string. Pass a list of the values that may be chosen.")
    values = () if options is None else tuple(options)
    if not values:
        implied = next((each for words, each in _SCHEMA_ASKED_BY.items() if words in question.lower()), {})
        schema = schema or implied
        variable = Variable("", schema.get("enum", ()), open_bits="enum" not in schema, schema=schema)
    elif all(type(value) is str for value in values):
        variable = _choice_of(values)
    else:
        variable = Variable("", values)
    reading = read_answers(text, [variable], question=question, today=today)[""]
    if reading.kind == "unclear" and not values and not schema:
        return read_reply(text, question=question, schema={"type": "boolean"})
    return reading


@word_cache(32)
def _choice_of(values: tuple[str, ...]) -> Variable:
    """One variable for one list of options, so that the list is indexed once."""
    return Variable("", values)
