"""Learning priors and the reliability of sources from a log, and storing them as counts by name."""

import copy
import hashlib
from collections import Counter
from dataclasses import replace
from statistics import median
from typing import Annotated, Any, Literal, Self, TypeVar, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from worthasking.core.actions import Action, checked_amount
from worthasking.core.belief import Belief, Factor
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Floats
from worthasking.core.likelihoods import NoisyValue, Tabulated
from worthasking.core.variables import SOMETHING_ELSE, Variable
from worthasking.errors import InputError, describe_invalid
from worthasking.files import StrPath, read_text, write_file
from worthasking.gate import Gate
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.profile import Profile
from worthasking.monitoring.cases import measure_each
from worthasking.monitoring.claims import claims_of_call
from worthasking.monitoring.dirichlet import (
    STRENGTH,
    Blocks,
    DirichletFit,
    Source,
    by_block,
    declared_cells,
    goal_of,
    prior_strength,
)
from worthasking.monitoring.logs import Log, SavedLog, Subject
from worthasking.monitoring.tuning import fit_profile, outcomes
from worthasking.task import Task

FLOOR = 0.1

_LEAST_COUNT = 0.001
_MAX_FILE_BYTES = 100_000_000
_MIN_QUESTIONS_POOLED = 3

Applicable = TypeVar("Applicable", bound=Task | Gate)
_Count = Annotated[float, Field(ge=0, le=1e15)]


class Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True)


class PriorCounts(Stored):
    """How often `variables` had each combination of values."""

    variables: tuple[str, ...]
    counts: list[tuple[list[Any], _Count]]


class SourceCounts(Stored):
    """How often a source was `right` and `wrong` or, if it has a likelihood, gave each outcome for each true value."""

    right: _Count = 0
    wrong: _Count = 0
    outcomes: list[tuple[list[Any], Any, _Count]] = []


