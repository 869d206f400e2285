"""Codes and addresses that are spelt aloud: "C R two seven, H as in hotel", "ada at example dot com"."""

import re

from worthasking.language.lexicon import word_set
from worthasking.language.numbers import TENS, UNDER_TWENTY
from worthasking.language.text import Text
from worthasking.lazy import once_per_text

_ALPHABET = word_set(
    """alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike november oscar papa
    quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu"""
)
_DIGITS = {word: str(number) for number, word in enumerate(UNDER_TWENTY)} | {"niner": "9"}
_TENS = {word: str(number) for number, word in enumerate(TENS, 2)}
_TIES = word_set("at dot underscore")
_REPEATS = {"double": 2, "triple": 3}
_SILENT = word_set("dash hyphen dot at underscore slash capital uppercase lowercase letter um uh then")


def is_dictated(letters: str, text: Text) -> bool:
    """Return whether a text spells these letters and digits, from one pause to another. "Oh" may be a zero."""
    spelt = _spelling(text)
    if len(letters) > 60 or letters.replace("0", "o") not in spelt.replace(",", "").replace("0", "o"):
        return False
    pattern = ",?".join("[0o]" if each == "0" else re.escape(each) for each in letters)
    return bool(re.search(rf"(?<![^ ,])[ai]?{pattern}[ai]?(?![^ ,])", spelt))  # "is a B five", "five I think"


@once_per_text
def _spelling(text: Text) -> str:
    """Return the text as what it would spell, with a comma for a pause and a space for a word that spells nothing."""
    spelt, index, times = [], 0, 1
    while index < len(text.words):
        word, typed = text.words[index], text.typed[index]
        spelt.append("," if text.gaps[index].strip(" -") else "")
        is_tied = not _TIES.isdisjoint((text.at(index - 1), text.at(index + 1)))  # the "ada" of "ada at acme"
        index += 1
        if len(word) == 1 and text.words[index : index + 2] == ["as", "in"]:
            index += 3
        if word in _REPEATS:
            times = _REPEATS[word]
        elif word not in _SILENT:
            spelt.append(_spelt(word, text.at(index), is_tied, typed) * times)
            times = 1
    return "".join(spelt)


def _spelt(word: str, following: str, is_tied: bool, typed: str) -> str:
    if word in _TENS:
        return _TENS[word] + ("" if len(_DIGITS.get(following, "")) == 1 and following != "zero" else "0")
    if word == "oh":
        return "o"
    if word in _DIGITS or word in _ALPHABET:
        return _DIGITS.get(word, word[0])
    is_a_group = len(word) == 1 or (len(word) < 5 and (typed.isupper() or any(map(str.isdigit, word))))
    return word if is_a_group or is_tied else " "
