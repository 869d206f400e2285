"""Find a name that nobody listed: the unknown words that stand where a value would."""

import re
from collections.abc import Iterator
from typing import Any

from worthasking.language import word_set
from worthasking.replies.lexicon import (
    CHAT,
    CLOSERS,
    COMMON,
    FOREIGN_FRAME,
    FOREIGN_NEGATIONS,
    FRAME,
    INTRODUCERS,
    stem,
)
from worthasking.replies.reply import Reply, Span
from worthasking.replies.slot import Hit, Slot, Strength

_INSIDE_NAMES = word_set("of the and de da del di du la le van von der upon al bin y")
_OPENS_NAMES = word_set("the will may great best good nice love")
_ABBREVIATIONS = word_set("st mt ft dr mr mrs ms jr")
_LEADS_TO_A_PLACE = word_set("in from to near")
_ADJECTIVE_ENDINGS = ("ing", "ed", "ous", "ful", "less", "able", "ible", "ive", "ent", "ant")
_DRAWN_OUT = re.compile(r"(.)\1{2,}")  # "hmmmm"
_GLUE = word_set("- _ / . @")
_LEADING_SIGNS = re.compile(r"(?:\.{0,2}/|~/|[@#$.])?$")
_MOST_NAME_WORDS = 12
_MOST_PLAIN_WORDS = 3


def names(reply: Reply, slot: Slot, taken: set[int]) -> Iterator[Hit]:
    """Yield the names in clauses that hold no small talk. `taken` holds the words that give other values."""
    taken = taken | reply.in_set_phrase
    if slot.prepositions:
        taken |= reply.in_moments
    runs = [run for run in (_trimmed(reply, slot, run) for run in _runs(reply, slot, taken)) if run[0] < run[1]]
    fair = {run for run in runs if _is_framed(reply, slot, *run, taken) and _looks_like_a_name(reply, slot, *run)}
    spoiled = {reply.clauses[run[0]] for run in runs if run not in fair}
    if any(reply.is_capitalised(index) for run in runs for index in range(*run)):  # this person capitalises names
        fair = {(first, stop) for first, stop in fair if not (reply.before(first) and reply.typed[first].islower())}
    for first, stop in sorted(fair):
        is_plain = reply.is_capitalised(first) and reply.before(first) in slot.prepositions
        if (is_plain or reply.clauses[first] not in spoiled) and not reply.asks(stop - 1, unless_suggesting=True):
            yield Hit(first, stop, _listed_or_typed(reply, slot, first, stop), Strength.LOOSE)


def _runs(reply: Reply, slot: Slot, taken: set[int]) -> Iterator[Span]:
    is_content = [index not in taken and _is_content(reply, index) for index in range(len(reply.words))] + [False]
    links = ("of", "the", "and") if slot.is_alone and not slot.prepositions else ("of", "the")
    first = 0
    while first < len(reply.words):
        stop = first + 1
        while is_content[first]:
            after = stop
            while after < stop + 2 and reply.joined(after) in links and not is_content[after]:
                after += 1
            if not is_content[after] or not _goes_on(reply, slot, first, after):
                break
            if after > stop and not (reply.is_capitalised(after) and reply.typed[stop - 1][0].isupper()):
                break
            stop = after + 1
        if is_content[first]:
            yield first, stop
        first = stop


def _is_content(reply: Reply, index: int) -> bool:
    word, is_last = reply.words[index], index + 1 == len(reply.words)
    if word not in FRAME or reply.is_capitalised(index):
        return True
    if (index and reply.gaps[index] in _GLUE) or (not is_last and reply.gaps[index + 1] in _GLUE):
        return True
    return (
        word in _OPENS_NAMES
        and reply.typed[index].istitle()
        and bool(reply.joined(index + 1))
        and reply.is_capitalised(index + 1)
    )


def _goes_on(reply: Reply, slot: Slot, first: int, index: int) -> bool:
    gap = reply.gaps[index]
    if gap.strip() == ",":  # "Paris, France"
        is_one_value = slot.is_alone or stem("address") in slot.name_cues or reply.before(first) in _LEADS_TO_A_PLACE
        is_marked = reply.is_capitalised(index) and not (reply.typed[index - 1].islower() or reply.negated[index - 1])
        return reply.is_state(index) or (is_one_value and is_marked and reply.words[index - 1] not in COMMON)
    if gap == " - ":
        return reply.is_capitalised(index) and not slot.prepositions
    if gap == ". ":
        return reply.words[index - 1] in _ABBREVIATIONS or len(reply.words[index - 1]) == 1
    return gap in (" ", " & ", "' ") or not any(map(str.isspace, gap))


