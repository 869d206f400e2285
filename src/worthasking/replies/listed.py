"""Find listed values in a reply: by name, despite a typo, by part of the name, or by position."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from worthasking.language import word_set
from worthasking.language.shifts import follows_a_change, is_bound, names_an_occasion
from worthasking.replies.lexicon import CLOSERS, COMMON, FRAME, INTRODUCERS
from worthasking.replies.reply import Reply
from worthasking.replies.slot import UNREADABLE, Hit, Slot, Strength
from worthasking.replies.typos import is_slip

_LIST_NOUNS = word_set("one option choice item answer")
_SHIFTS = word_set("less least almost nearly too semi half outside cancel stop remove drop")
_LINKING_VERBS = word_set("is are was were sounds seems looks")
_APPROVALS = word_set(
    """fine good ok okay alright great best better perfect nice lovely ideal right correct enough preferred preferable
    preference favorite favourite choice what where it one my our for acceptable cool awesome excellent wonderful fun
    delicious plan way in on at from to all needed required"""
)
_EVERYDAY = FRAME | word_set("none any same first second last next more less back later both either neither nothing")
_MOST_TYPO_WORDS = 200


def named(reply: Reply, slot: Slot) -> Iterator[Hit]:
    """Yield the longest listed phrase at each place."""
    options, taken = slot.options, 0
    for first, word in enumerate(reply.words):
        if first < taken:
            continue
        for length in options.lengths_by_first_word.get(word, ()):
            phrase, stop = tuple(reply.words[first : first + length]), first + length
            codes = options.by_phrase.get(phrase)
            if not codes or len(phrase) < length or not _stands_as_a_value(reply, slot, first, stop):
                continue
            if len(codes) > 1:  # "A-" and "A", or "Polish" and "polish"
                typed = reply.quote(first, stop) + reply.gaps[stop].split(" ")[0].rstrip(".,!?")
                codes = [code for code in codes if options.labels[code] == typed]
            if codes and length == 1 and codes[0] in options.quantity_codes:
                continue  # numbers have rules of their own
            if word in ("yes", "no", "y", "n") and length == 1 and options.by_truth:
                continue  # as have yes and no
            value = UNREADABLE if _is_shifted(reply, slot, first, stop) else _only(slot, codes)
            yield Hit(first, stop, value, Strength.LISTED)
            taken = stop
            break


def _is_shifted(reply: Reply, slot: Slot, first: int, stop: int) -> bool:
    """Whether a value only points at another ("less expensive"), or is judged in unknown words ("blue is a scam")."""
    if reply.joined(stop) in _LINKING_VERBS and not reply.negated[first]:
        verdict = reply.words[stop + 1 : min(stop + 5, reply.clause_span(stop)[1])]
        if verdict and _APPROVALS.isdisjoint(verdict):
            return True
    if names_an_occasion(reply, stop) and not any(map(slot.is_about, (reply.words[stop], "purpose", "reason"))):
        return True
    lead = first - (reply.before(first) in ("the", "a", "an", "my"))
    is_likened = reply.before(lead) == "like" and reply.before(lead - 1) in ("something", "anything", "bit", "more")
    is_undone = reply.before(lead).endswith("ing") and reply.before(lead - 1) in ("stop", "quit")
    is_left = reply.before(lead) == "from" and follows_a_change(reply, first) and reply.joined(stop) != "to"
    is_moved = reply.before(lead) in _SHIFTS or is_bound(reply, first)
    return not reply.negated[first] and (is_moved or is_likened or is_undone or is_left)


def _only(slot: Slot, codes: Collection[int]) -> Any:
    return slot.options.values[next(iter(codes))] if len(codes) == 1 else UNREADABLE


def _stands_as_a_value(reply: Reply, slot: Slot, first: int, stop: int) -> bool:
    """Turn down "norm" in "gt-norm", and everyday words such as "may" or "none" in their everyday sense."""
    if first and reply.gaps[first] in ("-", "_") and reply.words[first - 1] != "non":
        return False
    if reply.gaps[stop] in ("-", "_") and (reply.at(stop) == "free" or not reply.at(stop).isalpha()):
        return not reply.at(stop)
    if reply.words[first] == "first" and reply.gaps[stop] == ", " and len(reply.words) > stop + 2:  # "first, tell me"
        return first > 0
    if not _EVERYDAY.issuperset(reply.words[first:stop]):
        return not (reply.before(first) == "good" and reply.words[first] in ("morning", "afternoon", "evening"))
    if first in reply.in_set_phrase or (reply.words[first:stop] == ["one"] and reply.before(first) == "the"):
        return False
    if reply.is_capitalised(first) or stop - first > 1:
        return True
    before, after = reply.before(first), reply.joined(stop)
    if reply.words[first] in ("first", "second") and after:  # "first class", but not "first I must ask"
        return after not in COMMON or after in ("one", "please")
    if reply.words[first] in FRAME and after not in ("", "please", "thanks", "is"):
        return slot.is_about(after) and after not in COMMON and len(reply.words[first]) > 1
    return (not before or before in INTRODUCERS or slot.is_about(before)) and (
        not after or after in CLOSERS or (slot.is_about(after) and after not in COMMON)
    )


def misspelt(reply: Reply, slot: Slot, taken: set[int]) -> Iterator[Hit]:
    """Yield the values that one to four free words spell but for a slip of the finger, a space or an ending."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    free = [i for i, word in enumerate(reply.words) if word not in COMMON and word.isalpha() and i not in taken]
    reached = 0
    for first in free[:_MOST_TYPO_WORDS]:
        known = slot.options.by_letters.get(reply.words[first][0])
        if not known or first < reached or (reply.gaps[first] == "-" and reply.at(first - 1) not in ("", "non")):
            continue
        for stop in range(min(first + 4, len(reply.words)), first, -1):
            if not all(reply.joined(index) for index in range(first + 1, stop)):
                continue
            typed = "".join(reply.words[first:stop])
            near = process.extract(typed, known.keys(), scorer=OSA.distance, score_cutoff=2, limit=8)
            meant = [each for each, edits, _ in near if is_slip(typed, each, edits, is_alone=len(free) == 1)]
            if meant and (stop - first == 1 or reply.words[stop - 1] not in COMMON):
                codes = known.get(typed) or {code for each in meant for code in known[each]}
                value = UNREADABLE if _is_shifted(reply, slot, first, stop) else _only(slot, codes)
                yield Hit(first, stop, value, Strength.NEAR)
                reached = stop
                break


