"""Dirichlet estimates of a task's priors and error rates, by expectation-maximisation where the truth is unknown.

Factors are independent, so each has a `Block` of its own. Its prior is a row of cells, one for each value of its
targets. Each source has rows of cells too: (right, wrong) for a noisy value, or a row of its likelihood for each case.
The probability of an answer under a hypothesis is a weighted sum of two source cells. An `Episode` holds those for
one inquiry, and a `DirichletFit` lays many episodes end to end, so that one round of the fit is a few array operations.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.hypotheses import Hypotheses, group_rows
from worthasking.core.information import TINY, Codes, Floats
from worthasking.core.likelihoods import Likelihood, NoisyValue, Tabulated
from worthasking.core.losses import Goal
from worthasking.core.machine import Update
from worthasking.core.problem import Problem
from worthasking.monitoring.cases import Case

MIN_ERROR_RATE = 0.001
"""What is declared certain is taken to fail this often, so that one exception is not infinite evidence."""

STRENGTH = 20.0
"""How many observations a declared number counts as."""

_SETTLED = 1e-5
_CONSTANT_CELL = 0
_MAX_HYPOTHESES = 64
_SAMPLING_DOUBT = 0.2

_Terms = list[tuple[Codes | int, Floats]]
"""The one or two source cells that an answer's probability is made of, and their weights, for each hypothesis."""


@dataclass(eq=False)
class Source:
    """One action's cells, from `offset` on. checks: how many of its answers the truth or another answer bears on."""

    action: str
    likelihood: Likelihood
    hypotheses: Hypotheses
    declared: Floats
    offset: int
    checks: int = 0

    def part_of(self, cells: Floats) -> Floats:
        return cells[self.offset : self.offset + self.declared.size].reshape(self.declared.shape)

    def error_rates(self, cells: Floats, counts: Floats) -> tuple[float, float]:
        """Return how often its report is not the one declared likeliest, as declared and by `cells`, over `counts`."""
        rows = self.part_of(counts).sum(axis=1) + 1e-9
        usual = np.arange(len(rows)), 0 if isinstance(self.likelihood, NoisyValue) else self.declared.argmax(axis=1)
        declared, found = np.average([self.declared[usual], self.part_of(cells)[usual]], axis=1, weights=rows)
        return 1 - float(declared), 1 - float(found)


@dataclass(eq=False)
class Block:
    """One factor of a task. prior: the declared probability of each value of its `goal`."""

    goal: Goal
    hypotheses: Hypotheses
    prior: Floats
    sources: dict[tuple[str, tuple[int, ...]], Source] = field(default_factory=dict)

    @property
    def cells(self) -> int:
        return 1 + sum(source.declared.size for source in self.sources.values())

    @property
    def checked_sources(self) -> list[Source]:
        return [source for source in self.sources.values() if source.checks]

    def values_of(self, cell: int) -> list[Any]:
        """Return the values of the goal that a cell of the prior stands for."""
        hypotheses = self.hypotheses
        row = hypotheses.grouped_by(self.goal).sample_row[cell]
        return [hypotheses.variables[name].value(int(hypotheses.codes[name][row])) for name in self.goal]

    def source(self, action: str, likelihood: Likelihood, hypotheses: Hypotheses, declared: Floats) -> Source:
        key = (action, declared.shape)
        if key not in self.sources:
            self.sources[key] = Source(action, likelihood, hypotheses, floor_probabilities(declared), self.cells)
        return self.sources[key]


@dataclass(frozen=True, eq=False)
class Episode:
    """One inquiry's evidence on a block, over the hypotheses that the truth allows.

    term_cells, term_weights: of shape (2, answers, hypotheses). Each pair of terms adds up to one slot.
    """

    block: Block
    prior_cells: Codes
    weights: Floats
    term_cells: Codes
    term_weights: Floats

    @property
    def answers(self) -> int:
        return int(self.term_cells.shape[1])


def by_block(episodes: Iterable[Iterable[Episode]]) -> dict[Block, list[Episode]]:
    blocks = defaultdict(list)
    for episode in chain.from_iterable(episodes):
        blocks[episode.block].append(episode)
    return blocks


