"""The public inquiry: the state machine, with words in and out and a stored form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Self

from worthasking.core.actions import checked_amount
from worthasking.core.belief import Belief
from worthasking.core.decisions import leading_candidates
from worthasking.core.evidence import Reading
from worthasking.core.machine import Event, Machine, Turn
from worthasking.core.policies import POLICIES, Policy
from worthasking.core.receipts import Receipt, receipts_of
from worthasking.core.situation import Settings, Situation
from worthasking.core.steps import Abstain, Ask, Candidates, Commit, Fetch, Step
from worthasking.core.variables import Variable
from worthasking.errors import InputError, unknown_name
from worthasking.lazy import cached_property
from worthasking.questions import is_numbered, phrase
from worthasking.task import Task

if TYPE_CHECKING:
    from worthasking.core.saved import SavedInquiry

CUSTOM_POLICY = "custom"


class Inquiry:
    """One attempt to settle a task. It performs no I/O: call `next()`, do what it says, and report back.

    policy: "information"; a baseline ("never_ask", "ask_all", "fixed_order", "random", or the paper's "entropy");
        "optimal", for a table with `noise=0`; or a function from a `Situation` to a `Choice` or `None`.
    min_bits_per_token: λ. An action is worth doing when its information passes λ times its cost.
    min_confidence: below it the inquiry abstains, unless the task has `if_wrong`.
    budget: the most that all actions together may cost.
    lookahead: before stopping, check whether a sequence pays where no single action does.
    today: the date that "tomorrow" is counted from; by default the day the inquiry starts.
    context: JSON data of your own, saved with the inquiry.
    """

    fetcher: Callable[[Fetch], Any] | None = None
    """Runs this inquiry's `Fetch` steps when a driver is given no `fetch`. A gate sets it to its look-ups."""

    _policy: Policy
    _policy_name = CUSTOM_POLICY
    _settings = Settings()
    _step: Step | None = None
    _truth: Mapping[str, Any] = {}

    def __init__(
        self,
        task: Task,
        *,
        policy: str | Policy = "information",
        min_bits_per_token: float = Settings.min_bits_per_token,
        min_confidence: float = Settings.min_confidence,
        budget: float | None = None,
        lookahead: bool = True,
        seed: int = 0,
        today: date | str | None = None,
        context: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(task, Task):
            raise InputError(f"An inquiry takes a Task, not {type(task).__name__}. Make one with Task.from_table.")
        if not hasattr(seed, "__index__"):
            raise InputError(f"seed is {seed!r:.60}. Give a whole number.")
        self._settings = Settings(
            checked_amount(min_bits_per_token, "min_bits_per_token"),
            checked_amount(min_confidence, "min_confidence", most=1),
            None if budget is None else checked_amount(budget, "budget"),
            bool(lookahead),
            int(seed),
        )
        self.task, self.today, self.context = task, as_date(today), dict(context or {})
        self._policy_name = policy if isinstance(policy, str) else CUSTOM_POLICY
        self._policy = _named_policy(policy, task) if isinstance(policy, str) else policy

    def next(self) -> Step:
        """Return what to do now: the same step until it is answered."""
        if self._step is None:
            move = self._machine.next()
            if not isinstance(move, Turn):
                self._step = move
            elif self.task.menu.is_question[self.task.menu.index(move.actions[0])]:
                self._step = self._phrase(move)
            else:
                self._step = Fetch(move.id, move.actions[0], tuple(self._machine.probes(move)))
        return self._step

    def observe(self, step_id: str, answers: Mapping[str, Any]) -> None:
        """Answer a step with a value, `None` ("don't know") or a `Reading` for each variable.

        A variable that a question's answer leaves out is asked once more. A step already answered is left as it is.
        """
        if turn := self._open_turn(step_id):
            self._record(turn, answers)

    def reply(self, step_id: str, text: str, readings: Mapping[str, Reading] | None = None) -> dict[str, Reading]:
        """Answer a question with a person's own words, and return how they were read, by default by `read`."""
        readings = self.read(step_id, text) if readings is None else dict(readings)
        self.observe(step_id, readings)
        return readings

    def read(self, step_id: str, text: str) -> dict[str, Reading]:
        """Return how `reply` would read these words, and change nothing."""
        from worthasking.replies import read_answers

        step = Inquiry.next(self) if self._open_turn(step_id) else None
        if not isinstance(step, Ask | Fetch):
            return {}
        asked = [self.variable(name) for name in step.variables]
        if isinstance(step, Fetch):
            return read_answers(text, asked, today=self.today)
        others = [self.variable(name) for name in self._correctable() if name not in step.variables]
        numbered = is_numbered(asked)
        return read_answers(
            text, asked, others=others, question=step.text, shown=step.options, numbered=numbered, today=self.today
        )

    def tell(self, answers: Mapping[str, Any]) -> None:
        """Record what a person volunteers or corrects outside a step. It costs nothing, and is not asked again."""
        self._record(None, answers)

    def cancel(self, reason: str = "The person cancelled.") -> None:
        """End the open step with no answer, as on a time-out. The inquiry abstains for `reason`."""
        turn = self._machine.next()
        if isinstance(turn, Turn):
            self._record(turn, dict.fromkeys(self._machine.probes(turn), Reading("cancel", reason)))

    def undo(self) -> None:
        """Take back the last answer, and return to its step."""
        if not self._machine.events:
            raise InputError("Nothing has been answered yet, so there is nothing to undo.")
        self._machine.undo()
        self._step = None

    def confirm(self, truth: Mapping[str, Any]) -> None:
        """Record the true values, once you know them from elsewhere. They are saved, and change no decision.

        Learning and the health report use them. Never confirm the inquiry's own guess.
        """
        from pydantic_core import to_jsonable_python

        try:
            values = to_jsonable_python({**truth}, inf_nan_mode="null", fallback=lambda number: number.item())
        except (TypeError, ValueError, AttributeError):
            raise InputError(
                f"The truth is {truth!r:.60}. Give a mapping from each variable to a JSON value."
            ) from None
        names = self.task.prior.factor_index
        spellings = {part.casefold() for name in names for part in (name, name.partition(".")[0])}
        if values and spellings.isdisjoint(name.strip().casefold() for name in values):
            raise unknown_name("variable to confirm called", next(iter(values)), names)
        self._truth = {**self._truth, **values}

    def variable(self, name: str) -> Variable:
        """Return the values that an answer reported under `name` can take."""
        pending = self._machine.pending
        asked = self._machine.probes(pending) if isinstance(pending, Turn) else {}
        source = asked.get(name) or self.task.menu.question_about.get(name)
        return self._situation.answer(source[1]) if source else self.belief.variable(name)

    @property
    def belief(self) -> Belief:
        return self._situation.belief

    @property
    def candidates(self) -> Candidates:
        """The leading values of each target now, with their calibrated probabilities."""
        return leading_candidates(self._situation)

    @property
    def spent(self) -> float:
        """The cost of the steps answered so far."""
        return self._situation.spent

    @property
    def receipts(self) -> list[Receipt]:
        """One for each decision so far, the step that `next()` last returned included."""
        return receipts_of(self._machine)

    def to_json(self) -> str:
        """Return the settings and events as text, without the task."""
        from worthasking.core.saved import FORMAT, VERSION, Ending, SavedInquiry, versions_of

        pending = self._machine.pending
        last = self.next() if isinstance(pending, Commit | Abstain) else None
        saved = SavedInquiry(
            format=FORMAT,
            version=VERSION,
            task=self.task.fingerprint,
            policy=self._policy_name,
            settings=self._settings,
            today=self.today,
            events=self._machine.events,
            pending=pending if isinstance(pending, Turn) else None,
            ending=Ending.of(last) if isinstance(last, Commit | Abstain) else None,
            truth=dict(self._truth),
            versions=versions_of(self.task),
            origin=dict(self.task.origin),
            context=self.context,
        )
        try:
            return saved.model_dump_json()
        except ValueError as error:
            raise InputError(f"Cannot save the inquiry ({error}). Keep answers and `context` to JSON values.") from None

    @classmethod
    def from_json(cls, text: str, task: Task, *, policy: Policy | None = None) -> Self:
        """Resume a saved inquiry. `policy` is needed only if it ran on a function of your own."""
        from worthasking.core.saved import SavedInquiry

        saved = SavedInquiry.parse(text)
        if saved.task != task.fingerprint:
            raise InputError(
                "The task's variables, values or actions have changed since this inquiry was saved. Resume it with the "
                "task it started on, or try its answers on this one with `wa.replay(text, task)`."
            )
        inquiry = cls._started_as(saved, task, policy)
        inquiry._resume(saved.events, saved.pending, has_ended=saved.ending is not None)
        return inquiry

    @classmethod
    def _started_as(cls, saved: "SavedInquiry", task: Task, policy: Policy | None) -> Self:
        if policy is None and saved.policy == CUSTOM_POLICY:
            raise InputError("This inquiry ran on a policy of your own. Pass the same one as `policy=`.")
        inquiry = cls.__new__(cls)
        settings = {**asdict(saved.settings), "today": saved.today, "context": saved.context}
        Inquiry.__init__(inquiry, task, policy=policy or saved.policy, **settings)
        inquiry._truth = dict(saved.truth)
        return inquiry

    # What follows is all that a subclass uses of the state machine.

    @cached_property
    def _machine(self) -> Machine:
        """Built on first use, since a call that a gate simply runs needs no task and no belief."""
        machine = Machine(self.task, self._settings, self._policy)
        machine.pending = self._step if isinstance(self._step, Commit | Abstain) else None
        return machine

    @property
    def _is_started(self) -> bool:
        return "_machine" in vars(self)

    @property
    def _events(self) -> Sequence[Event]:
        return self._machine.events if self._is_started else ()

    @property
    def _situation(self) -> Situation:
        return self._machine.situation

    def _end_with(self, step: Commit | Abstain | None) -> None:
        """Put an ending in the place of the policy's next move, or with `None` have the policy decide again."""
        self._step = step
        if self._is_started:
            self._machine.pending = step

    def _resume(self, events: Sequence[Event], pending: Turn | None, *, has_ended: bool) -> None:
        machine = self._machine
        for event in events:
            machine.record(event.turn, event.readings)
        if pending:
            machine.probes(pending)  # which refuses a turn that the task lacks
            machine.pending = pending
        elif has_ended:
            machine.next()

    def _phrase(self, turn: Turn) -> Ask:
        return phrase(self._machine, turn)

    def _open_turn(self, step_id: str) -> Turn | None:
        """Return the turn that `step_id` names, or `None` if it has been answered."""
        turn = self._machine.pending
        if isinstance(turn, Turn) and turn.id == step_id:
            return turn
        if any(event.turn and event.turn.id == step_id for event in self._machine.events):
            return None
        turn = self._machine.next()
        if not isinstance(turn, Turn) or turn.id != step_id:
            state = f"The open one is {turn.id!r}" if isinstance(turn, Turn) else "The inquiry has ended"
            raise InputError(f"There is no step {step_id!r:.100}. {state}; answer with the id that `next()` gave.")
        return turn

    def _record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        if not isinstance(answers, Mapping):
            raise InputError(
                f"Answers are a mapping from variable to value, not {answers!r:.60}. For words, use `reply`."
            )
        self._machine.record(turn, answers)
        self._step = None

    def _correctable(self) -> list[str]:
        """Return what a reply may speak of unasked: earlier answers, and targets that a question covers."""
        earlier = [name for event in self._machine.events for name in event.readings]
        names = dict.fromkeys([*earlier, *self.task.target_names])
        return [name for name in names if name in self.task.menu.question_about]


def as_date(today: date | str | None) -> date:
    if isinstance(today, date):
        return today.date() if isinstance(today, datetime) else today
    try:
        return date.today() if today is None else date.fromisoformat(today)
    except (TypeError, ValueError):
        raise InputError(f"today is {today!r:.60}. Give a date, or text such as '2027-03-01'.") from None


def _named_policy(name: str, task: Task) -> Policy:
    if name == "optimal":
        from worthasking.oqa.policy import optimal_policy

        return optimal_policy(task)
    if name not in POLICIES:
        raise unknown_name("policy", name, [*POLICIES, "optimal"])
    return POLICIES[name]
