"""What each inquiry expected against what came, and the totals over a log."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from worthasking.core.decisions import best_guess
from worthasking.core.information import Floats
from worthasking.core.losses import Loss
from worthasking.core.machine import Event
from worthasking.core.receipts import receipts_of
from worthasking.core.situation import Situation
from worthasking.core.variables import value_key
from worthasking.monitoring.cases import Case, is_same_value
from worthasking.monitoring.claims import Claim

_CONFIDENCE_EDGES = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_OUTCOMES_SHOWN = 8
_OPEN_OUTCOMES = ("the likeliest candidate", "another candidate", "a new value")


@dataclass(frozen=True)
class Prediction:
    """What a source was expected to report under `variable`, as a probability for each of `outcomes`, and what came."""

    variable: str
    outcomes: Sequence[Any]
    chances: Floats
    came: int


@dataclass(frozen=True)
class Use:
    """One action taken. It shares `changed_decision` with the others of its turn."""

    action: str
    kind: str
    was_answered: bool
    changed_decision: bool
    predictions: list[Prediction]


@dataclass(frozen=True)
class Metrics:
    """One inquiry. `is_right` is `None` unless a value that matters is confirmed; `confidence` is in those that are.

    misfits: whether it holds each sort of thing that the task cannot explain.
    """

    is_commit: bool
    confidence: float
    is_right: bool | None
    spent: float
    bits_resolved: float
    uses: list[Use]
    misfits: dict[str, bool]

    @classmethod
    def of(cls, case: Case) -> "Metrics":
        task, states, receipts = case.machine.problem, case.machine.states, receipts_of(case.machine)
        end, guess = states[-1].situation, best_guess(states[-1].situation)
        truth = {name: value for name, value in case.truth.items() if name in end.loss.matters}
        # An inquiry with no value to offer for a variable has said nothing that could be wrong.
        judged = [name for name in truth if name in guess.values]
        is_right = all(is_same_value(task, name, guess.values[name], truth[name]) for name in judged)
        is_whole = len(judged) == len(end.loss.matters)
        entropy = Loss(dict.fromkeys(task.loss.matters, 1.0), joint=True)
        before, after = (sum(map(entropy.risk, each.situation.belief.factors)) for each in (states[0], states[-1]))
        probabilities = (each.probability for receipt in receipts for each in receipt.observations)
        return cls(
            is_commit=case.saved.ending is not None and case.saved.ending.kind == "commit",
            confidence=guess.confidence if is_whole else math.prod(guess.chances[name] for name in judged),
            is_right=is_right if judged else None,
            spent=end.spent,
            bits_resolved=before - after,
            uses=[
                _use(state.situation, event, action, _corrects(case, after.situation, action, receipt.changed_decision))
                for (state, after), event, receipt in zip(pairwise(states), case.machine.events, receipts, strict=False)
                for action in receipt.actions
            ],
            misfits={
                "Had an answer that this task has no place for": case.unfit > 0,
                "Had an answer that the task holds impossible": not all(probabilities),
                "Had a true value that the task does not list": not truth.keys() <= case.listed_truth.keys(),
            },
        )

    @property
    def claims(self) -> list[Claim]:
        """The commit, if it was one and is confirmed."""
        is_tested = self.is_commit and self.is_right is not None
        return [Claim("confidence", (), 1 - self.confidence, not self.is_right)] if is_tested else []


def _corrects(case: Case, after: Situation, action: str, changed_decision: bool) -> bool:
    """At a gate the decision is the model's call, which an answer changes only if it leads to another value."""
    if case.plan is None:
        return changed_decision
    belief, menu, guess = after.belief, after.problem.menu, best_guess(after).values
    answered = {probe.factor for probe in menu.probes[menu.index(action)]}
    return any(
        belief.factor_index[name] in answered and not is_same_value(after.problem, name, guess.get(name), value)
        for name, value in case.proposed.items()
    )


def _use(situation: Situation, event: Event, name: str, changed_decision: bool) -> Use:
    action, predictions, was_answered = situation.problem.menu.index(name), [], False
    for answer, chances in situation.predictions(action):
        reading = event.readings[answer.name]
        was_answered |= reading.kind in ("value", "excludes", "any")
        if reading.kind != "value":
            continue
        code = answer.code(reading.value)
        if not answer.is_open:
            predictions.append(Prediction(answer.name, answer.values, chances, code or 0))
            continue
        likeliest = chances[:-1].max(initial=0)
        shares = np.array([likeliest, chances[:-1].sum() - likeliest, chances[-1]])
        came = 2 if code is None else int(code != chances[:-1].argmax())
        predictions.append(Prediction(answer.name, _OPEN_OUTCOMES, shares, came))
    return Use(name, situation.problem.actions[action].kind, was_answered, changed_decision, predictions)