def floor_probabilities(probabilities: Floats) -> Floats:
    raised = np.maximum(probabilities, MIN_ERROR_RATE / max(probabilities.shape[-1] - 1, 1))
    shares: Floats = raised / raised.sum(axis=-1, keepdims=True)
    return shares


def goal_of(task: Problem, hypotheses: Hypotheses) -> Goal:
    """Return the variables of a factor whose prior is learned: its targets, or all if it has none."""
    return tuple(sorted(hypotheses.variables.keys() & task.target_names or hypotheses.variables))


def declared_cells(task: Problem, action: int) -> Floats | None:
    """Return an action's reliability as rows of probabilities, or `None` if it is of a kind that is not learned."""
    likelihoods = [probe.likelihood for probe in task.menu.probes[action]]
    if all(isinstance(each, NoisyValue) for each in likelihoods) and isinstance(first := likelihoods[0], NoisyValue):
        return np.array([[1 - first.error_rate, first.error_rate]])
    return likelihoods[0].matrix if len(likelihoods) == 1 and isinstance(likelihoods[0], Tabulated) else None


class Blocks:
    """Turns cases into episodes, and keeps the blocks that they share."""

    def __init__(self) -> None:
        self._by_goal: dict[Goal, Block] = {}
        self._rng = np.random.default_rng(0)

    def episodes(self, case: Case) -> Iterator[Episode]:
        """Yield an episode for each factor that an answer or the truth bears on. A guess bears on nothing."""
        task, known = case.machine.problem, case.listed_truth
        for index, factor in enumerate(task.menu.belief.factors):
            updates = [update for update in case.machine.states[-1].updates if update.probe.factor == index]
            truth = {name: value for name, value in known.items() if name in factor.hypotheses.variables}
            if (updates or truth) and (episode := self._episode(task, factor, updates, truth)):
                yield episode

    def _episode(
        self, task: Problem, factor: Factor, updates: Sequence[Update], truth: Mapping[str, Any]
    ) -> Episode | None:
        goal = goal_of(task, factor.hypotheses)
        cells, masses = factor.hypotheses.grouped_by(goal).group_of_row, factor.group_masses(goal)
        block = self._by_goal.setdefault(goal, Block(goal, factor.hypotheses, floor_probabilities(masses)))
        # A hypothesis declared impossible gets a trace of weight, so that it can turn out to be true.
        weights = np.maximum(factor.weights, 1e-30)
        weights = weights * (block.prior / np.maximum(np.bincount(cells, weights, len(masses)), 1e-300))[cells]
        said = [(each.name, each.reading.value) for each in updates if each.reading.kind == "value"]
        grown, cells = _listing(Factor(factor.hypotheses, weights), cells, [*said, *truth.items()])
        # A new case only resembles a table's rows, so its true attributes check the answers and rule no row out.
        likelihoods = (probe.likelihood for probes in task.menu.probes for probe in probes) if truth else ()
        resembled = {each.answer_name for each in likelihoods if getattr(each, "resemblance", None)}
        ruling = {name: value for name, value in truth.items() if name not in resembled}
        names = {name for update in updates for name in _depends_on(update.probe.likelihood)}
        hypotheses, cells, weights = _distinct(grown, cells, ruling, sorted(names))
        if not len(cells) or not (updates or ruling):
            return None
        checks = {name: value for name, value in truth.items() if name in resembled}
        is_checked = bool(truth) or len(updates) > 1
        answers = [_terms(task, block, update, factor.hypotheses, hypotheses, checks, is_checked) for update in updates]
        kept, weights = self._sample(block, weights, answers)
        shape = (2, len(answers), len(kept))
        term_cells, term_weights = np.zeros(shape, np.intp), np.zeros(shape)
        for answer, terms in enumerate(answers):
            for term, (source_cells, shares) in enumerate(terms):
                term_cells[term, answer] = np.broadcast_to(source_cells, shares.shape)[kept]
                term_weights[term, answer] = shares[kept]
        return Episode(block, cells[kept], weights, term_cells, term_weights)

    def _sample(self, block: Block, weights: Floats, answers: Sequence[_Terms]) -> tuple[Codes, Floats]:
        """Return few enough hypotheses to fit quickly: the likely ones, and a fair sample that stands for the rest."""
        if len(weights) <= _MAX_HYPOTHESES:
            return np.arange(len(weights)), weights
        rows = [source.declared for source in block.sources.values()]
        doubting = np.concatenate([[1.0], *((each + _SAMPLING_DOUBT / each.shape[1]).ravel() for each in rows)])
        plausibility = weights
        for terms in answers:
            plausibility = plausibility * (sum(doubting[cells] * shares for cells, shares in terms) + 1e-9)
            plausibility /= plausibility.sum()
        chances = np.minimum(_MAX_HYPOTHESES * plausibility / plausibility.sum(), 1)
        kept = (self._rng.random(len(chances)) < chances).nonzero()[0]
        return kept, weights[kept] / chances[kept]


