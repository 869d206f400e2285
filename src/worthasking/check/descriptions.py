"""Which rows the user's words fit, and whether they meant one of them or all.

Each condition is met by some rows. A row fits unless another meets all that it meets, and more. So "Jane Smith" leaves
out Robert Smith, while "the lamp and the mug" leaves both, and a word that no row has changes nothing.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from rapidfuzz.distance import OSA

from worthasking.check.columns import Columns
from worthasking.check.conditions import (
    ACQUIRES,
    Condition,
    Force,
    Order,
    bound_conditions,
    is_possessive,
    joined_names,
    orders,
    spared_conditions,
    time_conditions,
    word_conditions,
)
from worthasking.check.effects import WRITES, nouns_of
from worthasking.check.moments import day_of
from worthasking.check.plurality import Meant, how_many, read_words, words_after
from worthasking.language import Text, places, split_words, stem, word_set
from worthasking.language.lexicon import COMMON, DETERMINERS, FUNCTION_WORDS
from worthasking.language.text import phrases
from worthasking.language.words import fold

UNUSABLE = word_set("false no cancelled canceled closed archived deleted inactive expired unavailable refunded")

TITLES = word_set("mr mrs ms miss dr prof sir")
_ADDITIONS = word_set("also too and both well plus change switch")
_IN_AN_ANSWER = word_set(
    """the a my one ones it its is was thats that i im mean meant want he she they hes shes his her their who which
    in at from on of with near for and or nor except only just please thanks yes yeah ok okay oh ah um sorry so
    lives live works based called named located"""
)
_SPEAKS_OF_ONESELF = word_set("i im i'm i'll i've i'd we we'll we're")
_JOINS = word_set("and then also along addition besides")
_POINTS_BACK = word_set("it that this these those them both")
_MAX_WORDS_OF_A_MUST = 25
_SWAPS = frozenset(map(stem, ("rebook", "exchange", "swap", "replace")))
_ACTS = WRITES | word_set("give tell ask let")
_IS_FINE = phrases("(?:is|was|are|were|looks?) (?:fine|ok|okay|good|great|enough|overkill|me|mine|too [a-z]+)>")
_STARTS_A_REQUEST = DETERMINERS | _ACTS | word_set("also then on")
_ASKS_WHICH = phrases("<which(?: [^ ¦]+){0,3} (?:do|would|should|shall|did)|<which(?: [^ ¦]+)?$")
_CANNOT_COME = phrases("(?:cant|cannot|wont) (?:make it|come|attend)")
_REASON = phrases("because|saying")
_CONTRAST = phrases("(?:the|my) other|a different|the one (?:before|after)(?: (?:it|that))?>|the previous one")
_THE_OTHER = phrases("(?:the other|a different|not (?:that|this))(?: one|>)")
_POSITION = phrases("""
    (?:the |<)(?:first|second|third|fourth|fifth|last|[1-9](?:st|nd|rd|th))(?: one| option| please| pls| thanks|>)
    (?:number|option|no) [1-9](?: please| pls| thanks|>)|^[1-9]$|the (?:top|bottom) one|the (?:former|latter)
