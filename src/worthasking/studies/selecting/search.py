"""A search for the best candidate against real models, and the advised one's score on held-out questions."""

import asyncio
import hashlib
import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any, NamedTuple

from worthasking.errors import InputError, unknown_name
from worthasking.models import Model, Reply, Request
from worthasking.runs import Run, Tally
from worthasking.selection import Selector, Trial
from worthasking.selection.answers import label_key
from worthasking.selection.candidates import PromptText, messages, shown_text
from worthasking.selection.questions import Question, QuestionSplit
from worthasking.selection.scoring import UNREADABLE, Grade, answer_finder
from worthasking.studies.intervals import difference_interval, score_interval
from worthasking.studies.selecting.graders import TYPICAL_REPLY_TOKENS, Grader, input_tokens, tokens_used

# How many trials are pending before the oldest is observed. It depends on neither the concurrency nor the order in
# which replies arrive, so a rerun makes the same calls and finds them stored.
_MIN_PENDING = 8
_TRIALS_PER_PENDING = 16

# A search is given up once each candidate has had a few trials, and these say that the setup is at fault.
_MIN_CALLS_EACH_TO_GIVE_UP = 5
_MIN_TRIALS_TO_GIVE_UP, _MIN_UNREADABLE_SHARE = 20, 0.9
_MIN_QUESTIONS_TO_GIVE_UP, _MAX_MEAN_SCORE = 20, 0.05  # of any one candidate

_RESULT_VERSION = 2

# A reply with no answer in it is of no use to whoever runs the prompt, so it is a trial and earns nothing. An outage is
# not the prompt's doing.
_NO_ANSWER = ("unreadable", "cut_off", "empty", "refused")


class Candidate(NamedTuple):
    """A prompt, sent to one model at one temperature."""

    prompt: PromptText
    model: Model
    temperature: float

    def request(self, question: Question) -> Request:
        system, turns = messages(self.prompt, question)
        return Request(turns, system, temperature=self.temperature, typical_output_tokens=TYPICAL_REPLY_TOKENS)


def cross(
    prompts: Mapping[str, PromptText], models: Sequence[Model], temperatures: Sequence[float]
) -> dict[str, Candidate]:
    """Return every combination, named by what varies: PROMPT@MODEL@TEMPERATURE."""
    temperatures = list(dict.fromkeys(temperatures))
    candidates = {}
    for (name, prompt), model in product(prompts.items(), models):
        # A model that takes no temperature would be compared with itself.
        own = temperatures if model.rules.takes_temperature else temperatures[:1]
        for temperature in own:
            parts = [name, *[model.label] * (len(models) > 1), *[f"{temperature:g}"] * (len(own) > 1)]
            candidates["@".join(parts)] = Candidate(prompt, model, temperature)
    if len(candidates) < 2:
        raise InputError("There is only one candidate. Give a second prompt, --model or --temperature.")
    return candidates


class _GradedReply(NamedTuple):
    """One candidate's reply to one question, and its grade."""

    candidate: str
    question: int  # an index into the questions searched on, followed by the held-out ones
    reply: Reply
    grade: Grade
    tokens: int  # of the reply, apart from grading

    @property
    def outcome(self) -> str:
        """Right, partial, wrong or one of `_NO_ANSWER`; or why there is no score."""
        return self.grade.outcome if self.reply.answered else self.reply.outcome

    @property
    def score(self) -> float | None:
        return 0.0 if self.outcome in _NO_ANSWER else self.grade.score

    def to_json(self) -> dict[str, Any]:
        scored = {"correct": self.score, "outcome": self.outcome, "reply": self.reply.text, "answer": self.grade.answer}
        notes = {"note": self.grade.note, "wrong_fields": list(self.grade.wrong_fields)}
        cost = {"tokens": self.tokens, "dollars": self.reply.dollars}
        return {"prompt": self.candidate, "question": self.question, **scored, **notes, **cost}