def _listing(factor: Factor, cells: Codes, values: Sequence[tuple[str, Any]]) -> tuple[Factor, Codes]:
    """Return the factor with each new value of an open variable listed. It stays in the cell of "something else"."""
    for name, value in values:
        variable = factor.hypotheses.variables.get(name)
        if variable and variable.is_open and variable.code(value) is None:
            cells = np.concatenate([cells, cells[factor.hypotheses.is_unlisted(name)]])
            factor = factor.with_candidate(name, value)
    return factor, cells


def _depends_on(likelihood: Likelihood) -> tuple[str, ...]:
    resemblance = likelihood.resemblance if isinstance(likelihood, NoisyValue) else None
    return (*likelihood.reads, resemblance.class_name) if resemblance else likelihood.reads


def _distinct(
    factor: Factor, cells: Codes, truth: Mapping[str, Any], names: Sequence[str]
) -> tuple[Hypotheses, Codes, Floats]:
    """Return the hypotheses that the truth allows, with those merged that agree in their cell and in `names`."""
    variables, codes = factor.hypotheses.variables, factor.hypotheses.codes
    is_allowed = factor.weights > 0
    for name, value in truth.items():
        is_allowed &= codes[name] == variables[name].code(value)
    rows = is_allowed.nonzero()[0]
    columns = [cells[rows], *(codes[name][rows] for name in names)]
    groups = group_rows(columns, [int(cells.max()) + 1, *(variables[name].size for name in names)])
    samples = rows[groups.sample_row]
    merged = Hypotheses(variables, {name: codes[name][samples] for name in names})
    return merged, cells[samples], np.bincount(groups.group_of_row, factor.weights[rows])


def _terms(
    task: Problem,
    block: Block,
    update: Update,
    original: Hypotheses,
    hypotheses: Hypotheses,
    checks: Mapping[str, Any],
    is_checked: bool,
) -> _Terms:
    likelihood, reading = update.probe.likelihood, update.reading
    answer, declared = likelihood.answer(hypotheses), declared_cells(task, update.action)
    included = np.zeros(answer.size)
    named = reading.value if reading.kind == "excludes" else [reading.value]
    included[[code for code in map(answer.code, named) if code is not None]] = 1
    if reading.kind == "excludes" or declared is None:
        outcomes = 1 - included if reading.kind == "excludes" else included
        probabilities = likelihood.of_outcomes(hypotheses, outcomes)
        return [(_CONSTANT_CELL, np.maximum(probabilities, MIN_ERROR_RATE / answer.size))]
    source = block.source(task.actions[update.action].name, likelihood, original, declared)
    source.checks += is_checked
    if isinstance(likelihood, Tabulated):
        cells = source.offset + likelihood.matrix_rows(hypotheses) * answer.size + included.argmax()
        return [(cells, np.ones(len(cells)))]
    assert isinstance(likelihood, NoisyValue)
    faithful = replace(likelihood, error_rate=0.0)
    if answer.name in checks:
        is_true = (np.arange(answer.size) == answer.code(checks[answer.name])).astype(float)
        return [(source.offset + int(not is_true @ included), faithful.of_outcomes(hypotheses, is_true))]
    right = faithful.of_outcomes(hypotheses, included)
    was_listed = likelihood.answer(original).code(reading.value) is not None
    one_wrong_value = (1 if was_listed else answer.unlisted_share) / max(likelihood.answer(original).size - 1, 1)
    return [(source.offset, right), (source.offset + 1, np.maximum(1 - right, 0) * one_wrong_value)]


@dataclass(frozen=True)
class Parameters:
    """tilt: what each cell of the declared prior is multiplied by. sources: the probability of each source cell."""

    tilt: Floats
    sources: Floats


