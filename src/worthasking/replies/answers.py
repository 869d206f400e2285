"""Read a reply to one question or to several."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby, permutations
from typing import Any

from worthasking.core.evidence import Reading
from worthasking.core.variables import Variable
from worthasking.errors import InputError
from worthasking.language import Field, Mention, name_words, split_words, stem, word_set
from worthasking.language.fields import QUANTITIES
from worthasking.language.lexicon import FRAME
from worthasking.language.options import label
from worthasking.language.words import covered
from worthasking.replies.candidates import find_candidates
from worthasking.replies.readings import UNCLEAR, from_items, from_mentions, typed_exactly, without_mentions
from worthasking.replies.slots import ReplyText, Slot, field_of

MAX_REPLY_CHARACTERS = 20_000

_MAX_PIECES = 100
_MAX_LISTED_WORDS = 6
_LABEL = re.compile(r"(?:^|(?<=[\s,;]))([^\W\d][\w.]{0,60}(?: [^\W\d]\w{0,30}){0,3}?) ?[:=](?!//)")
_COURTESY = word_set("please thanks thank you")
_STRENGTH = {"exact": 3, "typed": 2, "synonym": 2, "near": 1}

_Readings = dict[Slot, Reading]


def read_answers(
    text: str,
    asked: Sequence[Variable],
    *,
    others: Sequence[Variable] = (),
    question: str = "",
    shown: Mapping[str, Sequence[Any]] | None = None,
    numbered: bool = False,
    today: date | None = None,
) -> dict[str, Reading]:
    """Return a reading for each `asked` variable, and for those `others` that the reply plainly corrects or gives.

    shown: for each variable, its options in the order in which the person saw them.
    numbered: the options were shown as 1 to n, so a bare number picks one, unless it is itself an option.
    today: the day that "tomorrow" counts from, or the moment for "in 20 minutes". Without it, these are `unclear`.
    """
    if not isinstance(text, str):
        raise InputError(f"A reply must be text, not {type(text).__name__}. Pass what the person typed.")
    if len(text) > MAX_REPLY_CHARACTERS:
        limit = f"{MAX_REPLY_CHARACTERS:,}"
        raise InputError(f"The reply has {len(text):,} characters, over the limit of {limit}. Shorten it.")
    if today is not None and not isinstance(today, date):
        raise InputError(f"`today` must be a datetime.date, not {type(today).__name__}. Use date.fromisoformat.")
    names = {variable.name for variable in asked}
    unasked = [variable for variable in others if variable.name not in names]
    all_names = frozenset(root for variable in (*asked, *unasked) for root in field_of(variable)[0].name_stems)
    shown = shown or {}
    labels = (label(each) for variable in asked for each in shown.get(variable.name, ())[:_MAX_PIECES])
    offered = {word for each in labels for word in split_words(each)}
    context, is_alone = frozenset(stem(word) for word in split_words(question) if word not in offered), len(asked) == 1
    slots = [
        Slot(each, all_names, question * is_alone, context, shown.get(each.name), numbered, is_alone) for each in asked
    ]
    if is_alone and (reading := typed_exactly(text, slots[0])):
        return {asked[0].name: reading}
    reply, rest = ReplyText(text, today), [Slot(each, all_names) for each in unasked]
    readings = _read_labelled(reply, slots, rest) or _read(reply, slots, rest)
    return {slot.variable.name: reading for slot, reading in readings.items()}


def _read_labelled(reply: ReplyText, asked: list[Slot], others: list[Slot]) -> _Readings:
    """Read "name: Jo, size: 3", or return nothing if the reply has no such label."""
    if (":" not in reply.raw and "=" not in reply.raw) or any(typed_exactly(reply.raw, slot) for slot in asked):
        return {}
    labels: list[tuple[int, int, Slot]] = []
    for match in _LABEL.finditer(reply.raw):
        words = match[1].split(" ")
        for count in range(len(words), 0, -1):
            name = " ".join(words[-count:])
            if len(owners := _owners(name_words(name), [*asked, *others])) == 1:
                labels.append((match.end(1) - len(name), match.end(), owners[0]))
                break
    if not labels or len(labels) > _MAX_PIECES:
        return {}
    readings = {}
    for (_, start, slot), end in zip(labels, [*(each[0] for each in labels[1:]), len(reply.raw)], strict=True):
        reading = _read_alone(reply.part(reply.raw[start:end].strip(" ,;\n").removesuffix(" and")), slot)
        if slot in asked or reading != UNCLEAR:
            readings[slot] = reading
    unlabelled = [slot for slot in asked if slot not in readings]
    return _read(reply.part(reply.raw[: labels[0][0]].strip(" ,;\n")), unlabelled, []) | readings


def _owners(words: tuple[str, ...], slots: list[Slot]) -> list[Slot]:
    """Return the variables that `words` are the name of, or else a part of the name of."""
    names = [name_words(slot.variable.name) for slot in slots]
    whole = [slot for slot, name in zip(slots, names, strict=True) if name == words]
    return whole or [slot for slot, name in zip(slots, names, strict=True) if {*words} <= {*name}]


def _read_alone(reply: ReplyText, slot: Slot) -> Reading:
    alone = replace(slot, is_alone=True)
    return _read(reply, [alone], [])[alone]


def _read(reply: ReplyText, asked: list[Slot], others: list[Slot]) -> _Readings:
    unclear = dict.fromkeys(asked, UNCLEAR)
    exact = {slot: reading for slot in asked if (reading := typed_exactly(reply.raw, slot))}
    if exact and (len(asked) == 1 or not reply.doubts):
        return unclear | exact if len(exact) == 1 else unclear
    if not reply.words:
        return dict.fromkeys(asked, Reading("unknown")) if reply.raw.strip() == "?" else unclear
    found = _find(reply, asked, others)
    values = covered(each for mentions in found.values() for each in mentions)
    bound = _bind(reply, found, asked, values)
    given = [each for mentions in bound.values() for each in mentions]
    if reply.cancels and not any(not each.is_guess and each.stop > reply.cancels[-1][0] for each in given):
        return dict.fromkeys(asked, Reading("cancel")) if reply.ends_with_cancel else unclear
    if values and asked and reply.is_foreign(values | asked[0].words_in(reply)):
        return unclear
    readings = {}
    for slot, mentions in bound.items():
        reading = (
            from_items(reply, slot, mentions, values) if slot.field.is_list else from_mentions(reply, slot, mentions)
        )
        if reading is not None and (slot in asked or reading != UNCLEAR):
            readings[slot] = reading
    taken = covered(given)
    if len(asked) == 1 and asked[0] not in readings:
        readings[asked[0]] = without_mentions(reply, asked[0])
    readings |= _by_name(reply, [*asked, *others], readings, taken)
    if waiting := [slot for slot in asked if slot not in readings]:
        readings |= _by_order(reply, asked, waiting, taken)
    return unclear | {slot: reading for slot, reading in readings.items() if slot in asked or reading != UNCLEAR}


def _find(reply: ReplyText, asked: list[Slot], others: list[Slot]) -> dict[Slot, list[Mention]]:
    """Find the values of closed and typed variables first, since their words are no part of a new name."""
    slots = [*asked, *others]
    takes_text = [slot for slot in slots if slot.variable.is_open and slot.field.shape in ("name", "code")]
    found = {slot: find_candidates(reply, slot, slot in asked, set()) for slot in slots if slot not in takes_text}
    # A bare number or a typo may still be a new value of another variable.
    sure = covered(
        each
        for mentions in found.values()
        for each in mentions
        if each.match != "near" and (each.cue > 0 or not reply.in_numbers.issuperset(range(each.first, each.stop)))
    )
    return found | {slot: find_candidates(reply, slot, slot in asked, sure) for slot in takes_text}


def _bind(
    reply: ReplyText, found: Mapping[Slot, list[Mention]], asked: list[Slot], values: set[int]
) -> dict[Slot, list[Mention]]:
    """Give each stretch to the variable with the best claim. On a tie, it goes to one that lacks a value."""
    # After "actually", a value that fits an earlier answer as well as this question may be meant for either.
    opens_with_a_revision = reply.revises and reply.corrections[0] < 3 and reply.words[reply.corrections[0]] != "make"
    preferred = [] if opens_with_a_revision else [slot.field for slot in asked]
    kept = {each for mentions in found.values() for each in mentions}
    kept -= {loser for winner, loser in _disputes(kept) if _beats(winner, loser, preferred)}
    won = _undisputed(kept)
    settled = {each.field for each in won if each.cue > 0 and not each.field.is_list}
    lacking = {each for each in kept if each.field not in settled}
    kept = won | {each for each in _undisputed(lacking) if not (each.is_guess and each.field.role)}
    is_answered = any(each in kept for slot in asked for each in found[slot])
    return {
        slot: [
            each
            for each in mentions
            if each in kept and (slot in asked or _is_volunteered(reply, slot, each, values, is_answered))
        ]
        for slot, mentions in found.items()
    }


def _disputes(mentions: Iterable[Mention]) -> set[tuple[Mention, Mention]]:
    """Return, both ways round, the pairs of mentions that claim one word for different fields."""
    claims: dict[int, list[Mention]] = defaultdict(list)
    for mention in filter(_competes, mentions):
        for index in range(mention.first, mention.stop):
            claims[index].append(mention)
    pairs = (pair for rivals in claims.values() for pair in permutations(rivals, 2))
    return {(one, other) for one, other in pairs if one.field is not other.field}


def _undisputed(mentions: set[Mention]) -> set[Mention]:
    return mentions - {each for each, _ in _disputes(mentions)}


def _competes(mention: Mention) -> bool:
    """Whether a mention needs its words to itself. A message may hold any value, and "$5" also gives a currency."""
    field = mention.field
    is_implied = mention.match == "synonym" and (field.topic == "currency" or field.shape in QUANTITIES)
    return field.shape != "boolean" and not is_implied and (field.shape != "prose" or mention.is_guess)


def _beats(winner: Mention, loser: Mention, preferred: Collection[Field]) -> bool:
    """A guess displaces a sure value only if it is plainly a name, and holds a stray number."""
    is_stray = loser.match == "typed" and loser.cue <= 0 and loser.field.shape in ("number", "choice")
    is_stray = is_stray and winner.stop - winner.first > loser.stop - loser.first
    may_displace = loser.is_guess or not winner.is_guess or (not winner.is_ambiguous and is_stray)
    return may_displace and _rank(winner, preferred) > _rank(loser, preferred)


def _rank(mention: Mention, preferred: Collection[Field]) -> tuple[int, ...]:
    # That a city is among the likely origins does not make it less of a destination.
    is_a_place = mention.field.shape == "name" and bool(mention.field.prepositions)
    strength = 0 if mention.is_guess or is_a_place else _STRENGTH[mention.match]
    length = mention.stop - mention.first if strength else 0
    return not mention.is_ambiguous or bool(strength), mention.affinity, mention.field in preferred, length, strength


def _is_volunteered(reply: ReplyText, slot: Slot, mention: Mention, values: set[int], is_answered: bool) -> bool:
    """Whether the words plainly give a variable that was not asked: "actually make it Tuesday"."""
    first, stop = reply.piece_span(mention.first)
    around = range(max(first, mention.first - 9), min(stop, mention.stop + 9))
    if not all(index in values or reply.words[index] in FRAME or slot.is_about(reply.words[index]) for index in around):
        return False
    before = reply.before(mention.first)
    if mention.is_guess:
        has_a_direction = before in ("from", "to") and mention.cue > 0 and mention.first in reply.capitalised
        return has_a_direction or (mention.cue > 0 and reply.revises)
    is_bare = mention.first not in reply.in_numbers and before not in ("the", "like")
    return mention.cue > 0 or reply.revises or (is_answered and is_bare)


def _free_parts(reply: ReplyText, taken: set[int], whole_pieces: bool) -> Iterator[ReplyText]:
    """Yield the parts of the reply, between commas and "and"s, that gave no value."""
    for piece in reply.pieces[:_MAX_PIECES]:
        for is_taken, group in groupby(range(*piece), taken.__contains__):
            indexes = list(group)
            first, stop = indexes[0], indexes[-1] + 1
            if not is_taken and not reply.negated[first] and ((first, stop) == piece or not whole_pieces):
                lead, tail = reply.gaps[first][-1:].strip(",;"), reply.gaps[stop][:1].strip(",;")
                yield reply.part(lead + reply.quote(first, stop) + tail)


def _named_in(part: ReplyText, slots: Sequence[Slot]) -> list[Slot]:
    """Return the variables whose names `part` uses most."""
    scores = [len(slot.field.name_stems.intersection(part.stems)) for slot in slots]
    best = max(scores, default=0)
    return [slot for slot, score in zip(slots, scores, strict=True) if score == best > 0]


def _by_name(reply: ReplyText, slots: list[Slot], done: _Readings, taken: set[int]) -> _Readings:
    """Read the parts that name their variable but no value: "no insurance", "any cabin will do"."""
    readings = {}
    for part in _free_parts(reply, taken, whole_pieces=False) if len(slots) > len(done) else ():
        named = _named_in(part, slots)
        is_free = len(named) == 1 and named[0] not in done and not named[0].is_free_text
        if is_free and (reading := without_mentions(part, named[0])) != UNCLEAR:
            readings[named[0]] = reading
    return readings


def _by_order(reply: ReplyText, asked: list[Slot], waiting: list[Slot], taken: set[int]) -> _Readings:
    """Answer the variables still open in the order asked, or all alike if the reply is one shrug."""
    parts = [part for part in _free_parts(reply, taken, whole_pieces=True) if not _COURTESY.issuperset(part.words)]
    parts = [part for part in parts if not _named_in(part, asked)]
    if len(parts) > 1 and any(slot.field.is_list for slot in waiting):
        return {}  # a comma may part two answers, or two items of one
    is_terse = len(parts) == 1 or all(len(part.words) <= _MAX_LISTED_WORDS for part in parts)
    if len(parts) == len(waiting) and is_terse:
        readings = {slot: _read_alone(part, slot) for slot, part in zip(waiting, parts, strict=True)}
        # A "yes" ahead of the first answer may only be politeness.
        is_out_of_turn = reply.words[: len(parts[0].words)] == parts[0].words and waiting[0] is not asked[0]
        is_courtesy = is_out_of_turn and waiting[0].field.shape == "boolean"
        if UNCLEAR not in readings.values() and not is_courtesy:
            return readings
    if len(parts) != 1 or len(waiting) < len(asked):
        return {}
    readings = {slot: without_mentions(parts[0], slot) for slot in waiting}
    return {slot: reading for slot, reading in readings.items() if reading.kind in ("any", "unknown")}