def shortened(reply: Reply, slot: Slot) -> Iterator[Hit]:
    """Yield the values that the reply gives by words no other value has: "Delta" for "Delta Airlines"."""
    options, stop = slot.options, 0
    for first, word in enumerate(reply.words):
        if first < stop or word not in options.by_word or len(word) < 3 or not word.isalpha():
            continue
        codes, stop = options.by_word[word], first + 1
        while reply.joined(stop) in options.by_word:
            codes, stop = codes & options.by_word[reply.words[stop]], stop + 1
        before, after = reply.before(first), reply.joined(stop)
        if len(codes) != 1 or (before and before not in INTRODUCERS) or (after and after not in CLOSERS):
            continue
        name = Reply(options.labels[next(iter(codes))])
        if word not in name.words or any(name.negated) or not {"lt", "gt"}.isdisjoint(name.words):
            continue  # "halos" does not mean "no halos"
        is_head = word == next(each for each in name.words if each in options.by_word or each == word)
        is_all_it_says = all(each in FRAME for each in (*reply.words[: min(first, 9)], *reply.words[stop : stop + 9]))
        if is_head or (is_all_it_says and not slot.is_about(word) and name.is_capitalised(name.words.index(word))):
            yield Hit(first, stop, _only(slot, codes), Strength.NEAR)


def order_shown(slot: Slot) -> Sequence[Any]:
    """Return the values in the order in which the person saw them."""
    if slot.shown is not None:
        return slot.shown
    offered = [hit.value for hit in named(slot.last_question, slot)]
    return offered if len(offered) > 1 else () if slot.variable.is_open else slot.variable.values


def _is_bare(reply: Reply, slot: Slot, index: int) -> bool:
    """Whether word `index` is the number beside an option, in "2 please" or "not 2"."""
    takes_numbers = slot.variable.is_open or float in slot.options.quantity_types
    is_short = len(reply.words) < 6 and all(word in FRAME or word.isdigit() for word in reply.words)
    return reply.words[index].isdigit() and is_short and not takes_numbers and slot.is_alone


def pointed_at(reply: Reply, slot: Slot) -> Iterator[Hit]:
    """Yield the values given by position: "the second", "the last one", "option 3"."""
    places: list[tuple[int, int, float]] = []
    for number in reply.numbers:
        before = reply.before(number.first)
        is_labelled = before in ("option", "choice", "item") or (
            (before == "number" or reply.gaps[number.first].endswith("#")) and float not in slot.options.quantity_types
        )
        if slot.numbered and not slot.variable.cuts and _is_bare(reply, slot, number.first):
            places.append((number.first, number.stop, number.values[0]))
        elif before == "the" and reply.at(number.first - 2) == "on" and reply.at(number.stop) not in _LIST_NOUNS:
            continue  # a day of the month
        elif number.unit == "ordinal" or (is_labelled and not (slot.variable.is_open and before == "number")):
            places.append((number.first - bool(is_labelled and before), number.stop, number.values[0]))
    for word, place in (("last", -1), ("latter", -1), ("final", -1), ("former", 1), ("middle", 0.5)):
        places += [(first, first + 1, place) for first in reply.positions.get(word, ())]
    shown = order_shown(slot) if places else ()
    for first, stop, place in places if len(shown) else ():
        before, after = reply.before(first), reply.joined(stop)
        is_pointing = before == "the" or not reply.words[first].isalpha() or stop - first > 1 or len(reply.words) < 3
        if before in ("a", "one") or not (after in _LIST_NOUNS or (is_pointing and (not after or after in CLOSERS))):
            continue
        index = len(shown) - 1 if place == -1 else (len(shown) - 1) / 2 if place == 0.5 else place - 1
        is_relative = after in ("to", "from") or before in ("to", "from", "next", "second")  # "second to last"
        value = shown[int(index)] if index in range(len(shown)) and not is_relative else UNREADABLE
        yield Hit(first, stop + (after in _LIST_NOUNS), value, Strength.NEAR)