class _SetupCheck:
    """A running count of scores, which tells when a fault in the prompts or the scoring makes more trials a waste."""

    def __init__(self, candidates: Iterable[str]) -> None:
        self._calls = dict.fromkeys(candidates, 0)
        self._questions: set[int] = set()
        self.trials = self._unreadable = 0
        self._scores: dict[str, list[float]] = defaultdict(list)

    def add(self, answer: _GradedReply) -> None:
        self._calls[answer.candidate] += 1
        if answer.score is not None:
            self._questions.add(answer.question)
            self.trials += 1
            self._unreadable += answer.outcome in _NO_ANSWER
            self._scores[answer.candidate].append(answer.score)

    def fault(self, *, finished: bool = False) -> str | None:
        if not self.trials or any(sum(each) > _MAX_MEAN_SCORE * len(each) for each in self._scores.values()):
            return None
        has_enough = finished or (
            self.trials >= _MIN_TRIALS_TO_GIVE_UP and min(self._calls.values()) >= _MIN_CALLS_EACH_TO_GIVE_UP
        )
        if has_enough and self._unreadable >= _MIN_UNREADABLE_SHARE * self.trials:
            return f"No answer could be read in {self._unreadable} of the first {self.trials} replies."
        if finished or (has_enough and len(self._questions) >= _MIN_QUESTIONS_TO_GIVE_UP):
            return f"Nearly all of the first {self.trials} replies were scored as wrong."
        return None


