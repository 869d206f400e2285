"""Split a text into words that remember where they stood."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

_LETTER = r"(?:[^\W_]|[\u0300-\u036f])"
_WORD = re.compile(
    rf"""(
      \d{{4}}-\d\d?-\d\d?(?!\d)(?:T(?=\d\d:))? | \d\d?-\d\d?-\d{{4}}(?!\d)     # dates with dashes
    | [ap]\.m\b\.? | \bv(?=\d+\.\d)                                         # "v2.4" holds the version 2.4
    | \d+(?:[.,:/]\d+)+ | (?<![\w.])\.\d+
    | \d+(?=(?:[ap]\.?m|[kmc]?[gm]|k|mcg|ml|[kmgt]b|lbs?|oz|ft|mi|mins?|h|hrs?|ms|s|secs?|days?|usd|eur)\b)
    | {_LETTER}+(?:['’`]{_LETTER}+)*(?:[+\#]{{1,2}}(?![\w+\#]))?
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# "I'd" and "we'll" keep their apostrophe, or they would turn into "id" and "well".
_DROPPED = re.compile(r"'(?!(?:d|ll|re|m|ve)$)|[\u0300-\u036f]|(?<=^[ap])\.(?=m)|(?<=^[ap]\.m)\.|(?<=-\d\d)t$")


@dataclass(frozen=True, slots=True)
class Mention(Generic[T]):
    """A number, date or time, said in `words[first:stop]`.

    values: its readings, likeliest first. Empty for an impossible date, or a relative one with no `today`.
    ambiguous: the first reading cannot be trusted over the others, as in 01/02/2024 or "at 7".
    weak: the words may be no such thing: "a" in "a ticket", "one" in "the blue one", "at 7", "the second".
    unit: of a number: "ordinal", "percent", a currency ("usd") or a measure ("minute", "km"); else "".
    """

    first: int
    stop: int
    values: tuple[T, ...]
    ambiguous: bool = False
    weak: bool = False
    unit: str = ""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


@lru_cache(maxsize=8_192)
def _fold(word: str) -> str:
    return _DROPPED.sub("", unicodedata.normalize("NFKD", word).casefold().replace("’", "'").replace("`", "'"))


def split_text(text: str) -> tuple[list[str], list[str], list[str]]:
    """Return the words folded, the words as typed, and the gap before each word and after the last."""
    parts = _WORD.split(text)
    typed = parts[1::2]
    return [word.lower() if word.isascii() and word.isalpha() else _fold(word) for word in typed], typed, parts[::2]


def split_words(text: str) -> tuple[str, ...]:
    """Return the words of `text` in lower case, without accents or punctuation."""
    return tuple(split_text(text)[0])


class Words:
    """The words of a text. `gaps[i]` is what stands before word `i`."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.words, self.typed, self.gaps = split_text(raw)

    def at(self, index: int) -> str:
        """Return a word, or "" outside the text."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def joined(self, index: int) -> str:
        """Return a word if only spaces, a hyphen or a currency sign part it from the one before, else ""."""
        if not 0 < index < len(self.words):
            return ""
        gap = self.gaps[index]
        return self.words[index] if gap in (" ", "-") or not gap.strip(" \t\xa0$€£¥₹") else ""

    def range_end(self, stop: int) -> int | None:
        """Return where the second half of "5-8" or "5 to 8" starts, given where the first half stops."""
        if stop < len(self.words) and self.gaps[stop].strip() in ("-", "–"):
            return stop
        if self.joined(stop) in ("to", "through", "until", "till"):
            return stop + 1 + (self.at(stop + 1) == "the")
        return None

    def before(self, index: int) -> str:
        """Return the word that word `index` is joined to, else ""."""
        return self.words[index - 1] if self.joined(index) else ""
