"""The verdict on each argument of a proposed call."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from worthasking.core.variables import value_key
from worthasking.gate.arguments import Argument
from worthasking.gate.support.binding import Binder
from worthasking.gate.support.claims import Claim, claims_of, is_same
from worthasking.gate.support.conversation import Passage
from worthasking.gate.support.hearing import MOST_HEARD, Listener
from worthasking.gate.support.objections import Objector
from worthasking.gate.support.profile import FUNCTION_WORDS, Profile, profile_of
from worthasking.gate.support.spans import Span, words_after
from worthasking.replies.lexicon import stem

Standing = Literal["stated", "implied", "default", "doubted", "missing"]

_MOST_OFFERED = 5
_INDIFFERENT = re.compile(r"(?:doesnt|dont|does not|do not) (?:matter|care|mind)|no preference|not important")
_SOURCE = {"user": "the user said", "system": "the system prompt says", "tool": "a tool returned"}


@dataclass(frozen=True)
class Support:
    """What the conversation says about one argument.

    | standing | `value` |
    | --- | --- |
    | stated | was said or returned in so many words |
    | implied | was said in other words: an abbreviation, a label, a synonym, or words put together |
    | default | is `None`, for the tool's default, and nobody has spoken against that |
    | doubted | is a guess, or the conversation speaks against it |
    | missing | is `None`, and the tool cannot do without one |

    note: why, with the words quoted.
    offered: other values that the user mentioned and may have meant for it.
    excluded: values that the user turned down.
    """

    standing: Standing
    value: Any
    note: str
    offered: tuple[Any, ...] = ()
    excluded: tuple[Any, ...] = ()

    @property
    def is_supported(self) -> bool:
        return self.standing in ("stated", "implied")


def assess(proposed: Mapping[Argument, Any], passages: Sequence[Passage]) -> dict[Argument, Support]:
    """Judge each proposed value. `None` stands for one that was left out."""
    claims = {
        argument: [] if value is None else list(claims_of(argument, argument, value, passages))
        for argument, value in proposed.items()
    }
    judge = _Judge(proposed, [claim for group in claims.values() for claim in group], passages)
    return {argument: judge.verdict(argument, value, claims[argument]) for argument, value in proposed.items()}


class _Judge:
    def __init__(self, proposed: Mapping[Argument, Any], claims: list[Claim], passages: Sequence[Passage]) -> None:
        profiles = [profile_of(argument) for argument in proposed]
        binder = Binder(profiles, claims)
        binder.bind()
        self._listener = Listener(binder, profiles, passages)
        self._objector = Objector(self._listener)

    def verdict(self, argument: Argument, value: Any, claims: list[Claim]) -> Support:
        profile = profile_of(argument)
        if len(argument.choices) == 1 and (argument.is_needed or value is not None):
            return Support("stated", argument.choices[0], "the schema allows nothing else")
        # "A room" agrees with a default of one room, but is too little to rule out asking.
        is_faint = argument.is_default(value) and any(span.needs_cue for claim in claims for span in claim.spans)
        if value is not None and all(claim.spans for claim in claims) and not is_faint:
            if objection := next(filter(None, map(self._objector.objection_to, claims)), None):
                offered = (objection.better,) if objection.better is not None and len(claims) == 1 else ()
                return Support("doubted", value, objection.note, offered)
            spans = [claim.spans[-1] for claim in claims]
            standing: Standing = "stated" if all(span.exact for span in spans) else "implied"
            return Support(standing, value, _quoted(spans) or "it holds only defaults")
        found = self._listener.heard(profile, profile.kind, self._listener.said)
        heard = [each for each in found if each.value is not None][-MOST_HEARD:]
        wanted = [each for each in heard if not each.span.is_negated or profile.kind == "flag"]
        refused = [each for each in heard if each.span.is_negated and profile.kind != "flag"]
        offered = _distinct([each.value for each in sorted(wanted, key=lambda each: each.is_firm)[::-1]])
        excluded = _distinct([each.value for each in refused if each.value not in offered])
        firm = [each for each in wanted if each.is_firm]
        if value is None and argument.is_needed:
            if firm and len(offered) == 1 and firm[-1].span.exact:
                return Support("implied", offered[0], f"the model left it out, but {_quoted([firm[-1].span])}")
            return Support("missing", None, "the model gave no value", offered[:_MOST_OFFERED], excluded)
        support = Support("doubted", value, "", offered[:_MOST_OFFERED], excluded)
        is_default = argument.is_default(value)
        if value not in excluded and (is_default or argument.choices) and (shrug := self._shrug(profile)):
            return Support("implied", value, _quoted([shrug]))
        if not is_default:
            doubt = next((claim.doubt for claim in claims if claim.doubt), "nothing in the conversation says so")
            return replace(support, note=f"the model proposed it, but {doubt}")
        against = [each for each in firm if not is_same(each.value, argument.default)]
        against += [each for each in refused if is_same(each.value, argument.default)]
        if against:
            return replace(support, value=None, note=f"the default is in doubt: {_quoted([against[-1].span])}")
        return Support("default", None, "nobody mentioned it, so the default stands", excluded=excluded)

    def _shrug(self, profile: Profile) -> Span | None:
        """Return where the user said that any value will do: "any airline", "price doesn't matter"."""
        own = {root for root, weight in profile.cues.items() if weight >= 0.7 and root not in FUNCTION_WORDS}
        for passage in reversed(self._listener.said):
            text = passage.text
            for word in ("any", "whichever", "whatever", "either"):
                for index in text.positions.get(word, ()):
                    span = Span(passage, index, index + 1)
                    is_question = text.at(index - 1) in ("there", "have", "know", "of")
                    if not is_question and not span.is_negated and not own.isdisjoint(map(stem, words_after(span)[:1])):
                        return span
            for word in ("matter", "care", "mind", "preference", "important"):
                for index in text.positions.get(word, ()):
                    phrase = text.words[max(index - 4, 0) : index + 4]
                    if _INDIFFERENT.search(" ".join(phrase)) and not own.isdisjoint(map(stem, phrase)):
                        return Span(passage, max(index - 1, 0), index + 1)
        return None


def _quoted(spans: Sequence[Span]) -> str:
    quotes = (
        f'{"the user agreed to" if span.passage.verdict else _SOURCE[span.passage.speaker]} "{span.quote()}"'
        for span in spans[:3]
    )
    return "; ".join(dict.fromkeys(quotes))


def _distinct(values: list[Any]) -> tuple[Any, ...]:
    return tuple({value_key(value): value for value in values}.values())
