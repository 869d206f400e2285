"""Find the words of a text that the model put together, such as a search query."""

import re
from collections.abc import Iterator, Sequence

from worthasking.gate.support.codes import Phrase
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.edges import MEANINGFUL_SYMBOLS, holds_whole, stands_alone
from worthasking.gate.support.profile import FUNCTION_WORDS, Profile
from worthasking.gate.support.spans import Span
from worthasking.language import split_words, word_set
from worthasking.replies.lexicon import stem

_SPOKEN = {"+": "plus add sum and", "-": "minus", "*": "times multiply multiplied x", "/": "divide divided over"}
_KINDS_OF_PLACE = word_set(
    """restaurant cafe bistro kitchen grill grille cuisine bar hotel inn suite suites international
    cinema cinemas theater theatre inc ltd llc company"""
)
_KEYS = re.compile(r"\b[A-Za-z_]+\"? ?[:=](?!//)")
_SHORT_FOR = {"st": "street", "ave": "avenue", "rd": "road", "blvd": "boulevard", "dr": "drive", "mt": "mount"}
_SHORT_FOR |= {"apt": "apartment", "ste": "suite", "ln": "lane", "inc": "incorporated", "vs": "versus"}
_SPELLINGS = _SHORT_FOR | {long: short for short, long in _SHORT_FOR.items()}
_SLACK_WORDS = 3


def worked_out(value: str, words: Phrase, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match arithmetic by its numbers, in order, and by each operator as a sign or a word."""
    operands = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", value)]
    for passage in passages:
        text = passage.text
        signs = (
            sign in text.raw or not text.positions.keys().isdisjoint(_SPOKEN.get(sign, "").split())
            for sign in {*"+-*/^%"} & {*value}
        )
        said = iter(float(each) for each in re.findall(r"\d+(?:\.\d+)?", text.raw.replace(",", "")))
        if text.words and all(signs) and all(operand in said for operand in operands):
            first = next(iter(text.positions.get(words[0], ())), 0) if words else 0
            yield Span(passage, first, first + 1, exact=False)


def covered(value: str, words: Phrase, profile: Profile, passages: Sequence[Passage]) -> Iterator[Span]:
    """Match text that the model put together, if every word that carries meaning was said.

    Words of the format that the description prescribes, such as the "artist:" of a query, need not have been.
    """
    pattern = split_words(str(profile.argument.schema.get("pattern", "")))
    keys = {word for key in _KEYS.findall(value) for word in split_words(key)} & {*profile.described}
    given = (
        keys
        | {*pattern, *profile.words}
        | ({example[0] for example in map(split_words, profile.examples) if example[1:] and example[1].isdigit()})
    )
    # The "A" of "A-12" and the "OR" of "Portland OR" are no small words.
    codes = (
        {*words} if len(value.split()) == 1 else {each.lower() for each in value.split() if each.isupper() and each[1:]}
    )
    needed = [
        word
        for word in dict.fromkeys(words)
        if word not in given and (word not in FUNCTION_WORDS or _negates(word) or word in codes)
    ]
    is_prose = profile.is_prose or len(words) > 5
    if not is_prose and value.istitle() and not _KINDS_OF_PLACE.issuperset(needed):
        needed = [word for word in needed if word not in _KINDS_OF_PLACE]
    if not needed or (not is_prose and MEANINGFUL_SYMBOLS.search(value)):
        return
    if is_prose:
        yield from _anywhere(value, needed, passages)
    elif len(words) > 1:
        for passage in passages:
            yield from _close_together(passage, needed, words)


def _negates(word: str) -> bool:
    return word in ("no", "not")


def _anywhere(value: str, needed: list[str], passages: Sequence[Passage]) -> Iterator[Span]:
    # Addresses, paths and switches must be whole: the same words in another order are another thing.
    tokens = [token.strip(".,'\"()").casefold() for token in value.split()]
    whole = {token for token in tokens if re.search(r"[@/\\*~]|^-", token)}
    if any(not any(holds_whole(passage.text.raw, token) for passage in passages) for token in whole):
        return
    missing, found = {stem(word) if word.isalpha() else word for word in needed}, []
    keeps_negation = any(map(_negates, needed)) or "without" in needed
    for passage in reversed(passages):
        for word, indexes in passage.text.positions.items():
            span = Span(passage, indexes[-1], indexes[-1] + 1, exact=False)
            root = stem(word) if word.isalpha() else word
            if root in missing and (keeps_negation or not span.is_negated) and word not in passage.call_text.positions:
                missing.remove(root)
                found.append(span)
    if not missing:
        yield found[0]


def _close_together(passage: Passage, needed: list[str], words: Phrase) -> Iterator[Span]:
    text, reach = passage.text, len(words) + _SLACK_WORDS
    for anchor in text.positions.get(needed[0], ()):
        window = range(max(anchor - reach + 1, 0), min(anchor + reach, len(text.words)))
        nearest = sorted(window, key=lambda index: abs(index - anchor))
        found = [next((at for at in nearest if text.words[at] in (word, _SPELLINGS.get(word))), -1) for word in needed]
        first, stop = min(found), max(found) + 1
        if first < 0 or not stands_alone(text, first, stop):
            continue
        # "John Doe and Mary Smith" holds no John Smith, and the Park Inn is not the Park Cafe.
        strangers = [index for index in range(first, stop) if index not in found and text.words[index] not in words]
        is_two_names = any(text.typed[index].istitle() or text.words[index] == "and" for index in strangers)
        is_another_kind = text.joined(stop) in _KINDS_OF_PLACE and text.words[stop] not in words
        is_telling = len(needed) > 1 or not text.typed[first].islower() or words[0] == "the"
        if is_telling and not is_two_names and not is_another_kind:
            yield Span(passage, first, stop, exact=False)
