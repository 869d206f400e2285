"""Tell the whole of a name, path or id from a part of a longer one."""

import re

from worthasking.language import Text

_GLUE = re.compile(r"[-_./\\@:+]+")
MEANINGFUL_SYMBOLS = re.compile(r"[@/\\*~$|<>=;%]|\w\.\w|(?:^|\s)-")


def stands_alone(text: Text, first: int, stop: int, in_path: bool = False) -> bool:
    """Return whether a span is the whole of what was typed, unlike "/tmp" in "/tmp/cache" or "12" in "A-12"."""
    left, right = text.gaps[first], text.gaps[stop]
    parting = (":", "/") if in_path else (":",)
    if first and _GLUE.fullmatch(left) and left not in parting and not _joins_names(text, first):
        return False
    is_sentence_end = right == "." and stop < len(text.words) and text.typed[stop].istitle()
    return not (stop < len(text.words) and _GLUE.fullmatch(right) and right not in parting) or (
        is_sentence_end or _joins_names(text, stop)
    )


def _joins_names(text: Text, index: int) -> bool:
    """Tell "Boston-Denver" and "Paris-based" from "my-bot-id"."""
    left, right = text.typed[index - 1], text.typed[index]
    is_pair = text.gaps[index - 1] not in ("-", "/") and text.gaps[index + 1] not in ("-", "/")
    return text.gaps[index] == "-" and is_pair and left.isalpha() and right.isalpha() and left[0].isupper()


def holds_whole(text: str, wanted: str) -> bool:
    """Return whether `wanted` is in `text` with its symbols, and not as the start or end of a longer path."""
    pattern = rf"(?<![\w.~*\\]){re.escape(wanted)}(?![\w*]|[./\\][\w*])"
    return bool(re.search(pattern, " ".join(text.casefold().split())))
