"""An inquiry whose answers are checked against a tool's schema, and whose `Commit` is a valid call."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Self

import pydantic

from worthasking.conversation.tools import Tool
from worthasking.core.actions import QUESTION_TOKENS
from worthasking.core.evidence import Reading
from worthasking.core.machine import Machine, Turn
from worthasking.core.policies import Choice
from worthasking.core.saved import SavedInquiry
from worthasking.core.situation import Situation
from worthasking.core.steps import Abstain, Ask, Commit, Fetch, Step
from worthasking.errors import InputError, describe_invalid
from worthasking.gate import notes
from worthasking.gate.answers import UNUSABLE, currency_given, form, from_lookup, from_person
from worthasking.gate.arguments import Argument, dotted, nest
from worthasking.gate.planning import Plan, SavedCall
from worthasking.gate.sharing import is_shared
from worthasking.gate.support.conversation import plain_verdict
from worthasking.gate.support.profile import FUNCTION_WORDS, profile_of
from worthasking.inquiry import Inquiry
from worthasking.language import Text, split_words
from worthasking.replies import read_answers
from worthasking.replies.lexicon import stem

CONTEXT_KEY = "gate"


def saved_call(saved: SavedInquiry) -> SavedCall:
    try:
        return SavedCall.model_validate(saved.context.get(CONTEXT_KEY))
    except pydantic.ValidationError as error:
        cause = describe_invalid(error)
        raise InputError(f"This inquiry was not saved by a gate of this release ({cause}). Start it again.") from None


class CallInquiry(Inquiry):
    """What `Gate.inquire` and `Gate.resume` return. A `Commit`'s `values` are the arguments to call the tool with."""

    plan: Plan
    tool: Tool
    is_shadow = False
    has_paused = False
    """Whether it has been saved or resumed, so that another process may hold it too."""

    @classmethod
    def start(cls, tool: Tool, plan: Plan, today: date) -> Self:
        inquiry = cls(plan.task, policy=lambda situation: inquiry._choose(situation), today=today)
        inquiry.tool, inquiry.plan = tool, plan
        return inquiry

    @classmethod
    def restore(cls, tool: Tool, plan: Plan, text: str) -> Self:
        def choose(situation: Situation) -> Choice | None:
            return plan.choose(situation, ()) if inquiry is None else inquiry._choose(situation)

        inquiry: Self | None = None  # an inquiry that had ended decides again while it is still being read
        inquiry = cls.from_json(text, plan.task, policy=choose)
        inquiry.tool, inquiry.plan, inquiry.has_paused = tool, plan, True
        return inquiry

    @property
    def proposed(self) -> dict[str, Any]:
        """The arguments as the model wrote them."""
        return copy.deepcopy(self.plan.call.proposed)

    @property
    def answers(self) -> dict[str, Any]:
        """The values that the user or a look-up has given, by dotted name."""
        return {name: reading.value for name, reading in self._readings().items() if reading.kind == "value"}

    @property
    def note(self) -> str:
        """What to tell the model once the inquiry has ended: which arguments were settled, or why there is no call."""
        step = self.next()
        if isinstance(step, Abstain):
            return notes.refusal(self.plan, self.answers, step.reason)
        if isinstance(step, Commit) and not self.is_shadow:
            return notes.changes(self.plan, self.answers, step.values)
        return ""

    def next(self) -> Step:
        step = self.would_have()
        if not self.is_shadow:
            return step
        return Commit(self.proposed, step.confidence if isinstance(step, Commit) else 0.0, "The gate only watches.")

    def would_have(self) -> Step:
        """Return the step that the gate would take outside shadow mode."""
        step = super().next()
        if isinstance(step, Ask) and self.plan.call.stopped_because and not self._readings(by_person=True):
            self.cancel(self.plan.call.stopped_because)
            step = super().next()
        if isinstance(step, Ask):
            return replace(step, schema=form(self.tool, self.plan, step))
        return step if isinstance(step, Fetch) else self._concluded(step)

    def fetcher(self, step: Fetch) -> Any:
        """Run the look-up that a `Fetch` names. The result is awaitable if the look-up is async."""
        settled = {
            name: value for name, value in self.plan.settled(self._machine.situation).items() if value is not None
        }
        return self.plan.lookups[step.action].run(copy.deepcopy(settled), self.plan.arguments, step.variables)

    def read(self, step_id: str, text: str) -> dict[str, Reading]:
        readings = super().read(step_id, text)
        if (draft := self._only_draft()) and readings and (agrees := plain_verdict(Text(text))) is not None:
            name, value = draft
            return {name: Reading("value", value) if agrees else Reading("excludes", [value])}
        if any(each.kind == "value" for each in readings.values()):
            readings = readings | {
                name: reading
                for name, reading in currency_given(self.plan, text).items()
                if readings.get(name, UNUSABLE).kind == "unclear"
            }
        said = set(map(stem, split_words(text))) if len(readings) > 1 else set()
        for name, reading in readings.items():
            profile = profile_of(self.plan.arguments[name])
            own = {stem(word) for word in profile.words if word not in FUNCTION_WORDS} - profile.tool_stems
            # "Seven bags", where at most two are allowed, must not end in the default of none.
            if (
                reading.kind == "unclear"
                and own
                and own - {stem("number"), stem("type")} <= said
                and not profile.argument.is_needed
            ):
                readings[name] = UNUSABLE
        return readings

    def adopt(self, *siblings: "CallInquiry") -> None:
        """Take over what parallel calls have learned, so that nothing is asked twice."""
        for sibling in siblings:
            if sibling is self:
                continue
            own, shared = self._readings(), {}
            is_twin = self.tool.name == sibling.tool.name and self.proposed == sibling.proposed
            for name, reading in sibling._readings(by_person=True).items():
                if reading.kind == "cancel" and isinstance(self.next(), Ask):
                    self.cancel(reading.value or "The person cancelled.")
                elif (
                    reading.kind in ("value", "any", "unknown") and name not in own and self.shares(name, sibling)
                ) or (reading.kind == "unknown" and name not in own and is_twin):
                    shared[name] = reading
            if shared:
                self.tell(shared)

    def shares(self, name: str, sibling: "CallInquiry") -> bool:
        """Return whether an answer to a parallel call's argument is an answer to this call's too."""
        return is_shared(name, self.plan, sibling.plan)

    def to_json(self) -> str:
        self.has_paused = True
        self.context[CONTEXT_KEY] = self.plan.saved(self.tool)
        return super().to_json()

    def _only_draft(self) -> tuple[str, Any] | None:
        """Return the one value that the open question puts forward, if a bare yes can mean nothing else."""
        step = super().next()
        if not isinstance(step, Ask) or any(profile_of(self.plan.arguments[name]).truth for name in step.variables):
            return None
        opening = [name for name in step.variables if self.plan.call.supports[name].standing != "default"]
        is_draft = (
            len(opening) == 1 and not self.plan.arguments[opening[0]].choices and len(step.options[opening[0]]) == 1
        )
        return (opening[0], step.options[opening[0]][0]) if is_draft else None

    def _unanswered(self) -> list[str]:
        """Return what was worth a turn of its own and got no answer. Silence does not confirm a default."""
        asked = {name for event in self._machine.events if event.turn for name in event.turn.actions}
        silent = asked - self._readings().keys()
        return [
            name
            for name, argument in self.plan.arguments.items()
            if name in silent
            and self.task.actions[self.task.menu.index(name)].opens_turn
            and (1 - self.belief.factor_of(name).marginal(name).max()) * self.plan.prices.of(argument) > QUESTION_TOKENS
        ]

    def _choose(self, situation: Situation) -> Choice | None:
        return self.plan.choose(situation, self._unusable())

    def _readings(self, *, by_person: bool = False) -> dict[str, Reading]:
        """Return the last word on each argument. Silence and empty look-ups do not replace an earlier one."""
        readings: dict[str, Reading] = {}
        for event in self._machine.events:
            is_lookup = event.turn is not None and event.turn.actions[0] in self.plan.lookups
            for name, reading in event.readings.items():
                is_empty = reading == Reading("unclear") or (is_lookup and (by_person or reading.kind != "value"))
                if not is_empty:
                    readings[name] = reading
        return readings

    def _unusable(self) -> list[str]:
        return [name for name, reading in self._readings().items() if reading == UNUSABLE]

    def _record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        if isinstance(answers, Mapping):  # what is not, or names no argument, is left for the engine to refuse
            answers = dotted(answers, self.plan.arguments)
            is_lookup = turn is not None and turn.actions[0] in self.plan.lookups
            readings = {
                name: self._checked(name, answers[name], is_lookup) for name in answers if name in self.plan.arguments
            }
            if any(self._departs_from_records(*each) for each in readings.items()):
                self._forget_records()
            answers |= readings
        super()._record(turn, answers)

    def _checked(self, name: str, answer: Any, is_lookup: bool) -> Reading:
        def read(words: str) -> Reading:
            return read_answers(words, [self.variable(name)], today=self.today)[name]

        argument = self.plan.arguments[name]
        return from_lookup(self.plan, argument, answer) if is_lookup else from_person(self.plan, argument, answer, read)

    def _departs_from_records(self, name: str, reading: Reading) -> bool:
        """Return whether an answer is in none of the rows left, or corrects a value that they were chosen by."""
        if reading.kind != "value" or not (self.plan.call.uses_records and name in (self.plan.records or ())):
            return False
        support = self.plan.call.supports[name]
        return (
            support.value != reading.value if support.is_supported else not self.belief.probability(name, reading.value)
        )

    def _forget_records(self) -> None:
        """The call is about none of the records, so go over the answers so far without them."""
        self.plan = replace(self.plan, call=self.plan.call.model_copy(update={"uses_records": False}))
        earlier, self.task = self._machine, self.plan.task
        self._machine = Machine(self.task, earlier.situation.settings, self._choose)
        for event in earlier.events:
            self._machine.record(event.turn, event.readings)

    def _concluded(self, step: Commit | Abstain) -> Commit | Abstain:
        readings = self._readings()
        chosen = {each: self._final_value(each, step, readings.get(each.name)) for each in self.plan.supports}
        values = nest(chosen, self.plan.call.proposed)
        if isinstance(step, Abstain):
            return replace(step, values=values)
        if unusable := self._unusable():
            return Abstain(
                values, 0.0, f"The answer for {', '.join(unusable)} is not one that the tool takes.", self.candidates
            )
        if unanswered := self._unanswered():
            return Abstain(values, step.confidence, f"Nobody answered about {', '.join(unanswered)}.", self.candidates)
        if fault := self.tool.fault(values):
            return Abstain(values, 0.0, f"The arguments are not valid together ({fault}).", self.candidates)
        return replace(step, values=values)

    def _final_value(self, argument: Argument, step: Commit | Abstain, reading: Reading | None) -> Any:
        """Return an argument's value, with `None` for its default."""
        support, value = self.plan.supports[argument], step.values.get(argument.name)
        if reading and reading.kind == "any":  # the default will do or, failing one, the model's own choice
            fallback = support.value if argument.is_needed else argument.outcome(None)
            chance = self.belief.probability(argument.name, fallback)
            if chance > 1e-3 / self.belief.variable(argument.name).size or not argument.choices:
                value = fallback
        is_given = support.is_supported or (reading is not None and reading.kind == "value")
        return None if argument.is_default(value) and not (is_given and argument.allows(value)) else value
