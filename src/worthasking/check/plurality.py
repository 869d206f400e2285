"""Whether the user meant one row or several. Only where they meant one can several rows be too many."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from itertools import takewhile

from worthasking.check.columns import Columns
from worthasking.check.conditions import HOURS_OF, Condition, Force, Order, is_possessive
from worthasking.check.effects import WRITES, singular
from worthasking.language import Text, stem, word_set
from worthasking.language.lexicon import COMMON, DETERMINERS, FUNCTION_WORDS
from worthasking.language.text import phrases

INDIFFERENT = phrases("""
    any(?: of| ones?| will| is| works|>)|(?:(?:pick|choose|use|take|book|buy|just) |<)any
    (?:some|any)(?:one|body)(?= in | from | on | at |>)|either|whichever|whatever|one of
    (?:doesnt|does not|dont) (?:matter|care|mind)|you (?:pick|choose|decide)
""")


class Meant(IntEnum):
    """How many rows some words are about. Where they say more than one thing, the greatest counts."""

    NOTHING = 0
    ONE = 1
    ONE_BY_UNREAD_WORDS = 2
    SEVERAL = 3
    ANY = 4


_SEVERAL = phrases("all|every|each|both|these|those|them|everything|everyone|ones")
_IDIOMS = phrases("(?:thats|that is|at) (?:all|everything)|all (?:right|set|good)")
_RESTRICTS = word_set("that which who whose where i we you he she they my from in at with near about by under of on")
_ENDS_A_PHRASE = word_set("and to because for so saying")
_SMALL = FUNCTION_WORDS | word_set("please now me once mr mrs ms dr")
_HAS_GOT = phrases("(?:i|we) (?:got|have|bought|ordered|booked|made|placed|received)(?= (?:is|are|was|were) |>)")
_COLLECTIVES = word_set("team group department staff folder")
_MAX_WORDS_BEFORE, _MAX_WORDS_AFTER = 4, 7


def how_many(
    text: Text, found: Sequence[Condition | Order], columns: Columns, nouns: Collection[str], taken: Collection[int]
) -> Meant:
    """Return how many of the rows a message points at.

    nouns: the stems that name the sort of thing. taken: the words that give the call's other values.
    """
    is_any_such = any(stem(text.joined(at + 1)) in nouns and not text.asks(at) for at in text.positions.get("any", ()))
    if is_any_such or text.matches(INDIFFERENT):
        return Meant.ANY
    read = read_words(text, found, columns, nouns, taken)
    met = (each for each in found if isinstance(each, Condition) and each.rows and each.force is not Force.SPARE)
    matched = {it.span[0] for it in met if (word := text.words[it.span[0]]).isalpha() and word not in HOURS_OF}
    matched -= text.in_moments  # "my Friday" is no thing, and may hold several
    heads = matched | {at for at, each in enumerate(text.stems) if each in nouns or text.words[at] == "one"}
    has_unread_order = any(isinstance(each, Order) and not each.columns for each in found)
    has_a_doubt = any(isinstance(each, Condition) and each.force is Force.DOUBT and each.rows for each in found)
    verdict = Meant.ONE_BY_UNREAD_WORDS if has_unread_order or has_a_doubt else Meant.NOTHING
    for head in sorted(each for each in heads if each + 1 not in heads or not text.joined(each + 1)):
        first = _phrase_start(text, head, read)
        is_owned = any(map(is_possessive, text.typed[first : head + 1]))
        is_titled = head in text.capitalised and not re.fullmatch(r"[A-Z]{2,}s", text.typed[head])  # not "PDFs"
        is_a_name = head in matched and (is_titled or _is_a_person(text, first, head, columns))
        is_terse = len(text.words) < 5 and text.before(first) in WRITES and text.stems[head] in nouns  # "cancel plan"
        if text.before(first) in DETERMINERS or is_owned or is_a_name or is_terse:
            names_several = not is_a_name and not is_possessive(text.typed[head]) and _is_plural(text, head, columns)
            owns_several = is_owned and text.joined(head + 1) not in COMMON and _is_plural(text, head + 1, columns)
            if names_several or owns_several or text.joined(head + 1) in _COLLECTIVES:
                return Meant.SEVERAL
            is_read = read.issuperset((*range(first, head), *_restriction(text, head)))
            verdict = max(verdict, Meant.ONE if is_read else Meant.ONE_BY_UNREAD_WORDS)
    # Beside words for one thing, "all" or "them" counts only if it leads up to them: not in "thanks for all your help".
    quantifiers = [at for at, _ in text.matches(_SEVERAL)] if verdict or not text.matches(_IDIOMS) else []
    is_of_the_rows = any(
        text.words[at] == "ones" or heads.intersection(words_after(text, at + 1)[:4]) for at in quantifiers
    )
    has_a_plural = any(singular(text.words[at]) != text.words[at] and text.stems[at] in nouns for at in heads)
    return Meant.SEVERAL if is_of_the_rows or (quantifiers and (has_a_plural or not verdict)) else verdict


def read_words(
    text: Text, found: Sequence[Condition | Order], columns: Columns, nouns: Collection[str], taken: Collection[int]
) -> set[int]:
    """Return the words that are accounted for: conditions, other values, small words and the names of columns."""
    headings = {"one", *nouns, *columns.headings}
    read = {at for each in found for at in range(*each.span)} | set(taken) | text.in_numbers
    return read | {at for at, word in enumerate(text.words) if word in _SMALL or text.stems[at] in headings}


def words_after(text: Text, first: int) -> list[int]:
    """Return the words from one on, to the end of their phrase."""
    following = range(first, first + _MAX_WORDS_AFTER)
    return list(takewhile(lambda at: text.joined(at) not in ("", *_ENDS_A_PHRASE), following))


def _phrase_start(text: Text, head: int, read: Collection[int]) -> int:
    """Return where the words that lead up to a noun begin, after their article or their verb."""

    def is_part(at: int) -> bool:
        word = text.before(at + 1)
        opens_a_request = at not in read and text.before(at) in ("", "you", "please")
        is_a_verb = opens_a_request or (word in WRITES and word != "order")
        return bool(word) and word not in FUNCTION_WORDS and not is_a_verb

    return min(takewhile(is_part, range(head - 1, head - 1 - _MAX_WORDS_BEFORE, -1)), default=head)


def _restriction(text: Text, head: int) -> list[int]:
    """Return the words that narrow a noun from behind, as "my sister liked" does "the one"."""
    following = text.joined(head + 1)
    if (text.words[head], following) == ("one", "for"):
        return words_after(text, head + 2)
    if any(first == head + 1 for first, _ in text.matches(_HAS_GOT)):  # which is true of every row
        return []
    return words_after(text, head + 1) if following in _RESTRICTS or following.endswith("ed") else []


def _is_plural(text: Text, at: int, columns: Columns) -> bool:
    """A plural that the rows have as it stands, and never in the singular, names one thing: "the headphones"."""
    word = text.words[at] if at == 0 or text.joined(at) else ""
    if singular(word) == word or not columns.may_hold(word):
        return singular(word) != word
    as_typed, as_singular = (columns.with_text(rf"\b{re.escape(it)}(?![^\W_])") for it in (word, singular(word)))
    return not as_typed or bool(as_singular)


def _is_a_person(text: Text, first: int, head: int, columns: Columns) -> bool:
    """Return whether a word typed in lower case stands in the rows as part of a person's name."""
    word = text.words[head]
    if word in COMMON or text.before(first) in ("a", "an", "some"):
        return False
    pattern = re.compile(rf"(?:[A-Z][a-z]+ )?{re.escape(word.title())}(?: [A-Z][a-z]+)?|{re.escape(word)}[._]\w+@.*")
    return any(isinstance(cell, str) and pattern.fullmatch(cell) for row in columns.rows[:200] for cell in row.values())
