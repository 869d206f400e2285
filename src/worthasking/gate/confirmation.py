"""The last stage of a call under rules. They judge the values that it would run with, however it came by them."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from worthasking.check import Context
from worthasking.check.context import ASKS_FOR_A_YES, Speech
from worthasking.check.findings import Evidence, Finding, Status
from worthasking.conversation.calls import parse_arguments
from worthasking.conversation.masking import HIDDEN, mask_text
from worthasking.conversation.search import cell_key, find_whole
from worthasking.core.evidence import Reading
from worthasking.core.steps import Abstain, Ask, Commit, Step
from worthasking.gate import wording
from worthasking.gate.config import Ending
from worthasking.gate.inquiry import CallInquiry
from worthasking.gate.rules import scalars
from worthasking.gate.saved import without_its_secrets
from worthasking.language import Text, name_words, read_agreement, stem, word_set
from worthasking.language.agreement import is_foreign_yes

CONFIRM = "confirm"

_ONLY_AGREES = word_set(
    """yes yeah yep yup y sure ok okay fine good great perfect correct right alright absolutely definitely certainly
    please thanks thank you i i'd id we would like want to do does it its that thats this these is are all the so and
    with me go ahead proceed confirm confirmed agree agreed approve approved sounds looks of course lets now details
    shall should can may if reply no continue for on my"""
)
_ADVICE = {
    Status.REFUSED: "The user's agreement does not change this.",
    Status.LOST: "Make the call again.",
    Status.FORBIDDEN: "Go by what they said, and do not repeat the call.",
    Status.UNCONFIRMED: "Say in the user's language what it does, and show each value exactly as the call has it, "
    "a switch as `name: true`. End by asking whether to go ahead. After a plain yes, make the same call again.",
}
_DECLINED = Evidence(status=Status.FORBIDDEN, why="The user was asked to confirm this call, and did not.")
_CONFIRMED = Evidence(status=Status.CONFIRMED, why="The user saw these values, and agreed.")


class RuledInquiry(CallInquiry):
    """It may end in one more question than the engine asks: whether to go ahead."""

    _ruled_on: Commit | None = None

    @property
    def findings(self) -> list[Finding]:
        self.would_have()
        return super().findings + ([ruling] if (ruling := self.plan.call.ruling) else [])

    def would_have(self) -> Step:
        step, call = super().would_have(), self.plan.call
        if not isinstance(step, Commit):
            return step
        if step is not self._ruled_on:
            self._rule(step.values)
            self._ruled_on = step
        if not call.ruling or not call.ruling.holds:
            return step
        if call.ruling.status is Status.UNCONFIRMED and call.may_ask:
            shown = dict(without_its_secrets(step.values, self.tool.schema))
            return wording.confirmation(self.plan.config, f"{CONFIRM}:{call.ruled}", shown, call.ruling.quote)
        self._end_with(Abstain(step.values, 0.0, f"{call.ruling.why} {_ADVICE[call.ruling.status]}", {}))
        self.held_as = Ending.REFUSED if call.ruling.status is Status.REFUSED else Ending.RETURNED
        return super().would_have()

    def read(self, step_id: str, text: str) -> dict[str, Reading]:
        if not step_id.startswith(f"{CONFIRM}:"):
            return super().read(step_id, text)
        return {CONFIRM: Reading("value", _is_a_plain_yes(Text(text), self.tool.name))}

    def reply(self, step_id: str, text: str, readings: Mapping[str, Reading] | None = None) -> dict[str, Reading]:
        if not step_id.startswith(f"{CONFIRM}:"):
            return super().reply(step_id, text, readings)
        if self._awaits(step_id) and not _is_a_plain_yes(Text(text), self.tool.name):
            self.plan.call.replies.append(text)
        self.observe(step_id, {CONFIRM: text})
        return self.read(step_id, text)

    def observe(self, step_id: str, answers: Mapping[str, Any]) -> None:
        if not step_id.startswith(f"{CONFIRM}:"):
            super().observe(step_id, answers)
        elif self._awaits(step_id):
            answer = answers.get(CONFIRM)
            agrees = answer is True or (isinstance(answer, str) and _is_a_plain_yes(Text(answer), self.tool.name))
            self.plan.call.ruling = self._finding(_CONFIRMED if agrees else _DECLINED)

    def cancel(self, reason: str = "The person cancelled.") -> None:
        if self._awaits(step_id := f"{CONFIRM}:{self.plan.call.ruled}"):
            self.observe(step_id, {})
        else:
            super().cancel(reason)

    def amend(self, arguments: Mapping[str, Any]) -> None:
        super().amend(arguments)
        self.plan.call.ruled = ""  # the digest would not show a changed secret

    def to_json(self) -> str:
        self.would_have()  # the rules judge while they still have the conversation
        return super().to_json()

    def _awaits(self, step_id: str) -> bool:
        """The id holds a digest of the values, so an answer about others lands nowhere."""
        return isinstance(step := self.would_have(), Ask) and step.id == step_id

    def _rule(self, values: dict[str, Any]) -> None:
        """A refusal comes first. What was settled before a pause stands only for the same values."""
        call, rules, has_conversation = self.plan.call, self.plan.config.rules, self.plan.conversation is not None
        shown = without_its_secrets(values, self.tool.schema)
        only_reads = self.plan.config.for_call(values).only_reads
        seen = Context(replace(self.seen.call, arguments=values, only_reads=only_reads), self.seen.conversation)
        found = {each.status: each for each in rules.verdict(seen, values, has_conversation=has_conversation)}
        digest = hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:32]
        earlier = call.ruling if call.ruled == digest else None
        if call.ruled == digest and call.rule_names == rules.names:
            found.pop(Status.LOST, None)
        ruling: Evidence | None = found.get(Status.REFUSED) or found.get(Status.LOST) or earlier
        if not ruling and (wanted := found.get(Status.UNCONFIRMED)):
            why = f"The user must confirm this call. {wanted.why}".strip()
            has_agreed = _has_agreed(seen, shown, call.proposed)
            ruling = _CONFIRMED if has_agreed else replace(wanted, why=why, quote=wanted.why)
        call.ruling, call.ruled, call.rule_names = self._finding(ruling) if ruling else None, digest, rules.names

    def _finding(self, found: Evidence) -> Finding:
        secrets, holds = [*self.secrets, *self.seen.conversation.secrets()], found.fault is not None
        why, quote = mask_text(found.why, secrets), mask_text(found.quote, secrets)
        return Finding(status=found.status, why=why, quote=quote, chance=float(holds), holds=holds)


def _has_agreed(context: Context, values: Mapping[str, Any], proposed: Mapping[str, Any]) -> bool:
    """Return whether the user's last message is a yes to these very values, which no other call has used.

    A message may show more than one call's values, or be in a language that is not read. It is then tied to this call
    only by a hold of it just before.
    """
    whole, conversation = context.call.whole, context.conversation
    speech, keys = next(iter(context.speeches), None), _keys(values)
    if not speech or not speech.agrees or not _is_a_plain_yes(speech.text, f"{whole.tool.name} {' '.join(keys)}"):
        return False
    chosen = {name: value for name, value in values.items() if not whole.field(name).is_default(value)}
    if not all(_shows(speech, name, value) for name, value in scalars(chosen)):
        return False
    was_held = proposed in (it.arguments for it in context.earlier_calls if it.note.held and it.turn == speech.turn - 1)
    ran = [it.arguments for it in context.earlier_calls if it.turn >= speech.turn and not it.note.held]
    waiting = [parse_arguments(it.text) or {} for it in conversation.open_calls if it.tool == whole.tool.name]
    rivals = [*ran, *waiting]
    if proposed in waiting or values in waiting:
        rivals.remove(proposed if proposed in waiting else values)
    if any(not was_held or keys <= _keys(each) or _keys(each) <= keys for each in rivals):
        return False
    if not speech.shown.is_english:
        return was_held
    question = Text(speech.question)
    is_general = bool(ASKS_FOR_A_YES.search(speech.question)) and _ONLY_AGREES.issuperset(question.words)
    numbers = set(re.findall(r"\d+", _plain(speech.shown_folded))) - set(re.findall(r"\d+", " ".join(keys)))
    is_only_this = not context.verb_stems.isdisjoint(speech.shown.stems) and not numbers
    return (is_general or not context.verb_stems.isdisjoint(question.stems)) and (was_held or is_only_this)


def _is_a_plain_yes(reply: Text, about: str) -> bool:
    """A yes that goes on, as "yes, half of it" does, may be a yes to something else."""
    own = {*map(stem, Text(about).words), *map(stem, name_words(about))}
    is_plain = all(word in _ONLY_AGREES or stem(word) in own for word in reply.words)
    return read_agreement(reply) is True and (is_plain or is_foreign_yes(reply))


def _keys(values: Mapping[str, Any]) -> set[str]:
    return {cell_key(value) for _, value in scalars(values)}


def _shows(speech: Speech, name: str, value: Any) -> bool:
    text = f"{name.rpartition('.')[2]}: {json.dumps(value)}" if isinstance(value, bool) else cell_key(value)
    return value == HIDDEN or find_whole(_plain(speech.shown_folded), _plain(text.lower())) >= 0


def _plain(text: str) -> str:
    """Return text without Markdown's marks, and with "1,200.50" as "1200.5"."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|[*`#]", "", " ".join(text.replace("_", " ").split()))
    return re.sub(r"(?<=\d)\.00?\b|(?<=\d\.\d)0\b", "", re.sub(r"(?<=\d),(?=\d\d?\b)", ".", text))
