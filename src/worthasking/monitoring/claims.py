"""Whether what was declared unlikely to be wrong is wrong too often.

This judges the commits of any log. It is also all that judges a gate's, where each call has a prior of its own.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from worthasking.core.likelihoods import NoisyValue
from worthasking.monitoring.alarms import FALSE_ALARM_RATE, Alarm, Kind, windows
from worthasking.monitoring.cases import Case, is_same_value

# Mistakes may run at this multiple of those expected, plus this share of the claims, with no alarm.
_MISTAKES_ALLOWED, _MISTAKE_SHARE_ALLOWED = 1.25, 0.01
_FAULTS = {
    "prior": "values of {} are let through too readily",
    "source": "the answers of {} are trusted too readily",
    "confidence": "commits are overconfident",
}


@dataclass(frozen=True)
class Claim:
    """Something whose truth became known: an argument that was let through, a look-up's answer, or a commit.

    about: the argument, or the look-up's action. chance: how likely it was declared to be wrong.
    """

    kind: Kind
    about: tuple[str, ...]
    chance: float
    is_wrong: bool


def claims_of_call(case: Case) -> Iterator[Claim]:
    """A confirmed truth checks any value. The user's answer checks a look-up only if the model gave no value.

    Elsewhere the user is heard mostly when something is amiss, so their answers would make it look worse than it is.
    """
    assert case.plan is not None
    plan, task = case.plan, case.machine.problem
    for name, finding in plan.findings.items():
        if name in case.truth and not finding.holds and finding.value is not None:
            is_right = is_same_value(task, name, case.proposed[name], case.truth[name])
            yield Claim("prior", (name,), finding.chance, not is_right)
    given = [each for each in case.machine.states[-1].updates if each.reading.kind == "value"]
    answered = {each.name: each.reading.value for each in given if task.menu.is_question[each.action]}
    unproposed = {name for name, finding in plan.findings.items() if finding.value is None}
    known = {name: value for name, value in answered.items() if name in unproposed} | dict(case.truth)
    for update in given:
        action, likelihood = task.actions[update.action].name, update.probe.likelihood
        if action in plan.lookups and isinstance(likelihood, NoisyValue) and update.name in known:
            is_right = is_same_value(task, update.name, update.reading.value, known[update.name])
            yield Claim("source", (action,), likelihood.error_rate, not is_right)


def claim_alarms(claims: Sequence[Sequence[Claim]]) -> Iterator[Alarm]:
    """Yield an alarm for each subject that was wrong more often than its chances allow, by Chernoff's bound.

    `claims` has an entry for each inquiry. The tests share half of the false alarm rate.
    """
    subjects = dict.fromkeys((each.kind, each.about) for own in claims for each in own)
    spans = windows(len(claims))
    for kind, about in subjects:
        for span in spans:
            tested = [each for own in claims[-span:] for each in own if (each.kind, each.about) == (kind, about)]
            expected, mistakes = sum(each.chance for each in tested), sum(each.is_wrong for each in tested)
            allowed = _MISTAKES_ALLOWED * expected + _MISTAKE_SHARE_ALLOWED * len(tested)
            nats = mistakes * math.log(mistakes / allowed) - mistakes + allowed if mistakes > allowed else 0
            if nats > math.log(2 * len(subjects) * len(spans) / FALSE_ALARM_RATE):
                counts = f"{mistakes} of {len(tested)} confirmed ones were wrong"
                clause = f"{_FAULTS[kind].format(*about)}: {counts}, where about {expected:.0f} should have been."
                yield Alarm.of(kind, about, clause, nats / math.log(2), None if span == spans[0] else span)
                break
