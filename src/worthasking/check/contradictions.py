"""Find that the user gave another value for this very argument. Where the reader is unsure, it finds nothing."""

import re
from itertools import islice

from worthasking.check.amounts import as_number, follows
from worthasking.check.context import SENTENCE_END, Context, Leaf, Speech
from worthasking.check.effects import UPDATES, WRITES
from worthasking.check.findings import KIND_OF, OWN_WORK, Evidence, Status
from worthasking.check.kinds import id_form, is_money, is_postcode
from worthasking.check.omissions import too_wide
from worthasking.check.operands import only_an_operand
from worthasking.check.references import CONVENTIONS
from worthasking.check.rivals import WANTS, against, gives, is_ordered, is_turned_down, open_speeches, rivals_in
from worthasking.language import Mention, Text, places, split_words, stem, word_set
from worthasking.language.lexicon import COMMON, DETERMINERS, FUNCTION_WORDS
from worthasking.language.words import synonyms_of

_CLASSES = word_set("type kind category reason status")
_ADDS = word_set("too also another well both again plus add")
_ALL = word_set("all both everything those these them")
_ANY_ACT = word_set("make order book")
_TOKEN = re.compile(r"(?<![\w$€£.@/-])#?[A-Za-z0-9][\w.@+-]*[A-Za-z0-9]", re.ASCII)
_ORDINAL = re.compile(r"\d{1,4}(?:st|nd|rd|th|[ap]m|k)")
_ITEM = r"[`'\"*]*[\w.-]+[`'\"*]*(?: \([^)\n]{0,80}\))?"
_ENUMERATION = re.compile(rf"{_ITEM}(?:(?:,| and| or|, and|, or| ?/| \||\n ?[-*]) ?{_ITEM})+")
_MAX_CORRECTION_WORDS = 30


