"""One call on its way through the gate: an inquiry whose `Commit` holds the arguments to run the tool with."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, Self

from worthasking.callbacks import then
from worthasking.check import Context
from worthasking.check.arguments import dotted, dotted_value, nest, plain
from worthasking.check.findings import DEFAULTS, SOURCED, Finding, Status
from worthasking.conversation.masking import HIDDEN, mask_text, secrets_in
from worthasking.conversation.notes import HELD_HEADING, SETTLED_HEADING, Held, Note, call_digest
from worthasking.conversation.search import well_formed
from worthasking.core.evidence import Reading
from worthasking.core.machine import Turn
from worthasking.core.policies import Policy
from worthasking.core.saved import SavedInquiry
from worthasking.core.steps import Abstain, Ask, Commit, Fetch, Step
from worthasking.core.variables import value_key
from worthasking.gate import saved as stored
from worthasking.gate import wording
from worthasking.gate.answers import (
    form,
    from_lookup,
    from_person,
    is_plain,
    needs_a_code,
    only_plain_words,
    spoken_of,
)
from worthasking.gate.config import Ending, Remedy
from worthasking.gate.judge import Doubt, ModelJudge
from worthasking.gate.plan import JUDGE, Plan
from worthasking.gate.policy import UNUSABLE, Standing, committed, decide, for_the_model
from worthasking.gate.sharing import is_shared
from worthasking.inquiry import Inquiry
from worthasking.language import read_agreement
from worthasking.lazy import cached_property
from worthasking.questions import is_numbered
from worthasking.replies import read_answers
from worthasking.task import Task


class CallInquiry(Inquiry):
    """What `Gate.inquire` and `Gate.resume` return.

    has_paused: it has been saved or resumed, so another process may hold it too.
    seen: what the check saw, for the rules. held_as: how it ends if it abstains.
    reported: what was last logged and traced of it.
    messages, is_async: what a judge is shown, and how it is called. Neither is saved.
    """

    seen: Context
    is_shadow = False
    held_as = Ending.RETURNED
    reported: object = None
    has_paused = False
    is_async = False
    messages: Sequence[Any] = ()

    def __init__(self, plan: Plan, today: date) -> None:
        self.plan, self.tool, self.today, self.context = plan, plan.config.tool, today, {}

    @cached_property
    def task(self) -> Task:  # type: ignore[override]
        return self.plan.task

    @cached_property
    def _policy(self) -> Policy:  # type: ignore[override]
        return lambda situation: decide(Standing(self.plan, self._events, situation))

    @classmethod
    def restore(cls, plan: Plan, saved: SavedInquiry) -> Self:
        """Return the inquiry after its saved events. One that had ended under the first format keeps that ending."""
        inquiry = cls(plan, saved.today)
        inquiry.has_paused, inquiry.context, inquiry._truth = True, dict(saved.context), dict(saved.truth)
        pending = saved.pending if saved.pending and plan.offers(saved.pending) else None
        inquiry._resume(plan.still_of_use(saved.events), pending, has_ended=saved.ending is not None)
        if (ending := saved.ending) and plan.call.version == 1:
            reason = "It was decided before it was saved."
            if ending.kind == "commit":
                inquiry._end_with(Commit(ending.values, ending.confidence, reason))
            else:
                inquiry._end_with(Abstain({}, ending.confidence, reason, {}))
        return inquiry

    @property
    def call_id(self) -> str | None:
        return self.plan.call.call_id

    @property
    def proposed(self) -> dict[str, Any]:
        """The arguments as the model wrote them."""
        return copy.deepcopy(self.plan.call.proposed)

    @property
    def findings(self) -> list[Finding]:
        """One for each argument, and then one with no `argument` if something speaks against the whole call."""
        return self.plan.call.findings + self.plan.call.objections

    @property
    def answers(self) -> dict[str, Any]:
        """The values that the user or a look-up has given, by dotted name."""
        return self._standing().answers

    @property
    def secrets(self) -> list[str]:
        """The call's passwords and keys, whoever gave them."""
        readings = (each for event in self._events for each in event.readings.items())
        given = ((name, it.value) for name, it in readings if name in self.plan.arguments)
        answered = [
            it for name, value in given for it in self.plan.arguments[name].secrets_in(value) or _if_card(value)
        ]
        written = (self.plan.call.proposed, self.plan.call.amendment)
        return [secret for each in written for secret in secrets_in(each, self.tool.schema)] + answered

    @property
    def remedy(self) -> Remedy:
        """What the gate does next, or would do outside shadow mode."""
        step = self.would_have()
        if isinstance(step, Fetch):
            return Remedy.JUDGE if step.action.startswith(JUDGE) else Remedy.LOOK_UP
        return Remedy.ASK if isinstance(step, Ask) else Remedy.RUN if isinstance(step, Commit) else Remedy.RETURN

    @property
    def note(self) -> str:
        """What to tell the model once the inquiry has ended: what was settled and said, or why there is no call."""
        step = self.next()
        if isinstance(step, Abstain):
            held = Held.ASKED if self._standing().has_asked else Held.RETURNED
            return self.held_note(step.reason, Held.REFUSED if self.held_as is Ending.REFUSED else held)
        if not isinstance(step, Commit) or self.is_shadow:
            return ""
        return self._note(f"{SETTLED_HEADING} Heed whatever else the user said.", None, self._settled())

    @property
    def sent_back(self) -> str:
        """The note that has the model make a corrected call itself, where it cannot be edited or needs approving."""
        return self._note(f"{HELD_HEADING} Call it again with the settled values.", Held.CORRECTED, self._settled())

    def _settled(self) -> dict[str, Any]:
        settled = self.answers | {it.argument: it.value for it in self.plan.call.findings if self._was_filled_in(it)}
        if (amended := self.plan.call.amendment) is not None:
            changed = dotted(
                {key: it for key, it in amended.items() if it != self.plan.call.proposed.get(key)}, self.plan.arguments
            )
            settled = {name: value for name, value in changed.items() if name in self.plan.arguments}
        return settled

    def held_note(self, reason: str, held: Held = Held.REFUSED) -> str:
        """Return the note for a call that is not run. It holds what the user gave, and nothing that was looked up."""
        standing = self._standing()
        unsettled = {name: self.plan.arguments[name].masked(standing.given[name]) for name in for_the_model(standing)}
        given = {name: value for name, value in standing.given.items() if name not in unsettled}
        said = [f"{name}: {value}" for name, value in unsettled.items()]
        return self._note(" ".join(f"{HELD_HEADING} {reason}".split()), held, given, said)

    def next(self) -> Step:
        step = self.would_have()
        if not self.is_shadow:
            return step
        return Commit(self.proposed, step.confidence if isinstance(step, Commit) else 0.0, "The gate only watches.")

    def would_have(self) -> Step:
        """Return the step that the gate would take outside shadow mode."""
        if self._step is None and not self._is_started and self.plan.is_clear:
            self._end_with(committed(standing := self._standing(), standing.call()))
        while isinstance(step := super().next(), Fetch) and step.action.startswith("records:"):
            self.observe(step.id, self.fetcher(step))  # they are in memory, so no host need run them
        if not isinstance(step, Abstain):
            return step
        given = self._standing().given
        values = {each: given.get(name, self.plan.findings[name].value) for name, each in self.plan.arguments.items()}
        return replace(step, values=nest(values, self.plan.call.proposed), candidates={})

    def fetcher(self, step: Fetch) -> Any:
        """Run the look-up or the judge that a `Fetch` names. The result is awaitable if that is async."""
        if step.action.startswith(JUDGE):
            return self._judged(self.plan.findings[step.variables[0]])
        settled = {name: value for name, value in self._standing().settled.items() if value is not None}
        return self.plan.lookups[step.action].run(copy.deepcopy(settled), self.plan.arguments)

    def read(self, step_id: str, text: str) -> dict[str, Reading]:
        rows, step = self.plan.rows, super().next() if self._open_turn(step_id) else None
        if rows and isinstance(step, Ask) and step.variables[0] in rows.questions:
            return rows.read(step, text, self.belief, self.today)
        readings, step = super().read(step_id, text), super().next()
        if not readings or not isinstance(step, Ask):
            return readings
        name, shown = step.variables[0], step.options[step.variables[0]]
        is_confirmation = len(step.variables) == len(shown) == 1 and not self.plan.arguments[name].choices
        agrees = read_agreement(text) if is_confirmation and len(text.split()) < 5 else None
        if agrees is not None and readings[name].kind != "cancel":
            return {name: Reading("value", shown[0]) if agrees else Reading("excludes", shown)}
        if not self.plan.config.only_reads and not is_plain(self.plan, step, text, readings):
            readings = {it: Reading("unknown") if each.kind == "value" else each for it, each in readings.items()}
        if any(each.kind == "value" for each in readings.values()):
            readings = dict.fromkeys(spoken_of(self.plan, text), UNUSABLE) | readings
        return {it: Reading("unknown") if needs_a_code(self.plan, it, each) else each for it, each in readings.items()}

    def reply(self, step_id: str, text: str, readings: Mapping[str, Reading] | None = None) -> dict[str, Reading]:
        """Answer with the user's words. The model gets them too, and takes over if they hold no answer."""
        if not self._open_turn(step_id):
            return {}
        readings = self.read(step_id, text) if readings is None else dict(readings)
        if text.strip() and all(
            each.kind == "unclear" and name in self.plan.arguments for name, each in readings.items()
        ):
            self.observe(step_id, dict.fromkeys(readings, Reading("unknown")))
        else:
            self.observe(step_id, readings)
        said = [str(each.value).casefold() for each in readings.values() if each.kind == "value"]
        may_hold_a_secret = any(
            self.plan.arguments[name].masked(text) != text for name in readings if name in self.plan.arguments
        )
        if text.strip() and (
            text.strip(" .!\n").casefold() not in said or not readings.keys() <= self.plan.arguments.keys()
        ):
            self.plan.call.replies.append(only_plain_words(text) if may_hold_a_secret else text)
        return readings

    def adopt(self, *siblings: "CallInquiry") -> None:
        """Take over what the user told parallel calls, so that nothing is asked twice."""
        for sibling in (each for each in siblings if each is not self):
            own, shared = self._standing().from_user, dict[str, Reading]()
            is_twin = self.tool.name == sibling.tool.name and self.proposed == sibling.proposed
            for name, reading in sibling._standing().from_user.items():
                if reading.kind == "cancel" and isinstance(self.next(), Ask):
                    self.cancel(reading.value or "The person cancelled.")
                elif name not in own and name in self.plan.arguments and reading.kind in ("value", "any", "unknown"):
                    shared |= (
                        {name: reading} if self.shares(name, sibling) or (is_twin and reading.kind == "unknown") else {}
                    )
            rows, theirs = self.plan.rows, sibling.plan.rows
            if rows and theirs and (picked := sibling._standing().picked) and self.tool.name != sibling.tool.name:
                is_same_doubt = [each.value for each in rows.candidates] == [each.value for each in theirs.candidates]
                shared |= {rows.name: Reading("value", picked.value)} if is_same_doubt and rows.name not in own else {}
            if shared:
                self.tell(shared)

    def amend(self, arguments: Mapping[str, Any]) -> None:
        """Take a reviewer's last word on the whole call, which then runs with exactly these arguments if valid."""
        call = self.plan.call
        call.amendment, call.fault, call.objections, call.version = plain(arguments), "", [], stored.VERSION
        while any(it.kind == "cancel" for event in self._events for it in event.readings.values()):
            self.undo()
        self._end_with(None)

    def shares(self, name: str, sibling: "CallInquiry") -> bool:
        """Return whether an answer to a parallel call's argument is an answer to this call's too."""
        return is_shared(name, self.plan, sibling.plan)

    def to_json(self) -> str:
        """Return the call as text for `Gate.resume`. Its secrets stay in this process's memory."""
        self.has_paused = True
        call = self.plan.with_setup()
        self.context[stored.CONTEXT_KEY] = stored.dumped(call)
        text = super().to_json()
        if not (secrets := [each for each in self.secrets if each != HIDDEN]):
            return text
        saved = SavedInquiry.parse(text)
        stored.without_secrets(saved, call, self.plan.arguments, secrets)
        # Its digests are made again, since a short secret could be found from one by trying them all.
        safe_text = Inquiry.to_json(CallInquiry.restore(Plan.of(self.plan.config, stored.saved_call(saved)), saved))
        stored.keep_in_memory(call.id, safe_text, text)
        return safe_text

    def _standing(self) -> Standing:
        needs_a_belief = self._is_started or not self.plan.is_clear
        return Standing(self.plan, self._events, self._situation if needs_a_belief else None)

    def _was_filled_in(self, finding: Finding) -> bool:
        return finding.status is Status.HABIT and dotted_value(self.plan.call.proposed, finding.argument) is None

    def _note(self, opening: str, held: Held | None, settled: Mapping[str, Any], said: Sequence[str] = ()) -> str:
        if not (settled or held or self.plan.call.replies):
            return ""
        call, secrets, step = self.plan.call, self.secrets, self.next()
        shown = {name: self.plan.arguments[name].masked(value) for name, value in settled.items()}
        replies = [mask_text(well_formed(reply), secrets) for reply in (*call.replies, *said)]
        # Some hosts put the corrected arguments into the history, in the place of the model's.
        spellings = [call.proposed, *([step.values] if isinstance(step, Commit) else [])]
        calls = [call_digest(call.tool, each, has_secrets=bool(secrets)) for each in spellings]
        return Note(held, shown, replies).written(mask_text(opening, secrets), calls, call.turn)

    def _phrase(self, turn: Turn) -> Ask:
        standing = self._standing()
        if (rows := self.plan.rows) and turn.actions[0] in rows.questions:
            return wording.ask_which(self.plan.config, turn, rows, self.belief, standing.has_asked)
        options = {name: self._options(name, standing) for name in turn.actions}
        step = Ask(turn.id, "", turn.actions, options, form(self.plan, options))
        arguments = [self.plan.arguments[name] for name in turn.actions]
        numbered = is_numbered([self.belief.variable(name) for name in turn.actions])
        return wording.ask(self.plan.config, step, arguments, numbered, standing.has_taken(turn.actions[0]))

    def _options(self, name: str, standing: Standing) -> list[Any]:
        """Return what is safe to offer, likeliest first. A guess at an open value must not be one click away."""
        argument, finding = self.plan.arguments[name], self.plan.findings[name]
        if argument.choices:
            refused = set(map(value_key, finding.excluded))
            wanted = [each for each in argument.choices if value_key(each) not in refused] or list(argument.choices)
            habit = {value_key(value): share for value, share in self.plan.call.hints.get(name, ())}
            chance = partial(self.belief.probability, name)
            return sorted(wanted, key=lambda each: (-habit.get(value_key(each), 0), -round(chance(each), 12)))
        value = argument.outcome(standing.values[name])
        has_source = finding.status in SOURCED | DEFAULTS or name in standing.looked_up
        is_shown = has_source and value not in (None, "", [], {}, "dontcare") and argument.masked(value) == value
        return [value] if is_shown and self.belief.probability(name, value) > 0.5 else []

    def _judged(self, finding: Finding) -> Any:
        def reading_of(verdict: Any) -> Reading | None:
            value = self.plan.arguments[finding.argument].outcome(finding.value)
            if not isinstance(verdict, bool):
                return None
            return Reading("value", value) if verdict else Reading("excludes", [value])

        judge = self.plan.config.judge
        if judge is None or not self.messages:  # it was resumed, and the conversation is not saved
            return None
        doubt = Doubt(self.tool.name, self.proposed, finding.argument, finding.value, finding.why, self.messages)
        verdict = judge.acall(doubt) if self.is_async and isinstance(judge, ModelJudge) else judge(doubt)
        return then(verdict, reading_of)

    def _record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        if isinstance(answers, Mapping):  # what is not, or names no argument, is left for the engine to refuse
            answers = dotted(answers, self.plan.arguments)
            is_lookup = turn is not None and not self.plan.is_question(turn.actions[0])
            if turn and not is_lookup and turn.actions[0] not in self.plan.arguments:
                words = answers.get(turn.actions[0])  # a form's answer about a column is read as a reply is
                answers = self.read(turn.id, str(words)) if isinstance(words, str | int | float) else answers
            answers |= {it: self._checked(it, answers[it], is_lookup) for it in answers if it in self.plan.arguments}
        super()._record(turn, answers)

    def _checked(self, name: str, answer: Any, is_lookup: bool) -> Reading:
        def read(words: str) -> Reading:
            return read_answers(words, [self.variable(name)], today=self.today)[name]

        argument = self.plan.arguments[name]
        return from_lookup(self.plan, argument, answer) if is_lookup else from_person(self.plan, argument, answer, read)


def _if_card(value: Any) -> list[str]:
    """Return an answer that has the shape of a key or a card number, whatever its argument is called."""
    return [value] if isinstance(value, str) and mask_text(value) == HIDDEN else []