""")
_POSITIONS = phrases("[1-9](?: (?:¦ )?[1-9])*(?: ¦)? and [1-9]")
_PLACES = {word: place for place, word in enumerate(("first", "second", "third", "fourth", "fifth"))}
_PLACES |= {"top": 0, "last": -1, "bottom": -1, "former": 0, "latter": -1}


@dataclass(frozen=True)
class Subject:
    """What is known of the request besides its words.

    nouns: the stems that name the sort of thing. verbs: those of the act. now: the present, and whether it was stated.
    """

    nouns: frozenset[str]
    now: date
    is_now_known: bool = True
    verbs: frozenset[str] = frozenset()
    destroys: bool = False


@dataclass(frozen=True)
class Utterance:
    """A message of the user's, and what the assistant had said before it.

    agrees: it says yes to that, or no. is_open: no write has answered it yet. taken: the words that give other values.
    """

    text: Text
    shown: Text | None = None
    agrees: bool | None = None
    is_open: bool = True
    taken: Collection[int] = frozenset()


@dataclass
class Fit:
    """rows: those that the words fit. words: the conditions, quoted. marks: those that each row meets, as bits.

    has_conditions: there are such words, or the user agreed to rows that the assistant had described.
    """

    rows: list[int]
    words: str
    meant: Meant
    marks: list[int]
    has_conditions: bool = True

    def ties_with(self, row: int) -> list[int]:
        """Return the rows that fit and have all that this one has going for it."""
        return [each for each in self.rows if not self.marks[row] & ~self.marks[each]]


@dataclass(frozen=True)
class _Clue:
    """A condition, where it was said, and whether it may count against a row or only for one."""

    condition: Condition
    quote: str
    request: tuple[int, int]
    attacks: bool


class _Described(NamedTuple):
    """The rows that the assistant had spoken of, and whether they are known to be in the order that it did."""

    rows: list[int]
    are_in_order: bool


_NO_ROWS = _Described([], False)


def fit_rows(columns: Columns, said: Sequence[Utterance], subject: Subject) -> Fit:
    """Return the rows that some messages fit, given newest first."""
    clues, pending, verdicts = list[_Clue](), list[tuple[Order, _Clue]](), [Meant.NOTHING]
    corrected_to = set[int]()
    for number, utterance in enumerate(said):
        text, requests = utterance.text, _requests(utterance.text)
        may_describe = number < (4 if utterance.is_open else 2) and len(columns.rows) > 1
        described = _described(columns, utterance.shown, subject) if utterance.shown and may_describe else _NO_ROWS
        is_a_list = utterance.is_open and not clues and described.are_in_order and len(described.rows) > 1
        place = (
            1 if len(described.rows) == 3 and "middle" in text.positions else position_in(text) if is_a_list else None
        )
        if is_a_list and place is not None and place < len(described.rows):
            return Fit([described.rows[place]], text.raw[:80].strip(), Meant.ONE, [0] * len(columns.rows))
        conditions, its_orders = _conditions(columns, utterance, subject)
        conditions += _places_listed(text, described.rows) if is_a_list else []
        conditions, corrected_to = _after_corrections(text, conditions, corrected_to)
        attacks = utterance.is_open and (len(said) == 1 or _speaks_of_rows(utterance, described, subject))
        clues += [_Clue(it, text.quote(*it.span), (number, requests[it.span[0]]), attacks) for it in conditions]
        if described.rows and not (corrected_to and corrected_to.isdisjoint(described.rows)):
            clues.append(clue := _answer_to(described, utterance, number, has_conditions=bool(conditions)))
            verdicts += [Meant.ONE_BY_UNREAD_WORDS] * (clue.attacks and len(described.rows) < len(columns.rows))
        if attacks:
            found: list[Condition | Order] = [*conditions, *its_orders]
            verdicts.append(how_many(text, found, columns, subject.nouns, utterance.taken))
            verdicts += [Meant.ONE_BY_UNREAD_WORDS] * (not found and _is_an_unread_answer(utterance))
            for order in its_orders:
                request, blank = (number, requests[order.span[0]]), Condition(order.span, frozenset())
                pending.append((order, _Clue(blank, text.quote(*order.span), request, attacks)))
    rows = _allowed(range(len(columns.rows)), clues)
    for order, clue in pending:
        alongside = [it for it in clues if it.request[0] != clue.request[0] or it.request == clue.request]
        if best := _best(columns, order, _undominated(rows, alongside, len(columns.rows))[0], subject.now):
            clues.append(replace(clue, condition=Condition(order.span, frozenset(best))))
    fitting, marks = _undominated(rows, clues, len(columns.rows))
    telling = [each for each in clues if each.attacks and each.condition.force not in (Force.HINT, Force.DOUBT)]
    telling.sort(key=lambda each: (-each.request[0], each.condition.span))
    quotes = list(dict.fromkeys(each.quote[:60] for each in telling if each.quote))
    return Fit(fitting, ", ".join(quotes[:8]), max(verdicts), marks, bool(telling))


def _places_listed(text: Text, listed: list[int]) -> list[Condition]:
    """Return the rows that "1 and 3" takes from a list that was just shown."""
    spans = text.matches(_POSITIONS)
    places = (at for span in spans for at in range(*span) if text.words[at].isdigit())
    return [Condition((at, at + 1), frozenset(listed[int(text.words[at]) - 1 :][:1])) for at in places]


def _after_corrections(text: Text, found: list[Condition], later: set[int]) -> tuple[list[Condition], set[int]]:
    """Drop what "no, I meant the lamp" takes back, and return the rows that were put in its place.

    later: those of a later message. Words that one of them meets still stand, as "headphones" does for "the blue one".
    """
    start = max((at for at in text.corrections if any(each.span[0] > at for each in found)), default=None)
    is_an_addition = not _ADDITIONS.isdisjoint(text.positions)
    after = (each for each in found if start is not None and each.span[0] > start and each.force is Force.WISH)
    own = set().union(*(each.rows for each in after)) if not is_an_addition and len(text.words) < 15 else set()
    wanted = later or own
    return [each for each in found if not wanted or each.force is not Force.WISH or each.rows & wanted], wanted


def _answer_to(described: _Described, utterance: Utterance, number: int, *, has_conditions: bool) -> _Clue:
    """Return what a reply makes of the rows that the assistant had spoken of: yes, "cancel it", or "the other one"."""
    text, force = utterance.text, Force.HINT if utterance.agrees is False else Force.WISH
    points_back = not _POINTS_BACK.isdisjoint(text.positions) and len(text.words) < 15 and not has_conditions
    wants_another = len(described.rows) == 1 and bool(text.matches(_THE_OTHER))
    condition = Condition((0, 0), frozenset(described.rows), Force.SPARE if wants_another else force)
    goes_on = len(text.words) < 15 and max(_requests(text), default=0) > 0  # "yes, and put me in 24F"
    attacks = utterance.is_open and not goes_on and bool(utterance.agrees or points_back or wants_another)
    return _Clue(condition, "", (number, -1), attacks)


def _follows_a_which(utterance: Utterance) -> bool:
    return utterance.shown is not None and bool(utterance.shown.matches(_ASKS_WHICH))


def _is_an_unread_answer(utterance: Utterance) -> bool:
    """The user was asked which, and said something that the model may understand."""
    text, is_asked = utterance.text, _follows_a_which(utterance) and utterance.agrees is None
    return bool(is_asked and (text.content_words or text.numbers) and not any(text.negated))


def _speaks_of_rows(utterance: Utterance, described: _Described, subject: Subject) -> bool:
    text, shown = utterance.text, utterance.shown
    is_an_answer = shown is not None and (bool(described.rows) or "which" in shown.positions)
    names_them = not (subject.nouns | subject.verbs | {"one"}).isdisjoint(text.stems)
    is_a_sequel = len(text.words) < 8 and (text.at(0) in ("and", "also") or text.words[-1:] == ["too"])
    return is_an_answer or names_them or is_a_sequel or not WRITES.isdisjoint(text.positions)


def _conditions(columns: Columns, utterance: Utterance, subject: Subject) -> tuple[list[Condition], list[Order]]:
    """A date, a bound or an order counts only in a sentence that speaks of these rows."""
    text, taken, topic = utterance.text, utterance.taken, subject.nouns | subject.verbs
    words = word_conditions(text, columns, topic, taken)
    if not utterance.is_open:
        return words, []
    sentences = list(accumulate(bool(re.search(r"[.!?]\s|\n", each)) for each in ["", *text.gaps[1:]]))
    anchors = [at for at, each in enumerate(text.stems) if each in topic or each == "one"]
    anchors += [each.span[0] for each in words if each.rows]
    about = {sentences[at] for at in anchors}
    about.update(sentences[:1] if _follows_a_which(utterance) else ())
    about = set(sentences) if len(text.words) < 12 else about
    timed = time_conditions(text, columns, subject.now, subject.is_now_known, taken, destroys=subject.destroys)
    typed = [each for each in (*timed, *bound_conditions(text, columns, taken)) if sentences[each.span[0]] in about]
    typed = [each for each in typed if not _is_an_aside(text, each.span[0], anchors)]
    if subject.destroys and not (words or typed) and (excuses := text.matches(_CANNOT_COME)):  # it is of that day
        typed = [replace(it, force=Force.WISH) for it in timed if 0 <= it.span[0] - excuses[0][1] < 3]
    if len(text.words) > _MAX_WORDS_OF_A_MUST or not _SWAPS.isdisjoint(subject.verbs):  # it may be of another thing
        typed = [replace(each, force=Force.WISH) if each.force is Force.MUST else each for each in typed]
    if not ACQUIRES.isdisjoint(subject.verbs):  # "I don't want the red" may name what to cancel, but not what to buy
        words = [replace(each, force=Force.HINT) if each.force is Force.DOUBT else each for each in words]
    elsewhere = _of_other_matters(text, subject)
    words = [
        replace(it, force=Force.DOUBT) if it.force is Force.WISH and it.span[0] in elsewhere else it for it in words
    ]
    words = _without_asides(text, words, subject)
    spared = spared_conditions(text, [*words, *typed], subject.verbs, subject.destroys)
    in_spared = {at for each in spared for at in range(*each.span)}
    kept = [each for each in (*words, *typed, *joined_names(text, words)) if each.span[0] not in in_spared]
    # Beside "everything but", a thing that is named is only an example. Beside "the other", it may be the wrong one.
    if (spared and "everything" in text.positions) or text.matches(_CONTRAST):
        kept = [replace(each, force=Force.DOUBT) if each.force is Force.WISH else each for each in kept]
    may_spare_all = len(columns.rows) == 1 and subject.destroys
    kept += [each for each in spared if len(each.rows) < len(columns.rows) or may_spare_all]
    ordering = [] if text.matches(_CONTRAST) else list(orders(text, columns))
    ordering = [each for each in ordering if sentences[each.span[0]] in about and each.span[0] not in in_spared]
    read = read_words(text, [*kept, *ordering], columns, topic, taken)
    # "The cheapest nonstop" is not the cheapest row, and so says nothing if "nonstop" was not understood.
    return kept, [
        each
        if read.issuperset((*_owner(text, each.span[0]), *words_after(text, each.span[1])))
        else replace(each, columns=())
        for each in ordering
        if each.span[0] not in taken
    ]


def _of_other_matters(text: Text, subject: Subject) -> set[int]:
    """Return the words of a request for another act, and of a clause that finds a thing good as it is."""
    places = {at for first, _ in text.matches(_IS_FINE) for at in range(text.clause_span(first)[0], first)}
    requests = _requests(text)
    own = {requests[at] for at, each in enumerate(text.stems) if each in subject.verbs}
    others = {
        requests[at] for at, word in enumerate(text.words) if word in _ACTS and text.before(at) in ("", "and", "then")
    }
    if len(others | own) > 1:  # with no verb of the tool's, any of them may be another's
        places |= {at for at, each in enumerate(requests) if each in others - own}
    return places


def _without_asides(text: Text, found: list[Condition], subject: Subject) -> list[Condition]:
    """What leads up to a request, or gives its reason, can narrow the rows that it names and adds none.

    So Priya is no target of "this is Priya, please remove Alex", nor Mike of "tell Sarah, because Mike is late".
    """
    asides = {at for first, _ in text.matches(_REASON) for at in range(first, text.piece_span(first)[1])}
    verb = next((at for at, each in enumerate(text.stems) if each in subject.verbs), 0)
    is_a_sequel = not _JOINS.isdisjoint(text.words[:verb])
    has_an_object = any(verb < each.span[0] < text.clause_span(verb)[1] for each in found)
    is_self_contained = has_an_object and (_POINTS_BACK | _ADDITIONS).isdisjoint(text.words[verb:])
    if is_self_contained and not is_a_sequel and _ACTS.isdisjoint(text.words[:verb]):
        asides.update(range(verb))
    named = [each.rows for each in found if each.span[0] not in asides and each.force is Force.WISH and each.rows]
    rows = named and (frozenset.intersection(*named) or frozenset.union(*named))
    return [each for each in found if each.span[0] not in asides or not rows or each.rows & rows]


def _is_an_aside(text: Text, at: int, anchors: list[int]) -> bool:
    """Tell the day in "refill it, I'll pick it up on Monday" from that in "the order I placed on Monday"."""
    first, stop = text.clause_span(at)
    has_a_subject = not _SPEAKS_OF_ONESELF.isdisjoint(text.words[first : first + 2])
    is_of_the_thing = any(first <= each < stop for each in anchors) or _refers_back(text.words[first:stop])
    return has_a_subject and not is_of_the_thing and stop - first < len(text.words)


def _refers_back(words: Sequence[str]) -> bool:
    """As "I placed it on Monday" does."""
    return any(each.endswith(("ed", "ought", "ade")) and after in ("it", "them") for each, after in pairwise(words))


def _owner(text: Text, at: int) -> list[int]:
    return [at - 1] if at and is_possessive(text.typed[at - 1]) else []


def _requests(text: Text) -> list[int]:
    """Number the requests in a message, for each word: "the cheapest order and the lamp" has two."""
    links = (at for word in ("and", "or", "then") for at in text.positions.get(word, ()))
    starts = {at for at in links if text.at(at + 1) in _STARTS_A_REQUEST or at + 1 in text.in_moments}
    starts.update(text.positions.get("also", ()))
    return list(accumulate(int(at in starts) for at in range(len(text.words))))


def _allowed(rows: Iterable[int], clues: list[_Clue]) -> list[int]:
    """Leave out the rows that were spared, and those that fail a must, unless another request names them."""
    allowed = set(rows)
    for clue in (each for each in clues if each.attacks):
        if clue.condition.force is Force.SPARE:
            allowed -= clue.condition.rows
        elif clue.condition.force is Force.MUST:
            others = (
                it for it in clues if it.request != clue.request and it.condition.force in (Force.WISH, Force.MUST)
            )
            since = (
                it for it in others if it.request[0] == clue.request[0] or (it.request < clue.request and it.attacks)
            )
            named = [it.condition.rows for it in since if len(it.condition.rows) < len(allowed) or it.request[1] < 0]
            allowed &= clue.condition.rows.union(*named)
    return sorted(allowed)


def _undominated(rows: list[int], clues: list[_Clue], row_count: int) -> tuple[list[int], list[int]]:
    """Return the rows that no other outdoes, and for every row the conditions that it meets at all, as bits."""
    firm, loose, attacking = [0] * row_count, [0] * row_count, 0
    for place, clue in enumerate(clues):
        bit, condition = 1 << place, clue.condition
        if condition.force is not Force.SPARE:
            for row in condition.rows | condition.loosely:
                loose[row] |= bit
            for row in condition.rows if condition.force is not Force.HINT else ():
                firm[row] |= bit
            attacking |= bit * (clue.attacks and condition.force is not Force.DOUBT)
    sorts = {(firm[row], loose[row]) for row in rows}
    leaders = sorted(sorts, key=lambda each: -each[0].bit_count())[:200]
    outdone = {own for own in sorts if any(it[0] & attacking & ~own[1] and not own[0] & ~it[1] for it in leaders)}
    return [row for row in rows if (firm[row], loose[row]) not in outdone], loose


def _best(columns: Columns, order: Order, among: list[int], now: date) -> set[int]:
    """Where it is unclear whether rows that are sold out or yet to come count, the best of each reading wins."""
    best, pool, today = set[int](), set(among), day_of(now) or date.min
    flags = columns.named("switch") + [each for each in columns.contents if nouns_of(each)[-1:] == ("status",)]
    usable = {row for row in pool if UNUSABLE.isdisjoint(str(columns.rows[row].get(it)).lower() for it in flags)}
    for name in order.columns:
        values: list[tuple[int, Any]] = list(columns.amounts(name))
        timely = set[int]()
        if columns.contents[name] in ("date", "time"):
            moments = list(columns.moments(name))
            values = [(row, it.isoformat()[:19]) for row, it in moments]
            days = ((row, day_of(it) or today) for row, it in moments)
            timely = {row for row, day in days if (day >= today if order.best is min else day <= today)}
        for rows in (pool, usable, pool & timely):
            top = order.best((value for row, value in values if row in rows), default=None)
            best |= {row for row, value in values if row in rows and value == top}
    return best


def _described(columns: Columns, shown: Text, subject: Subject) -> _Described:
    """Return the rows that the assistant's words name, by id or else by their best fit."""
    conditions = word_conditions(shown, columns, subject.nouns | subject.verbs, ())
    conditions += time_conditions(shown, columns, subject.now, subject.is_now_known, ())
    conditions = [each if each.force is Force.HINT else replace(each, force=Force.WISH) for each in conditions]
    firm, everything = [each for each in conditions if each.force is Force.WISH], list(range(len(columns.rows)))
    counts = Counter(row for each in firm for row in each.rows)
    rows = _undominated(everything, [_Clue(each, "", (0, 0), True) for each in conditions], len(everything))[0]
    named = {row for each in conditions if each.is_an_id and len(each.rows) == 1 for row in each.rows}
    least = min((counts[each] for each in named), default=1)
    among = named | {each for each in rows if counts[each] >= max(least, 1)}
    starts: dict[int, int] = {}
    for condition in sorted(firm, key=lambda each: each.span):
        if len(own := condition.rows & among) == 1:
            starts.setdefault(min(own), condition.span[0])
    return _Described(list(starts), True) if len(starts) == len(among) else _Described(sorted(among), False)


