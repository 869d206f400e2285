"""A search for the best prompt against a model, and the winner's score on held-out questions."""

import asyncio
import hashlib
import json
from collections import deque
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from worthasking.models import Reply, Request
from worthasking.runs import Run, Tally
from worthasking.selection import Selector, Trial
from worthasking.selection.candidates import messages
from worthasking.selection.questions import Question, Split
from worthasking.selection.scoring import Scorer
from worthasking.studies.intervals import share_interval
from worthasking.tokens import estimate_tokens

# How many trials are pending before the oldest is observed. It depends on neither the concurrency nor the order in
# which replies arrive, so a rerun makes the same calls and finds them stored.
_MIN_PENDING = 8
_TRIALS_PER_PENDING = 16

_MIN_TRIALS_FOR_ACCURACY = 20  # below this, an estimate says more about the other prompts than about this one
_UNREADABLE_KEPT = 3
_EXAMPLE_CHARACTERS = 600
_TYPICAL_OUTPUT_TOKENS = 120


class _Record:
    """One prompt's calls on one set of questions."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.calls = Tally()
        self.answered = self.right = self.unreadable = 0
        self.unreadable_replies: list[str] = []
        self.first_wrong: dict[str, str] | None = None

    def score(self, reply: Reply, question: Question) -> bool | None:
        """Return whether the reply is right, or None for a call that brought no answer."""
        self.calls.add(reply)
        if not reply.answered:
            return None
        verdict = self._scorer(reply.text, question)
        self.answered += 1
        self.right += bool(verdict)
        self.unreadable += verdict is None
        if verdict is None and self.unreadable <= _UNREADABLE_KEPT:
            self.unreadable_replies.append(reply.text[-_EXAMPLE_CHARACTERS:])
        if verdict is False and not self.first_wrong:
            expected = " or ".join(question.answers)[:_EXAMPLE_CHARACTERS]
            self.first_wrong = {"reply": reply.text[-_EXAMPLE_CHARACTERS:], "expected": expected}
        # An answer that nobody can read is of no use to whoever runs the prompt, so it is a trial and is not right.
        return bool(verdict)

    def to_json(self) -> dict[str, Any]:
        counts = {"trials": self.answered, "right": self.right, "unreadable": self.unreadable}
        wrong = self.answered - self.right - self.unreadable
        examples = {"unreadable_replies": self.unreadable_replies, "first_wrong": self.first_wrong}
        return {**counts, "wrong": wrong, **examples, "calls": self.calls.to_json()}


class Search:
    """Call it with a `Run` of one model. `selector` is new, over the names of `prompts` and `questions.search`."""

    def __init__(self, selector: Selector, prompts: Mapping[str, str], questions: Split, scorer: Scorer) -> None:
        self._selector, self._prompts, self._questions, self._scorer = selector, prompts, questions, scorer
        self._records = {name: _Record(scorer) for name in prompts}
        self._trials: list[dict[str, Any]] = []

    def settings(self) -> dict[str, Any]:
        """Return what names this run."""
        content = [[(*each.wording, each.answers) for each in part] for part in self._questions]
        digest = hashlib.sha256(json.dumps([self._prompts, content]).encode()).hexdigest()[:16]
        return {**self._selector.settings.model_dump(), "held_out": len(self._questions.held_out), "digest": digest}

    async def __call__(self, run: Run) -> dict[str, Any]:
        run.total_steps = self._most_trials() + len(self._questions.held_out)
        finished = await self._search(run)
        result: dict[str, Any] = {"model": run.models[0].label, "prompts": dict(self._prompts), "best": None}
        result |= {"standings": [], "held_out": None, "trials": self._trials}
        if run.dry_run and not finished:
            self._forecast(run)
        if not any(record.answered for record in self._records.values()):
            if not run.dry_run:
                run.stop("failures", "No call brought an answer, so no prompt could be scored.")
            return result
        best = asdict(self._selector.best())
        standings = [each | self._records[each["prompt"]].to_json() for each in best.pop("standings")]
        for each in standings:
            if each["trials"] < _MIN_TRIALS_FOR_ACCURACY:
                each["accuracy"] = None
        held_out = await self._held_out(run, best["prompt"]) if finished else None
        return result | {"best": best, "standings": standings, "held_out": held_out}

    async def _search(self, run: Run) -> bool:
        """Run the selector, and return whether it came to its end before the run stopped."""
        pending: deque[tuple[Trial, Request, asyncio.Task[Reply]]] = deque()
        sending = True
        try:
            while True:
                room = max(_MIN_PENDING, len(self._prompts), len(self._trials) // _TRIALS_PER_PENDING)
                while sending and len(pending) < room and (trial := self._selector.next()) is not None:
                    request = self._request(trial.prompt, self._questions.search[trial.question])
                    pending.append((trial, request, asyncio.create_task(run.call(run.models[0], request))))
                if not pending:
                    return sending
                trial, request, call = pending.popleft()
                reply = await call
                if reply.outcome == "not_sent":
                    sending = False
                else:
                    self._observe(trial, request, reply)
                    run.advance(reply.answered)
        finally:
            for _, _, call in pending:
                call.cancel()

    def _observe(self, trial: Trial, request: Request, reply: Reply) -> None:
        question = self._questions.search[trial.question]
        correct = self._records[trial.prompt].score(reply, question)
        tokens = 0
        if reply.arrived:
            tokens = reply.usage.total_tokens if reply.usage else _input_tokens(request) + estimate_tokens(reply.text)
        self._selector.observe(trial, correct=correct, tokens=tokens)
        self._trials.append({"prompt": trial.prompt, "line": question.row.line, "correct": correct, "tokens": tokens})

    async def _held_out(self, run: Run, prompt: str) -> dict[str, Any] | None:
        questions = self._questions.held_out
        run.total_steps = run.steps_done + len(questions)

        async def ask(question: Question) -> Reply:
            reply = await run.call(run.models[0], self._request(prompt, question))
            run.advance()
            return reply

        record = _Record(self._scorer)
        for question, reply in zip(questions, await asyncio.gather(*map(ask, questions)), strict=True):
            record.score(reply, question)
        if not record.answered:
            return None
        interval = share_interval(record.right, record.answered)
        accuracy = {"accuracy": record.right / record.answered, "interval": interval}
        return {"prompt": prompt, "questions": len(questions), **accuracy, **record.to_json()}

    def _request(self, prompt: str, question: Question) -> Request:
        system, user = messages(self._prompts[prompt], question)
        return Request(user, system=system, typical_output_tokens=_TYPICAL_OUTPUT_TOKENS)

    def _most_trials(self) -> int:
        settings = self._selector.settings
        cells = len(settings.prompts) * settings.questions
        return min(settings.max_trials or cells, cells)

    def _forecast(self, run: Run) -> None:
        """Count the calls that would follow those the dry run reached, as if the whole budget were spent."""
        search, pending = self._questions.search, len(self._selector.pending)
        samples = max(100, len(self._prompts))
        names = list(self._prompts)
        typical = [self._request(names[i % len(names)], search[i * len(search) // samples]) for i in range(samples)]
        trials: float = self._most_trials() - run.steps_done
        if max_tokens := self._selector.settings.max_tokens:
            cost = sum(map(_input_tokens, typical)) / samples + _TYPICAL_OUTPUT_TOKENS
            trials = min(trials, (max_tokens - sum(trial["tokens"] for trial in self._trials)) / cost)
        for request in typical:
            run.expect(run.models[0], request, (max(trials - pending, 0) + len(self._questions.held_out)) / samples)


def _input_tokens(request: Request) -> int:
    return estimate_tokens(request.system) + estimate_tokens(str(request.turns))
