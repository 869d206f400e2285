"""Find listed values: by name, by a synonym or label, despite a typo, or by a part of the name."""

import re
from collections.abc import Collection, Iterator

from worthasking.language import places
from worthasking.language.fields import Field, Match, Mention
from worthasking.language.lexicon import CLOSERS, COMMON, FRAME, FUNCTION_WORDS, INTRODUCERS, word_set
from worthasking.language.numbers import CURRENCIES, unit_named
from worthasking.language.options import Options
from worthasking.language.text import Text
from worthasking.language.words import covered

_EVERYDAY = FRAME | word_set("none any same first second last next more less back later both either neither nothing")
_IDIOMS = {"feel free", "be back", "all right", "good morning", "good afternoon", "good evening"}
_SWITCHES = word_set("turn turned switch switched set power")
_GLUE = re.compile(r"[-_./\\@+]+")
_MAX_TYPO_WORDS = 200


def find_listed(text: Text, field: Field) -> list[Mention]:
    """Return the mentions of a field's choices or, if it has none, of its known values."""
    options = field.options if field.options.values else field.known
    if not options.values:
        return []
    found = list(_named(text, field, options))
    is_named = any(not each.is_ambiguous for each in found)
    if field.shape in ("code", "email", "uri") or (is_named and options is field.known):
        return found
    # "Premium econmy" is a slip for the longer name, and not the listed "premium".
    loose = [*_aliased(text, field, options), *_misspelt(text, field, options, covered(found))]
    found = without_overlaps(found + loose)
    return found if is_named or loose else [*found, *_shortened(text, field, options), *_signed(text, field, options)]


def without_overlaps(mentions: list[Mention]) -> list[Mention]:
    """Return the mentions in order. Of two that overlap, keep the one with a value, or else the longer."""
    kept, taken = [], set[int]()
    for mention in sorted(mentions, key=lambda each: (not each.values, each.first - each.stop)):
        if taken.isdisjoint(span := range(mention.first, mention.stop)):
            taken.update(span)
            kept.append(mention)
    return sorted(kept, key=lambda each: each.first)


def _mention(field: Field, options: Options, first: int, stop: int, codes: Collection[int], match: Match) -> Mention:
    values = tuple(options.values[code] for code in sorted(codes))
    return Mention(field, first, stop, values, match, is_ambiguous=len(values) > 1)


def _named(text: Text, field: Field, options: Options) -> Iterator[Mention]:
    reached = 0
    for first, stop, codes in options.by_phrase.find(text.words):
        if first < reached or not _stands_alone(text, first, stop, is_a_choice=options is field.options):
            continue
        if len(codes) > 1:  # "A-" and "A", or "Polish" and "polish"
            typed = text.quote(first, stop) + text.gaps[stop].split(" ")[0].rstrip(".,!?")
            codes = [code for code in codes if options.labels[code] == typed] or codes
        is_a_quantity = options is field.options and codes[0] in options.quantity_codes
        is_a_yes = text.words[first] in ("yes", "no", "y", "n") and options.by_truth
        if stop - first > 1 or not (is_a_quantity or is_a_yes):  # these have rules of their own
            reached, mention = stop, _mention(field, options, first, stop, codes, "exact")
            if stop - first == 1 and not _stands_as_a_value(text, field, first):
                is_a_name = options.labels[codes[0]].istitle() and options is field.known
                mention.is_ambiguous, mention.cue = True, -(is_a_name or text.words[first] in FUNCTION_WORDS)
            yield mention


def _stands_alone(text: Text, first: int, stop: int, is_a_choice: bool) -> bool:
    """Tell a whole value from a part: "12" in "A-12" or "norm" in "gt-norm", but not "Boston" in "Boston-Denver"."""
    for edge in (first, stop):
        if 0 < edge < len(text.words) and _GLUE.fullmatch(gap := text.gaps[edge]):
            left, right = text.typed[edge - 1], text.typed[edge]
            is_a_pair = left.isalpha() and right.isalpha() and text.at(edge) != "free"
            is_a_compound = gap == "-" and (edge == stop or left == "non") and text.gaps[edge + 1] != "-"
            is_a_list = (gap in "-/" and left.istitle()) or (gap in "./" and is_a_choice)
            is_a_list |= gap == "." and right.istitle()
            if not (is_a_pair and (is_a_compound or is_a_list)):
                return False
    return True


def _stands_as_a_value(text: Text, field: Field, first: int) -> bool:
    """Turn down a word such as "may", "on" or "none" in its everyday sense."""
    word, before, after = text.words[first], text.before(first), text.joined(first + 1)
    if word not in _EVERYDAY or first in text.capitalised:
        is_a_verb = after in ("it", "them") and first not in text.capitalised and field.shape == "name"  # "mark it"
        return not is_a_verb and f"{before} {word}" not in _IDIOMS
    if word in ("on", "off") and not _SWITCHES.isdisjoint(leading := text.words_before(first, 5)):
        return {"on", "off"}.isdisjoint(leading)
    if word in ("first", "second") and (after or text.gaps[first + 1] == ", "):  # "first class", not "first, tell me"
        return (after not in COMMON or after in ("one", "please")) if after else first > 0 or len(text.words) < 4
    if word in FRAME and after not in ("", "please", "thanks", "is"):
        return field.is_about(after) and after not in COMMON and len(word) > 1
    is_opened = (before in INTRODUCERS and (before, word) != ("the", "one")) or field.is_about(before)
    return is_opened and (after in CLOSERS or (field.is_about(after) and after not in COMMON))


