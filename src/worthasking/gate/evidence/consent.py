"""The user's word on the call as a whole: a yes after it was held, or a no or a "hold on" before it runs."""

from worthasking.conversation.index import cell_key
from worthasking.gate.evidence.context import ASKS_FOR_A_YES, Context, Speech, find_whole
from worthasking.gate.evidence.facts import DEFAULTS, PROSE, SOURCED, Evidence, Leaf
from worthasking.gate.evidence.speech import MentionIndex
from worthasking.gate.kinds import KIND_OF
from worthasking.language import name_words, read_agreement, stem, word_set
from worthasking.language.agreement import CONDITIONS, STALLS
from worthasking.language.lexicon import COMMON
from worthasking.replies import read_reply

_STOPS = word_set("stop mind nevermind forget abort quit enough")
_ASKS_FOR_A_VALUE = word_set("what which who whom when where how")
_MAX_STOP_WORDS = 12
_MAX_HESITATION_WORDS = 4


def why_withdrawn(context: Context) -> str:
    """Return how the user's last message stops or puts off this call, or "". One that gives a value of it does not."""
    request = context.request
    if not request or not context.is_english or len(request.text.words) > 3 * _MAX_STOP_WORDS:
        return ""
    text, tool_stems = request.text, {*map(stem, name_words(context.tool.name))}
    values = [cell_key(each.value) for each in context.leaves[:50] if each.value and each.shape not in PROSE]
    if any(find_whole(request.folded, each) >= 0 for each in values if len(each) > 1):
        return ""
    may_stop = (
        len(text.words) <= _MAX_STOP_WORDS and not _STOPS.isdisjoint(text.words) and tool_stems.isdisjoint(text.stems)
    )
    answers_this = _asks_about_the_call(request, tool_stems, values)
    if (
        may_stop
        and (answers_this or not _declines_an_offer(request))
        and read_reply(text.raw, ["yes", "no"]).kind == "cancel"
    ):
        return "The user has called the request off."
    if not answers_this or (agrees := read_agreement(text)):
        return ""
    is_hesitant = len(text.words) <= _MAX_HESITATION_WORDS and (COMMON.issuperset(text.words) or text.asks(0))
    is_hesitant = is_hesitant and tool_stems.isdisjoint(text.stems) and not text.numbers
    is_bare_no = agrees is False and len(set(text.words) - COMMON) < 2
    if is_bare_no or is_hesitant or text.matches(STALLS) or text.matches(CONDITIONS):
        return "The user was asked to confirm this, and has not."
    return ""


def _declines_an_offer(request: Speech) -> bool:
    """After "Want a receipt?", the reply "no, never mind" turns down the receipt, and leaves the payment."""
    is_offer = "?" in request.question.raw and _ASKS_FOR_A_VALUE.isdisjoint(request.question.words)
    return is_offer and "no" in request.text.words[:1]


def _asks_about_the_call(request: Speech, tool_stems: set[str], values: list[str]) -> bool:
    question, prompt = request.question, request.passage.prompt.lower()
    is_general = not set(question.words) - COMMON - word_set("confirm shall should")
    names_it = not tool_stems.isdisjoint(question.stems) or any(
        find_whole(prompt, it) >= 0 for it in values if len(it) > 1
    )
    return bool(ASKS_FOR_A_YES.search(question.raw)) and (is_general or names_it)


def after_a_hold(index: MentionIndex, leaf: Leaf, evidence: Evidence) -> Evidence | None:
    """Return what clears a value when the same call comes back: that it only reads, or a yes to that very value."""
    context = index.context
    if not (held := context.was_held) or evidence.status == "missing" or evidence.status in SOURCED | DEFAULTS:
        return None
    if context.only_reads and held.record.get("held") == "returned":
        return Evidence(status="repeated", why="the model stands by it, and the tool only reads")
    shown = next((it for it in context.speeches[:4] if it.is_agreed and it.passage.turn > held.turn), None)
    if shown and _shows(index, leaf, shown):
        return Evidence(status="confirmed", why="the user was asked, and agreed", message=shown.passage.message)
    return None


def _shows(index: MentionIndex, leaf: Leaf, proposal: Speech) -> bool:
    """An id or a number must stand in what was agreed to. Other values may be in words that are not read."""
    is_there = any(is_match for _, is_match, _ in index.mentions(proposal, leaf))
    if is_there or (leaf.value is not None and find_whole(proposal.folded, cell_key(leaf.value).lstrip("#")) >= 0):
        return True
    is_exact = KIND_OF[leaf.shape] == "reference" or leaf.shape == "number"
    if (is_exact and leaf.value not in (None, 0, "")) or any(not it.is_guess for it in index.rivals(proposal, leaf)):
        return False
    about = {*leaf.field.name_stems, *map(stem, name_words(f"{index.context.tool.name} {str(leaf.value)[:200]}"))}
    return not index.context.is_english or not about.isdisjoint(proposal.text.stems)
