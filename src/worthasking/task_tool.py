"""A task as a tool for a model. Each call replays the answers that it is given, so nothing is kept between users."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from worthasking.core.evidence import Reading
from worthasking.core.machine import Turn
from worthasking.core.policies import turn_cost
from worthasking.core.problem import Probe
from worthasking.core.steps import Abstain, Ask, Commit
from worthasking.errors import InputError, unknown_name
from worthasking.inquiry import Inquiry
from worthasking.replies import read_answers
from worthasking.task import Task

_MAX_LISTED = 50
_DESCRIPTION = (
    "Returns the next best question about the {targets}, or the answer. It remembers nothing, so pass all the answers "
    "so far each time, starting with whatever the user has already said. Never answer for the user. Topics: {topics}."
)


class Answer(BaseModel, coerce_numbers_to_str=True):
    topic: str
    text: str = Field(description="""The user's words on it, or "I don't know". Name an option, not its number.""")


class _Replay(Inquiry):
    def hear(self, answers: Sequence[Answer]) -> dict[str, Any]:
        """Record the answers, whatever was asked, and return how they were read. A later one corrects an earlier."""
        topics, turns = _topics(self.task), dict[tuple[int, int], dict[str, Reading]]()
        for place, answer in enumerate(answers, 1):
            if answer.topic not in topics:
                raise unknown_name("topic", answer.topic, topics)
            action, probe = topics[answer.topic]
            variable = self._situation.answer(probe)
            readings = turns.setdefault((action, place * self.task.actions[action].repeatable), {})
            # The options' order changes with the answers, so "the second" cannot be read.
            new = read_answers(answer.text, [variable], shown={variable.name: []}, today=self.today)[variable.name]
            old = readings.get(variable.name)
            adds_up = old and old.kind == new.kind == "excludes"
            readings[variable.name] = Reading("excludes", [*old.value, *new.value]) if old and adds_up else new
        understood: dict[str, Any] = {}
        for (action, _), readings in turns.items():
            cost = turn_cost(self._situation, (action,))
            self._record(Turn(str(len(understood)), (self.task.actions[action].name,), cost), readings)
            for name, reading in readings.items():
                topic = _topic(self.task, action, name)
                if reading.kind == "unclear":
                    remedy = f"Ask the user, unless they plainly meant one of: {self._options(topic)}."
                    raise InputError(f"Cannot read the answer on {topic!r}. {remedy}")
                understood[topic] = reading.value if reading.kind == "value" else {reading.kind: reading.value}
        return understood

    def advice(self) -> dict[str, Any]:
        """Only a `Commit` gives values."""
        step, turn = self.next(), self._machine.pending
        if isinstance(step, Commit):
            return {"status": "answer", "answer": step.values, "confidence": round(step.confidence, 3)}
        if isinstance(step, Abstain):
            return {"status": "no answer", "message": f"{step.reason} Tell the user so, and do not guess."}
        assert isinstance(turn, Turn)
        topics = [_topic(self.task, action, name) for name, (action, _) in self._machine.probes(turn).items()]
        if isinstance(step, Ask):
            return {"status": "ask", "question": step.text.strip(), "topics": topics}
        wanted = "; ".join(f"{each} ({self._options(each)})" for each in topics)
        return {"status": "look up", "message": f"Run {step.action}, and report {wanted}.", "topics": topics}

    def _options(self, topic: str) -> str:
        variable = self._situation.answer(_topics(self.task)[topic][1])
        listed = ["the value alone"] if variable.is_open else variable.values[:_MAX_LISTED]
        return ", ".join(map(str, [*listed, 'or "I don\'t know"']))


def as_tool(task: Task, name: str | None, settings: dict[str, Any]) -> Callable[..., dict[str, Any]]:
    Inquiry(task, **settings)  # refuses bad settings now, and not to the model

    def tool(answers: list[Answer]) -> dict[str, Any]:
        inquiry = _Replay(task, **settings)
        try:
            understood = inquiry.hear([Answer.model_validate(each) for each in answers])
        except InputError as error:  # most frameworks would end the run on an exception
            return {"status": "error", "message": str(error)}
        return dict(to_jsonable_python(inquiry.advice() | {"understood": understood}, serialize_unknown=True))

    targets, topics = ", ".join(task.target_names), list(_topics(task))
    tool.__name__ = tool.__qualname__ = name or re.sub(r"\W+", "_", f"find {targets}", flags=re.ASCII)[:64]
    tool.__doc__ = _DESCRIPTION.format(targets=targets, topics="; ".join(topics[:_MAX_LISTED]))
    return tool


def _topics(task: Task) -> dict[str, tuple[int, Probe]]:
    probes = ((action, probe) for action, group in enumerate(task.menu.probes) for probe in group)
    return {_topic(task, action, probe.likelihood.answer_name): (action, probe) for action, probe in probes}


def _topic(task: Task, action: int, name: str) -> str:
    """A topic is named after its action, since a question and a look-up may report the same variable."""
    return task.actions[action].name + f": {name}" * (action in task.menu.compound)
