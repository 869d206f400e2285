"""The expected drop in Bayes risk from each observation of a factor, all worked out together."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import TINY, Codes, Floats, entropy_terms
from worthasking.core.likelihoods import Likelihood, NoisyValue, Tabulated
from worthasking.core.losses import Goal, Loss, guessable
from worthasking.core.tally import CellTally

_ROUNDING_ERROR = 1e-11


def outcome_starts(sizes: Sequence[int]) -> Codes:
    """Return where each observation's outcomes begin when all are laid end to end."""
    return np.cumsum([0, *sizes[:-1]])


class Scorer:
    """Scores a fixed list of likelihoods, preparing for each set of hypotheses and each goal once."""

    def __init__(self, likelihoods: Sequence[Likelihood]) -> None:
        self.likelihoods = likelihoods
        self.beliefs_scored = 0
        self._panels: WeakKeyDictionary[Hypotheses, dict[tuple[Goal | None, bool], list[tuple[Codes, _Panel]]]]
        self._panels = WeakKeyDictionary()

    def __reduce__(self) -> tuple[type["Scorer"], tuple[Sequence[Likelihood]]]:
        return Scorer, (self.likelihoods,)

    def gains(self, factor: Factor, loss: Loss) -> Floats:
        """Return the gain of each likelihood, in the loss's unit."""
        total = np.zeros(len(self.likelihoods))
        for goal, weight in loss.terms(factor.hypotheses):
            total += weight * self.goal_gains(factor, goal, loss.in_bits)
        return total

    def goal_gains(self, factor: Factor, goal: Goal | None, in_bits: bool = True) -> Floats:
        """Return I(goal; outcome), or else the rise in the chance of guessing the goal. `None` is the whole truth."""
        key = (self, goal, in_bits)
        if key not in factor.memo:
            panels = self._panels.setdefault(factor.hypotheses, {})
            if (goal, in_bits) not in panels:
                panels[goal, in_bits] = self._prepare(factor.hypotheses, goal, in_bits)
            gains = np.empty(len(self.likelihoods))
            for members, panel in panels[goal, in_bits]:
                gains[members] = panel.gains(factor)
            gains[gains < _ROUNDING_ERROR] = 0
            factor.memo[key] = gains
            self.beliefs_scored += 1
        known: Floats = factor.memo[key]
        return known

    def _prepare(self, hypotheses: Hypotheses, goal: Goal | None, in_bits: bool) -> list[tuple[Codes, "_Panel"]]:
        alike: dict[tuple[Goal | None, Goal], list[int]] = defaultdict(list)
        for index, likelihood in enumerate(self.likelihoods):
            smoothed = isinstance(likelihood, NoisyValue) and likelihood.resemblance is not None
            # When the goal fixes what is read, I(goal; o) = I(what is read; o), however many values the goal has.
            is_fixed = goal is None or (
                in_bits and not smoothed and all(hypotheses.determines(goal, name) for name in likelihood.reads)
            )
            reads = likelihood.reads if isinstance(likelihood, Tabulated) else ()
            alike[None if is_fixed else goal, reads].append(index)
        panels: list[tuple[Codes, _Panel]] = []
        for (classes, reads), members in alike.items():
            chosen = [self.likelihoods[index] for index in members]
            if reads:
                tabulated = [each for each in chosen if isinstance(each, Tabulated)]
                panels.append((np.array(members), _MatrixPanel(hypotheses, tabulated, classes, in_bits)))
            else:
                noisy = [each for each in chosen if isinstance(each, NoisyValue)]
                panels.append((np.array(members), _ValuePanel(hypotheses, noisy, goal or (), classes, in_bits)))
        return panels