def _trimmed(reply: Reply, slot: Slot, run: Span) -> Span:
    """Drop the question's own words from around a name: "city Boston", but not the "city" of "kansas city"."""
    first, stop = run

    def is_label(index: int) -> bool:
        word = reply.words[index]
        return (slot.is_about(word) or slot.names_a_rival(word)) and not reply.is_capitalised(index)

    while first < stop and is_label(first):
        first += 1
    while first < stop and is_label(stop - 1):
        stop -= 1
    opens_with_a_capital = run[0] == 0 and reply.typed[0].istitle() and reply.words[0] not in COMMON
    if first == stop:
        return run if opens_with_a_capital and run[1] == len(reply.words) else (first, stop)
    if reply.typed[first].islower():
        return run
    return (
        first if reply.gaps[first] == " " and not opens_with_a_capital else run[0],
        stop if reply.gaps[stop] == " " else run[1],
    )


def _is_framed(reply: Reply, slot: Slot, first: int, stop: int, taken: set[int]) -> bool:
    """Whether the words on either side leave no doubt where the name starts and stops."""
    before, after = reply.before(first), reply.joined(stop)
    # A place may run into the next value, as in "Boston Tuesday"; another name may hold it, as in "Ruby Tuesday".
    is_opened = bool(slot.prepositions) if before and first - 1 in taken else not before or before in INTRODUCERS
    is_closed = bool(slot.prepositions) if after and stop in taken else not after or after in CLOSERS
    is_closed |= after in FRAME and reply.is_capitalised(stop - 1)
    if not (is_opened or slot.is_about(before)) or not (is_closed or slot.is_about(after)):
        return False
    if reply.is_capitalised(first):
        return True
    if before and first - 1 in taken:  # the "people" of "2 people"
        return False
    if before in ("is", "its", "was") and reply.words[stop - 1].endswith(_ADJECTIVE_ENDINGS):  # "it's raining"
        return False
    if before == "please" or (before in ("is", "was") and reply.before(first - 1) in ("this", "that", "i")):
        return False
    is_a_thing = bool(slot.prepositions) and before in ("a", "an", "my", "our")
    return not is_a_thing and before not in ("im", "i'm", "am", "are", "so", "thats", "no")  # "I'm starving"


def _looks_like_a_name(reply: Reply, slot: Slot, first: int, stop: int) -> bool:
    words, typed = reply.words[first:stop], reply.typed[first:stop]
    if all(word in COMMON or _DRAWN_OUT.sub(r"\1", word) in COMMON for word in words) and (
        reply.starts_sentence(first) or not reply.is_capitalised(first)
    ):
        return False
    is_a_count = first in reply.loose_numbers and typed[-1].islower()  # "two", "2 tickets"
    if is_a_count and (words[-1].endswith(("s", "people", "person")) or (words[0].isalpha() and slot.prepositions)):
        return False
    if " " not in reply.quote(first, stop):
        return not (slot.prepositions and words[0].isdigit() and len(words) == 1 and len(words[0]) < 4)
    plain = [word for word, each in zip(words, typed, strict=True) if each.isalpha() and not each[0].isupper()]
    if any(each[0].isupper() for each in typed):  # a capital at the start alone may only open a sentence
        return len(words) <= _MOST_NAME_WORDS and _INSIDE_NAMES.issuperset(plain) and words[0] not in FOREIGN_NEGATIONS
    if "." in reply.gaps[first + 1 : stop]:  # a full stop with no space after it
        return False
    is_foreign = not FOREIGN_NEGATIONS.isdisjoint(plain) or sum(word in FOREIGN_FRAME for word in plain) > 1
    return (
        len(plain) <= _MOST_PLAIN_WORDS and len(words) <= _MOST_NAME_WORDS and CHAT.isdisjoint(plain) and not is_foreign
    )


def _listed_or_typed(reply: Reply, slot: Slot, first: int, stop: int) -> Any:
    gap = reply.gaps[first]
    signs = _LEADING_SIGNS.search(gap[-3:]) if not gap.endswith("..") else None
    text = (signs[0] if signs else "") + reply.quote(first, stop) + "/" * reply.gaps[stop].startswith("/")
    text += "." * (reply.gaps[stop - 1] == "." == reply.gaps[stop][:1] and len(reply.words[stop - 1]) == 1)  # "D.C."
    code = slot.options.typed_exactly(text, keep_case=any(map(str.isdigit, text)))
    return text if code is None else slot.options.values[code]