def position_in(text: Text) -> int | None:
    """Return the place in a list that "the second one" or "not the first, the third" gives. The last is -1."""
    spans = [each for each in text.matches(_POSITION) if text.before(each[0]) != "not"] if len(text.words) < 25 else []
    if len(spans) != 1 or {"but", "except", "keep", "dont"} & text.positions.keys():
        return None
    if "and" in text.positions and text.at(spans[0][1]):
        return None
    word = next(each for each in text.words[slice(*spans[0])] if each in _PLACES or each[0].isdigit())
    return _PLACES[word] if word in _PLACES else int(word[0]) - 1


def rows_in_answer(columns: Columns, text: Text, subject: Subject) -> list[int]:
    """Return the rows that an answer to the gate's own question names, or none unless every word of it was read.

    A write runs on what this returns, so "Ely should stay", "Ben would know" and "Is it Ely?" name no row.
    """
    conditions, its_orders = _conditions(columns, Utterance(text), subject)
    spared = {at for each in conditions if each.force is Force.SPARE for at in range(*each.span)}
    found = [*(word_conditions(text, columns, (), ()) if spared else ()), *conditions]
    read = {at for each in found if each.force is not Force.SPARE for at in range(*each.span)}
    read |= {at for each in its_orders if each.columns for at in range(*each.span)}
    known = columns.headings | subject.nouns
    unread = [it for at, it in enumerate(text.words) if at not in read and text.stems[at] not in known]
    if "?" in text.raw or not _IN_AN_ANSWER.issuperset(unread[unread[:1] == text.words[:1] and text.at(0) in WRITES :]):
        return []
    fit = fit_rows(columns, [Utterance(text)], subject)
    wishes = [each.rows | each.loosely for each in conditions if each.force is Force.WISH]
    is_a_list = not {"and", "or"}.isdisjoint(text.positions)
    return [row for row in fit.rows if fit.words and (is_a_list or all(row in each for each in wishes))]


