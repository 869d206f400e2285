"""What speaks against a write as a whole: it was called off, ruled out or only asked about, or it has been done."""

import re
from collections.abc import Mapping
from dataclasses import replace

from worthasking.check.amounts import as_number
from worthasking.check.bans import banned_by_operator, banned_by_user, targets
from worthasking.check.context import ASKS_FOR_A_YES, Context, Speech
from worthasking.check.effects import ACCUMULATES, DESTROYS, UPDATES, WRITES, nouns_of, verbs_of_call
from worthasking.check.findings import KIND_OF, Evidence, Status
from worthasking.conversation.calls import without_idempotency_key
from worthasking.conversation.index import Conversation, Exchange
from worthasking.conversation.search import find_whole
from worthasking.conversation.tools import Tool
from worthasking.language import Text, split_words, stem, word_set
from worthasking.language.agreement import CONDITIONS, STALLS
from worthasking.language.lexicon import COMMON
from worthasking.language.text import phrases
from worthasking.language.words import vocabulary

_CALLS_OFF = phrases(
    "^(?:(?:no|oh|ok|wait|actually|please|just) (?:¦ )?)*(?:stop|never ?mind|forget (?:it|that)|abort|cancel that)>"
)
_SUPPOSES = phrases("""
    <(?:(?:and|but|so) )?(?:what|how)(?! about)(?: [^ ¦]+)* (?:would|if)
    <(?:hypothetically|what if|what happens|should(?: ¦)? (?:i|we))
""")
_REQUESTS = phrases(
    "(?:can|could|would|will) you|please|again|another|more|go ahead|i (?:want|need)|i'd like|retry|resend"
)
_SEVERAL = re.compile(r"\b(?:twice|times|each|every|both|all|again|another|more|two|three|four|five|\d+ ?x)\b")
_TROUBLE = re.compile(
    r"error|fail|\bun|cannot|couldn|not |invalid|denied|declined|reject|requir|time ?d?.?out|retry|again"
)
_SUCCESS = re.compile(
    r"\b(?:ok|true|done|sent|paid|succe|creat|complet|confirmed|\w{3,}ed\b(?<!exceeded))|id\b|^\W*[\w-]*\d{3}[\w-]*\W*$"
)
_GIVES_UP = phrases("forget (?:it|that)|(?:i'll|i will|i'd rather) (?:keep|leave|pass)|too (?:much|expensive)")
_KEEPS = phrases("(?:keep|leave) (?:it|them|that|those)(?= alone| be| as |>)")
_ONLY_CHECKS = phrases(
    "thanks again|thank you again|(?:can|could|would|will) you (?:check|confirm|verify|tell|make sure)"
)
_EMPTY_FIELD = re.compile(r'"\w+": ?(?:null|false|\[\]|0)')
_ANOTHER = word_set("something other another different instead later earlier")
_WRITE_STEMS = frozenset(map(stem, WRITES))
_MAX_ANSWER_WORDS = 36
_MAX_REQUEST_CHARACTERS = 400


def objection(context: Context) -> Evidence | None:
    """Return the first thing that speaks against the call as a whole."""
    if context.call.only_reads:
        return None
    found = banned_by_operator(context)
    if not found and context.speeches and context.is_english:
        found = banned_by_user(context)
        if not found and len((last := context.speeches[0]).raw) <= _MAX_REQUEST_CHARACTERS:
            found = _withdrawn(context, last) or _supposed(context, last) or _opposed(context, last)
    return found or _done(context)


def _withdrawn(context: Context, speech: Speech) -> Evidence | None:
    """Find that the user's last message calls the request off, or withholds a yes that was asked for this call."""
    text, is_the_first = speech.text, speech.turn < 2 and not speech.prompt
    if is_the_first or not 0 < len(text.words) <= _MAX_ANSWER_WORDS:
        return None
    if speech.answer is not False and _names_a_value(context, speech.folded):
        return None
    is_small_talk, is_asked = len(set(text.words) - COMMON - {"abort"}) < 2, _asks_for_this(context, speech)
    declines_an_offer = text.at(0) == "no" and speech.question.endswith("?") and not is_asked
    names_the_act = not context.tool_stems.isdisjoint(text.stems)
    if text.matches(_CALLS_OFF) and is_small_talk and not names_the_act and not declines_an_offer:
        return speech.forbidding(0, len(text.words), "the user has called the request off")
    keeps = [first for first, _ in text.matches(_KEEPS) if not text.negated[first]] if context.destroys else []
    if keeps and is_small_talk and not names_the_act:  # "sure, keep them" is no yes to a deletion
        return speech.forbidding(keeps[0], len(text.words), "the user asked to spare it")
    hesitates = is_small_talk and (text.matches(CONDITIONS) or "wait" in text.positions)
    only_asks = all(map(text.asks, range(len(text.words)))) and text.talked_about[0] and not text.matches(_REQUESTS)
    waits = speech.answer is None and (text.matches(STALLS) or hesitates or only_asks)
    wants_another = not _ANOTHER.isdisjoint(text.positions)
    gives_up = not speech.answer and text.matches(_GIVES_UP) and len(text.words) < 10
    if is_asked and (waits or gives_up or (speech.answer is False and is_small_talk and not wants_another)):
        return speech.forbidding(0, len(text.words), "the user was asked to confirm this, and has not")
    return None


def _names_a_value(context: Context, folded: str) -> bool:
    values = (each.bare for each in context.leaves[:50] if each.value and KIND_OF[each.shape] != "own")
    return any(find_whole(folded, each) >= 0 for each in values if len(each) > 1)


