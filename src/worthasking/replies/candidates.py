"""Keep the mentions that are plainly meant as an answer. One that answers with nothing usable becomes ambiguous."""

from collections.abc import Iterator
from dataclasses import replace

from worthasking.language import Field, Mention, Text, find_mentions, places, stem, word_set
from worthasking.language.lexicon import CALLS_OFF, CLOSERS, COMMON, FOREIGN, FRAME, INTRODUCERS
from worthasking.language.quantities import counts_people
from worthasking.language.strings import quote_name
from worthasking.language.text import phrases
from worthasking.language.words import covered
from worthasking.replies.slots import ReplyText, Slot

_LIST_NOUNS = word_set("one option choice item answer")
_PLACES_IN_A_LIST = {"last": -1, "latter": -1, "final": -1, "former": 1, "middle": 0.5}
_LINKING_VERBS = word_set("is are was were sounds seems looks")
_APPROVALS = word_set(
    """fine good ok okay alright great best better perfect nice lovely ideal right correct enough preferred preferable
    preference favorite favourite choice what where it one my our for acceptable cool awesome excellent wonderful fun
    delicious plan way in on at from to all needed required"""
)
_COMPANIONS = word_set("me myself wife husband partner friend friends child children kid kids baby infant son daughter")
_STATE_OF_AFFAIRS = phrases("""
    (?:i|we|he|she|they) (?:(?:still|just|already|\\w+ly) )?(?:have|has|had|own|owe|paid|spent|lost|live|work)
    (?:i've|we've) (?:only |still )?got
    (?:im|i'm|i am|we're|we are|i was|we were) (?:\\w+ly |still |now )?(?:in|at|from)
""")
_INSIDE_NAMES = word_set("of the and de da del di du la le van von der upon al bin y")
_ADJECTIVE_ENDINGS = ("ing", "ed", "ous", "ful", "less", "able", "ible", "ive", "ent", "ant")
_OPENS_A_FRAME = word_set("i i'd i'll i'm im we we'd lets its it please can could yes ok okay um maybe put play use")
_MAX_NAME_WORDS = 12


def find_candidates(reply: ReplyText, slot: Slot, is_asked: bool, taken: set[int]) -> list[Mention]:
    """Return the mentions that may answer `slot`. Typos and positions count only in answer to a question."""
    if slot.field.shape == "boolean" or slot.field.type == "object":
        return list(_pointed_at(reply, slot)) if is_asked else []
    mentions = find_mentions(reply, slot.field, taken | reply.in_set_phrase)
    if slot.variable.cuts:
        as_a_number = Field(slot.field.name, {"type": "number", "description": slot.variable.description})
        numbers = find_mentions(reply, as_a_number.asked_by(slot.field.question))
        mentions = [each for each in mentions if each.match == "exact"]
        mentions += [replace(each, field=slot.field) for each in _outside(numbers, mentions)]
    mentions = [_as_typed(reply, slot, each) for each in mentions]
    guesses = _plain_guesses(reply, slot, [each for each in mentions if each.is_guess], taken)
    mentions = [each for each in mentions if not each.is_guess and _counts(reply, slot, each, is_asked)]
    # "The second" may be a day of the month, and "the first one" first class: both readings stand, and clash.
    sure = covered(each for each in mentions if each.match != "typed" and reply.at(each.stop) != "one")
    pointers = [each for each in _pointed_at(reply, slot) if each.first not in sure] if is_asked else []
    in_pointers = covered(pointers)
    mentions = [
        each
        for each in mentions
        if each.first not in in_pointers or each.match != "typed" or (each.values and each.first in reply.in_dates)
    ]
    mentions += _outside(guesses, mentions + pointers)
    for mention in mentions:
        mention.is_ambiguous |= _is_doubtful(reply, slot, mention)
    found = [each for each in mentions if each.affinity > -4 and not _is_a_remark(reply, slot, each)]
    return sorted(found + pointers, key=lambda each: each.first)


def _outside(mentions: list[Mention], others: list[Mention]) -> list[Mention]:
    taken = covered(others)
    return [each for each in mentions if taken.isdisjoint(range(each.first, each.stop))]


def is_framed_as_a_request(reply: ReplyText) -> bool:
    """Whether a reply starts as "I'd like…" and "it's called…" do, so that only a part of it is the value."""
    return reply.at(0) in _OPENS_A_FRAME