class _ValuePanel:
    """Noisy values. P(class, outcome) is an even floor, plus a lift in the cells where the class has that value.

    Only those cells are visited, so the work follows the data and never classes × outcomes. With no `classes`, each
    value is its own class.
    """

    def __init__(
        self, hypotheses: Hypotheses, likelihoods: list[NoisyValue], goal: Goal, classes: Goal | None, in_bits: bool
    ) -> None:
        variables = [likelihood.answer(hypotheses) for likelihood in likelihoods]
        sizes = [variable.size for variable in variables]
        groups = hypotheses.grouped_by(classes) if classes else None
        tally = CellTally([hypotheses.codes[variable.name] for variable in variables], sizes, groups)
        own, by_class, even = np.array([*map(NoisyValue.mixture, likelihoods, variables)]).T
        column = tally.column_of_cell
        self._tally, self._classes, self._in_bits = tally, classes, in_bits
        self._outcome_starts = outcome_starts(sizes)
        self._cell_starts = column.searchsorted(np.arange(len(sizes)))
        self._outcome_of_cell = self._outcome_starts[column] + tally.value_of_cell
        self._class_of_cell = groups.group_of_row[tally.row_of_cell] if groups else column
        self._own, self._even, self._even_of_outcome = own[column], even[column], even.repeat(sizes)
        self._class_share = np.zeros(len(column))
        self._new_value_bits = np.zeros(len(column))
        for index, (likelihood, variable) in enumerate(zip(likelihoods, variables, strict=True)):
            cells = slice(self._cell_starts[index], column.searchsorted(index, "right"))
            if likelihood.resemblance is not None and classes:
                class_codes = hypotheses.codes[likelihood.resemblance.class_name][tally.row_of_cell[cells]]
                shares = likelihood.resemblance.class_shares[class_codes, tally.value_of_cell[cells]]
                self._class_share[cells] = by_class[index] * shares
            if variable.is_open and variable.name in goal:
                self._new_value_bits[cells] = variable.open_bits * (tally.value_of_cell[cells] == variable.size - 1)
        if in_bits:
            self._even_terms, self._floor_bits = entropy_terms(self._even), entropy_terms(even) * sizes
        else:
            self._guessable = guessable(hypotheses, goal)

    def gains(self, factor: Factor) -> Floats:
        masses = self._tally.masses(factor.weights)
        class_masses = factor.group_masses(self._classes).take(self._class_of_cell) if self._classes else masses
        faithful = self._own * masses
        lift = faithful + self._class_share * class_masses
        if self._in_bits:
            outcomes = np.bincount(self._outcome_of_cell, lift, len(self._even_of_outcome)) + self._even_of_outcome
            given_class = lift / np.maximum(class_masses, TINY) + self._even
            ambiguity = class_masses * (entropy_terms(given_class) - self._even_terms) - faithful * self._new_value_bits
            entropy = np.add.reduceat(entropy_terms(outcomes), self._outcome_starts)
            return np.subtract(entropy, np.add.reduceat(ambiguity, self._cell_starts) + self._floor_bits)
        assert self._classes is not None
        right_now = (factor.group_masses(self._classes) * self._guessable).max()
        right_if_guessed = (lift + self._even * class_masses) * self._guessable.take(self._class_of_cell)
        right = self._even_of_outcome * right_now
        # A new value becomes a candidate, and is right when the reading was faithful.
        np.maximum.at(right, self._outcome_of_cell, np.where(self._new_value_bits > 0, faithful, right_if_guessed))
        gains: Floats = np.add.reduceat(right, self._outcome_starts) - right_now
        return gains


class _MatrixPanel:
    """Tabulated likelihoods that read the same variables. With no `classes`, each case read is its own class."""

    def __init__(
        self, hypotheses: Hypotheses, likelihoods: list[Tabulated], classes: Goal | None, in_bits: bool
    ) -> None:
        self._cells = (*(classes or ()), *likelihoods[0].reads)
        self._classes, self._loss = classes, Loss({}, in_bits)
        sample_rows = hypotheses.grouped_by(self._cells).sample_row
        matrix_rows = likelihoods[0].matrix_rows(hypotheses, sample_rows)
        self._matrix = np.hstack([likelihood.matrix[matrix_rows] for likelihood in likelihoods])
        self._outcome_starts = outcome_starts([likelihood.outcomes.size for likelihood in likelihoods])
        if classes:
            groups = hypotheses.grouped_by(classes)
            self._class_starts = groups.group_of_row[sample_rows].searchsorted(np.arange(len(groups)))
            self._guessable = guessable(hypotheses, classes)
        else:
            self._ambiguity = np.add.reduceat(entropy_terms(self._matrix), self._outcome_starts, axis=1)

    def gains(self, factor: Factor) -> Floats:
        masses = factor.group_masses(self._cells)
        if not self._classes:
            entropy = np.add.reduceat(entropy_terms(masses @ self._matrix), self._outcome_starts)
            information: Floats = entropy - masses @ self._ambiguity
            return information
        counted = slice(None) if self._loss.in_bits else self._guessable
        joint = np.add.reduceat(masses[:, None] * self._matrix, self._class_starts)[counted]
        if not len(joint):
            return np.zeros(len(self._outcome_starts))
        before = self._loss.weighted_risks(factor.group_masses(self._classes)[counted])
        return before - np.add.reduceat(self._loss.weighted_risks(joint), self._outcome_starts)


_Panel = _ValuePanel | _MatrixPanel