def totals(scores: Sequence[Metrics]) -> dict[str, Any]:
    """`bits_resolved` is the drop in the entropy of what matters. `changed_decision` counts answered actions."""
    uses, bits = [use for score in scores for use in score.uses], sum(score.bits_resolved for score in scores)
    return {
        "inquiries": len(scores),
        "commits": sum(score.is_commit for score in scores),
        "actions": len(uses),
        "mean_cost": fmean(score.spent for score in scores),
        "bits_resolved": bits,
        "actions_per_bit": len(uses) / bits if bits > 1e-9 else None,
        **_answer_counts(uses),
    }


def calibration(scores: Sequence[Metrics]) -> dict[str, Any]:
    """Return how often confirmed decisions were right, by how confident they were. `error` is the mean gap."""
    judged = [score for score in scores if score.is_right is not None]
    confidences, is_right = np.array([each.confidence for each in judged]), np.array([each.is_right for each in judged])
    bin_of = np.searchsorted(_CONFIDENCE_EDGES[1:-1], confidences, "right")
    bins = [
        {
            "from": low,
            "to": high,
            "inquiries": int(inside.sum()),
            "confidence": float(confidences[inside].mean()),
            "right": float(is_right[inside].mean()),
        }
        for number, (low, high) in enumerate(pairwise(_CONFIDENCE_EDGES))
        if (inside := bin_of == number).any()
    ]
    gaps = sum(each["inquiries"] * abs(each["confidence"] - each["right"]) for each in bins)
    commits = [claim for score in scores for claim in score.claims]
    return {
        "confirmed": len(judged),
        "error": gaps / len(judged) if judged else None,
        "commits": len(commits),
        "wrong_commits": sum(each.is_wrong for each in commits),
        "expected_wrong_commits": sum(each.chance for each in commits),
        "bins": bins,
    }


def source_rows(scores: Sequence[Metrics], errors: Iterable[tuple[str, float, float, int]]) -> list[dict[str, Any]]:
    """Return a row for each action, the most used first.

    errors: an action, its error rate as declared and as found, and how many checks those two stand for.
    """
    uses, rates = defaultdict(list), defaultdict(list)
    for use in (each for score in scores for each in score.uses):
        uses[use.action].append(use)
    for action, *figures in errors:
        rates[action].append(figures)
    rows = []
    for action, own in sorted(uses.items(), key=lambda pair: -len(pair[1])):
        declared, found, checks = np.reshape(rates[action], (-1, 3)).T
        rows.append(
            {
                "action": action,
                "kind": own[0].kind,
                "used": len(own),
                **_answer_counts(own),
                "declared_error": fmean(declared, checks) if rates[action] else None,
                "found_error": fmean(found, checks) if rates[action] else None,
                "outcomes": list(_outcome_rows(own)),
            }
        )
    return rows


def _answer_counts(uses: Sequence[Use]) -> dict[str, int]:
    answered = [use for use in uses if use.was_answered]
    return {"answered": len(answered), "changed_decision": sum(use.changed_decision for use in answered)}


def _outcome_rows(uses: Sequence[Use]) -> Iterator[dict[str, Any]]:
    """Yield the commonest outcomes of one action, each with how often it was predicted and how often it came.

    They are added up by value, since the same question of a gate offers other values in each call.
    """
    by_list = defaultdict(list)
    for each in (prediction for use in uses for prediction in use.predictions):
        by_list[each.variable, id(each.outcomes)].append(each)
    by_variable: dict[str, dict[Hashable, dict[str, Any]]] = defaultdict(dict)
    for (variable, _), alike in by_list.items():
        predicted = sum((each.chances for each in alike[1:]), alike[0].chances)
        came = Counter(each.came for each in alike)
        for code, outcome in enumerate(alike[0].outcomes):
            empty = {"variable": variable, "outcome": outcome, "predicted": 0.0, "came": 0}
            row = by_variable[variable].setdefault(value_key(outcome), empty)
            row["predicted"] += float(predicted[code])
            row["came"] += came[code]
    for rows in by_variable.values():
        notable = (row for row in rows.values() if row["came"] or row["predicted"] >= 0.5)
        yield from sorted(notable, key=lambda row: -max(row["predicted"], row["came"]))[:_OUTCOMES_SHOWN]
