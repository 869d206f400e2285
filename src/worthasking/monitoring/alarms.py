"""Whether a prior or a source is wrong, and which.

The log is read in order while three learners run beside the task: one learns the prior, one the sources, one both. Each
predicts the next inquiries before it learns from them. If the task is right, the chance that a learner ever saves
b bits against it is at most 2^−b (Ville's inequality), whatever was asked. A part is blamed when the saving cannot be
had without learning that part.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from worthasking.core.information import Floats
from worthasking.monitoring.dirichlet import MIN_ERROR_RATE, Block, DirichletFit, Episode, Parameters, Source, by_block

FALSE_ALARM_RATE = 0.01
"""The most that a sound task's report risks a false alarm: half for priors and sources, and half for confidence."""

TOLERANCE_BITS = 0.01
"""No task is exact. A misfit below this much an inquiry raises no alarm, however long the log."""

TABLE_TOLERANCE_BITS = 0.1
"""New cases never quite match a table's past ones. Below this much an answer, that is only remarked on."""

_LEARNERS = {"prior": (True, False), "sources": (False, True), "both": (True, True)}
_FIRST_LESSON = 8
_LESSON_GROWTH = 1.4
_ROUNDS_A_LESSON = 12
_MIN_WINDOW_INQUIRIES = 50
_DECISIVE_BITS = -math.log2(FALSE_ALARM_RATE)
_MAX_SOURCES_NAMED = 8
_SOURCES_DESCRIBED = 3

Kind = Literal["prior", "source", "unclear", "confidence"]
REMEDIES: dict[Kind, str] = {
    "prior": "Correct the prior, or learn it with `wa.Learned.from_log`.",
    "source": "Mend what is named, or learn its error rate with `wa.Learned.from_log`.",
    "unclear": "To tell which, record the true values of some inquiries with `inquiry.confirm`.",
    "confidence": "Act on any other alarm first. With none, check the wrong commits for a value that is not listed.",
}


@dataclass(frozen=True)
class Alarm:
    """kind: what is wrong. "unclear" is a prior or a source, where the log cannot say which.
    about: the variables of the prior, or the sources' actions.
    evidence_bits: a sound task would fit this badly with a probability of at most 2^−evidence_bits.
    latest: how many of the latest inquiries show it, if the log as a whole does not.
    """

    kind: Kind
    about: tuple[str, ...]
    message: str
    evidence_bits: float
    latest: int | None = None

    @classmethod
    def of(cls, kind: Kind, about: tuple[str, ...], clause: str, evidence_bits: float, latest: int | None) -> Self:
        message = f"In the latest {latest} inquiries, {clause}" if latest else clause[0].upper() + clause[1:]
        return cls(kind, about, message, evidence_bits, latest)

    @property
    def remedy(self) -> str:
        """What to do about it."""
        return REMEDIES[self.kind]


