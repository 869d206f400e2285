"""The health of a task or gate, judged on a log of its inquiries."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from worthasking.core.saved import versions_of
from worthasking.files import StrPath
from worthasking.monitoring import metrics
from worthasking.monitoring.alarms import REMEDIES, Alarm, diagnose, source_errors
from worthasking.monitoring.cases import Case, measure_each
from worthasking.monitoring.claims import claim_alarms, claims_of_call
from worthasking.monitoring.dirichlet import Blocks
from worthasking.monitoring.learning import Learned, as_run
from worthasking.monitoring.logs import Log, SavedLog, Subject
from worthasking.task import Task

_MIN_CONFIRMATIONS_NOTED = 20
_MIN_TO_JUDGE = 50
_LINE_WIDTH = 110


@dataclass(frozen=True, repr=False)
class Health:
    """How well a task explains a log. `str()` reads it out, and `to_dict()` gives it all as JSON data.

    alarms: what is wrong. A sound task has none in at least 99% of reports.
    notes: what is worth knowing and is no alarm, such as what the log could not show.
    """

    subject: str
    alarms: list[Alarm]
    notes: list[str]
    totals: dict[str, Any]
    calibration: dict[str, Any]
    sources: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        alarms = [asdict(alarm) | {"remedy": alarm.remedy} for alarm in self.alarms]
        return dict(to_jsonable_python(vars(self) | {"alarms": alarms}, serialize_unknown=True))

    def __repr__(self) -> str:
        return health_text(self.to_dict())


def health(log: Log | SavedLog, task: Subject = None, *, learned: Learned | StrPath | None = None) -> Health:
    """Judge a task or gate on a log of finished inquiries. By default it is the one that they say they ran on.

    learned: counts, or their file, to apply to the task first.
    """
    whole = SavedLog.read(log)
    ended = whole.ended()
    judged = as_run(ended, task, learned)
    evidence_in: Callable[[Case], Iterable[Any]] = claims_of_call if judged.tool else Blocks().episodes
    measures = measure_each(judged, lambda case: (metrics.Metrics.of(case), list(evidence_in(case))))
    scores, evidence = [score for score, _ in measures], [own for _, own in measures]
    totals, calibration = metrics.totals(scores), metrics.calibration(scores)

    notes: list[str] = []
    if judged.tool:
        alarms = list(claim_alarms(evidence))
        lookups = (claim for own in evidence for claim in own if claim.kind == "source")
        errors = [(claim.about[0], claim.chance, claim.is_wrong, 1) for claim in lookups]
    else:
        alarms, notes = diagnose(evidence)
        errors = list(source_errors(evidence))
    alarms += claim_alarms([score.claims for score in scores])

    counted = Counter({"Left out, as saved before the end": len(whole.entries) - len(ended.entries)})
    if isinstance(judged.subject, Task):
        others = sum(entry.versions not in (None, versions_of(judged.subject)) for entry in judged.entries)
        counted["Ran on another version of the task, and are judged on this one"] = others
    for score, own in measures:
        is_blind = not (own or any(use.was_answered for use in score.uses))
        counted["Had neither an answer nor a confirmed truth, so a mistake would not show"] += is_blind
        counted.update(score.misfits)
    notes += [f"{what}: {count} of the inquiries." for what, count in counted.items() if count]

    changed = totals["changed_decision"]
    if judged.tool and totals["answered"] - changed > max(changed, _MIN_CONFIRMATIONS_NOTED):
        notes.append("Most answers only confirm the model's value. `worthasking audit LOG --fit` would ask less.")
    if len(scores) < _MIN_TO_JUDGE:
        notes.append("So few inquiries can show only a gross fault.")
    if not calibration["confirmed"]:
        notes.append("No true value is confirmed, so only answers that disagree or surprise can show a fault.")
    return Health(judged.name, alarms, notes, totals, calibration, metrics.source_rows(scores, errors))


def summary_lines(data: dict[str, Any]) -> list[str]:
    """Return the main figures of `Health.to_dict()` as sentences."""
    totals, judged = data["totals"], data["calibration"]
    lines = [
        f"{totals['commits']} of {totals['inquiries']} inquiries committed. "
        f"The mean is {totals['actions'] / totals['inquiries']:.2f} actions and {totals['mean_cost']:.1f} tokens."
    ]
    if totals["answered"]:
        lines.append(f"{totals['changed_decision'] / totals['answered']:.0%} of the answers changed the decision.")
        if totals["actions_per_bit"]:
            lines[-1] += f" A bit resolved took {totals['actions_per_bit']:.2f} actions."
    if judged["confirmed"]:
        lines.append(
            f"{judged['wrong_commits']} of {judged['commits']} confirmed commits were wrong, against "
            f"{judged['expected_wrong_commits']:.1f} expected. Confidence is off by {judged['error']:.1%} on average."
        )
    return lines


def health_text(data: dict[str, Any]) -> str:
    alarms = [f"ALARM: {alarm['message']} {REMEDIES[alarm['kind']]}" for alarm in data["alarms"]] or ["No alarm."]
    lines = [*alarms, *summary_lines(data), *(f"Note: {note}" for note in data["notes"])]
    return "\n".join(textwrap.fill(line, _LINE_WIDTH, subsequent_indent="  ") for line in lines)
