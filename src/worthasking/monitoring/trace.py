"""The trace of one saved inquiry: each step, with the belief before and after it, as JSON data."""

from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from worthasking.core.decisions import leading_candidates, reported_masses
from worthasking.core.machine import Turn
from worthasking.core.policies import never_ask
from worthasking.core.saved import SavedInquiry, changed_parts
from worthasking.core.situation import Situation
from worthasking.core.steps import Ask
from worthasking.core.variables import SOMETHING_ELSE, value_key
from worthasking.gate import CallInquiry, Gate, history
from worthasking.inquiry import Inquiry
from worthasking.monitoring.logs import SavedLog
from worthasking.task import Task

MAX_STEPS_TOLD = 40
_MAX_VALUES_FOLLOWED = 6


def trace(log: SavedLog) -> dict[str, Any]:
    """Return the receipts of a log's only inquiry, and the belief before and after each."""
    (saved,) = log.entries
    inquiry = _resumed(log.subject, saved)
    task, receipts, notices = inquiry.task, list(enumerate(inquiry.receipts, 1)), []
    if changed := changed_parts(saved, task):
        notices.append(
            f"The task's {' and '.join(changed)} have changed since. The steps and the ending are as they were, "
            "but each belief and gain is worked out on the task as it is now."
        )
    if len(receipts) > MAX_STEPS_TOLD:
        notices.append(f"Of {len(receipts)} steps, the first {MAX_STEPS_TOLD - 1} and the last are shown.")
        del receipts[MAX_STEPS_TOLD - 1 : -1]
    situations = [state.situation for state in inquiry._machine.states]
    leaders = [leading_candidates(situation) for situation in situations]
    questions = _questions(inquiry)
    document = {
        "subject": log.name,
        "ending": saved.ending,
        "truth": saved.truth,
        "spent": situations[-1].spent,
        "unit": "bits" if task.loss.in_bits else "cost",
        "least_gain_per_cost": situations[-1].exchange_rate,
        "notices": notices,
        "beliefs": [_followed(name, situations, [each[name] for each in leaders]) for name in task.target_names],
        "steps": [{"number": number, "question": questions.get(number), **each.to_dict()} for number, each in receipts],
    }
    return dict(to_jsonable_python(document, serialize_unknown=True))


def _resumed(task: Task | Gate | None, saved: SavedInquiry) -> Inquiry:
    if task is None:  # only a gate's own policy can tell why a call ended as it did
        return CallInquiry.restore(history.plan_of(saved), saved)
    if isinstance(task, Gate):
        return task.resume(saved.model_dump_json())
    # Whatever policy it ran on, it stops where the saved events do.
    return Inquiry.from_json(saved.model_dump_json(), task, policy=never_ask)


def _questions(inquiry: Inquiry) -> dict[int, str]:
    """Return the words of each question by its step. Only answers are saved, so this undoes them and asks again."""
    machine, texts = inquiry._machine, {}
    while True:
        if isinstance(machine.pending, Turn) and isinstance(step := Inquiry.next(inquiry), Ask):
            texts[len(machine.events) + 1] = step.text.strip()
        if not machine.events:
            return texts
        inquiry.undo()


def _followed(name: str, situations: list[Situation], leaders: list[list[tuple[Any, float]]]) -> dict[str, Any]:
    """Return the probability after each step of the last leader, and of the values that came closest on the way."""
    met = sorted((pair for leading in reversed(leaders) for pair in leading), key=lambda pair: -pair[1])
    values = list({value_key(value): value for value, _ in [leaders[-1][0], *met]}.values())[:_MAX_VALUES_FOLLOWED]
    followed = [{"value": value, "probabilities": []} for value in values]
    for situation in situations:
        factor, variable = situation.belief.factor_of(name), situation.belief.variable(name)
        codes = factor.hypotheses.codes[name][factor.hypotheses.grouped_by((name,)).sample_row]
        marginal = np.bincount(codes, reported_masses(situation, factor, (name,)), variable.size)
        for each in followed:
            code = -1 if variable.is_open and each["value"] == SOMETHING_ELSE else variable.code(each["value"])
            each["probabilities"].append(0.0 if code is None else float(marginal[code]))
    return {"variable": name, "values": followed}