def contradiction(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """Return what the user said against a value. The user outranks a result, and their later word an earlier one."""
    if context.is_exploring or not context.is_english:
        return None
    if leaf.shape in ("query", "code"):
        return too_wide(context, leaf)
    is_typed = (
        leaf.field.shape in ("number", "boolean", "choice") or leaf.moment_format or leaf.field.topic == "currency"
    )
    if source.status is Status.SAID:
        check_words = only_an_operand if leaf.shape == "number" else _other_region
        found = _corrected(context, leaf, source.message or 0) or check_words(context, leaf, source)
        return found or _left_behind(context, leaf, source)
    if source.status in (Status.AGREED, Status.SEEN):
        since = source.message or 0
        stood_at = since + 1 if source.status is Status.AGREED else since - 1  # the reply itself may correct it
        found = _corrected(context, leaf, stood_at) or _offered_otherwise(context, leaf, source)
        if found or is_typed:
            return found or _ordered_otherwise(context, leaf, since)
        return _narrowed(context, leaf, source) if leaf.shape == "id" else None
    if source.status is Status.DERIVED and leaf.shape != "number":
        return None
    if is_typed:
        return _ordered_otherwise(context, leaf)
    return _named_otherwise(context, leaf, source) or (_called_otherwise(context, leaf) if source is OWN_WORK else None)


def _called_otherwise(context: Context, leaf: Leaf) -> Evidence | None:
    """Find "directed by Tim Burton" against an optional name that has none of the user's words in it."""
    if leaf.shape not in ("name", "place") or context.is_mid_task or leaf.argument is not leaf.owner:
        return None
    for speech in islice(open_speeches(context), 1):
        if len(leaf.key) > 4 and all(stem(each) not in speech.text.stems for each in split_words(leaf.key)):
            named = (
                it for it in rivals_in(context, leaf, speech) if it.cue > 0 and it.first in speech.text.capitalised
            )
            return next((against(leaf, speech, each) for each in named), None)
    return None


def _corrected(context: Context, leaf: Leaf, since: int) -> Evidence | None:
    """Find that the user turned down a value that they had given, or put another in its place, however long ago."""
    if leaf.shape in ("text", "message") or "old" in leaf.field.words:
        return None
    short = () if context.call.only_reads else (each for each in context.speeches[:3] if len(each.raw) < 100)
    for speech in sorted({*context.turning, *short}, key=lambda each: -each.message):
        if speech.message < since or len(speech.raw) > 300 or len(speech.text.words) > _MAX_CORRECTION_WORDS:
            continue
        own = [each for each in speech.mentions(leaf) if gives(context, leaf, each)]
        if any(each.stance not in ("rejected", "replaced") for each in own):
            return None
        rivals = [each for each in rivals_in(context, leaf, speech) if _is_like(leaf, each)]
        if not any(each.stance == "rejected" for each in own):  # "cancel A. I also want to change B"
            rivals = [each for each in rivals if speech.text.before(each.first) not in _other_acts(context)]
        if own and rivals and leaf.field.role != "start":
            return against(leaf, speech, rivals[-1])
        if own and is_turned_down(speech.text, own[-1]):
            first = speech.text.lead(own[-1].first) - 1
            # What is unwanted may be the very thing to remove, but not after "this one, not that one".
            if not context.destroys or (speech.text.at(first) == "not" and not speech.text.before(first)):
                return speech.quoting(first, own[-1].stop, Status.CONTRADICTED, "the user said", excluded=(leaf.value,))
        is_later = not own and speech.message > since and leaf.argument is leaf.owner
        if is_later and (rival := next((it for it in reversed(rivals) if _replaces(context, leaf, speech, it)), None)):
            return against(leaf, speech, rival)
        if is_later and (word := _bare_correction(context, leaf, speech)) is not None:
            return speech.quoting(0, word + 1, Status.CONTRADICTED, "the user then said")
    return None


def _other_acts(context: Context) -> frozenset[str]:
    """Return the verbs that ask for some other write than this call."""
    return WRITES - context.verbs - _ANY_ACT


def _bare_correction(context: Context, leaf: Leaf, speech: Speech) -> int | None:
    """Find the "main" of "actually, main", where the call has one name to correct and takes the word up nowhere."""
    text, names = speech.text, [each for each in context.leaves if each.shape == "name" and each.value]
    if len(text.words) != 2 or text.corrections != [0] or text.words[0] == "no" or names != [leaf]:
        return None
    is_a_name = text.words[1] not in COMMON | WANTS and 1 not in text.in_moments | text.in_numbers
    return 1 if is_a_name and text.words[1][:3] not in context.written else None


def _is_like(leaf: Leaf, rival: Mention) -> bool:
    """Only an id of the same form takes the place of an id, and only a plain name that of a name."""
    other = str(rival.values[0])
    if leaf.shape == "id":
        return id_form(other) == id_form(str(leaf.value)) != ""
    if leaf.shape == "path":
        return "." in other or "/" in other
    are_versions = _form(other) == _form(leaf.key) == "version"
    return not rival.is_guess or leaf.shape in ("email", "url") or rival.cue > 0 or are_versions


def _replaces(context: Context, leaf: Leaf, speech: Speech, rival: Mention) -> bool:
    """Find "make it $20", "$20 instead", or a bare "Thursday" that answers no question about something else."""
    text, asked = speech.text, split_words(speech.question)
    if not _ADDS.isdisjoint(text.positions) or "and" in text.words[:2]:
        return False
    is_last = text.joined(rival.stop) in ("", "instead", "please", "then")
    if text.joined(rival.stop) == "instead" or any(0 <= rival.first - at < 6 for at in text.corrections):
        return rival.cue == 2 or is_last
    is_bare = is_last and all(each in COMMON and each not in WANTS - {"try"} for each in text.words[: rival.first])
    about = {*leaf.field.name_stems, text.stems[rival.first]}
    is_of_another = speech.question.endswith("?") and about.isdisjoint(map(stem, asked))
    is_plain = (
        rival.cue == 2 or leaf.shape in ("date", "choice", "email") or (leaf.shape == "number" and "no" in text.words)
    )
    has_one_place = not leaf.field.role or (leaf.shape == "email" and context.is_alone(leaf))
    is_short = len(text.words) - (rival.stop - rival.first) < 4
    return is_bare and is_plain and is_short and not is_of_another and has_one_place


def _left_behind(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """Find the old value of "I moved from A to B" set as the new, by an update that has no place for B."""
    speech = next((each for each in context.speeches[:2] if each.message == source.message), None)
    if not speech or leaf.field.role or "old" in leaf.field.words or leaf.shape == "id" or not context.verbs & UPDATES:
        return None
    text, words = speech.text, split_words(leaf.key)
    starts = text.find(words)
    if len(starts) != 1 or text.before(starts[0]) != "from" or text.joined(after := starts[0] + len(words)) != "to":
        return None
    is_placed = not text.joined(after + 1) or text.words[after + 1] in context.written
    return None if is_placed else speech.quoting(starts[0], after + 2, Status.CONTRADICTED, "the user said")


def _offered_otherwise(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """A yes is to what was asked: after "7pm is full. How about 8pm?" it is no yes to 7pm."""
    if leaf.shape not in ("id", "email", "date", "number") or context.call.only_reads:
        return None
    speech = context.speech_at(source.message)
    if not speech or not speech.agrees or not context.is_alone(leaf):
        return None
    offer, words = speech.offer, speech.offer.text.positions
    is_of_more = not _ADDS.isdisjoint(words) or not _other_acts(context).isdisjoint(words)
    if is_of_more or not offer.raw.endswith("?") or any(gives(context, leaf, each) for each in offer.mentions(leaf)):
        return None
    rivals = [it for it in rivals_in(context, leaf, offer, ("wanted", "asked")) if _is_like(leaf, it)]
    if len(rivals) == 1 and (leaf.shape != "number" or (rivals[0].cue == 2 and not _describes(offer.text, rivals[0]))):
        return against(leaf, offer, rivals[0], "what the user agreed to was")
    return None


def _narrowed(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """After a list of several, "yes, cancel A-2" is no yes to A-1."""
    found = _named_otherwise(context, leaf, source, source.message or 0)
    if not found or not (speech := context.speech_at(found.message)) or not _ALL.isdisjoint(speech.text.positions):
        return None
    sentence = next((each for each in SENTENCE_END.split(speech.raw) if found.quote in each), "")
    return None if context.verb_stems.isdisjoint(map(stem, split_words(sentence))) else found


def _other_region(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """Find "Paris, France" for "Paris, Texas"."""
    head, *tails = map(split_words, leaf.key.split(",")[:4])
    speech = context.speech_at(source.message)
    if leaf.shape != "place" or not tails or not speech or f"{' '.join(head)}, " not in speech.folded:
        return None
    text = speech.text
    for first in (each for each in text.find(head) if each + len(head) in text.capitalised):
        after = first + len(head)
        if text.words[after] not in tails[0]:
            region = next(
                (it for count in (2, 1) if places.is_region(it := tuple(text.words[after : after + count]))), None
            )
            if region and not any(places.may_lie_in(region, each) for each in tails):
                return speech.quoting(first, after + len(region), Status.CONTRADICTED, "the user said")
    return None


def _ordered_otherwise(context: Context, leaf: Leaf, since: int = -1) -> Evidence | None:
    """Find another amount, day, option or setting of a switch that the user asked for."""
    if leaf.shape in ("setting", "boolean") and len(context.conversation.exchanges) > 2:
        return None
    for speech in open_speeches(context, since):
        if any(
            gives(context, leaf, each) and each.cue >= 0 and not each.is_ambiguous for each in speech.mentions(leaf)
        ):
            return None
        # A first question is itself the request for a read: "what is it in Fahrenheit?"
        is_the_request = context.call.only_reads and len(context.speeches) == 1 and leaf.shape == "choice"
        for rival in rivals_in(context, leaf, speech, ("wanted", "asked") if is_the_request else ("wanted",)):
            is_meant = is_the_request or is_ordered(leaf, speech.text, rival.first)
            is_meant = is_meant and not (leaf.shape != "number" and speech.states(rival.first, context.verb_stems))
            if is_meant and _is_sure(context, leaf, speech.text, rival):
                return against(leaf, speech, rival)
    return None


def _describes(text: Text, mention: Mention) -> bool:
    """ "The $40 fee" and "my Friday flight" describe a thing, and set no value."""
    return text.before(mention.first) in DETERMINERS and text.joined(mention.stop) not in ("", *FUNCTION_WORDS)


def _is_sure(context: Context, leaf: Leaf, text: Text, rival: Mention) -> bool:
    is_owned, describes = text.before(rival.first) in DETERMINERS, _describes(text, rival)
    if leaf.field.shape == "number":
        number = as_number(leaf.value) or 0
        is_its_object = is_money(leaf.argument) and stem(text.before(rival.first)) in context.verb_stems  # "pay 120"
        is_its_object = is_its_object and text.joined(rival.stop) in ("", *FUNCTION_WORDS, "towards")
        is_plain = (rival.cue == 2 or is_its_object) and not describes and leaf.argument is leaf.owner
        is_a_part = rival.stop - rival.first > 2 and leaf.key in text.words[rival.first : rival.stop]  # "1 hour 30"
        return (
            is_plain and not is_a_part and not (number and follows(context, number, [as_number(rival.values[0]) or 0]))
        )
    if leaf.moment_format:
        is_bound = text.before(rival.first) in ("by", "from", "of") or (context.is_mid_task and len(text.words) > 20)
        return not (describes or is_bound or rival.is_ambiguous)
    if leaf.field.topic == "currency":
        return not (text.typed[rival.first].istitle() and text.before(rival.first) == "to")  # a payee called Sam
    is_a_judgement = context.is_mid_task and (is_owned or not _CLASSES.isdisjoint(leaf.field.words[-1:]))
    return (rival.match == "exact" or leaf.shape == "boolean") and not is_a_judgement


def _named_otherwise(context: Context, leaf: Leaf, source: Evidence, since: int = -1) -> Evidence | None:
    """Find that the user named another of its sort: an id of the same form, or its neighbour in a list."""
    is_prose = leaf.shape == "text" and _form(leaf.key) != "version"
    is_from_a_record = is_postcode(leaf.name) and source.status is Status.FOUND  # people have several addresses
    if len(leaf.key) > 100 or is_prose or is_from_a_record or leaf.shape in ("message", "path", "url"):
        return None
    form = _form(str(leaf.value)) if " " not in leaf.key else ""
    listed = _listed_beside(context, leaf) if source.status is Status.GIVEN else set()
    is_a_convention = leaf.key in CONVENTIONS and not context.call.only_reads and leaf.shape != "setting"
    aims = ("against", "into", "onto", *(("to",) if {"base", "target"} & {*leaf.field.words} else ()))
    for speech in open_speeches(context, since) if form or listed or is_a_convention else ():
        text = speech.text
        for match in _TOKEN.finditer(text.raw):
            if not (listed or is_a_convention) and _form(match[0]) != form:
                continue
            token, (first, stop) = match[0].lower().lstrip("#"), text.span_of(*match.span())
            names = {token, *synonyms_of(stem(token))}
            is_no_name = token in COMMON or token in FUNCTION_WORDS or _ORDINAL.fullmatch(token)
            if first >= stop or is_no_name or stem(leaf.key) in names or token in CONVENTIONS - {"main", "master"}:
                continue
            is_labelled = text.joined(stop) in leaf.field.words[-1:] and text.before(first) == "the"
            is_aimed_at = is_labelled or (text.before(first) in aims and not text.joined(stop))
            is_a_target = is_a_convention and is_aimed_at and match[0].islower() and token not in WANTS
            is_alike = form and _form(match[0]) == form and _is_of_its_sort(context, leaf, text, token, first)
            is_left = text.negated[first] or text.words_before(first, 2) in (["out", "of"], ["away", "from"])
            is_a_rival = (is_alike or is_a_target or names & listed) and not is_left
            if is_a_rival and not context.is_dealt_with(token, leaf) and is_ordered(leaf, text, first):
                is_unsourced = source.fault or source.status is Status.OWN
                opening = "nothing in the conversation gives it, and" if is_unsourced else f"{source.why}, but"
                why, offered = f"{opening} the user named {match[0]:.80}", tuple(filter(leaf.owner.allows, [match[0]]))
                return Evidence(
                    status=Status.CONTRADICTED, why=why, message=speech.message, quote=match[0], offered=offered
                )
    return None


def _form(token: str) -> str:
    is_a_version = "." in token and re.fullmatch(r"v\d+(?:\.\d+){1,3}|\d+\.\d+\.\d+", token)
    return "version" if is_a_version else id_form(token)


def _is_of_its_sort(context: Context, leaf: Leaf, text: Text, token: str, first: int) -> bool:
    """A token that a result holds must stand under the same label there. Any other must have no other label."""
    if "@" in token and text.before(first) not in ("to", "email", "mail", "invite", *leaf.field.words):
        return False
    if KIND_OF[leaf.shape] == "reference" and (labels := _labels(context, token)):
        own = _labels(context, leaf.bare)
        return (
            not own or not labels.isdisjoint(own) or any(token in each.folded for each in context.conversation.systems)
        )
    label = text.before(first - (text.before(first) in ("id", "number", "no", "code")))
    is_labelled = label not in ("", *COMMON, *WANTS, *FUNCTION_WORDS, *leaf.field.tool_words)
    return not is_labelled or leaf.field.is_about(label) or _form(token) == "version"


def _labels(context: Context, needle: str) -> set[tuple[str, ...]]:
    found = zip(range(4), context.places_of(needle), strict=False)
    return {
        split_words(re.split(r"[\n,{]", it.folded[max(start - 30, 0) : start])[-1])[-2:] for _, (it, start) in found
    }


def _listed_beside(context: Context, leaf: Leaf) -> set[str]:
    """Return the other items of "staging, canary or prod", where the system prompt lists the value so."""
    listed: set[str] = set()
    for passage, start in context.places_of(leaf.key):
        for match in _ENUMERATION.finditer(passage.folded, max(start - 300, 0), start + 300):
            if match.start() <= start < match.end():
                listed |= {it.rstrip(".") for it in re.findall(r"[\w.-]{2,}", re.sub(r"\([^)]*\)", "", match[0]))}
    return (listed | set(map(stem, listed))) - {leaf.key, stem(leaf.key), "and", "or"}
