"""Signs, in the words right beside a span, that it is not the value it looks like."""

import re
from typing import Any

from worthasking.gate.support import codes
from worthasking.gate.support.claims import Claim
from worthasking.gate.support.profile import DESTROYS, FUNCTION_WORDS, KEEPS, Profile
from worthasking.gate.support.spans import Span, words_after, words_before
from worthasking.language import split_words, word_set
from worthasking.replies.lexicon import stem

_MOST_SCREENED = 200
_ID_LABELS = word_set("id number no code")
_LABELS_OF_IDS = word_set("id number code ending order account invoice ticket card")
_NAMES_ANY_ID = frozenset(
    map(stem, word_set("confirmation reference unique result data item record row hit match entry use using with"))
)
_INTRODUCES_EXAMPLE = re.compile(r"\b(?:e g|eg|such as|like|format|examples?)$")


def still_standing(claim: Claim) -> list[Span]:
    """Drop the spans that only repeat the model or give an example, and those turned down then or later."""
    standing: list[Span] = []
    refused_in = None
    for span in sorted(claim.spans, key=lambda span: span.order)[-_MOST_SCREENED:]:
        passage, text = span.passage, span.passage.text
        if passage.verdict is False and claim.kind != "flag":
            continue
        if _is_turned_down(claim, span):
            standing = [each for each in standing if each.passage is passage]
            claim.doubt, refused_in = f'it was turned down: "{span.quote()}"', span
        elif passage.call and passage.call_text.find(text.words[span.first : span.stop]):
            claim.doubt = claim.doubt or "a tool only repeated it from the model's own call"
        elif passage.speaker == "system" and _INTRODUCES_EXAMPLE.search(
            " ".join(text.words[max(span.first - 2, 0) : span.first])
        ):
            claim.doubt = claim.doubt or "the system prompt gives it only as an example"
        elif refused_in is None or passage.speaker == "user":
            standing.append(span)
    return standing


def _is_turned_down(claim: Claim, span: Span) -> bool:
    profile = claim.profile
    if claim.kind == "flag" or profile.takes_refusals or span.passage.speaker == "tool":
        return False
    if profile.is_prose:  # "don't drop table users"
        return span.exact and span.is_negated and not {"dont", "not", "never"}.isdisjoint(words_before(span)[:2])
    if claim.kind != "text" and not profile.is_id:
        return span.is_negated
    kept = [span.first - back for back, word in enumerate(words_before(span)[:3], 1) if word in KEEPS]
    if kept and not DESTROYS.isdisjoint(profile.tool_words):  # "keep order 12", to a tool that cancels
        return not span.passage.text.negated[kept[0]]
    return span.is_refused


def is_measure(profile: Profile, span: Span) -> bool:
    """Return whether a number is a price or a count, and so no id."""
    following = words_after(span)[:1]
    is_counting = bool(following) and following[0].endswith("s") and len(span.passage.text.words[span.first]) < 3
    return span.unit not in ("", "ordinal") or (is_counting and stem(following[0]) not in profile.cues)


def is_time_or_id(profile: Profile, span: Span) -> bool:
    """Return whether a number with no cue is rather a time ("at 7") or an id ("order 4421", "ending in 4421")."""
    text = span.passage.text
    if text.before(span.first) == "at" and any(each.first <= span.first < each.stop for each in text.times[:200]):
        return not words_after(span)
    label = next((word for word in words_before(span)[:2] if word not in ("is", "in", "with")), "")
    is_id = label in _LABELS_OF_IDS or text.gaps[span.first].endswith("#")
    return (
        is_id
        and (profile.counts_things or profile.is_plain_quantity or bool(profile.unit) or "price" in profile.words)
        and len(text.words[span.first]) > 3
    )


def is_another_id(profile: Profile, span: Span) -> bool:
    """Return whether a span is labelled as the id of another kind of thing, as in "my customer number is 5512"."""
    before = [word for word in words_before(span) if word not in ("is", "was")]
    if len(before) < 2 or before[0] not in _ID_LABELS or before[1] in FUNCTION_WORDS:
        return False
    root = stem(before[1])
    return root not in profile.cues and root not in profile.tool_stems and root not in _NAMES_ANY_ID


def resemblance(profile: Profile, value: Any) -> float:
    """Return how much a text looks like what an argument takes, going by its name and examples."""
    if not isinstance(value, str):
        return 0.0
    score = 0.0
    if profile.examples:
        score += 0.5 * (value in profile.examples) + 0.3 * (_shape(value) in map(_shape, profile.examples))
    last = profile.words[-1] if profile.words else ""
    if last in ("email", "url"):
        score += 1.0 if ("@" if last == "email" else "/") in value else -1.0
    elif last in ("country", "state"):
        score += 0.5 * (codes.is_country if last == "country" else codes.is_region)(split_words(value))
    elif profile.is_id or last == "id":
        score += 0.3 * any(character.isdigit() for character in value) - 0.3 * (" " in value)
    return score


def _shape(value: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"(?!\b[A-Z]{2,3}\b)\b[^\W\d]+(?: [^\W\d]+)*", "a", value[:80]))
