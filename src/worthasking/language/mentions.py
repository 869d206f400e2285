"""Find what a text says of a field: the values, the speaker's stance to each, and what ties each to that field."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence, Set
from itertools import pairwise, permutations

from worthasking.language.agreement import find_flags
from worthasking.language.choices import find_listed, without_overlaps
from worthasking.language.fields import ID_WORDS, Field, Mention, Stance
from worthasking.language.lexicon import COMMON, FRAME, FUNCTION_WORDS, word_set
from worthasking.language.quantities import find_quantities
from worthasking.language.strings import find_strings
from worthasking.language.text import Text
from worthasking.language.words import covered

_BOUNDS = word_set("than under over above below before after beyond")
_MULTIPLES = word_set("half double twice triple quarter")
_HEDGES = word_set("between almost nearly few several less least too semi outside")
_STEPS = word_set(
    """more less fewer extra other others higher lower warmer cooler colder hotter louder quieter brighter dimmer longer
    shorter bigger smaller later earlier"""
)
_MOVES = word_set("up down back forward increase decrease raise lower reduce extend shorten delay bump cut")
_CHANGES = word_set(
    "change changed switch update upgrade downgrade promote demote reschedule postpone push move bump rename scale"
)
_REMOVES = word_set("remove delete drop cancel stop quit clear erase kill terminate purge")
_READS = word_set("get find search list query lookup fetch show check read")
_EXCLUSIONS = word_set("exclude excluded exclusions except avoid without skip ignore omit remove allergy allergies")
_COMPLAINS = word_set("cant cannot couldnt doesnt")
_OCCASIONS = word_set("trip trips travel meeting meetings conference purposes reasons partner hours days load traffic")
_ARTICLES = word_set("the a an my our that")
_LINKS = word_set("for the is of my as")
_TURNS = {"", "no", "oh", "but", "or"}
_SETS = word_set("change switch set update rename")
_QUANTITIES = ("number", "date", "time", "date-time")
_STRENGTH = {"exact": 3, "typed": 2, "synonym": 2, "near": 1}
_WINDOW_WORDS = 5


def find_mentions(text: Text, field: Field, taken: Set[int] = frozenset()) -> list[Mention]:
    """Return every stretch of `text` that could give `field` a value, in order.

    taken: words that are known to give other values, and so are no part of a name that nobody listed.
    """
    if field.shape == "boolean":
        return find_flags(text, field, find_listed(text, field))
    found = [] if field.shape == "number" else find_listed(text, field)
    if field.shape == "choice" or field.shape in _QUANTITIES:
        found = _longest(found + find_quantities(text, field))
    else:
        found = _with_new_strings(text, found, find_strings(text, field, taken))
    in_values = covered(each for each in found if not each.is_guess or each.first in text.capitalised)
    for mention in found:
        mention.stance = _stance(text, mention)
        _weigh_cues(text, mention, in_values)
    if len(found) > 1 and not field.is_list:
        _mark_rivals(text, found)
    return found


def assign(mentions: Sequence[Mention], preferred: Collection[Field] = ()) -> list[Mention]:
    """Drop each mention whose words another field has a better claim to. On a tie both stay.

    preferred: the fields that were just asked about, which win where the cues are even.
    """
    ranks = {mention: _rank(mention, mention.field in preferred) for mention in mentions if competes(mention)}
    claims: dict[int, list[Mention]] = defaultdict(list)
    for mention in ranks:
        for index in range(mention.first, mention.stop):
            claims[index].append(mention)
    beaten = {
        loser
        for rivals in claims.values()
        for winner, loser in permutations(rivals, 2)
        if winner.field is not loser.field and ranks[winner] > ranks[loser]
        if _may_displace(winner, loser, winner.field in preferred)
    }
    return [mention for mention in mentions if mention not in beaten]


def _may_displace(winner: Mention, loser: Mention, is_preferred: bool) -> bool:
    """A guess displaces a sure value only if it is plainly a name, and was asked for or holds a stray number."""
    is_same = (winner.first, winner.stop) == (loser.first, loser.stop) and (is_preferred or loser.cue < 0)
    is_stray = loser.match == "typed" and loser.cue <= 0 and loser.field.shape in ("number", "choice")
    is_stray = is_stray and winner.stop - winner.first > loser.stop - loser.first
    return loser.is_guess or not winner.is_guess or (not winner.is_ambiguous and (is_same or is_stray))


def competes(mention: Mention) -> bool:
    """Whether a mention needs its words to itself. A message may hold any value, and "$5" also gives a currency."""
    field = mention.field
    is_implied = mention.match == "synonym" and (field.topic == "currency" or field.shape in _QUANTITIES)
    return field.shape != "boolean" and not is_implied and (field.shape != "prose" or mention.is_guess)


def _rank(mention: Mention, is_preferred: bool) -> tuple[int, ...]:
    # That a city is among the likely origins does not make it less of a destination.
    is_a_place = mention.field.shape == "name" and bool(mention.field.prepositions)
    strength = 0 if mention.is_guess or is_a_place else _STRENGTH[mention.match]
    length = mention.stop - mention.first if strength else 0
    return not mention.is_ambiguous or bool(strength), mention.affinity, is_preferred, length, strength


def _longest(mentions: list[Mention]) -> list[Mention]:
    if len(mentions) < 2:
        return mentions
    kept = without_overlaps(sorted(mentions, key=lambda each: (not each.values, each.first - each.stop)))
    return sorted(kept, key=lambda each: each.first)


def _with_new_strings(text: Text, known: list[Mention], new: list[Mention]) -> list[Mention]:
    """Add the strings that nobody listed. A known value inside a longer name is only a part: York in New York."""
    owners = {index: mention for mention in known for index in range(mention.first, mention.stop)}
    found = list(known)
    for mention in new:
        inside = {owners[index] for index in range(mention.first, mention.stop) if index in owners}
        for part in inside:
            edges = ((part.first - 1, part.first), (part.stop, part.stop))
            if any(mention.first <= at < mention.stop and _extends(text, part, at, gap) for at, gap in edges):
                part.match = "near"
        if all(part.match == "near" for part in inside):
            found.append(mention)
    return sorted(found, key=lambda each: each.first)


def _extends(text: Text, part: Mention, index: int, gap: int) -> bool:
    is_a_name = index in text.capitalised or (index == 0 and len(text.words) < 4 and text.typed[0].istitle())
    return is_a_name and text.gaps[gap] == " " and not part.field.is_about(text.words[index])


def _lead(text: Text, first: int) -> int:
    """Return where a span starts, with its article."""
    return first - (text.before(first) in _ARTICLES)


def _stance(text: Text, mention: Mention) -> Stance:
    field, first = mention.field, mention.first
    if text.talked_about[first]:
        return "asked"
    before = text.before(_lead(text, first))
    if _is_rejected(text, mention, before):
        return "wanted" if not _EXCLUSIONS.isdisjoint(field.words) else "rejected"
    is_quantity = mention.match == "typed" or field.shape in _QUANTITIES
    if is_quantity and _is_a_step(text, mention, before):
        return "change"
    if (is_quantity or field.shape == "choice") and _is_a_limit(text, mention, before):
        return "limit"
    is_old = before == "from" and not _CHANGES.isdisjoint(text.words_before(first, 10))
    return "replaced" if is_old and field.role != "start" and "old" not in field.words else "wanted"


def _is_rejected(text: Text, mention: Mention, before: str) -> bool:
    field, first = mention.field, mention.first
    if text.negated[first]:
        scope = [index for index in range(max(first - 8, 0), first) if text.clauses[index] == text.clauses[first]]
        if field.shape in ("code", "email", "uri"):  # "I can't open order 12" only complains
            return _COMPLAINS.isdisjoint(
                text.words[index] for index in (*scope, min(mention.stop, len(text.words) - 1))
            )
        # The "not" of "a not very costly restaurant in Napa" is too far from Napa.
        between = sum(text.negated[index] and text.words[index] not in FUNCTION_WORDS for index in scope)
        return between < 3 or before not in ("in", "near", "around", "on", "at", "for")
    if not _REMOVES.isdisjoint(field.tool_words):
        return not {"keep", "preserve"}.isdisjoint(text.words_before(first, 3))
    is_undone = before in _REMOVES or (before.endswith("ing") and text.at(first - 2) in ("stop", "quit"))
    takes_items = field.shape == "choice" or (field.is_list and field.shape == "name")
    return is_undone and takes_items and _READS.isdisjoint(field.tool_words)


def _is_a_step(text: Text, mention: Mention, before: str) -> bool:
    """Whether a number changes another: "up by 2", "2 degrees warmer", "another 2"."""
    is_moved = before == "by" and not _MOVES.isdisjoint(text.words_before(mention.first, 10))
    is_added = before in ("plus", "another", "extra", "times") or "+" in text.gaps[mention.first]
    return is_moved or is_added or (text.joined(mention.stop) in _STEPS and text.joined(mention.stop + 1) != "than")


def _is_a_limit(text: Text, mention: Mention, before: str) -> bool:
    """Whether a value is a bound or a base: "under 5", "3 or more", "after the 3rd", "half of 100", "less blue"."""
    lead, stop = _lead(text, mention.first), mention.stop
    earlier = text.before(lead - 1)
    is_an_end = (earlier, before, mention.field.role) == ("up", "to", "end")
    is_sought = before == "after" and earlier in ("i'm", "im", "am", "are")
    if is_an_end or is_sought or (before == "over" and earlier in ("send", "move", "transfer", "wire")):
        return False
    if before in _BOUNDS or before in _HEDGES or (earlier if before == "of" else before) in _MULTIPLES:
        return not (before == "least" and mention.field.options.quantity_types)
    if (earlier, before) in (("up", "to"), ("at", "most"), ("something", "like"), ("anything", "like")):
        return True
    has_open_end = text.joined(stop) == "or" and (text.at(stop + 1) in _STEPS or text.at(stop + 1) == "so")
    is_signed = text.gaps[mention.first].strip()[-1:] in ("<", ">", "≤", "≥") or text.gaps[stop][:1] == "+"
    return has_open_end or (is_signed and mention.match == "typed")


def _weigh_cues(text: Text, mention: Mention, in_values: set[int]) -> None:
    field = mention.field
    lead = _lead(text, mention.first)
    lead -= text.before(lead) in ("on", "by") and text.before(lead) not in field.prepositions
    lead -= text.before(lead) in field.words[1:] and text.before(lead) not in FUNCTION_WORDS  # "from account 12"
    preposition = text.before(lead)
    if preposition == "to" and not _SETS.isdisjoint(text.words_before(lead, 8)):
        preposition = ""  # "change it to" gives no direction
    opens_a_range = field.role == "start" and text.at(mention.stop) == "to" and mention.stop + 1 in in_values
    fits = 4 if preposition in field.prepositions else 2 * opens_a_range
    named = _count_names(text, mention, in_values)
    points_away = (field.role, preposition) in (("start", "to"), ("end", "from"))
    if points_away or (not named and _names_something_else(text, mention)):
        mention.cue = -1
    mention.affinity = (-1, 0, 1, 6)[mention.cue + 1] + fits + named - 8 * points_away
    if mention.cue >= 0:
        mention.cue = 2 if named > 2 or mention.cue == 2 else int(bool(fits or named or mention.cue))


def _count_names(text: Text, mention: Mention, in_values: set[int]) -> int:
    """Score the words around a mention that name its field."""
    field, score = mention.field, 0
    start, end = text.piece_span(mention.first)
    for index in range(mention.first - 1, max(start, mention.first - _WINDOW_WORDS) - 1, -1):
        is_noun_of_a_number = index - 1 in text.in_numbers and text.before(index).isdigit()
        is_where_it_is = text.words[index] in ("in", "near") and field.shape == "name"  # "a hotel in Rome"
        if index in in_values or is_noun_of_a_number or is_where_it_is:
            break
        root = text.stems[index]
        score += 3 if root in field.name_stems else 2 * (root in field.related_stems)
    for index in range(mention.stop, min(end, mention.stop + 3)):
        if index in in_values or (text.words[index] in FRAME and text.words[index] not in _LINKS):
            break
        root, is_next = text.stems[index], index == mention.stop
        score += 3 * (1 + is_next) if root in field.name_stems else 2 * (is_next and root in field.cues)
    return score


def _names_something_else(text: Text, mention: Mention) -> bool:
    """Tell that "the reservation ID is X" gives no user id, and "a business trip" no cabin."""
    field, index = mention.field, mention.first
    if field.shape == "choice":
        after = text.joined(mention.stop)
        return after in _OCCASIONS and not any(map(field.is_about, (after, "purpose", "reason")))
    if not field.name_stems or not (field.shape == "code" or not ID_WORDS.isdisjoint(field.words[-1:])):
        return False
    index -= text.at(index - 1) in ("is", "was")
    owner = text.before(index - 1) if text.at(index - 1) in ID_WORDS else ""
    return (
        owner.isascii()
        and owner.isalpha()
        and owner not in COMMON
        and owner not in FUNCTION_WORDS
        and not field.is_about(owner)
    )


def _mark_rivals(text: Text, mentions: list[Mention]) -> None:
    """Mark the values that a later one corrects, and those that are offered side by side."""
    live = [each for each in mentions if each.stance in ("wanted", "change") and each.cue >= 0]
    if len(text.words) > 8:  # in a terse text, any word may be a name
        live = [each for each in live if not (each.is_ambiguous and each.match == "exact")]
    for earlier, later in pairwise(live):
        if earlier.values[:1] == later.values[:1] or later.first < earlier.stop:
            continue
        between = text.words[earlier.stop : min(later.first, earlier.stop + 4)]
        is_range = not between and text.gaps[later.first].strip() in ("-", "–", "/") and later.match == "typed"
        if (between[:1] == ["or"] and len(between) < 4 and "rather" not in between) or is_range:
            if not (is_range and earlier.field.role):
                earlier.stance = later.stance = "alternative"
        elif _corrects(text, earlier, later):
            earlier.stance = "replaced"


def _corrects(text: Text, earlier: Mention, later: Mention) -> bool:
    """Whether "no, I mean" or the like stands between two values, and not "and also"."""
    position = bisect_right(text.corrections, later.first) - 1
    turn = text.corrections[position] if position >= 0 else -1
    if turn < earlier.stop:
        is_a_total = later.match == "typed" and "so" in text.words[max(earlier.stop, later.first - 4) : later.first]
        return (is_a_total and earlier.field.shape != "date") or text.joined(later.stop) == "instead"
    adds = {"also", "too", "and", "or"}.intersection(text.words[turn + 1 : later.stop + 1])
    is_for_another = later.cue < earlier.cue and bool(earlier.field.role)
    is_no_turn = text.at(turn - 1) == "and" or (
        text.words[turn] in ("instead", "wait") and text.before(turn) not in _TURNS
    )
    return not (adds or is_for_another or is_no_turn) and later.first - turn < 9