class PromptSearch:
    """The study behind `worthasking select`. Call it with a `Run`.

    selector: new, over the names of `candidates` and `questions.search`.
    pattern: a regular expression for the part of a reply that is scored.
    baseline: the candidate in use, which the advised one meets again on the held-out questions.
    keep_going: go on even if nearly every reply is unreadable or wrong.
    """

    def __init__(
        self,
        selector: Selector,
        candidates: Mapping[str, Candidate],
        questions: QuestionSplit,
        grader: Grader,
        *,
        pattern: str | None = None,
        baseline: str | None = None,
        keep_going: bool = False,
    ) -> None:
        if baseline is not None and baseline not in candidates:
            raise unknown_name("candidate", baseline, candidates)
        if baseline is not None and not questions.held_out:
            raise InputError("--baseline is compared on held-out questions, and there are none. Raise --held-out.")
        self._selector, self._candidates, self._grader = selector, candidates, grader
        self._questions = [*questions.search, *questions.held_out]
        self._held_out = range(len(questions.search), len(self._questions))
        self._pattern, self._find_answer = pattern, answer_finder(pattern)
        self._baseline, self._keep_going = baseline, keep_going
        cells = len(candidates) * len(questions.search)
        self._most_trials = min(selector.settings.max_trials or cells, cells)
        self._most_held_out_calls = len(self._held_out) * (1 if baseline is None else 2)
        self._answers: list[_GradedReply] = []
        self._check, self._gave_up = _SetupCheck(candidates), False
        for candidate in candidates.values():  # a prompt that cannot be filled is refused before any call
            candidate.request(self._questions[0])

    def settings(self) -> dict[str, Any]:
        """Return what names this run."""
        candidates = [(each.prompt, each.temperature) for each in self._candidates.values()]
        questions = [(each.wording, each.answers) for each in self._questions]
        digest = hashlib.sha256(json.dumps([candidates, questions, self._grader.identity]).encode()).hexdigest()[:16]
        own = {"held_out": len(self._held_out), "pattern": self._pattern, "baseline": self._baseline, "digest": digest}
        return self._selector.settings.model_dump() | own

    async def __call__(self, run: Run) -> dict[str, Any]:
        run.total_steps = self._most_trials + self._most_held_out_calls
        finished = await self._search(run)
        if run.dry_run and not (finished or self._gave_up):
            self._forecast(run)
        result: dict[str, Any] = {"best": None, "standings": [], "held_out": None, "baseline": None}
        result |= {"version": _RESULT_VERSION, "constant": self._constant()}
        retested: list[_GradedReply] = []
        if self._check.trials:
            result |= self._standings()
            if finished:
                retested = await self._retest(run, advised := result["best"]["cheapest"])
                result |= self._held_out_figures(retested, advised)
        elif not run.dry_run:
            unjudged = any(each.outcome == "not_judged" for each in self._answers)
            cause = "The judge gave no grade that could be read" if unjudged else "No call brought an answer"
            run.stop("failures", f"{cause}, so no prompt could be scored.")
        return result | self._records(retested)

    async def _search(self, run: Run) -> bool:
        """Run the selector, and return whether it came to its end before the run stopped."""
        pending: deque[tuple[Trial, asyncio.Task[_GradedReply]]] = deque()
        sending = True
        try:
            while True:
                room = max(_MIN_PENDING, len(self._candidates), len(self._answers) // _TRIALS_PER_PENDING)
                while sending and len(pending) < room and (trial := self._selector.next()) is not None:
                    pending.append((trial, asyncio.create_task(self._ask(run, *trial))))
                if not pending:
                    return sending and not self._gives_up(run, finished=True)
                trial, task = pending.popleft()
                if (answer := await task).outcome == "not_sent":
                    sending = False
                    continue
                self._selector.observe(trial, answer.score, answer.tokens + answer.grade.tokens)
                self._answers.append(answer)
                run.advance(answer.score is not None)
                self._check.add(answer)
                sending = sending and not self._gives_up(run)
        finally:
            for _, task in pending:
                task.cancel()
            await asyncio.gather(*(task for _, task in pending), return_exceptions=True)

    def _gives_up(self, run: Run, *, finished: bool = False) -> bool:
        if not self._keep_going and (fault := self._check.fault(finished=finished)):
            self._gave_up = True
            run.stop("failures", f"{fault} Mend the prompts or the scoring, or add --keep-going.")
        return self._gave_up

    async def _ask(self, run: Run, name: str, index: int) -> _GradedReply:
        candidate, question = self._candidates[name], self._questions[index]
        reply = await run.call(candidate.model, request := candidate.request(question), zero_if=_NO_ANSWER)
        grade = UNREADABLE
        if reply.answered and (found := self._find_answer(reply.text)):
            grade = await self._grader.grade(run, found, question)
            if self._pattern and not grade.answer and grade.outcome != "not_judged":
                grade = grade._replace(answer=found)
        elif run.dry_run and reply.outcome == "not_sent":
            self._grader.expect(run, question, 1)
        return _GradedReply(name, index, reply, grade, tokens_used(request, reply))

    def _standings(self) -> dict[str, Any]:
        answers: dict[str, list[_GradedReply]] = defaultdict(list)
        for each in self._answers:
            answers[each.candidate].append(each)
        counts = {name: _counts(answers[name]) for name in self._candidates}
        dollars = [each["dollars_each"] for each in counts.values() if each["tokens_each"]]
        unit = "dollars" if None not in dollars and any(dollars) else "tokens"
        best = asdict(self._selector.best({name: each[f"{unit}_each"] or 0 for name, each in counts.items()}))
        standings = [each | counts[each["prompt"]] for each in best.pop("standings")]
        return {"best": None if self._gave_up else best, "standings": standings, "cost_unit": unit}

    async def _retest(self, run: Run, advised: str) -> list[_GradedReply]:
        """Return the answers of the advised candidate and the baseline to the held-out questions."""
        names = list(dict.fromkeys([advised, self._baseline or advised]))
        run.total_steps = run.steps_done + len(names) * len(self._held_out)

        async def ask(index: int, name: str) -> _GradedReply:
            answer = await self._ask(run, name, index)
            run.advance()
            return answer

        answers = await asyncio.gather(*(ask(*cell) for cell in product(self._held_out, names)))
        return [each for each in answers if each.outcome != "not_sent"]

    def _held_out_figures(self, answers: list[_GradedReply], advised: str) -> dict[str, Any]:
        """Score both on the questions that have a score from both, so that the gain is the difference of the two."""
        scores: dict[str, dict[int, float]] = defaultdict(dict)
        for each in answers:
            if each.score is not None:
                scores[each.candidate][each.question] = each.score
        shared = sorted(scores[advised].keys() & scores[self._baseline or advised])
        kept, figures = shared or sorted(scores[advised]), dict[str, Any]()
        for role, name in {"held_out": advised, "baseline": self._baseline if shared else None}.items():
            if name is not None and (values := [scores[name][index] for index in kept]):
                mean = {"accuracy": sum(values) / len(values), "interval": score_interval(values)}
                own = [each for each in answers if each.candidate == name and each.question in kept]
                figures[role] = {"prompt": name, "questions": len(self._held_out), **mean, **_counts(own)}
        if shared and self._baseline and self._baseline != advised:
            gains = [scores[advised][index] - scores[self._baseline][index] for index in shared]
            figures["baseline"] |= {"gain": sum(gains) / len(gains), "gain_interval": difference_interval(gains)}
            figures["baseline"] |= {"wins": sum(each > 0 for each in gains), "losses": sum(each < 0 for each in gains)}
        return figures

    def _constant(self) -> dict[str, Any] | None:
        """Return what the commonest right answer would score on all the questions, where answers are a few classes."""
        scoring = self._grader.to_json()
        if not (scoring.get("labels") or scoring["rule"] in ("choice", "balanced")):
            return None
        counts = Counter(each.label for each in self._questions)
        commonest = max(self._questions, key=lambda each: counts[each.label])
        right = [commonest.label in map(label_key, each.answers) for each in self._questions]
        figures = {"accuracy": sum(right) / len(right), "accuracy_interval": score_interval(right)}
        return {"answer": commonest.answers[0], "labels": len(counts), **figures}

    def _records(self, retested: list[_GradedReply]) -> dict[str, Any]:
        """Return what was asked and answered, with only the questions that some candidate met."""
        met = sorted({each.question for each in (*self._answers, *retested)})
        questions = {index: self._questions[index] for index in met}
        return {
            "model": ", ".join(dict.fromkeys(each.model.label for each in self._candidates.values())),
            "prompts": {name: shown_text(each.prompt) for name, each in self._candidates.items()},
            "scoring": self._grader.to_json(),
            "questions": {
                str(index): {"line": each.row.line, "text": each.wording, "answers": list(each.answers)}
                for index, each in questions.items()
            },
            "trials": [each.to_json() for each in self._answers],
            "held_out_trials": [each.to_json() for each in retested],
        }

    def _forecast(self, run: Run) -> None:
        """Count the calls that would follow those the dry run reached, as if the whole budget were spent."""
        candidates = list(self._candidates.values())
        size = len(candidates) * -(-100 // len(candidates))
        sample = [
            (candidates[i % len(candidates)], self._questions[i * self._held_out.start // size]) for i in range(size)
        ]
        trials: float = self._most_trials - run.steps_done
        if max_tokens := self._selector.settings.max_tokens:
            sent = sum(input_tokens(each.request(question)) for each, question in sample)
            grading = sum(self._grader.expect(run, question, 0) for _, question in sample)
            cost = TYPICAL_REPLY_TOKENS + (sent + grading) / size
            trials = min(trials, (max_tokens - sum(each.tokens + each.grade.tokens for each in self._answers)) / cost)
        calls = (max(trials - len(self._selector.pending), 0) + self._most_held_out_calls) / size
        for candidate, question in sample:
            run.expect(candidate.model, candidate.request(question), calls)
            self._grader.expect(run, question, calls)


def _counts(answers: Sequence[_GradedReply]) -> dict[str, Any]:
    """Return how one candidate's answers came out, and what one of its calls costs, apart from grading."""
    calls, outcomes = Tally(), [each.outcome for each in answers]
    for each in answers:
        calls.add(each.reply)
    counts = {name: outcomes.count(name) for name in ("right", "partial", "wrong", *_NO_ANSWER)}
    billed = sum(each.reply.arrived for each in answers) or 1
    return {
        "trials": sum(counts.values()),
        **counts,
        "failed_calls": len(answers) - sum(counts.values()),
        "tokens_each": sum(each.tokens for each in answers) / billed,
        "dollars_each": None if calls.dollars is None else round(calls.dollars / billed, 12),
        "calls": calls.to_json(),
    }