def _counts(reply: ReplyText, slot: Slot, mention: Mention, is_asked: bool) -> bool:
    first, stop = mention.first, mention.stop
    if first in reply.in_set_phrase and COMMON.issuperset(reply.words[first:stop]):  # the "no" of "no idea"
        return False
    if mention.match == "typed":
        return not (mention.cue < 0 and stop > first + 1 and first in reply.in_numbers)
    if not slot.variable.is_open or slot.field.shape not in ("name", "code", "prose"):
        return is_asked or mention.match != "near"
    return mention.match != "near" and slot.field.shape != "prose"


def _as_typed(reply: ReplyText, slot: Slot, mention: Mention) -> Mention:
    """Take "b-1" for a new value, since it may be another id than the listed "B-1"."""
    if not slot.variable.is_open or mention.match != "exact" or mention.is_guess:
        return mention
    typed = reply.quote(mention.first, mention.stop)
    is_respelt = any(map(str.isdigit, typed)) and typed not in str(mention.values[0])
    return replace(mention, values=(typed,), is_guess=True) if is_respelt else mention


def _is_a_remark(reply: ReplyText, slot: Slot, mention: Mention) -> bool:
    """Whether a clause tells how things stand and not what is wanted: "I have 300 in my account", "I'm in Boston"."""
    field = slot.field
    start, end = reply.piece_span(mention.first)
    ends = [stop for first, stop in reply.matches(_STATE_OF_AFFAIRS) if start <= first and stop <= mention.first]
    if not ends or "to" in reply.words[ends[-1] : mention.first] or field.shape not in ("name", "number"):
        return False
    verb = reply.words[ends[-1] - 1]
    if verb in ("in", "at", "from", "live", "work"):
        return field.role == "end" and mention.first - ends[-1] < 2
    if field.shape == "name" or stem(verb) in field.question.stems or stem(verb) in field.cues:
        return False
    is_money = "much" in field.question.positions or "price" in field.related_stems
    is_named = any(root in field.cues or root in field.counted for root in reply.stems[start:end])
    return not is_named and (is_money or end > mention.stop)


def _is_doubtful(reply: ReplyText, slot: Slot, mention: Mention) -> bool:
    """Whether a value is judged in unknown words ("blue is a scam"), or is only a part ("me and 2 friends")."""
    first, stop = mention.first, mention.stop
    if mention.stance == "rejected":
        return False
    if reply.negated[first] and slot.field.shape in ("name", "code", "email", "uri"):  # "my order A-1 is wrong"
        return True
    if slot.field.shape == "choice" and mention.match != "typed" and reply.joined(stop) in _LINKING_VERBS:
        verdict = reply.words[stop + 1 : min(stop + 5, reply.clause_span(stop)[1])]
        return bool(verdict) and _APPROVALS.isdisjoint(verdict)
    if mention.match != "typed":
        return False
    if first not in reply.in_numbers:  # a date or a time, in a range whose other end went unread
        lead = first - 1 - (reply.at(first - 1) == "the")
        ends_range = reply.at(lead) in ("or", "to") and lead - 1 in reply.in_numbers
        has_a_dash = any(
            at in reply.in_numbers and reply.gaps[gap].strip() in ("-", "–")
            for at, gap in ((lead, first), (stop, stop))
        )
        return ends_range or has_a_dash or reply.at(lead) == "of"
    is_each = reply.joined(stop) == "each" or (
        reply.joined(stop) == "for" and len(reply.positions[reply.words[first]]) > 1
    )
    if is_each or (reply.before(first) in ("and", "with") and reply.at(first - 2) in ("me", "myself")):
        return True
    link = next((index for index in (stop, stop + 1) if reply.joined(index) in ("and", "plus")), None)
    companions = _COMPANIONS if counts_people(slot.field) and "adult" not in slot.field.counted else {"me", "myself"}
    return link is not None and not companions.isdisjoint(reply.words[link + 1 : link + 3])


