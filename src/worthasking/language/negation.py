"""Split a text into clauses, and find the words that it turns down."""

import re
from itertools import pairwise

from worthasking.language.lexicon import word_set
from worthasking.language.words import Span, Words

_BREAK = re.compile(r"[,;!?\n()—–…。，]|[.:][*_\"'”’]{0,3}\s|\s-|\.\.")
_OPENS_CLAUSE = word_set("but because though although however so since unless whereas")
_SUBJECTS = word_set("i i'd i'll i'm im we we'd we'll we're lets")
_TAKES_A_CLAUSE = word_set("think believe suppose guess that sure say said what if whether know")
_EVERYTHING = word_set("anything anywhere anyone anybody anytime any all everything everywhere every whatever either")
_AUXILIARIES = word_set(
    "not dont doesnt didnt cant cannot wont wouldnt isnt arent wasnt werent shouldnt couldnt aint never havent hasnt"
)
_REFUSALS = word_set(
    """without except excluding exclude neither nor nothing nowhere avoid avoiding hate hates dislike besides skip non
    minus forget scratch allergic refuse reject decline detest loathe"""
)
_REFUSING_PAIRS = {
    *(("instead", "of"), ("rather", "than"), ("other", "than"), ("apart", "from"), ("aside", "from")),
    *(("tired", "of"), ("pass", "on"), ("sick", "of"), ("rule", "out"), ("opposed", "to"), ("none", "of")),
    *(("else", "than"), ("different", "from"), ("away", "from"), ("opposite", "of"), ("bored", "of")),
}
# "I can't find order 12" and "I don't mind blue" turn nothing down.
_LEAVES_ITS_OBJECT = word_set(
    """mind care matter forget wait find found receive received see seen remember recall know sure certain only believe
    understand access log open arrive arrived heard yet worry miss bad problem problems worries more less later earlier
    fewer preference idea exceed"""
)
_WISHES = word_set("got say mean want ask order choose pick like")
_ENDS_SCOPE = word_set("just only please make give instead rather prefer actually")
_NO_AS_AN_ANSWER = word_set("the a an it its that thats just make give only in on at for to from my not thanks thank")
_VERDICTS = word_set(
    "work working do good ok okay fine suit fit right correct possible available option it what acceptable for ideal"
)
_BAD = word_set("out wrong bad impossible incorrect terrible awful horrible unacceptable booked taken too")
_BAD_PAIRS = {("no", "good"), ("no", "longer"), ("no", "go"), ("off", "limits"), ("my", "old"), ("the", "old")}
_PADDING = word_set("be an a really very going to gonna even quite so that")
_STARTERS = _AUXILIARIES | _REFUSALS | {pair[0] for pair in _REFUSING_PAIRS} | word_set("no but is are sounds leave")
_LONGEST_ITEM_WORDS = 3


def find_clauses(text: Words) -> list[Span]:
    """Return, for each word, the span of its clause."""
    starts = [0]
    for index, (previous, word) in enumerate(pairwise(text.words), 1):
        is_linked = previous in _TAKES_A_CLAUSE and (word == "so" or word in _SUBJECTS)
        opens = not is_linked and (word in _OPENS_CLAUSE or word in _SUBJECTS)
        if opens or (text.gaps[index] != " " and _BREAK.search(text.gaps[index])):
            starts.append(index)
    return [span for span in pairwise([*starts, len(text.words)]) for _ in range(*span)]


def mark_negated(text: Words, clauses: list[Span]) -> list[bool]:
    """Return, for each word, whether it is turned down: "not X", "anything but X", "X won't work"."""
    negated = [False] * len(clauses)
    ahead = behind = 0  # how far each kind of scope has reached, so that no word is marked twice
    for index, word in enumerate(text.words):
        if word not in _STARTERS:
            continue
        if _rejects_subject(text, index):
            start = index
            while start > max(behind, clauses[index][0]) and text.words[start - 1] != "and":
                start -= 1
            negated[start:index], behind = [True] * (index - start), index
        first = _scope_start(text, index)
        if first is None or not ahead <= first < len(clauses):
            continue
        if clauses[first] != clauses[index]:
            first = _after_an_aside(text, index)
        if first is not None:
            ahead = _scope_stop(text, clauses, first)
            negated[first:ahead] = [True] * (ahead - first)
    return negated