class Learned(Stored):
    """Dirichlet counts from a log. They hold no cost, preference or permission, so applying them cannot change one.

    A count is fractional where the truth was not confirmed and the answers left room for doubt.
    """

    format: Literal["worthasking.learned"] = "worthasking.learned"
    version: Literal[1, 2] = 2
    inquiries: int
    confirmed: int
    strength: float = Field(gt=0, le=1e15)
    floor: float = Field(ge=0, le=1)
    priors: list[PriorCounts]
    sources: dict[str, SourceCounts]
    tool: str | None = None
    calls: list[tuple[dict[str, Any], Annotated[int, Field(gt=0, le=10**15)]]] = Field(default_factory=list)
    """A gate's past calls, each with how often it came up. Only files of earlier releases hold any."""
    profile: Profile | None = None
    """For a gate, in place of `priors`: what an audit of the same log fits."""

    @classmethod
    def from_log(cls, log: Log, task: Subject = None, *, strength: float = STRENGTH, floor: float = FLOOR) -> Self:
        """Count the finished inquiries of a log. `task` is the task or gate as declared; by default the log's own.

        strength: how many observations each declared number counts as.
        floor: no probability falls below this share of what was declared.
        """
        if not checked_amount(strength, "strength", most=1e15):
            raise InputError("strength is 0. Give a number above 0: how many observations a declared number counts as.")
        ended = SavedLog.read(log).ended().on(task)
        _refuse_if_learned(ended.subject)
        return cls(
            inquiries=len(ended.entries),
            confirmed=sum(bool(entry.truth) for entry in ended.entries),
            strength=strength,
            floor=checked_amount(floor, "floor", most=1),
            **(_count_calls(ended) if ended.tool else _count_inquiries(ended, strength)),
        )

    @classmethod
    def load(cls, path: StrPath) -> Self:
        try:
            return cls.model_validate_json(read_text(path, max_bytes=_MAX_FILE_BYTES).lstrip("\ufeff"))
        except ValidationError as error:
            raise InputError(
                f"{path} is not learned counts of this release ({describe_invalid(error)}). Learn from the log again."
            ) from None

    def save(self, path: StrPath) -> None:
        write_file(path, self.model_dump_json() + "\n")

    @property
    def digest(self) -> str:
        text = self.model_dump_json(exclude={"profile"} if self.version == 1 else None)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def apply(self, task: Applicable) -> Applicable:
        """Return a copy of the declared task or gate with the learned priors and reliabilities.

        Counts go by name, so they still apply after values or actions have been added or removed.
        """
        if not isinstance(task, Task | Gate):
            raise InputError(f"Learned counts apply to a Task or a Gate, not {type(task).__name__}.")
        if (task.name if isinstance(task, Gate) else None) != self.tool:
            source = f"the gate on {self.tool!r}" if self.tool else "a task"
            raise InputError(f"These counts were learned for {source}. Apply them to that, or learn from another log.")
        _refuse_if_learned(task)
        return cast("Applicable", self._gate(task) if isinstance(task, Gate) else self._task(task))

    def _gate(self, gate: Gate) -> Gate:
        config, lookups = gate.config, dict(gate.config.lookups)
        for name in lookups.keys() & self.sources:
            lookup = lookups[name].lookup
            error_rate = self._error_rate(name, 1 - lookup.reliability, 1 - lookup.reliability)
            lookups[name] = replace(lookups[name], lookup=replace(lookup, reliability=1 - error_rate))
        if (past_calls := config.past_calls) is None and self.calls:
            past_calls = PastCalls(config.call, [])
            for arguments, count in self.calls:
                past_calls.add(arguments, count)
        learned = copy.copy(gate)
        learned.config = replace(config, lookups=lookups, past_calls=past_calls, profile=config.profile or self.profile)
        learned.learned = self.digest
        return learned

    def _task(self, task: Task) -> Task:
        factors = [self._factor(task, factor) for factor in task.menu.belief.factors]
        shared_error = self._error_shared_by_questions(task)
        actions = [self._action(task, index, shared_error) for index in range(len(task.actions))]
        if (self.priors or self.sources) and (*factors, *actions) == (*task.menu.belief.factors, *task.actions):
            raise InputError(
                "These counts name none of this task's variables or actions. Apply them to their own task."
            )
        origin = {**task.origin, "learned": self.digest}
        return replace(task, prior=Belief(factors), actions=actions, targets=task.target_names, origin=origin)

    def _mean(self, declared: Floats, counts: Floats, strength: float, centre: Floats | None = None) -> Floats:
        """Return each row's Dirichlet mean, drawn back towards the declared row just enough to keep to the floor."""
        totals = strength * (declared if centre is None else centre) + counts
        mean = totals / totals.sum(axis=-1, keepdims=True)
        pull = np.maximum(self.floor * declared - mean, 0) / np.maximum(declared - mean, 1e-300)
        bounded: Floats = mean + pull.max(axis=-1, keepdims=True) * (declared - mean)
        return bounded

    def _factor(self, task: Task, factor: Factor) -> Factor:
        hypotheses = factor.hypotheses
        goal = goal_of(task, hypotheses)
        stored = next((each for each in self.priors if each.variables == goal), None)
        if stored is None:
            return factor
        groups, declared = hypotheses.grouped_by(goal), factor.group_masses(goal)
        columns = (hypotheses.codes[name][groups.sample_row].tolist() for name in goal)
        group_of = {codes: group for group, codes in enumerate(zip(*columns, strict=True))}
        counts = np.zeros(len(groups))
        for values, count in stored.counts:
            if (group := group_of.get(_codes(hypotheses, goal, values))) is not None and declared[group] > 0:
                counts[group] += count
        mean = self._mean(declared, counts, prior_strength(self.strength, len(groups)))
        tilt = mean / np.maximum(declared, 1e-300)
        return Factor.normalised(hypotheses, factor.weights * tilt[groups.group_of_row])

    def _error_shared_by_questions(self, task: Task) -> float:
        """One person answers all the questions, so an excess of errors on most of them is expected of the rest too."""
        excesses = []
        for index in task.menu.is_question.nonzero()[0]:
            counts, likelihood = self.sources.get(task.actions[index].name), task.menu.probes[index][0].likelihood
            if counts and isinstance(likelihood, NoisyValue) and counts.right + counts.wrong >= self.strength:
                excesses.append(counts.wrong / (counts.right + counts.wrong) - likelihood.error_rate)
        return max(median(excesses), 0) if len(excesses) >= _MIN_QUESTIONS_POOLED else 0.0

    def _error_rate(self, action: str, declared: float, expected: float) -> float:
        counts = self.sources.get(action, SourceCounts())
        if not expected and counts.wrong < 0.5:
            return 0.0  # a source declared exact stays so until it is seen to err
        rows = np.array([[1 - declared, declared], [counts.right, counts.wrong], [1 - expected, expected]])
        return round(float(self._mean(rows[0], rows[1], self.strength, rows[2])[1]), 6)

    def _action(self, task: Task, index: int, shared_error: float) -> Action:
        action, probes = task.actions[index], task.menu.probes[index]
        likelihood, hypotheses = probes[0].likelihood, task.menu.belief.factors[probes[0].factor].hypotheses
        excess = shared_error if action.kind == "clarify" else 0.0
        if declared_cells(task, index) is None or not (excess or action.name in self.sources):
            return action
        if isinstance(likelihood, Tabulated):
            counts = _outcome_counts(likelihood, hypotheses, self.sources.get(action.name, SourceCounts()))
            matrix = self._mean(likelihood.matrix, counts, self.strength)
            return replace(action, noise=0.0, likelihood=replace(likelihood, matrix=matrix))
        assert isinstance(likelihood, NoisyValue)
        guess = min(_error_of_a_guess(task.prior.variable(probe.likelihood.answer_name)) for probe in probes)
        declared = likelihood.error_rate
        error_rate = min(self._error_rate(action.name, declared, min(declared + excess, 1)), guess)
        if action.likelihood is None:
            return replace(action, noise=error_rate)
        return replace(action, likelihood=replace(likelihood, error_rate=error_rate))