def _places_in_a_list(reply: ReplyText, slot: Slot) -> Iterator[tuple[int, int, float]]:
    takes_numbers = float in slot.options.quantity_types
    is_terse = len(reply.words) < 6 and all(word in FRAME or word.isdigit() for word in reply.words)
    takes_a_bare_number = slot.numbered and slot.is_alone and not (slot.variable.cuts or slot.variable.is_open)
    for number in reply.numbers:
        first, before = number.first, reply.before(number.first)
        is_labelled = before in ("option", "choice", "item") or (
            not takes_numbers
            and (reply.gaps[first].endswith("#") or (before == "number" and not slot.variable.is_open))
        )
        is_bare = takes_a_bare_number and is_terse and not takes_numbers and reply.words[first].isdigit()
        is_a_day = before == "the" and reply.at(first - 2) == "on" and reply.at(number.stop) not in _LIST_NOUNS
        if is_bare or is_labelled or (number.unit == "ordinal" and not is_a_day):
            yield first - bool(is_labelled and before), number.stop, number.values[0]
    for word in _PLACES_IN_A_LIST.keys() & reply.positions.keys():
        yield from ((first, first + 1, _PLACES_IN_A_LIST[word]) for first in reply.positions[word])


def _pointed_at(reply: ReplyText, slot: Slot) -> Iterator[Mention]:
    """Yield the values given by position: "the second", "the last one", "option 3"."""
    for first, stop, place in _places_in_a_list(reply, slot):
        shown, before, after = slot.order_shown, reply.before(first), reply.joined(stop)
        is_pointing = before == "the" or not reply.words[first].isalpha() or stop - first > 1 or len(reply.words) < 3
        if before in ("a", "one") or not (after in _LIST_NOUNS or (is_pointing and after in CLOSERS)):
            continue
        # In "show me the first one", something else is to be done with it than to choose it.
        leading = reply.words[max(reply.piece_span(first)[0], first - 8) : first]
        is_chosen = all(word in FRAME or slot.is_about(word) for word in leading)
        if not len(shown) or reply.talked_about[first] or (slot.field.shape == "boolean" and len(leading) > 1):
            continue
        index = len(shown) - 1 if place == -1 else (len(shown) - 1) / 2 if place == 0.5 else place - 1
        is_relative = after in ("to", "from") or before in ("to", "from", "next", "second")  # "second to last"
        values = (shown[int(index)],) if index in range(len(shown)) and is_chosen and not is_relative else ()
        stop += after in _LIST_NOUNS
        yield Mention(slot.field, first, stop, values, "near", "rejected" if reply.negated[first] else "wanted")


def _plain_guesses(reply: ReplyText, slot: Slot, guesses: list[Mention], taken: set[int]) -> list[Mention]:
    """Return the codes and quotations, or else the names in clauses that hold no small talk."""
    if slot.field.shape == "code":
        return [replace(each, is_ambiguous=False) for each in guesses if each.cue >= 0]
    quoted = [each for each in guesses if reply.gaps[each.first][-1:] in ('"', "“", "'", "`", "「")]
    if quoted or slot.field.shape != "name" or (slot.is_title and not is_framed_as_a_request(reply)):
        return quoted
    names = _joined(reply, slot, guesses)
    taken = taken | reply.in_set_phrase | (reply.in_moments if slot.field.prepositions else set())
    nouns = {each.stop for each in reply.numbers if each.first in taken}  # "two tickets"
    fair = {each for each in names if _is_framed(reply, slot, each, taken) and _looks_like_a_name(reply, slot, each)}
    explained = covered(fair) | taken | nouns
    spoiled = {
        reply.clauses[index]
        for index, word in enumerate(reply.words)
        if not (index in explained or word in FRAME or slot.is_about(word) or slot.names_a_rival(word))
    }
    kept = []
    for name in (each for each in names if each in fair):
        first, start = name.first, reply.clause_span(name.first)[0]
        is_plain = first in reply.capitalised and reply.before(first) in slot.field.prepositions
        suggests = reply.at(start + 1) == "about" or not {"can", "could"}.isdisjoint(reply.words[start : start + 2])
        if (is_plain or reply.clauses[first] not in spoiled) and (suggests or not reply.asks(first)):
            name.is_ambiguous = False
            kept.append(name)
    return kept


