"""Find what a text says of a field: the values, the speaker's stance to each, and what ties each to that field."""

from collections.abc import Set

from worthasking.language import places
from worthasking.language.agreement import find_flags
from worthasking.language.choices import find_listed, without_overlaps
from worthasking.language.fields import ID_WORDS, QUANTITIES, Field, Mention
from worthasking.language.lexicon import COMMON, FRAME, FUNCTION_WORDS, word_set
from worthasking.language.quantities import find_quantities
from worthasking.language.stance import mark_rivals, stance_of
from worthasking.language.strings import find_strings
from worthasking.language.text import Text
from worthasking.language.words import covered

_OCCASIONS = word_set("trip trips travel meeting meetings conference purposes reasons partner hours days load traffic")
_LINKS = word_set("for the is of my as")
_SETS = word_set("change switch set update rename")
_WINDOW_WORDS = 5


def find_mentions(text: Text, field: Field, taken: Set[int] = frozenset()) -> list[Mention]:
    """Return every stretch of `text` that could give `field` a value, in order.

    taken: words that are known to give other values, and so are no part of a name that nobody listed.
    """
    if field.shape == "boolean":
        return find_flags(text, field, find_listed(text, field))
    found = [] if field.shape == "number" else find_listed(text, field)
    if field.shape == "choice" or field.shape in QUANTITIES:
        found = without_overlaps(found + find_quantities(text, field))
    else:
        found = _with_new_strings(text, found, find_strings(text, field, taken))
    in_values = covered(each for each in found if not each.is_guess or each.first in text.capitalised)
    for mention in found:
        mention.stance = stance_of(text, mention)
        _weigh_cues(text, mention, in_values)
    if len(found) > 1 and not field.is_list:
        mark_rivals(text, found)
    return found


def _with_new_strings(text: Text, known: list[Mention], new: list[Mention]) -> list[Mention]:
    """Add the strings that nobody listed. A known value inside a longer name is only a part: York in New York."""
    owners = {index: mention for mention in known for index in range(mention.first, mention.stop)}
    found = list(known)
    for mention in new:
        inside = {owners[index] for index in range(mention.first, mention.stop) if index in owners}
        for part in inside:
            is_a_place = part.field.topic == "place"
            if mention.first < part.first and _extends(text, part.field, part.first - 1, part.first):
                part.match = "near"
                part.cue = -(is_a_place and places.is_known(tuple(text.words[part.first - 1 : part.stop])))
            elif part.stop < mention.stop and _extends(text, part.field, part.stop, part.stop):
                part.match = "synonym" if is_a_place else "near"  # "New York City"
        if all(part.match == "near" for part in inside):
            found.append(mention)
    return sorted(found, key=lambda each: each.first)


def _extends(text: Text, field: Field, index: int, gap: int) -> bool:
    is_a_name = index in text.capitalised or (index == 0 and len(text.words) < 4 and text.typed[0].istitle())
    return is_a_name and text.gaps[gap] == " " and not field.is_about(text.words[index])


def _weigh_cues(text: Text, mention: Mention, in_values: set[int]) -> None:
    field = mention.field
    lead = text.lead(mention.first)
    lead -= text.before(lead) in ("on", "by") and text.before(lead) not in field.prepositions
    lead -= text.before(lead) in field.words[1:] and text.before(lead) not in FUNCTION_WORDS  # "from account 12"
    preposition = text.before(lead)
    is_set = preposition == "to" and not _SETS.isdisjoint(text.words_before(lead, 8))
    if is_set and {"old", "new"}.isdisjoint(field.words):
        preposition = ""  # "change it to" gives no direction
    if field.role and text.gaps[mention.first] in ("-", "–") and mention.first - 1 in in_values:
        preposition = "to"  # "BOS-DEN"
    is_followed = text.at(mention.stop) == "to" and mention.stop + 1 in in_values
    opens_a_range = field.role == "start" and (is_followed or text.gaps[mention.stop] in ("-", "–"))
    fits = 4 if preposition in field.prepositions else 2 * opens_a_range
    named = _count_names(text, mention, in_values)
    points_away = (field.role, preposition) in (("start", "to"), ("end", "from"))
    if points_away or _names_something_else(text, mention):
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
    """Tell that "the reservation ID is X" gives no user id, "2 shirts" no id at all, and "a business trip" no cabin."""
    field, first, after = mention.field, mention.first, text.joined(mention.stop)
    if field.shape == "choice" and mention.match != "typed":
        is_an_occasion = after in _OCCASIONS and not any(map(field.is_about, (after, "purpose", "reason")))
        return is_an_occasion or (text.words[first] in ("first", "second") and first in text.in_moments)
    if field.words[-1:] == ("country",) and text.gaps[mention.stop] == ", ":  # "Lyon, France"
        return mention.stop in text.capitalised and not places.is_region(tuple(text.words[first : mention.stop]))
    if field.shape != "code" and ID_WORDS.isdisjoint(field.words[-1:]):
        return False
    if text.words[first].isdigit() and len(text.words[first]) < 3 and after.endswith("s") and after not in COMMON:
        return True
    first -= text.at(first - 1) in ("is", "was")
    owner = text.before(first - 1) if text.at(first - 1) in ID_WORDS and field.name_stems else ""
    is_a_noun = owner.isascii() and owner.isalpha() and owner not in COMMON and owner not in FUNCTION_WORDS
    return is_a_noun and not field.is_about(owner)
