"""The selector: hands out trials, takes their outcomes and names the best prompt. It performs no I/O."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from worthasking.errors import InputError, describe_invalid, unknown_name
from worthasking.extras import require_extra
from worthasking.selection import independent
from worthasking.selection.paired import Paired
from worthasking.selection.result import EndCause, Selection, choose
from worthasking.selection.trials import PENDING, TrialCell, TrialLog

POLICIES = ("paired", *independent.NAMES)
DEFAULT_TOLERANCE = 0.01
MAX_PROMPTS = 1_000
MAX_CELLS = 50_000_000  # prompts × questions

_SCORE_OF_WORD = {"failed": None, "wrong": 0.0, "right": 1.0}
_DAMAGED = "This is not a saved selector that this version can open ({}). Pass the text from to_json() unchanged."
_Count = Annotated[int, Field(ge=0, le=10**15)]
_Budget = Annotated[int, Field(gt=0, le=10**15)]
_Score = Annotated[float, Field(ge=0, le=1)]


class SelectorSettings(BaseModel):
    """The arguments of a selector."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    prompts: Annotated[tuple[str, ...], Field(min_length=2, max_length=MAX_PROMPTS)]
    questions: _Budget
    max_trials: _Budget | None
    max_tokens: _Budget | None
    policy: str
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]


