"""The selector: hands out trials, takes their outcomes and names the best prompt. It performs no I/O."""

from collections import Counter, deque
from collections.abc import Iterable
from numbers import Integral, Real
from typing import NamedTuple, Self

from worthasking.errors import InputError, unknown_name
from worthasking.selection import independent
from worthasking.selection.ledger import FAILED, PENDING, RIGHT, WRONG, Cell, Ledger, Policy
from worthasking.selection.paired import Paired
from worthasking.selection.result import Choice, Ending, choose
from worthasking.selection.saved import MAX_CELLS, MAX_PROMPTS, Saved, Settings, checked

POLICIES = ("paired", *independent.NAMES)
DEFAULT_TOLERANCE = 0.01

_STATE_NAMES = ("untried", "pending", "failed", "wrong", "right")
_DAMAGED = "This is not a saved selector that this version can open ({}). Pass the text from to_json() unchanged."


class Trial(NamedTuple):
    """Run the prompt of this name on the question at this index."""

    prompt: str
    question: int


class Selector:
    """Finds the prompt that is right on most of `questions` questions, without running every prompt on every one.

    It ends when the leader is within `tolerance` of the best accuracy with 95% confidence (the `paired` policy only),
    when `max_trials` or `max_tokens` is spent, or when nothing is left to try. The same seed and the same calls give
    the same trials.
    """

    def __init__(
        self,
        prompts: Iterable[str],
        questions: int,
        *,
        max_trials: int | None = None,
        max_tokens: int | None = None,
        policy: str = "paired",
        tolerance: float = DEFAULT_TOLERANCE,
        seed: int = 0,
    ) -> None:
        names = tuple(prompts) if isinstance(prompts, Iterable) and not isinstance(prompts, str) else ()
        if not 2 <= len(names) <= MAX_PROMPTS:
            raise InputError(f"A selection takes 2 to {MAX_PROMPTS:,} prompts. Give their names as a list.")
        if isinstance(questions, Iterable):
            raise InputError("questions is how many there are, and a trial gives an index. Pass len(questions).")
        given = {"prompts": names, "questions": questions, "max_trials": max_trials, "max_tokens": max_tokens}
        given |= {"policy": policy, "tolerance": tolerance, "seed": seed}
        self.settings = settings = checked(Settings, given, "Cannot select with these settings ({}). Correct that one.")
        self._index_of = {name: index for index, name in enumerate(settings.prompts)}
        if len(self._index_of) < len(settings.prompts):
            repeated = Counter(settings.prompts).most_common(1)[0][0]
            raise InputError(f"Two prompts are named {repeated!r:.200}. Give each its own name.")
        if len(settings.prompts) * settings.questions > MAX_CELLS:
            raise InputError(f"Prompts times questions passes the limit of {MAX_CELLS:,}. Use a sample of questions.")
        if policy not in POLICIES:
            raise unknown_name("policy", policy, POLICIES)
        self._ledger = ledger = Ledger(
            len(self._index_of), settings.questions, settings.max_trials, settings.max_tokens
        )
        self._policy: Policy = (
            Paired(ledger, settings.seed, settings.tolerance)
            if policy == "paired"
            else independent.IndependentArms(policy, ledger, settings.seed)
        )
        self._planned: deque[Cell] = deque()
        self._proven: int | None = None

    def next(self) -> Trial | None:
        """Return a new trial, or None if there is none to make. Several may be pending at once.

        While some are pending, None may mean "not yet": a failed or cheap call leaves room for another.
        """
        if self._obstacle():
            return None
        if not self._planned:
            plan = self._policy.plan()
            if isinstance(plan, int):
                self._proven = plan
                return None
            self._planned.extend(plan)
        if not self._ledger.can_pay_for(self._planned[0].prompt):
            return None
        cell = self._planned.popleft()
        self._ledger.issue(cell)
        return Trial(self.settings.prompts[cell.prompt], cell.question)

    def _obstacle(self) -> Ending | None:
        ledger = self._ledger
        if self._proven is not None:
            return "confident"
        if not self._planned and not ledger.questions_left().any():
            return "exhausted"
        if ledger.max_trials is not None and ledger.trials >= ledger.max_trials:
            return "max_trials"
        if self._planned and not ledger.can_pay_for(self._planned[0].prompt):
            return "max_tokens"
        return None

    def observe(self, trial: Trial, correct: bool | None, tokens: int | None = None) -> None:
        """Record how a trial came out and the tokens it used. Recording the same outcome again counts once.

        `correct=None` is a call that failed: its tokens are spent, but it is no trial and no evidence.
        """
        ledger = self._ledger
        match trial:  # one that has been through JSON is a list
            case (str(name), Integral() as question):
                cell = Cell(self._index_of.get(name, -1), int(question))
            case _:
                cell = Cell(-1, -1)
        if cell not in ledger.tokens_of:
            raise InputError(f"{trial!r:.200} did not come from this selector. Pass a trial that next() returned.")
        if correct not in (True, False, None):
            raise InputError(f"correct is {correct!r:.200}. Pass True, False, or None for a call that failed.")
        if tokens is not None and not (isinstance(tokens, Real) and 0 <= tokens <= 10**15):
            raise InputError(f"tokens is {tokens!r:.200}. Pass the number of tokens that the call used.")
        if tokens is None and correct is not None and ledger.max_tokens is not None:
            raise InputError("max_tokens cannot be kept without each trial's cost. Pass tokens= to observe().")
        state = FAILED if correct is None else RIGHT if correct else WRONG
        before = ledger.states[cell.question, cell.prompt]
        if before == PENDING:
            ledger.settle(cell, state, None if tokens is None else round(tokens))
        elif before != state:
            raise InputError(f"{trial!r:.200} is already recorded as {_STATE_NAMES[before]}. Observe each trial once.")

    @property
    def pending(self) -> list[Trial]:
        """The trials handed out and not yet observed, oldest first. After resuming, run these again."""
        names, states = self.settings.prompts, self._ledger.states
        cells = self._ledger.tokens_of
        return [Trial(names[prompt], question) for prompt, question in cells if states[question, prompt] == PENDING]

    def best(self) -> Choice:
        """Return the best prompt on the outcomes so far."""
        searching = self._ledger.counts[PENDING].any() and self._proven is None
        return choose(self.settings, self._ledger, self._policy, self._proven, None if searching else self._obstacle())

    def to_json(self) -> str:
        """Return the whole state, pending trials included, as versioned JSON."""
        states = self._ledger.states
        trials = [
            (*cell, _STATE_NAMES[states[cell.question, cell.prompt]], tokens)
            for cell, tokens in self._ledger.tokens_of.items()
        ]
        state = {"settings": self.settings, "trials": trials, "planned": list(self._planned), "proven": self._proven}
        return Saved.model_validate({"format": "worthasking.selector", "version": 1, **state}).model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the selector that `to_json` saved. It goes on exactly as the original would have."""
        saved = checked(Saved, text, _DAMAGED)
        selector = cls(**saved.settings.model_dump())
        ledger = selector._ledger
        cells = [Cell(*entry[:2]) for entry in saved.trials] + [Cell(*entry) for entry in saved.planned]
        in_range = all(prompt < ledger.prompts and question < ledger.questions for prompt, question in cells)
        if not in_range or len(set(cells)) < len(cells) or (saved.proven or 0) >= ledger.prompts:
            raise InputError(_DAMAGED.format("its trials do not fit its settings"))
        for cell, (_, _, state, tokens) in zip(cells, saved.trials, strict=False):
            ledger.issue(cell)
            if state != "pending":
                ledger.settle(cell, _STATE_NAMES.index(state), tokens)
        selector._planned.extend(cells[len(saved.trials) :])
        selector._proven = saved.proven
        if not selector._policy.could_have_made(cells):
            raise InputError(_DAMAGED.format("its trials do not fit its seed"))
        return selector