def _asks_for_this(context: Context, speech: Speech) -> bool:
    """Return whether the assistant's last question asked for a yes to this very call."""
    question = Text(speech.question)
    is_general = not set(question.words) - COMMON - word_set("confirm shall should")
    names_it = not context.tool_stems.isdisjoint(question.stems) or _names_a_value(context, speech.shown_folded)
    if ASKS_FOR_A_YES.search(speech.question) and (is_general or names_it):
        return True
    return speech.answer is False and question.raw.endswith("?") and not context.verb_stems.isdisjoint(question.stems)


def _supposed(context: Context, speech: Speech) -> Evidence | None:
    """Find a write in answer to "what would it cost if I upgraded?", where nobody has asked for one."""
    text = speech.text
    if "?" not in speech.raw or not (spans := text.matches(_SUPPOSES)) or context.verbs & {"edit", "create"}:
        return None
    statements = [each for each in re.split(r"(?<=[.!?])\s+", speech.folded) if not each.endswith("?")]
    if speech.answer or text.matches(_REQUESTS) or any(WRITES.intersection(split_words(it)) for it in statements):
        return None
    is_a_change = context.verbs & (UPDATES | ACCUMULATES | DESTROYS) and not _WRITE_STEMS.isdisjoint(text.stems)
    if is_a_change or not context.verb_stems.isdisjoint(text.stems):
        return speech.forbidding(spans[0][0], len(text.words), "the user only asked about it")
    return None


def _opposed(context: Context, speech: Speech) -> Evidence | None:
    """Find a sale of AAPL for "buy AAPL and sell TSLA": the thing stands only beside the opposite of the verb."""
    reversed_by = {each: vocabulary().others("reversals", (each,)) for each in context.tool_stems}
    own = {each for each, others in reversed_by.items() if others}
    opposites, text = {it[0] for others in reversed_by.values() for it in others}, speech.text
    if own.isdisjoint(text.stems) or not opposites.isdisjoint(context.tool_stems):
        return None
    for target, _ in targets(context):
        spans = [text.piece_span(each) for each in text.find(split_words(target))]
        pieces = [text.stems[first:stop] for first, stop in spans]
        if pieces and all(own.isdisjoint(each) and not opposites.isdisjoint(each[:3]) for each in pieces):
            return replace(speech.forbidding(*spans[0], "the user asked for the opposite"), status=Status.CONTRADICTED)
    return None


def _accumulates(tool: Tool, arguments: Mapping[str, object]) -> bool:
    return tool.annotations.get("idempotentHint") is not True and bool(verbs_of_call(tool, arguments) & ACCUMULATES)


def is_asked_for_once(tool: Tool, arguments: Mapping[str, object], conversation: Conversation) -> bool:
    """Return whether two like calls in one response would do twice what the user's last words ask for once."""
    said = "\n".join(f"{each.prompt}\n{each.raw}" for each in conversation.users[-1:]).lower()
    is_plain = said.isascii() and not _SEVERAL.search(said) and not re.search(r"\b[2-9]\b| and ", said)
    return bool(said) and is_plain and _accumulates(tool, arguments)


def _done(context: Context) -> Evidence | None:
    """Find that a write with a further effect each time has succeeded, and that nobody has asked for another."""
    if not _accumulates(context.call.whole.tool, context.call.arguments) or not (earlier := _same_success(context)):
        return None
    later = context.conversation.exchanges[context.conversation.exchanges.index(earlier) + 1 :]
    if any(it.succeeded and it.tool != earlier.tool and WRITES.intersection(nouns_of(it.tool)[:1]) for it in later):
        return None  # another write may have undone it
    for speech in (each for each in context.speeches if each.turn >= earlier.turn):
        if speech.turn == earlier.turn and _SEVERAL.search(f"{speech.folded} {speech.shown_folded * speech.agrees}"):
            return None
        if speech.turn > earlier.turn and not (context.is_english and _asks_for_no_repeat(context, speech)):
            return None
    return Evidence(status=Status.DONE, why="this very call has already succeeded, and nobody has asked for another")


def _same_success(context: Context) -> Exchange | None:
    """A new idempotency key makes no new request, while the same one makes a second run harmless."""
    given = without_idempotency_key(context.call.arguments)
    succeeded = (each for each in context.earlier_calls if each.succeeded)
    earlier = next((each for each in succeeded if without_idempotency_key(each.arguments) == given), None)
    if not earlier or not given or earlier.note.settled or given != earlier.arguments == context.call.arguments:
        return None
    result = _EMPTY_FIELD.sub("", earlier.result[:300].lower())
    return earlier if _SUCCESS.search(result) and not _TROUBLE.search(result) else None


def _asks_for_no_repeat(context: Context, speech: Speech) -> bool:
    """It asks for nothing, or for another amount than this call's."""
    text, amounts = speech.text, {as_number(each.value) for each in context.leaves if each.shape == "number"}
    said = {each.values[0] for each in text.numbers if not each.weak}
    if said and len(amounts) == 1 and said.isdisjoint(amounts) and not _SEVERAL.search(speech.folded):
        return len(text.words) < 10 and not _names_a_value(context, speech.folded)
    if (speech.agrees and speech.question.endswith("?")) or len(text.matches(_REQUESTS)) > len(
        text.matches(_ONLY_CHECKS)
    ):
        return False
    told = (word for at, word in enumerate(text.words) if not text.asks(at) and not text.talked_about[at])
    return all(each in COMMON and each not in WRITES and each not in ("do", "same") for each in told)