def windows(count: int) -> list[int]:
    """Return how many of the latest inquiries to test: all, and fewer, so that a long sound past hides no new fault."""
    return [count, *(count // 4**power for power in (1, 2, 3) if count // 4**power >= _MIN_WINDOW_INQUIRIES)]


def diagnose(episodes: Sequence[Sequence[Episode]]) -> tuple[list[Alarm], list[str]]:
    """Return alarms, and remarks on misfits that do no harm. `episodes` has an entry for each inquiry."""
    alarms: list[Alarm] = []
    remarks: list[str] = []
    spans = windows(len(episodes))
    for span in spans:
        blocks = by_block(episodes[-span:])
        least_bits = math.log2(2 * len(spans) * len(_LEARNERS) * max(len(blocks), 1) / FALSE_ALARM_RATE)
        for block, own in blocks.items():
            for finding in _findings(block, own, least_bits, None if span == spans[0] else span):
                if isinstance(finding, str):
                    remarks += [finding] * (span == spans[0])
                elif not any(_repeats(finding, alarm) for alarm in alarms):
                    alarms.append(finding)
    return alarms, remarks


def _repeats(new: Alarm, old: Alarm) -> bool:
    if new.kind == "unclear" and new.latest != old.latest:
        return True  # a shorter window is only less able to tell
    return new.kind == old.kind and not set(new.about).isdisjoint(old.about)


def _saved_bits(block: Block, episodes: Sequence[Episode]) -> dict[str, float]:
    """Return how many bits each learner saves against the task, predicting each inquiry from earlier ones only."""
    saved = dict.fromkeys(_LEARNERS, 0.0)
    estimates: dict[str, Parameters] = {}
    seen = _FIRST_LESSON
    while seen < len(episodes):
        upto = math.ceil(seen * _LESSON_GROWTH)
        past, future = DirichletFit(block, episodes[:seen]), DirichletFit(block, episodes[seen:upto])
        declared_bits = future.bits(future.declared)
        for name, (prior, sources) in _LEARNERS.items():
            estimates[name] = past.estimate(
                prior=prior, sources=sources, start=estimates.get(name), rounds=_ROUNDS_A_LESSON
            )
            saved[name] += declared_bits - future.bits(estimates[name])
        seen = upto
    return saved


def source_errors(episodes: Sequence[Sequence[Episode]]) -> Iterator[tuple[str, float, float, int]]:
    """Yield the action of each source that was checked, its error rate as declared and as found, and its checks."""
    for block, own in by_block(episodes).items():
        fit = DirichletFit(block, own)
        estimate = fit.estimate(prior=True, sources=True, rounds=100)
        _, counts = fit.counts(estimate)
        for source in block.checked_sources:
            declared, found = source.error_rates(estimate.sources, counts)
            is_exact = declared <= 0.9995 * MIN_ERROR_RATE  # what was declared exact is fitted with a little doubt
            yield source.action, 0.0 if is_exact else declared, found, source.checks


def _findings(
    block: Block, episodes: Sequence[Episode], least_bits: float, latest: int | None
) -> Iterator[Alarm | str]:
    saved = _saved_bits(block, episodes)
    is_sample = any(getattr(source.likelihood, "resemblance", None) for source in block.sources.values())
    # The shares of a table's classes are those of a sample, and differ from new cases' by this much through chance.
    sampling_bits = is_sample * (len(block.prior) - 1) / (math.log(2) * len(block.hypotheses))
    bar = least_bits + len(episodes) * (TOLERANCE_BITS + sampling_bits)
    if max(saved.values()) < bar:
        return
    answers = sum(each.answers for each in episodes)
    is_slight = is_sample and saved["sources"] < least_bits + TABLE_TOLERANCE_BITS * answers
    needed = {
        "prior": max(saved["prior"], saved["both"]) - max(saved["sources"], 0),
        "sources": max(saved["sources"], saved["both"]) - max(saved["prior"], 0),
    }
    blamed = [part for part, bits in needed.items() if bits >= bar or bits == max(*needed.values(), _DECISIVE_BITS)]
    about = ", ".join(block.goal)
    if not blamed and not is_slight:
        causes = "a wrong prior and a wrong source explain them equally well"
        clause = f"the answers about {about} do not fit the task, and {causes}."
        yield Alarm.of("unclear", block.goal, clause, max(saved.values()), latest)
        return
    fit = DirichletFit(block, episodes)
    estimate = fit.estimate(prior="prior" in blamed, sources="sources" in blamed, rounds=100)
    prior_counts, source_counts = fit.counts(estimate)
    if "prior" in blamed:
        clause = f"the prior over {about} is wrong: {_shift(block, prior_counts / prior_counts.sum())}."
        yield Alarm.of("prior", block.goal, clause, needed["prior"], latest)
    faults = {}
    for source in _faulty_sources(block, fit, estimate) if "sources" in blamed else ():
        declared, found = source.error_rates(estimate.sources, source_counts)
        rates = f"{source.action} errs about {found:.0%} of the time, against {declared:.0%} declared"
        if _is_only_sharper(source, estimate.sources):
            yield f"A source is better than declared: {rates}."
        elif found > declared + 0.01:
            faults[source.action] = rates
        else:
            faults[source.action] = f"{source.action} errs in other ways than declared"
    if faults and is_slight:
        yield f"Answers about {', '.join(faults)} match the table's cases a little less than the task assumes."
    elif faults:
        told, untold = list(faults.values())[:_SOURCES_DESCRIBED], list(faults)[_SOURCES_DESCRIBED:]
        subject = "sources are" if len(faults) > 1 else "a source is"
        clause = f"{subject} trusted too much: {'; '.join(told)}{'; and likewise ' * bool(untold)}{', '.join(untold)}."
        yield Alarm.of("source", tuple(faults), clause, needed["sources"], latest)


def _faulty_sources(block: Block, fit: DirichletFit, estimate: Parameters) -> list[Source]:
    """Return the sources that lose most bits when each alone is put back as declared, the worst first."""
    learned_bits, lost = fit.bits(estimate), []
    for source in block.sources.values():
        cells = estimate.sources.copy()
        source.part_of(cells)[:] = source.declared
        lost.append((source, fit.bits(Parameters(estimate.tilt, cells)) - learned_bits))
    lost.sort(key=lambda pair: -pair[1])
    least_bits = min(_DECISIVE_BITS + math.log2(len(block.sources)), lost[0][1])
    return [source for source, bits in lost[:_MAX_SOURCES_NAMED] if bits >= least_bits]


def _is_only_sharper(source: Source, cells: Floats) -> bool:
    """Return whether no unusual report has become notably likelier, so that the task errs on the side of caution."""
    is_unusual = source.declared < source.declared.max(axis=1, keepdims=True)
    found, declared = source.part_of(cells)[is_unusual], source.declared[is_unusual]
    return bool(found.sum() < declared.sum() and (found < declared + 0.02).all())


def _shift(block: Block, found: Floats) -> str:
    """Name the value that is most often there when the prior does not expect it."""
    cell = int((found * np.log((found + 1e-12) / block.prior)).argmax())
    values = ", ".join(map(str, block.values_of(cell)))
    return f"it is {values} about {found[cell]:.0%} of the time, against {block.prior[cell]:.0%} declared"
