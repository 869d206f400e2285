"""Tell a typo from another word."""

import re

_KEY_AT = {
    key: (row, column)
    for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, key in enumerate(keys)
}
_VOWELS = re.compile("[aeiouy]")
_DOUBLED = re.compile(r"(.)\1+")


def is_slip(typed: str, meant: str, edits: float, is_alone: bool = False) -> bool:
    """Whether `typed`, which is `edits` away, is a slip for `meant`: "Irelnad" is Ireland, and "Iceland" is not.

    is_alone: nothing else was said, so that even a short word can only be meant as the answer.
    """
    if typed in (meant, meant + "s", meant + "es", meant + "ly") or (typed + "s" == meant and len(typed) > 3):
        return True
    if edits == 2:
        return len(meant) >= 9 and _skeleton(typed) == _skeleton(meant)
    if len(meant) < 4:
        return False
    if sorted(typed) == sorted(meant):
        return True
    if min(len(typed), len(meant)) < 5 and not is_alone:
        return False
    if len(typed) != len(meant):
        return True
    a, b = next(pair for pair in zip(typed, meant, strict=True) if pair[0] != pair[1])
    if a not in _KEY_AT or b not in _KEY_AT:
        return False
    are_neighbours = all(abs(x - y) <= 1 for x, y in zip(_KEY_AT[a], _KEY_AT[b], strict=True))
    sound_alike = {a, b} <= {*"aeiouy"} or {a, b} in ({*"sz"}, {*"ck"}, {*"cq"}, {*"cs"})
    return (len(meant) > 5 and (are_neighbours or sound_alike)) or {typed, meant} == {"grey", "gray"}


def _skeleton(word: str) -> str:
    return _VOWELS.sub("", _DOUBLED.sub(r"\1", word))
