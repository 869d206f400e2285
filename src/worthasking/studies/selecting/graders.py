"""What scores a reply: a rule, a judge model or the user's own function."""

import asyncio
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from worthasking.callbacks import awaited
from worthasking.errors import InputError
from worthasking.files import StrPath, load_function, read_text
from worthasking.models import Model, Reply, Request
from worthasking.models.messages import closed_object
from worthasking.prompts import render_prompt
from worthasking.runs import Run, Tally
from worthasking.selection.answers import read_json
from worthasking.selection.questions import Question
from worthasking.selection.scoring import RULES, Grade, scoring_rule
from worthasking.tokens import estimate_tokens

MAX_RUBRIC_BYTES = 100_000
TYPICAL_REPLY_TOKENS = 120

_GRADES = ("1", "2", "3", "4", "5")
_GRADE_SCHEMA = closed_object(reason={"type": "string"}, grade={"type": "string", "enum": list(_GRADES)})
_NOT_SENT = Grade(None, why_no_score="not_sent")


class Grader:
    """A grader that applies one of the built-in rules. Its subclasses put a judge or a function in the rule's place."""

    identity: str  # part of the run's name

    def __init__(self, questions: Sequence[Question], name: str | None) -> None:
        self._rule = scoring_rule(questions, name)
        self.identity = self._rule.name

    async def grade(self, run: Run, reply: str, question: Question) -> Grade:
        return self._rule.grade(reply, question)

    def expect(self, run: Run, question: Question, calls: float) -> int:
        """In a dry run, count the grading of replies not yet seen. Return the tokens that each will take."""
        return 0

    def to_json(self) -> dict[str, Any]:
        return {"rule": self._rule.name, "description": RULES[self._rule.name], "labels": list(self._rule.labels)}


class JudgeGrader(Grader):
    """A model that grades each reply from 1 to 5 against a rubric. It is not told which prompt or model wrote it."""

    def __init__(self, model: Model, rubric_file: StrPath) -> None:
        self._model, self._calls = model, Tally()
        self._judged: set[object] = set()
        self._rubric = "\n".join(read_text(rubric_file, max_bytes=MAX_RUBRIC_BYTES).strip().splitlines())
        if not self._rubric:
            raise InputError(f"{rubric_file} is empty. Say in it what makes a reply good.")
        self._system = render_prompt("judge", rubric=self._rubric)
        self.identity = model.fingerprint(Request("", self._system))

    async def grade(self, run: Run, reply: str, question: Question) -> Grade:
        request = self._request(reply, question)
        verdict = await run.call(self._model, request)
        if verdict.outcome == "not_sent":
            return _NOT_SENT
        if request.turns not in self._judged:  # two prompts may give the same reply
            self._judged.add(request.turns)
            self._calls.add(verdict)
        tokens = tokens_used(request, verdict)
        found = read_json(verdict.text.rpartition("</think>")[2], dict) or {}
        if (grade := str(found.get("grade"))) not in _GRADES:  # the judge's failure says nothing of the reply
            return Grade(None, tokens=tokens, why_no_score="not_judged")
        return Grade(_GRADES.index(grade) / (len(_GRADES) - 1), note=str(found.get("reason", "")), tokens=tokens)

    def expect(self, run: Run, question: Question, calls: float) -> int:
        run.expect(self._model, request := self._request("word " * TYPICAL_REPLY_TOKENS, question), calls)
        return input_tokens(request) + request.typical_output_tokens

    def _request(self, reply: str, question: Question) -> Request:
        reference = {"reference": " or ".join(question.answers)} if question.answers else {}
        material = json.dumps({"input": question.wording, **reference, "reply": reply}, ensure_ascii=False, indent=1)
        return Request(material, self._system, _GRADE_SCHEMA, typical_output_tokens=60)

    def to_json(self) -> dict[str, Any]:
        description = f"by the judge {self._model.label}, against your rubric"
        return {"rule": "judge", "description": description, "rubric": self._rubric, "calls": self._calls.to_json()}


class FunctionGrader(Grader):
    """The user's `score(reply, row)`, plain or async.

    Its scores are never stored. It may read any file, database or service, so nothing could tell when one is stale.
    """

    def __init__(self, reference: str, concurrency: int) -> None:
        self._name, self._function = load_function(reference, "score", "reply, row")
        code = Path(f"{reference.rpartition('.py')[0]}.py").read_bytes()
        self.identity = hashlib.sha256(json.dumps([self._name, [code.hex()]]).encode()).hexdigest()
        self._slots = asyncio.Semaphore(concurrency)
        self._locks: dict[tuple[str, Question], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._scores: dict[tuple[str, Question], float | None] = {}

    async def grade(self, run: Run, reply: str, question: Question) -> Grade:
        async with self._locks[reply, question], self._slots:  # two prompts may give the same reply
            if (reply, question) not in self._scores:
                if run.dry_run or (run.stopped and run.stopped.cause == "interrupted"):  # it may cost money
                    return _NOT_SENT
                self._scores[reply, question] = await self._score(reply, question)
        return Grade(self._scores[reply, question])

    async def _score(self, reply: str, question: Question) -> float | None:
        remedy = "Correct it and run the command again: the replies so far are stored."
        try:
            score = await awaited(self._function(reply, question.row))
        except Exception as error:
            raise InputError(f"{self._name}() raised {error!r:.300} on {question.row.place}. {remedy}") from error
        if not (score is None or (isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1)):
            raise InputError(
                f"{self._name}() returned {score!r:.80}, not True, False, None or a score from 0 to 1. {remedy}"
            )
        return None if score is None else float(score)

    def to_json(self) -> dict[str, Any]:
        return {"rule": "function", "description": f"by your function {self._name}()", "calls_now": len(self._scores)}


def input_tokens(request: Request) -> int:
    return sum(map(estimate_tokens, request.texts()))


def tokens_used(request: Request, reply: Reply) -> int:
    """Return a call's tokens, estimated where the server did not count them."""
    if reply.usage or not reply.arrived:
        return reply.usage.total_tokens if reply.usage else 0
    return input_tokens(request) + estimate_tokens(reply.text)
