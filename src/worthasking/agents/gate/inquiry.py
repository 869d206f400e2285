"""An inquiry whose answers are checked against a tool's schema, and whose `Commit` is a valid call."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Self

import pydantic

from worthasking.agents.gate import notes
from worthasking.agents.gate.planning import Plan, SavedCall
from worthasking.core.actions import QUESTION_TOKENS
from worthasking.core.evidence import Reading
from worthasking.core.machine import Machine, Turn
from worthasking.core.policies import Choice
from worthasking.core.saved import SavedInquiry
from worthasking.core.situation import Situation
from worthasking.core.steps import Abstain, Ask, Commit, Fetch, Step
from worthasking.errors import InputError, describe_invalid
from worthasking.inquiry import Inquiry
from worthasking.replies import read_answers
from worthasking.replies.text import Text, split_words, word_set
from worthasking.sources.support.conversation import plain_verdict
from worthasking.sources.support.profile import FUNCTION_WORDS, profile_of, stem
from worthasking.sources.tools.arguments import Argument, Unfit, nest, plain
from worthasking.sources.tools.schema import Tool

CONTEXT_KEY = "gate"

_UNUSABLE = Reading("unclear", "The answer is not one that the tool takes.")
_LONGEST_FIELD_CHARACTERS = 200
_VAGUE_NAMES = word_set("id name type value amount date time query text title number key path status")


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
        if isinstance(step, Ask) and self.plan.call.stopped_because and not self._readings(from_person=True):
            self.cancel(self.plan.call.stopped_because)
            step = super().next()
        if isinstance(step, Ask):
            return replace(step, schema=self._form(step))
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
        said = set(map(stem, split_words(text))) if len(readings) > 1 else set()
        for name, reading in readings.items():
            profile = profile_of(self.plan.arguments[name])
            own = {stem(word) for word in profile.words if word not in FUNCTION_WORDS} - profile.tool_stems
            # "Seven bags", where at most two are allowed, must not end in the default of none.
            if reading.kind == "unclear" and own and own - {"numb", "type"} <= said and not profile.argument.is_needed:
                readings[name] = _UNUSABLE
        return readings

    def adopt(self, *siblings: "CallInquiry") -> None:
        """Take over what parallel calls have learned, so that nothing is asked twice.

        An answer carries over to an argument of the same name and meaning, for which the model proposed the same.
        """
        for sibling in siblings:
            if sibling is self:
                continue
            own, shared = self._readings(), {}
            for name, reading in sibling._readings(from_person=True).items():
                if reading.kind == "cancel" and isinstance(self.next(), Ask):
                    self.cancel(reading.value or "The person cancelled.")
                elif reading.kind in ("value", "any", "unknown") and name not in own and self._is_shared(name, sibling):
                    shared[name] = reading
            if shared:
                self.tell(shared)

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

    def _is_shared(self, name: str, sibling: "CallInquiry") -> bool:
        if name not in self.plan.arguments:
            return False
        mine, theirs = self.plan.arguments[name], sibling.plan.arguments[name]
        support = self.plan.supports[mine]
        is_alike = self.tool.name == sibling.tool.name or (
            mine.schema == theirs.schema and (name not in _VAGUE_NAMES or bool(mine.description))
        )
        return is_alike and not support.is_supported and support.value == sibling.plan.supports[theirs].value

    def _choose(self, situation: Situation) -> Choice | None:
        return self.plan.choose(situation, self._unusable())

    def _readings(self, *, from_person: bool = False) -> dict[str, Reading]:
        """Return the last word on each argument. Silence and empty look-ups do not replace an earlier one."""
        readings: dict[str, Reading] = {}
        for event in self._machine.events:
            is_lookup = event.turn is not None and event.turn.actions[0] in self.plan.lookups
            for name, reading in event.readings.items():
                is_empty = reading == Reading("unclear") or (is_lookup and (from_person or reading.kind != "value"))
                if not is_empty:
                    readings[name] = reading
        return readings

    def _unusable(self) -> list[str]:
        return [name for name, reading in self._readings().items() if reading == _UNUSABLE]

    def _record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        if isinstance(answers, Mapping):
            is_lookup = turn is not None and turn.actions[0] in self.plan.lookups
            answers = {name: self._checked(name, answer, is_lookup) for name, answer in self._dotted(answers).items()}
            if self.plan.call.uses_records and any(self._is_in_no_record(*each) for each in answers.items()):
                self._forget_records()
        super()._record(turn, answers)

    def _dotted(self, answers: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """Let `{"address": {"city": ...}}` answer `address.city`."""
        flat: dict[str, Any] = {}
        for key, answer in answers.items():
            name = f"{prefix}{key}"
            is_object = isinstance(answer, Mapping) and any(each.startswith(f"{name}.") for each in self.plan.arguments)
            flat |= self._dotted(answer, f"{name}.") if is_object else {name: answer}
        return flat

    def _checked(self, name: str, answer: Any, is_lookup: bool) -> Any:
        if name not in self.plan.arguments:
            return answer  # the engine names the fault
        argument = self.plan.arguments[name]
        reading = answer if isinstance(answer, Reading) else Reading("value", plain(answer))
        is_blank = reading.value in (None, []) or (isinstance(reading.value, str) and not reading.value.strip())
        if reading.kind == "value" and is_blank and (is_lookup or reading.value != []):
            reading = Reading("unknown")
        if reading.kind == "value":
            try:
                value = plain(reading.value)
                value = argument.outcome(value if argument.is_default(value) else argument.fit(value))
            except Unfit:
                return Reading("unknown") if is_lookup else self._typed_into_form(name, answer)
            return Reading("value", self.plan.records.spelling(name, value) if self.plan.records else value)
        if is_lookup or reading.kind not in ("any", "unknown"):
            return reading
        if not argument.is_needed:
            return Reading("any")
        if reading.kind == "any" and not argument.choices:
            # The user may leave a day or the wording to the model, but not whose order it is or how much to pay.
            profile, guess = profile_of(argument), self.plan.supports[argument].value
            is_free = guess is not None and (profile.is_prose or profile.kind in ("date", "time"))
            return Reading("value", guess) if is_free else Reading("unknown")
        return reading

    def _typed_into_form(self, name: str, answer: Any) -> Any:
        """Read a field that holds words, such as "tomorrow" or "don't care", where a value was expected."""
        if not isinstance(answer, str) or len(answer) > _LONGEST_FIELD_CHARACTERS:
            return _UNUSABLE
        reading = read_answers(answer, [self.variable(name)], today=self.today)[name]
        return _UNUSABLE if reading.kind == "unclear" else self._checked(name, reading, is_lookup=False)

    def _is_in_no_record(self, name: str, reading: Any) -> bool:
        if name not in self.plan.arguments or reading.kind != "value":
            return False
        hypotheses = self.task.prior.factor_of(name).hypotheses
        is_from_records = len(hypotheses.variables) > 1 or hypotheses.variables[name].schema.get("writeOnly")
        is_possible = self.belief.probability(name, reading.value) > 0
        return not is_possible and bool(
            is_from_records
            or self.task.prior.probability(name, reading.value) == 0 < len(self.plan.arguments[name].choices)
        )

    def _forget_records(self) -> None:
        """The call is about none of the records, so go over the answers so far without them."""
        self.plan = replace(self.plan, call=self.plan.call.model_copy(update={"uses_records": False}))
        earlier, self.task = self._machine, self.plan.task
        self._machine = Machine(self.task, earlier.situation.settings, self._choose)
        for event in earlier.events:
            self._machine.record(event.turn, event.readings)

    def _form(self, step: Ask) -> dict[str, Any]:
        fields = {}
        for name, field in step.schema["properties"].items():
            argument = self.plan.arguments[name]
            default = (
                {"default": argument.default}
                if argument.default is not None and argument.allows(argument.default)
                else {}
            )
            fields[name] = {key: each for key, each in field.items() if key not in ("writeOnly", "description")}
            fields[name] |= default | ({"description": argument.description} if argument.description else {})
        form = {
            "type": "object",
            "properties": fields,
            "required": [name for name in fields if name in self.task.required],
        }
        definitions = {key: self.tool.schema[key] for key in ("$defs", "definitions") if key in self.tool.schema}
        return form | definitions if definitions and "$ref" in str(fields) else form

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
