"""The listed values of a field, indexed by the ways in which people write them."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from worthasking.caching import word_cache
from worthasking.core.variables import NOT_APPLICABLE
from worthasking.language import places
from worthasking.language.dates import MONTHS, WEEKDAYS
from worthasking.language.lexicon import COMMON, FUNCTION_WORDS
from worthasking.language.text import Text
from worthasking.language.words import Phrase, Quantity, name_words, split_words, stem, vocabulary
from worthasking.lazy import cached_property

_TRUTH_OF = {"true": True, "yes": True, "y": True, "present": True, "false": False, "no": False, "n": False}
_TRUTH_OF["absent"] = False
_WRAPPING = " .,;:!\"'`“”‘’*"
_LABEL_AFTER = re.compile(
    r"""['"`]?\s{0,40}(?:[=:(]|-\s|(?:is\s+)?for\b|(?:represents?|means?|indicates?|denotes?|stands\s+for)\b)\s*
    ['"`]?([^,;.()\n'"`=:]{2,80})""",
    re.VERBOSE,
)
_MAX_PHRASE_WORDS = 200
_MAX_ALIASED_OPTIONS = 500


def label(value: Any) -> str:
    """Return a value as it is shown to a person."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None or isinstance(value, Mapping | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return str(value)


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split())


class PhraseIndex:
    """Phrases, each with the positions of the values that it stands for."""

    def __init__(self, entries: Iterable[tuple[Phrase, int]]) -> None:
        self.codes: dict[Phrase, list[int]] = {}
        self._lengths: dict[str, set[int]] = {}
        for phrase, code in entries:
            if 0 < len(phrase) <= _MAX_PHRASE_WORDS and code not in self.codes.setdefault(phrase, [])[-1:]:
                self.codes[phrase].append(code)
                self._lengths.setdefault(phrase[0], set()).add(len(phrase))

    def find(self, words: list[str]) -> Iterator[tuple[int, int, list[int]]]:
        """Yield the span and values of each phrase in `words`, from the left and the longest first."""
        for first in [index for index, word in enumerate(words) if word in self._lengths]:
            for length in sorted(self._lengths[words[first]], reverse=True):
                if first + length <= len(words) and (codes := self.codes.get(tuple(words[first : first + length]))):
                    yield first, first + length, codes


class Options:
    """Listed values. Each index maps a key to the positions of the values that have it, and is built on first use.

    titles, description: where the schema may say what a value stands for, as in "2 for Chiang Mai".
    own_words: the words of the field's and the tool's name, which tell no value from another.
    """

    def __init__(
        self, values: Sequence[Any], titles: Sequence[Any] = (), description: str = "", own_words: Collection[str] = ()
    ) -> None:
        self.values, self._titles, self._description, self._own_words = values, titles, description, own_words
        self._aliases: dict[tuple[str, int], PhraseIndex] = {}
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
    def by_phrase(self) -> PhraseIndex:
        return PhraseIndex((phrase, code) for code in range(len(self.values)) for phrase in self._phrases(code))

    def _phrases(self, code: int) -> Iterator[tuple[str, ...]]:
        value, text = self.values[code], self.labels[code]
        if value is None:
            yield ("none",)
        elif isinstance(value, str) and not text.islower():
            yield name_words(text.replace("&", " and "))
        if not isinstance(value, int | float):
            yield split_words(text)
        for names in (WEEKDAYS, MONTHS):
            if (number := names.get(text.lower())) is not None:
                yield from ((name,) for name in names if names[name] == number and name not in ("sat", "sun", "mar"))

    def by_alias(self, topic: str) -> PhraseIndex:
        """Index the stems of each value's words, label, synonyms and, if it is of a `topic`, standard names."""
        key = topic, vocabulary().version
        if key not in self._aliases:
            self._aliases[key] = PhraseIndex(self._alias_phrases(topic))
        return self._aliases[key]

    def _alias_phrases(self, topic: str) -> Iterator[tuple[Phrase, int]]:
        own = {*map(stem, self._own_words)}
        for code, value in enumerate(self.values if len(self.values) <= _MAX_ALIASED_OPTIONS else ()):
            names = [name_words(value)] if isinstance(value, str) and not value.isdigit() else []
            names += self._described(code)
            telling = [tuple(w for w in name if stem(w) not in own and w not in FUNCTION_WORDS) for name in names]
            names += [name for name in telling if len(name) > 1] + [("".join(name),) for name in names]
            if isinstance(value, str) and len(value) < 60:
                names += places.other_names(value, topic)
            for name in names:
                stems = tuple(map(stem, name))
                yield from ((phrase, code) for phrase in (stems, *vocabulary().others("synonyms", stems)))

    def _described(self, code: int) -> list[Phrase]:
        """Return what the schema calls a value, as in "1 for Bangkok" or a list of `enumNames`."""
        if len(self._titles) == len(self.values) and self._titles[code]:
            return [name_words(str(self._titles[code]))]
        if self.labels[code] not in self._description:
            return []
        for match in re.finditer(rf"(?<![\w.-]){re.escape(self.labels[code])}(?!\w)", self._description):
            if found := _LABEL_AFTER.match(self._description, match.end()):
                return [split_words(re.split(r" (?:and|or) ", found[1] + " ")[0])]
        return []

    @cached_property
    def by_letters(self) -> Mapping[str, Mapping[str, list[int]]]:
        """Phrases without their spaces, under their first letter. None has a digit, since digits have no typos."""
        codes: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for phrase, owners in self.by_phrase.codes.items():
            if (letters := "".join(phrase)).isalpha():
                known = codes[letters[0]].setdefault(letters, [])
                known.extend(code for code in owners if code not in known)
        return codes

    @cached_property
    def by_word(self) -> Mapping[str, set[int]]:
        codes = defaultdict(set)
        for phrase, owners in self.by_phrase.codes.items():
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
        return codes

    @cached_property
    def quantity_codes(self) -> set[int]:
        return {code for codes in self.by_quantity.values() for code in codes}

    @cached_property
    def quantity_types(self) -> set[type]:
        return {float if isinstance(key, int) else type(key) for key in self.by_quantity}

    @cached_property
    def by_truth(self) -> Mapping[bool, Any]:
        """The values that stand for yes and no, if the variable takes them for an answer."""
        said = (word for word in _TRUTH_OF if word in self._by_spelling)
        values = {_TRUTH_OF[word]: self.values[self._by_spelling[word][0]] for word in said}
        only_truths = all(word in _TRUTH_OF or word == NOT_APPLICABLE for word in self._by_spelling)
        is_letters = {"y", "n"} & self._by_spelling.keys()
        return values if only_truths or (len(values) == 2 and not is_letters) else {}

    @cached_property
    def not_applicable(self) -> int | None:
        spellings = (NOT_APPLICABLE, "n/a", "")
        return next((self._by_spelling[each][0] for each in spellings if each in self._by_spelling), None)


def known_options(values: Sequence[Any]) -> Options:
    """Return the index of an open field's values. Most are a model's one proposal, and come up again."""
    return _few_options(*values) if len(values) < 9 and all(type(each) is str for each in values) else Options(values)


@word_cache(2_048)
def _few_options(*values: str) -> Options:
    return Options(values)


def _quantity(text: str) -> Any:
    if text.isascii() and text.isdigit() and len(text) < 40:
        return None if text.startswith("0") and len(text) > 2 else int(text)  # "007" is a code
    if len(text) > 30 or not (text[:1].isdigit() or text[:1] in "-$€£." or (text.isalpha() and len(text) < 10)):
        return None
    scanned = Text(text)
    found: list[Quantity[Any]] = [*scanned.numbers, *scanned.dates, *scanned.times]
    for each in found:
        is_whole = each.stop - each.first == len(scanned.words) and not text.endswith("+")
        if is_whole and each.values and not each.weak and each.unit in ("", "usd", "eur", "gbp", "percent"):
            return each.values[0]
    return None