def _aliased(text: Text, field: Field, options: Options) -> Iterator[Mention]:
    for first, stop, codes in options.by_alias(field.topic).find(text.stems):
        word, typed = text.words[first], text.typed[first]
        # "Us" and "check" are not "US" and "checking", and three small letters are a code only where a place goes.
        is_everyday = word in COMMON or word in FUNCTION_WORDS or word + "ing" in options.by_word or len(word) == 1
        is_astray = field.topic == "place" and len(word) < 4 and text.before(first) not in ("", "in", "to", "from")
        if stop - first == 1 and (is_everyday or is_astray) and (not typed.isupper() or typed in ("A", "I")):
            continue
        is_a_name = options is field.known and not field.topic and typed.istitle()  # Robert is not Roberts
        if _stands_alone(text, first, stop, options is field.options):
            yield _mention(field, options, first, stop, codes, "near" if is_a_name else "synonym")


def _signed(text: Text, field: Field, options: Options) -> Iterator[Mention]:
    """Yield the currencies that "$5" and "in euros" give."""
    if field.topic == "currency":
        units = [(number.unit, number.first) for number in text.numbers if number.stop == number.first + 1]
        for unit, index in units + [(unit_named(word), index) for index, word in enumerate(text.words)]:
            if unit in CURRENCIES and (codes := options.by_phrase.codes.get((unit,))):
                yield _mention(field, options, index, index + 1, codes, "synonym")


def _misspelt(text: Text, field: Field, options: Options, taken: set[int]) -> Iterator[Mention]:
    """Yield the values that one to four words spell but for a slip of the finger or a space."""
    free = text.content_words[:_MAX_TYPO_WORDS]
    for first in free:
        known = options.by_letters.get(text.words[first][0], {})
        typed = ""
        for stop in range(first + 1, first + 5) if known else ():
            typed += text.words[stop - 1]
            is_new = not taken.issuperset(range(first, stop)) and text.words[stop - 1] not in COMMON
            meant = _slips(typed, known, is_alone=len(free) == 1) if is_new else ()
            if meant and _stands_alone(text, first, stop, options is field.options):
                codes = known.get(typed) or {code for each in meant for code in known[each]}
                yield _mention(field, options, first, stop, codes, "near")
            if not text.joined(stop):
                break


def _slips(typed: str, spellings: Collection[str], is_alone: bool) -> list[str]:
    """Return the spellings that `typed` is a slip for: "Irelnad" is Ireland, and "Iceland" is not.

    is_alone: nothing else was said, so that even a short word can only be meant as the answer.
    """
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    slips = []
    for meant, _, _ in process.extract(typed, list(spellings), scorer=OSA.distance, score_cutoff=1, limit=8):
        if len(typed) != len(meant):
            is_a_slip = is_alone or min(len(typed), len(meant)) > 4
        elif sorted(typed) == sorted(meant):
            is_a_slip = True
        else:  # one letter for another: "crimsen" is crimson, but Colombia is not Columbia
            are_vowels = all(a == b or {a, b} <= {*"aeiouy"} for a, b in zip(typed, meant, strict=True))
            is_a_slip = are_vowels and len(meant) > 5 and not places.is_known((typed,))
        if is_a_slip and len(meant) > 3:
            slips.append(meant)
    return slips


def _shortened(text: Text, field: Field, options: Options) -> Iterator[Mention]:
    """Yield the values that a text gives by words no other value has: "Delta" for "Delta Airlines"."""
    stop = 0
    for first in text.content_words:
        word = text.words[first]
        if first < stop or word not in options.by_word or len(word) < 3:
            continue
        codes, stop = options.by_word[word], first + 1
        while text.joined(stop) in options.by_word:
            codes, stop = codes & options.by_word[text.words[stop]], stop + 1
        is_in_another_name = any(text.joined(max(at, first)) and at in text.capitalised for at in (first - 1, stop))
        is_too_little = options is field.known and stop - first < 2  # "John" does not give John Smith
        if len(codes) != 1 or is_in_another_name or is_too_little or not _stands_alone(text, first, stop, True):
            continue
        name = Text(options.labels[next(iter(codes))])
        if word not in name.words or any(name.negated) or not {"lt", "gt"}.isdisjoint(name.words):
            continue  # "halos" does not mean "no halos"
        is_head = word == next(each for each in name.words if each in options.by_word or each == word)
        if is_head or not field.is_about(word):
            mention = _mention(field, options, first, stop, codes, "near")
            after = text.joined(stop)
            is_framed = text.before(first) in INTRODUCERS and (after in CLOSERS or field.is_about(after))
            mention.is_ambiguous = not (is_framed and (is_head or name.words.index(word) in name.capitalised))
            yield mention