def prior_strength(strength: float, cells: int) -> float:
    """A prior over many values counts as one observation of each, or a few inquiries would rule most of them out."""
    return max(strength, cells)


class DirichletFit:
    """Some episodes of one block, laid end to end."""

    def __init__(self, block: Block, episodes: Iterable[Episode], strength: float = STRENGTH) -> None:
        repeats = Counter(episodes)
        self._strength = strength
        self._repeats = np.array(list(repeats.values()), dtype=float)
        sizes = np.array([len(each.weights) for each in repeats])
        self._starts, self._episode_of = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        self._prior_cells = np.concatenate([each.prior_cells for each in repeats])
        self._log_weights = np.log2(np.concatenate([each.weights for each in repeats]))
        slots = sizes * [each.answers for each in repeats]
        first_slots, owners = slots.cumsum() - slots, np.repeat(np.arange(len(sizes)), slots)
        self._hypothesis_of = self._starts[owners] + (np.arange(slots.sum()) - first_slots[owners]) % sizes[owners]
        self._term_cells = np.hstack([each.term_cells.reshape(2, -1) for each in repeats])
        self._term_weights = np.hstack([each.term_weights.reshape(2, -1) for each in repeats])
        self._prior = block.prior
        sources = block.sources.values()
        declared = np.concatenate([[1.0], *(source.declared.ravel() for source in sources)])
        self.declared = Parameters(np.ones(len(block.prior)), declared)
        widths = [1, *(width for each in sources for width in [each.declared.shape[1]] * len(each.declared))]
        self._row_of = np.repeat(np.arange(len(widths)), widths)

    def bits(self, estimate: Parameters) -> float:
        """Return −log2 of the probability of the answers and the known truths."""
        return -float(self._repeats @ self._posterior(estimate)[0])

    def counts(self, estimate: Parameters) -> tuple[Floats, Floats]:
        """Return how often each cell of the prior, and of the sources, is expected to have come up."""
        _, posterior, term_shares = self._posterior(estimate)
        weights = posterior * self._repeats[self._episode_of]
        term_counts = term_shares * weights[self._hypothesis_of]
        prior_counts = np.bincount(self._prior_cells, weights, len(estimate.tilt))
        return prior_counts, np.bincount(self._term_cells.ravel(), term_counts.ravel(), len(estimate.sources))

    def estimate(
        self, *, prior: bool, sources: Floats | bool, start: Parameters | None = None, rounds: int = 500
    ) -> Parameters:
        """Return the Dirichlet means that reproduce their own counts. `sources` may mark the cells that can move.

        An inquiry whose answers say nothing adds counts in the proportions of the estimate, so it moves nothing.
        """
        estimate, declared = start or self.declared, self.declared.sources
        pseudo_counts = prior_strength(self._strength, len(self._prior)) * self._prior
        for _ in range(rounds):
            (prior_counts, source_counts), before, tilt = self.counts(estimate), estimate, estimate.tilt
            if prior:
                tilt = (pseudo_counts + prior_counts) / self._prior
                tilt /= tilt @ self._prior
            totals = self._strength * declared + source_counts
            means = totals / np.bincount(self._row_of, totals)[self._row_of]
            estimate = Parameters(tilt, np.where(sources, means, declared))
            if max(abs(tilt / before.tilt - 1).max(), abs(estimate.sources / before.sources - 1).max()) < _SETTLED:
                break
        return estimate

    def _posterior(self, estimate: Parameters) -> tuple[Floats, Floats, Floats]:
        """Return each episode's log2 probability, each hypothesis's posterior, and each term's share of its slot."""
        terms = self._term_weights * estimate.sources[self._term_cells]
        slots = np.maximum(terms.sum(axis=0), TINY)
        logs = np.bincount(self._hypothesis_of, np.log2(slots), len(self._log_weights)) + self._log_weights
        logs += np.log2(estimate.tilt)[self._prior_cells]
        peaks = np.maximum.reduceat(logs, self._starts)
        joint = np.exp2(logs - peaks[self._episode_of])
        totals = np.bincount(self._episode_of, joint)
        evidence = peaks + np.log2(totals)
        return evidence, joint / totals[self._episode_of], terms / slots