def _after_an_aside(text: Words, index: int) -> int | None:
    """Return where "do not, whatever happens, send it" goes on."""
    is_an_order = text.words[index] in ("dont", "never") or text.before(index) == "do"
    commas = [at for at in range(index + 1, min(index + 7, len(text.words))) if text.gaps[at].strip() == ","]
    return commas[1] if is_an_order and len(commas) > 1 and commas[0] == index + 1 else None


def _next_word(text: Words, index: int) -> str:
    """Return the next word of the phrase that is not padding."""
    return next((word for step in range(1, 5) if (word := text.joined(index + step)) not in _PADDING), "")


def _rejects_subject(text: Words, index: int) -> bool:
    word, following = text.words[index], _next_word(text, index)
    if word in ("is", "are", "sounds"):
        return following in _BAD or (following, text.at(index + 2)) in _BAD_PAIRS
    if word == "not" and text.before(index) in ("or", "if", "why"):
        return False
    return word in _AUXILIARIES and (not following or following in _VERDICTS)


def _scope_start(text: Words, index: int) -> int | None:
    word, before, following = text.words[index], text.at(index - 1), text.at(index + 1)
    if word in _AUXILIARIES and _opens_a_title(text, index):
        return None
    if (word, following) in _REFUSING_PAIRS:
        return None if word == "away" and before in ("im", "i'm", "am", "be", "is", "are") else index + 2
    if word == "but":
        return index + 1 if _follows_everything(text, index) else None
    if word == "leave":  # "leave Bob out", but not "leave Boston out of Logan"
        ends = (at for at in range(index + 2, index + 8) if text.at(at) in ("alone", "out", "off", "untouched"))
        return index + 1 if any(text.joined(at + 1) in ("", "please", "and", "but") for at in ends) else None
    if (following, text.at(index + 2)) == ("care", "for") and word in _AUXILIARIES:
        return index + 3
    if word in _REFUSALS:
        is_harmless = before in ("dont", "not") or (word, following) == ("nothing", "but")
        is_sign = word == "minus" and following != "the"
        return None if is_harmless or is_sign else index + 1
    if (word, following) == ("no", "more"):
        return None if text.at(index + 2) == "than" else index + 2
    if _next_word(text, index) in _LEAVES_ITS_OBJECT or before in ("why", "if", "or"):
        return None
    if word in ("havent", "hasnt", "didnt") and following not in _WISHES:  # "I haven't met Luis" tells of the past
        return None
    if word == "no":
        return None if following in _NO_AS_AN_ANSWER or text.gaps[index + 1].startswith(".") else index + 1
    return index + 1 if word in _AUXILIARIES else None


def _opens_a_title(text: Words, index: int) -> bool:
    """Tell "play Don't Stop Me Now" from a refusal."""
    typed = text.typed[index : index + 3]
    is_capitalised = len(typed) == 3 and all(word[0].isupper() and not word.isupper() for word in typed)
    follows_plain_words = bool(text.before(index)) and text.typed[index - 1].islower()
    return is_capitalised and follows_plain_words and text.words[index] != "not"


def _follows_everything(text: Words, index: int) -> bool:
    """Tell "any colour but red" from "any is fine, but red is best"."""
    near = text.words[max(index - 3, 0) : index]
    return not _EVERYTHING.isdisjoint(near) and not {"is", "prefer", "would"} & {*text.words[index + 1 : index + 4]}


def _scope_stop(text: Words, clauses: list[Span], start: int) -> int:
    stop = start + 1
    while stop < len(clauses):
        if clauses[stop] != clauses[stop - 1]:
            end = _list_end(text, stop)
            if end is None:
                break
            stop = end
        elif text.words[stop] in _ENDS_SCOPE and stop > start + 1:
            break
        stop += 1
    return min(stop, len(clauses))


def _list_end(text: Words, index: int) -> int | None:
    """Return where the "or" of "not red, green or blue" stands, if a list goes on at `index`."""
    if text.gaps[index].strip() != ",":
        return None
    item_words = 0
    for position in range(index, min(index + 24, len(text.words))):
        word, gap = text.words[position], text.gaps[position].strip()
        item_words = 1 if gap == "," else item_words + 1
        if gap not in ("", ",", "-") or word in _OPENS_CLAUSE or word in _SUBJECTS or word in _ENDS_SCOPE:
            return None
        if word in ("or", "nor"):
            return position
        if item_words > _LONGEST_ITEM_WORDS:
            return None
    return None