def _joined(reply: ReplyText, slot: Slot, names: list[Mention]) -> list[Mention]:
    """Make one name of "Paris, France" and "Pride and Prejudice", where only one value was asked for."""
    field, joined = slot.field, list[Mention]()
    is_half_a_name = field.words[:1] in (("first",), ("last",), ("given",), ("family",))  # "Smith, John"
    is_one_value = (slot.is_alone and not field.is_list and not is_half_a_name) or "address" in field.name_stems
    for name in names:
        last = joined[-1] if joined else name
        link = (reply.gaps[name.first].strip(), *reply.words[last.stop : name.first][:2])
        is_linked = link == (",",) or (link in (("-",), ("", "and")) and not field.prepositions)
        is_marked = name.first in reply.capitalised and not reply.typed[last.stop - 1].islower()
        goes_on = is_one_value and is_linked and is_marked and reply.words[last.stop - 1] not in COMMON
        if joined and goes_on and last.stance == "wanted" and name.stop - last.first <= 2 * _MAX_NAME_WORDS:
            joined[-1] = replace(last, stop=name.stop, values=(quote_name(reply, last.first, name.stop),))
        else:
            joined.append(name)
    return joined


def _is_framed(reply: ReplyText, slot: Slot, name: Mention, taken: set[int]) -> bool:
    """Whether the words on either side leave no doubt where the name starts and stops."""
    first, stop, is_a_place = name.first, name.stop, bool(slot.field.prepositions)
    before, after = reply.before(first), reply.joined(stop)
    # A place may run into the next value, as in "Boston Tuesday"; another name may hold it, as in "Ruby Tuesday".
    is_opened = is_a_place if before and first - 1 in taken else before in INTRODUCERS
    is_closed = is_a_place if after and stop in taken else after in CLOSERS
    is_closed |= stop - 1 in reply.capitalised and after in FRAME
    if not (is_opened or slot.is_about(before)) or not (is_closed or slot.is_about(after)):
        return False
    if first in reply.capitalised:
        return True
    if before and first - 1 in taken:  # the "people" of "2 people"
        return False
    if before in ("is", "its", "was") and reply.words[stop - 1].endswith(_ADJECTIVE_ENDINGS):  # "it's raining"
        return False
    if before == "please" or (before in ("is", "was") and reply.before(first - 1) in ("this", "that", "i")):
        return False
    is_a_thing = is_a_place and before in ("a", "an", "my", "our")
    return not is_a_thing and before not in ("im", "i'm", "am", "are", "so", "thats", "no")  # "I'm starving"


def _looks_like_a_name(reply: ReplyText, slot: Slot, name: Mention) -> bool:
    first, stop = name.first, name.stop
    words, typed = reply.words[first:stop], reply.typed[first:stop]
    is_a_place = bool(slot.field.prepositions) and (slot.field.topic == "place" or not slot.field.words)
    if first in reply.in_numbers:  # "two", "2 tickets", "42"
        is_a_count = words[-1].endswith(("s", "people", "person")) or (words[0].isalpha() and is_a_place)
        is_small = len(words) == 1 and len(words[0]) < 4 and (is_a_place or len(reply.words) > 3)
        if (is_a_count and typed[-1].islower()) or is_small:
            return False
    is_unmarked = reply.capitalised.isdisjoint(range(first, stop)) and all(word.isalpha() for word in words)
    if is_unmarked and _may_be_any_word(reply, slot, name, is_a_place):
        return is_a_place and places.is_known(tuple(words))
    if " " not in reply.quote(first, stop):
        return len({*words[0]}) > 2 or len(words[0]) < 4 or typed[0] != words[0]  # "hmmmm"
    plain = [word for word, each in zip(words, typed, strict=True) if each.isalpha() and not each[0].isupper()]
    if any(each[0].isupper() for each in typed):  # a capital at the start alone may only open a sentence
        return len(words) <= _MAX_NAME_WORDS and _INSIDE_NAMES.issuperset(plain)
    return len(words) <= _MAX_NAME_WORDS and "." not in reply.gaps[first + 1 : stop]


def _may_be_any_word(reply: ReplyText, slot: Slot, name: Mention, is_a_place: bool) -> bool:
    """Whether words that nothing marks as a name could as well be a command in some other language."""
    typed = reply.quote(name.first, name.stop)
    if CALLS_OFF.match(typed):
        return True
    if typed[0].isupper():
        return not FOREIGN.isdisjoint(reply.words[name.first : name.stop]) and len(typed) > 3
    if not typed[0].islower():  # a script without capitals
        return is_a_place or slot.field.question.is_english
    return (is_a_place and len(reply.words) == 1) or not Text(typed).is_english