class SavedSelector(BaseModel):
    """What `to_json` writes. Prompts and questions are given by index, and version 1 has words for its scores."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["worthasking.selector"]
    version: Literal[1, 2]
    settings: SelectorSettings
    trials: list[tuple[_Count, _Count, _Score | Literal["pending", "failed", "wrong", "right"], _Count | None]]
    planned: list[tuple[_Count, _Count]]
    proven: _Count | None


class Trial(NamedTuple):
    """Run the prompt of this name on the question at this index."""

    prompt: str
    question: int


class Selector:
    """A search for the prompt that will score best on new inputs, of which `questions` questions are a sample.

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
        require_extra("A Selector", "scipy")
        names = tuple(prompts) if isinstance(prompts, Iterable) and not isinstance(prompts, str) else ()
        if not 2 <= len(names) <= MAX_PROMPTS:
            raise InputError(f"A selection takes 2 to {MAX_PROMPTS:,} prompts. Give their names as a list.")
        if isinstance(questions, Iterable):
            raise InputError("questions is how many there are, and a trial gives an index. Pass len(questions).")
        given = {"prompts": names, "questions": questions, "max_trials": max_trials, "max_tokens": max_tokens}
        given |= {"policy": policy, "tolerance": tolerance, "seed": seed}
        try:
            self.settings = settings = SelectorSettings.model_validate(given)
        except ValidationError as error:
            raise InputError(f"Cannot select with these settings ({describe_invalid(error)}). Correct it.") from None
        self._index_of = {name: index for index, name in enumerate(settings.prompts)}
        if len(self._index_of) < len(settings.prompts):
            repeated = Counter(settings.prompts).most_common(1)[0][0]
            raise InputError(f"Two prompts are named {repeated!r:.200}. Give each its own name.")
        if len(settings.prompts) * settings.questions > MAX_CELLS:
            raise InputError(f"Prompts times questions passes the limit of {MAX_CELLS:,}. Use a sample of questions.")
        if policy not in POLICIES:
            raise unknown_name("policy", policy, POLICIES)
        self._log = log = TrialLog(len(self._index_of), settings.questions, settings.max_trials, settings.max_tokens)
        self._policy = (
            Paired(log, settings.seed, settings.tolerance)
            if policy == "paired"
            else independent.IndependentArms(policy, log, settings.seed)
        )
        self._planned: deque[TrialCell] = deque()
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
        if not self._log.can_pay_for(self._planned[0].prompt):
            return None
        cell = self._planned.popleft()
        self._log.issue(cell)
        return Trial(self.settings.prompts[cell.prompt], cell.question)

    def _obstacle(self) -> EndCause | None:
        log = self._log
        if self._proven is not None:
            return "confident"
        if not self._planned and not log.questions_left().any():
            return "exhausted"
        if log.max_trials is not None and log.trials >= log.max_trials:
            return "max_trials"
        if self._planned and not log.can_pay_for(self._planned[0].prompt):
            return "max_tokens"
        return None

    def observe(self, trial: Trial, correct: float | None, tokens: int | None = None) -> None:
        """Record how a trial came out and the tokens it used. Recording the same outcome again counts once.

        `correct` is True, False or a score from 0 to 1. None is a call that failed: its tokens are spent, but it is
        no trial and no evidence.
        """
        log = self._log
        match trial:  # one that has been through JSON is a list
            case (str(name), Integral() as question):
                cell = TrialCell(self._index_of.get(name, -1), int(question))
            case _:
                cell = TrialCell(-1, -1)
        if cell not in log.tokens_of:
            raise InputError(f"{trial!r:.200} did not come from this selector. Pass a trial that next() returned.")
        if not (correct in (True, False, None) or (isinstance(correct, Real) and 0 <= correct <= 1)):
            raise InputError(
                f"correct is {correct!r:.200}. Pass True, False, a score from 0 to 1, or None for a call that failed."
            )
        if tokens is not None and not (isinstance(tokens, Real) and 0 <= tokens <= 10**15):
            raise InputError(f"tokens is {tokens!r:.200}. Pass the number of tokens that the call used.")
        if tokens is None and correct is not None and log.max_tokens is not None:
            raise InputError("max_tokens cannot be kept without each trial's cost. Pass tokens= to observe().")
        score, before = None if correct is None else float(correct), log.outcome(cell)
        if before == "pending":
            log.settle(cell, score, None if tokens is None else round(tokens))
        elif before != ("failed" if score is None else score):
            raise InputError(f"{trial!r:.200} is already recorded as {before}. Observe each trial once.")

    @property
    def pending(self) -> list[Trial]:
        """The trials handed out and not yet observed, oldest first. After resuming, run these again."""
        names, states = self.settings.prompts, self._log.states
        cells = self._log.tokens_of
        return [Trial(names[prompt], question) for prompt, question in cells if states[question, prompt] == PENDING]

    def best(self, costs: Mapping[str, float] | None = None) -> Selection:
        """Return the best prompt on the outcomes so far, and what they show about new inputs.

        `costs` gives the cost of one call of each prompt, in any one unit. By default it is the mean of its tokens.
        """
        searching = self._log.counts[PENDING].any() and self._proven is None
        ended = None if searching else self._obstacle()
        return choose(
            self.settings.prompts, self._log, self._policy.merits, self.settings.tolerance, self._proven, ended, costs
        )

    def to_json(self) -> str:
        """Return the whole state, pending trials included, as versioned JSON."""
        trials = [(*cell, self._log.outcome(cell), tokens) for cell, tokens in self._log.tokens_of.items()]
        state = {"settings": self.settings, "trials": trials, "planned": list(self._planned), "proven": self._proven}
        return SavedSelector.model_validate({"format": "worthasking.selector", "version": 2, **state}).model_dump_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the selector that `to_json` saved. It goes on exactly as the original would have."""
        try:
            saved = SavedSelector.model_validate_json(text)
        except ValidationError as error:
            raise InputError(_DAMAGED.format(describe_invalid(error))) from None
        selector = cls(**saved.settings.model_dump())
        log = selector._log
        cells = [TrialCell(*entry[:2]) for entry in saved.trials] + [TrialCell(*entry) for entry in saved.planned]
        in_range = all(prompt < log.prompts and question < log.questions for prompt, question in cells)
        if not in_range or len(set(cells)) < len(cells) or (saved.proven or 0) >= log.prompts:
            raise InputError(_DAMAGED.format("its trials do not fit its settings"))
        for cell, (_, _, outcome, tokens) in zip(cells, saved.trials, strict=False):
            log.issue(cell)
            if outcome != "pending":
                log.settle(cell, _SCORE_OF_WORD[outcome] if isinstance(outcome, str) else outcome, tokens)
        selector._planned.extend(cells[len(saved.trials) :])
        if not (policy := selector._policy).could_have_made(cells):
            raise InputError(_DAMAGED.format("its trials do not fit its seed"))
        # Version 1 stopped on a claim about the set at hand. Unless that holds for new inputs too, the search goes on.
        if saved.proven is not None and isinstance(policy, Paired) and not policy.unbeaten_rivals(saved.proven):
            selector._proven = saved.proven
        return selector
