"""Find a number that the user gave only to work the value out from: a step, a bound, a rate or the base of a share."""

from worthasking.check.amounts import HALVES, SHARES, as_number, gives_number
from worthasking.check.context import Context, Leaf, Speech
from worthasking.check.effects import ACCUMULATES, nouns_of
from worthasking.check.findings import Evidence, Status
from worthasking.check.kinds import description_of, is_money
from worthasking.check.rivals import WANTS, against, rivals_in
from worthasking.language import Mention, Text, word_set
from worthasking.language.lexicon import FUNCTION_WORDS
from worthasking.language.text import phrases

_SETS = word_set("set update scale")
_RELATIVE = word_set("by delta step change relative offset increment increase decrease add extra additional adjust")
_BOUNDED = word_set("max maximum min minimum limit budget threshold cap price rate unit hourly")
_STATES = word_set("is was its it's has have at")
_SPLITS = phrases("split|(?:my|our) (?:half|third|quarter|share)>")


def only_an_operand(context: Context, leaf: Leaf, source: Evidence) -> Evidence | None:
    """A call with another number may be meant to do the sum itself, so only a write's one number is judged."""
    speech = context.speech_at(source.message)
    if not speech or context.call.only_reads or not context.is_alone(leaf):
        return None
    own = [each for each in speech.mentions(leaf) if gives_number(each, as_number(leaf.value) or 0)]
    if len(own) != 1:
        return None
    text, (mention,) = speech.text, own
    if rival := _asked_for_instead(context, leaf, speech, mention):
        return against(leaf, speech, rival)
    if _is_a_step(context, leaf, mention) or _is_part_of_a_sum(context, leaf, text, mention):
        first, stop = max(mention.first - 4, 0), min(mention.stop + 6, len(text.words))
        return speech.quoting(first, stop, Status.CONTRADICTED, "it is only a part of what the user said, which was")
    return None


def _asked_for_instead(context: Context, leaf: Leaf, speech: Speech, own: Mention) -> Mention | None:
    """Find the 21 of "it's 17 in here, set it to 21", where the call has the number that was only reported."""
    text = speech.text
    if _is_asked_for(text, own.first) or text.before(own.first) not in _STATES:
        return None
    leads = {*WANTS, "him", "her", "them", *(() if is_money(leaf.argument) else ("to",))}
    for rival in (each for each in rivals_in(context, leaf, speech) if each.first > own.first):
        is_bare = text.before(rival.first) in leads and text.joined(rival.stop) in ("", "over", *FUNCTION_WORDS)
        if is_bare and _is_asked_for(text, rival.first) and rival.stop - rival.first == 1:
            return rival
    return None


def _is_a_step(context: Context, leaf: Leaf, mention: Mention) -> bool:
    """As in "2 degrees warmer", for a tool that sets the value itself."""
    if mention.stance != "change" or not context.verbs & _SETS:
        return False
    about = f"{context.call.whole.tool.name} {leaf.name} {description_of(leaf.argument)[:200]}"
    return _RELATIVE.isdisjoint(nouns_of(about))


def _is_part_of_a_sum(context: Context, leaf: Leaf, text: Text, mention: Mention) -> bool:
    if not is_money(leaf.argument):
        return False
    is_a_payment = bool(context.verbs & ACCUMULATES) and _BOUNDED.isdisjoint(nouns_of(leaf.name))
    return _is_a_base(text, mention) or (is_a_payment and (_is_open(text, mention) or _is_a_term(text, mention)))


def _is_a_base(text: Text, mention: Mention) -> bool:
    """As in "half of $100" and "10% of $100"."""
    lead = text.lead(mention.first)
    return text.before(lead) == "of" and (text.before(lead - 1) in (*SHARES, "percent") or "%" in text.gaps[lead - 1])


def _is_open(text: Text, mention: Mention) -> bool:
    """As in "$50 or $60" and "less than $100". "Up to $100" allows 100."""
    is_strict = text.before(mention.first) in ("than", "under", "below") and not {"no", "not"} & {*text.positions}
    return mention.stance == "alternative" or (mention.stance == "limit" and is_strict)


def _is_a_term(text: Text, mention: Mention) -> bool:
    """As in "$80, minus the $15", "3 tickets at $20 each" and "it was $84. Send my half"."""
    after, (start, _) = mention.stop, text.clause_span(mention.first)
    if text.at(after) in ("minus", "less", "plus") and "." not in text.gaps[after]:
        return any(after < each.first <= after + 2 and not each.weak for each in text.numbers)
    if text.joined(after) in ("each", "per", "a", "an", "apiece") or text.gaps[after] == "/":
        counts = (it for it in text.numbers if start <= it.first < mention.first and not it.weak and it.values[0] != 1)
        return text.before(mention.first) == "at" and any(counts)
    shares = (at for at, _ in (*text.matches(_SPLITS), *text.matches(HALVES)) if at >= after)
    is_shared = any(text.words[at] not in ("my", "our") or _is_asked_for(text, at) for at in shares)
    return is_shared and not _is_asked_for(text, mention.first)


def _is_asked_for(text: Text, at: int) -> bool:
    return not WANTS.isdisjoint(text.words[text.clause_span(at)[0] : at])