def outcomes(columns: Columns, rows: Iterable[int]) -> list[int]:
    """Return the first of each set of rows that differ in nothing but their ids."""
    rows, ids = list(rows), set(columns.named("id"))
    names = [name for name in columns.contents if name not in ids]
    if any(len(columns.rows[each].keys() - ids) == 0 for each in rows):  # some are known only by their id
        names = []
    first_by_cells: dict[str, int] = {}
    for row in rows:
        first_by_cells.setdefault(repr([columns.rows[row].get(name) for name in names]), row)
    return list(first_by_cells.values())


def _follows_a_first_name(text: Text, at: int, labels: list[str]) -> bool:
    """Return whether a word stands where the row has a surname, as "Chen" does in "Robert Chen" for Robert Ng."""
    is_joined = at > 0 and text.gaps[at] == " " and text.typed[at - 1].istitle()
    return is_joined and any(re.fullmatch(rf"{re.escape(text.typed[at - 1])} [A-Z][a-z]+", each) for each in labels)


def _is_another_place(text: Text, at: int, labels: list[str], subject: Subject) -> bool:
    """Tell the Rome of "my booking in Rome", where the row names a city of its own."""
    is_where = text.before(at) == "in" and stem(text.before(at - 1)) in subject.nouns
    cities = (each for each in labels if each.istitle() and places.is_known(split_words(each)))
    return is_where and places.is_known((text.words[at],)) and not places.is_region((text.words[at],)) and any(cities)


