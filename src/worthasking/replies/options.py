"""The listed values of a variable, indexed by the ways in which people write them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from worthasking.core.variables import NOT_APPLICABLE
from worthasking.language import Text, split_words
from worthasking.language.dates import MONTHS, WEEKDAYS
from worthasking.replies.lexicon import COMMON, stem

_TRUTH_OF = {"true": True, "yes": True, "y": True, "present": True, "false": False, "no": False, "n": False}
_TRUTH_OF["absent"] = False
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_RANGE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:(?:-|–|to) ?(\d{1,15}(?:\.\d+)?)|\+|or more)")
_COUNT = re.compile(r"([0-9]{1,9})[ -]([A-Za-z]+)")
_WRAPPING = " .,;:!\"'`“”‘’*"
_LONGEST_PHRASE_WORDS = 40


def label(value: Any) -> str:
    """Return a value as it is shown to a person."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None or isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value)


def name_words(name: str) -> tuple[str, ...]:
    """Return the words of `snake_case` or `camelCase`."""
    return split_words(_CAMEL_HUMP.sub(" ", name))


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split())


class Options:
    """Each index maps a key to the positions of the values that have it, and is built on first use."""

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = values
        self.labels = [label(value) for value in values]

    def typed_exactly(self, raw: str, keep_case: bool = False) -> int | None:
        """Return the one value that the whole of `raw` spells."""
        for typed in (raw.strip(), raw.strip().rstrip(".!"), raw.strip().strip(_WRAPPING)):
            codes = self._by_spelling.get(_spelling(typed), []) if typed else []
            if len(codes) > 1 or keep_case:
                codes = [code for code in codes if self.labels[code] == typed]
            if codes:
                return codes[0]
        return None

    @cached_property
    def _by_spelling(self) -> Mapping[str, list[int]]:
        codes = defaultdict(list)
        for code, text in enumerate(self.labels):
            codes[_spelling(text)].append(code)
        return codes

    @cached_property
    def by_phrase(self) -> Mapping[tuple[str, ...], list[int]]:
        codes = defaultdict(list)
        for code in range(len(self.values)):
            for phrase in dict.fromkeys(self._phrases(code)):
                if 0 < len(phrase) <= _LONGEST_PHRASE_WORDS:
                    codes[phrase].append(code)
        return codes

    def _phrases(self, code: int) -> Iterator[tuple[str, ...]]:
        value, text = self.values[code], self.labels[code]
        if value is None:
            yield ("none",)
        elif isinstance(value, Mapping):
            yield from (split_words(part) for part in value.values() if isinstance(part, str))
        elif isinstance(value, str) and not text.islower():
            yield name_words(text.replace("&", " and "))
        if not isinstance(value, int | float):
            yield split_words(text)
        for names in (WEEKDAYS, MONTHS):
            if (number := names.get(text.lower())) is not None:
                yield from ((name,) for name in names if names[name] == number and name not in ("sat", "sun", "mar"))

    @cached_property
    def lengths_by_first_word(self) -> Mapping[str, list[int]]:
        """The lengths of the phrases that start with a word, longest first."""
        lengths = defaultdict(set)
        for phrase in self.by_phrase:
            lengths[phrase[0]].add(len(phrase))
        return {word: sorted(each, reverse=True) for word, each in lengths.items()}

    @cached_property
    def by_letters(self) -> Mapping[str, Mapping[str, list[int]]]:
        """Phrases without their spaces, under their first letter. None has a digit, since digits have no typos."""
        codes: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for phrase, owners in self.by_phrase.items():
            if (letters := "".join(phrase)).isalpha():
                known = codes[letters[0]].setdefault(letters, [])
                known.extend(code for code in owners if code not in known)
        return codes

    @cached_property
    def by_word(self) -> Mapping[str, set[int]]:
        codes = defaultdict(set)
        for phrase, owners in self.by_phrase.items():
            for word in phrase:
                if word not in COMMON:
                    codes[word].update(owners)
        return codes

    @cached_property
    def by_quantity(self) -> Mapping[Hashable, list[int]]:
        """The values that are a number, a date or a time, under that number, date or time."""
        codes: dict[Hashable, list[int]] = defaultdict(list)
        for code, text in enumerate(self.labels):
            if (quantity := _quantity(text)) is not None:
                codes[quantity].append(code)
        if not codes:
            counts = [_COUNT.fullmatch(text) for text in self.labels]
            if all(counts) and len({stem(match[2].lower()) for match in counts if match}) == 1:  # "1 bed", "2 beds"
                codes.update({int(match[1]): [code] for code, match in enumerate(counts) if match})
        if codes and 0 not in codes and "none" in self._by_spelling:
            codes[0] = self._by_spelling["none"]
        return codes

    @cached_property
    def quantity_codes(self) -> set[int]:
        return {code for codes in self.by_quantity.values() for code in codes if self.labels[code].lower() != "none"}

    @cached_property
    def quantity_types(self) -> set[type]:
        types = {float if isinstance(key, int) else type(key) for key in self.by_quantity}
        return types | {float} if self.ranges else types

    @cached_property
    def ranges(self) -> list[tuple[float, float, int]]:
        """The values such as "80-89" and "5+", as lowest, highest and position."""
        matches = ((_RANGE.fullmatch(text), code) for code, text in enumerate(self.labels))
        return [(float(match[1]), float(match[2] or math.inf), code) for match, code in matches if match]

    @cached_property
    def by_truth(self) -> Mapping[bool, int]:
        """Where yes and no stand, if the variable takes them for an answer."""
        codes = {truth: self._by_spelling[word][0] for word, truth in _TRUTH_OF.items() if word in self._by_spelling}
        only_truths = all(word in _TRUTH_OF or word == NOT_APPLICABLE for word in self._by_spelling)
        is_letters = {"y", "n"} & self._by_spelling.keys()
        return codes if only_truths or (len(codes) == 2 and not is_letters) else {}

    @cached_property
    def not_applicable(self) -> int | None:
        spellings = (NOT_APPLICABLE, "n/a", "")
        return next((self._by_spelling[each][0] for each in spellings if each in self._by_spelling), None)


def _quantity(text: str) -> Hashable | None:
    if text.isascii() and text.isdigit() and len(text) < 40:
        return None if text.startswith("0") and len(text) > 2 else int(text)  # "007" is a code
    if len(text) > 30 or not (text[:1].isdigit() or text[:1] in "-$€£." or (text.isalpha() and len(text) < 10)):
        return None
    scanned = Text(text)
    for mention in [*scanned.numbers, *scanned.moments]:
        is_whole = mention.stop - mention.first == len(scanned.words) and not text.endswith("+")
        if is_whole and mention.values and not mention.weak and mention.unit in ("", "usd", "eur", "gbp", "percent"):
            quantity: Hashable = mention.values[0]
            return quantity
    return None