def as_run(log: SavedLog, task: Subject, learned: Learned | StrPath | None) -> SavedLog:
    """Return a log on its task, with what that had learned. A file holds only the task as declared."""
    log = log.on(task)
    if learned is not None and log.subject is not None:  # a saved call holds what its gate had learned
        counts = learned if isinstance(learned, Learned) else Learned.load(learned)
        return replace(log, subject=counts.apply(log.subject))
    loaded = log.subject if isinstance(log.subject, Task) and log.subject is not task else None
    if loaded and "learned" in log.entries[-1].origin.keys() - loaded.origin:
        raise InputError(
            "This ran on a task with learned counts. Give their file as well, with --learned FILE or `learned=`."
        )
    return log


def _count_calls(log: SavedLog) -> dict[str, Any]:
    """Return what a gate learns: its profile, and how often each look-up was right and wrong."""
    claims = (claim for own in measure_each(log, lambda case: list(claims_of_call(case))) for claim in own)
    counts = Counter((claim.about[0], claim.is_wrong) for claim in claims if claim.kind == "source")
    sources = {action: SourceCounts(right=counts[action, False], wrong=counts[action, True]) for action, _ in counts}
    profile = fit_profile([example for saved in log.entries for example in outcomes(saved)])
    return {"priors": [], "sources": sources, "tool": log.tool, "profile": profile}


def _count_inquiries(log: SavedLog, strength: float) -> dict[str, Any]:
    """Return what a task learns: the counts of each prior and each source."""
    blocks, priors = Blocks(), []
    sources: dict[str, SourceCounts] = {}
    for block, episodes in by_block(measure_each(log, lambda case: list(blocks.episodes(case)))).items():
        # With nothing to check a source against, its errors and the prior cannot be told apart.
        can_move = np.zeros(block.cells, dtype=bool)
        for source in block.checked_sources:
            source.part_of(can_move)[:] = True
        fit = DirichletFit(block, episodes, strength)
        prior_counts, source_counts = fit.counts(fit.estimate(prior=True, sources=can_move))
        cells = (prior_counts >= _LEAST_COUNT).nonzero()[0].tolist()
        named = [(block.values_of(cell), round(prior_counts[cell], 3)) for cell in cells]
        priors.append(PriorCounts(variables=block.goal, counts=named))
        for source in block.checked_sources:
            so_far = sources.get(source.action, SourceCounts())
            sources[source.action] = _source_counts(source, source.part_of(source_counts), so_far)
    return {"priors": priors, "sources": sources}


def _source_counts(source: Source, counts: Floats, so_far: SourceCounts) -> SourceCounts:
    """An action that reports variables of several factors has one reliability, so its counts add to those `so_far`."""
    if not isinstance(likelihood := source.likelihood, Tabulated):
        return SourceCounts(right=round(so_far.right + counts[0, 0], 3), wrong=round(so_far.wrong + counts[0, 1], 3))
    variables = [*(source.hypotheses.variables[name] for name in likelihood.reads), likelihood.outcomes]
    table, named = counts.reshape([each.size for each in variables]), []
    for cell in np.argwhere(table >= _LEAST_COUNT):
        *values, outcome = map(Variable.value, variables, cell)
        named.append((values, outcome, round(table[tuple(cell)], 3)))
    return SourceCounts(outcomes=named)


def _refuse_if_learned(subject: Task | Gate | None) -> None:
    if subject and (subject.learned if isinstance(subject, Gate) else "learned" in subject.origin):
        raise InputError(
            "This task or gate has learned already, so inquiries would count twice and the bounds would slip. "
            "Pass it as it was declared, with the whole log."
        )


def _error_of_a_guess(variable: Variable) -> float:
    return 0.99 if variable.is_open else 1 - 1 / variable.size


def _codes(hypotheses: Hypotheses, names: tuple[str, ...], values: list[Any]) -> tuple[int | None, ...]:
    variables = [hypotheses.variables[name] for name in names]
    pairs = zip(variables, values, strict=False)
    return tuple(
        len(each.values) if each.is_open and value == SOMETHING_ELSE else each.code(value) for each, value in pairs
    )


def _outcome_counts(likelihood: Tabulated, hypotheses: Hypotheses, stored: SourceCounts) -> Floats:
    counts = np.zeros((*(hypotheses.variables[name].size for name in likelihood.reads), likelihood.outcomes.size))
    for values, outcome, count in stored.outcomes:
        cell = (*_codes(hypotheses, likelihood.reads, values), likelihood.outcomes.code(outcome))
        if None not in cell and len(cell) == counts.ndim:
            counts[cell] += count
    return counts.reshape(likelihood.matrix.shape)