def unknown_name_in(text: Text, columns: Columns, fit: Fit, own: int, subject: Subject) -> str:
    """Return a name that the request is about and that no row has, nor one like it: "Peter", among Johns."""
    labels = [
        cell for name in columns.named("words", "contact") if isinstance(cell := columns.rows[own].get(name), str)
    ]
    if len(text.words) > 30 or not any(each[:1].isupper() or "@" in each for each in labels):
        return ""
    known = split_words(" ".join(labels))
    is_a_payee = text.raw.islower() and text.at(0) in WRITES and 2 in text.in_numbers  # "send peter $200"
    unmarked = {1} if is_a_payee else {0} if 0 < len(text.words) < 3 else set()
    for at in sorted((text.capitalised | unmarked) - text.in_moments - _of_other_matters(text, subject)):
        name = re.sub("['’]s$", "", text.typed[at].title() if is_a_payee else text.typed[at])
        word, lead = fold(name), text.before(text.lead(at))
        follows_a_verb = lead in WRITES or stem(lead) in subject.verbs | subject.nouns or (at == 1 and lead == "let")
        is_the_object = not at or follows_a_verb or lead in ("to", "with", "tell", "text", "ask", "ping", "message")
        is_the_object = is_the_object or _is_another_place(text, at, labels, subject)
        is_a_first_name = at + 1 in text.capitalised and own in columns.with_word(text.joined(at + 1) or "?")[0]
        is_a_surname = _follows_a_first_name(text, at, labels)
        is_borne_out = fit.has_conditions and fit.marks[own] and not is_a_first_name
        if not name.istitle() or not (is_a_surname or (is_the_object and not is_borne_out)):
            continue
        is_near = any(OSA.distance(word, each) <= 1 or each.startswith(word[:3]) for each in known)
        is_no_name = stem(word) in subject.nouns or word in COMMON | FUNCTION_WORDS | WRITES | TITLES
        if not (is_near or is_no_name or columns.may_hold(word) or (lead == "to" and places.is_known((word,)))):
            return name
    return ""
