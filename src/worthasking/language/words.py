"""Words: how a text splits into them, their stems, and their synonyms, which are data in vocabulary.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from worthasking.caching import word_cache
from worthasking.errors import InputError
from worthasking.files import read_text
from worthasking.language.lexicon import is_english
from worthasking.lazy import cached_property

T = TypeVar("T")
Phrase = tuple[str, ...]
Span = tuple[int, int]

UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uff66-\uff9d"
"""The scripts whose words no space sets off. Each character counts as a word, so that a phrase is found inside."""

_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])"
_WORD = re.compile(
    rf"""(?![ ])(
      [a-z]++(?=[ ,])                                                       # most words, which need no other rule
    | \d{{4}}-\d\d?-\d\d?(?!\d)(?:T(?=\d\d[:：]))? | \d\d?-\d\d?-\d{{4}}(?!\d)     # dates with dashes
    | [ap]\.m\b\.? | \bv(?=\d+\.\d)                                         # "v2.4" holds the version 2.4
    | \d+(?:[.,:/．：／]\d+)+ | (?<![\w.])\.\d+
    | \d+(?=(?:[ap]\.?m|[kmc]?[gm]|k|bn|mcg|ml|[kmgt]b|lbs?|oz|ft|mi|mins?|h|hrs?|ms|s|secs?|days?|usd|eur|px)
            (?!{_LETTER}))
    | \d\d?(?=h\d\d(?:m|min)?\b) | (?<=\d)h(?=\d\d(?:m|min)?\b)               # "1h30m"
    | \d{{2,5}}(?=x\d{{2,5}}\b) | (?<=\d)x(?=\d{{2,5}}\b)                       # "800x600"
    | {_LETTER}+(?:['’`]{_LETTER}+)*(?:[+\#]{{1,2}}(?![\w+\#]))?
    | [{UNSPACED}]
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_TABLES = ("synonyms", "related", "opposites", "reversals")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
# "I'd" and "we'll" keep their apostrophe, or they would turn into "id" and "well".
_DROPPED = re.compile(r"'(?!(?:d|ll|re|m|ve)$)|[\u0300-\u036f]|(?<=^[ap])\.(?=m)|(?<=^[ap]\.m)\.|(?<=-\d\d)t$")


class Quantity(NamedTuple, Generic[T]):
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


def covered(spans: Iterable[Any]) -> set[int]:
    """Return the positions of the words that these quantities or mentions stand on."""
    return {index for span in spans for index in range(span.first, span.stop)}


@word_cache(8_192)
def fold(word: str) -> str:
    return _DROPPED.sub("", unicodedata.normalize("NFKD", word).casefold().replace("’", "'").replace("`", "'"))


def _split(text: str) -> tuple[list[str], list[str], list[str]]:
    """Return the words folded, the words as typed, and the gap before each word and after the last."""
    parts = _WORD.split(text)
    typed = parts[1::2]
    return [word.lower() if word.isascii() and word.isalpha() else fold(word) for word in typed], typed, parts[::2]


def split_words(text: str) -> tuple[str, ...]:
    """Return the words of `text` in lower case, without accents or punctuation."""
    if text.isascii() and text.replace(" ", "").isalpha():  # most names need no pattern
        return tuple(text.lower().split())
    return tuple(_split(text)[0])


def name_words(identifier: str) -> tuple[str, ...]:
    """Return the words of `snake_case` or `camelCase`."""
    return split_words(_CAMEL_HUMP.sub(" ", identifier))


@word_cache(32_768)
def stem(word: str) -> str:
    """Return the Snowball stem of a folded word: "cities" and "city" give "citi"."""
    if not (word.isascii() and word.isalpha() and len(word) < 40):
        return word
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # a stemmer holds state, so threads share none


class Words:
    """The words of a text. `gaps[i]` is what stands before word `i`."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.words, self.typed, self.gaps = _split(raw)

    @cached_property
    def is_english(self) -> bool:
        """Whether the text is English, or shows no language at all, as a bare name or number does."""
        return is_english(self.words, self.typed, self.gaps)

    def at(self, index: int) -> str:
        """Return a word, or "" outside the text."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def joined(self, index: int) -> str:
        """Return a word if only spaces, a hyphen or a currency sign part it from the one before, else ""."""
        if not 0 < index < len(self.words):
            return ""
        gap = self.gaps[index]
        return self.words[index] if gap in (" ", "-") or not gap.strip(" \t\xa0$€£¥₹") else ""

    def lead(self, first: int) -> int:
        """Return where a span starts, with its article."""
        return first - (self.before(first) in ("the", "a", "an", "my", "our", "that"))

    def words_before(self, index: int, count: int) -> list[str]:
        return self.words[max(index - count, 0) : index]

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


class Vocabulary:
    """For each table, the other phrases in the groups of a phrase. Phrases are tuples of stems."""

    def __init__(self) -> None:
        self.tables: dict[str, dict[Phrase, set[Phrase]]] = {name: {} for name in _TABLES}
        self.version = 0

    def extend(self, tables: Mapping[str, Any]) -> None:
        groups = []
        for name, table in tables.items():
            if name not in _TABLES or not isinstance(table, Mapping):
                raise InputError(
                    f"A vocabulary has no table {name!r}. Put each entry under one of {', '.join(_TABLES)}."
                )
            for word, others in table.items():
                if not isinstance(others, list | tuple) or not all(isinstance(each, str) for each in (word, *others)):
                    raise InputError(f'{word!r} in {name} needs a list of words. Write it as economy = ["coach"].')
                groups.append((name, {_stems_of(each) for each in (word, *others)} - {()}))
        for name, group in groups:
            for phrase in group:
                self.tables[name][phrase] = self.others(name, phrase) | group - {phrase}
        self.version += 1

    def others(self, table: str, phrase: Phrase) -> set[Phrase]:
        return self.tables[table].get(phrase, set())

    def relatives(self, root: str) -> set[str]:
        """Return a stem and the stems that are related to it."""
        return {root, *(phrase[-1] for phrase in self.others("related", (root,)))}


def _stems_of(words: str) -> Phrase:
    return tuple(map(stem, split_words(words)))


@cache
def vocabulary() -> Vocabulary:
    shipped = Vocabulary()
    shipped.extend(tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8")))
    return shipped


def synonyms_of(root: str) -> set[str]:
    """Return the stems of the single words that mean the same as this stem."""
    return {each[0] for each in vocabulary().others("synonyms", (root,)) if len(each) == 1}


def extend_vocabulary(source: str | PathLike[str] | Mapping[str, Any]) -> None:
    """Teach the reader more words, for the rest of the process. Call it before you build a gate.

    source: a TOML file or a mapping, with any of the tables of `vocabulary.toml`, such as
        `{"synonyms": {"economy": ["main cabin"]}}`.
    """
    if isinstance(source, Mapping):
        return vocabulary().extend(source)
    try:
        return vocabulary().extend(tomllib.loads(read_text(Path(source))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}. Correct that line.") from error
