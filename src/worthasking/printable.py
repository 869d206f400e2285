"""Users' and models' text, made safe to show."""

import re

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """Return `text` with each control character spelt out, so that it can neither drive a terminal nor break XML."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def short_label(value: object, most_characters: int = 28) -> str:
    text = " ".join(printable(str(value)[: 4 * most_characters]).split())
    return text if len(text) <= most_characters else text[: most_characters - 1] + "…"
