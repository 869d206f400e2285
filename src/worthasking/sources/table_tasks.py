"""A task from a table: each row is a hypothesis, and each column a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthasking.core.actions import QUESTION_TOKENS, Action, checked_noise
from worthasking.core.belief import Belief, Factor
from worthasking.core.hypotheses import Hypotheses, group_rows
from worthasking.core.information import Codes
from worthasking.core.likelihoods import NoisyValue, Resemblance
from worthasking.core.variables import NOT_APPLICABLE, Variable
from worthasking.errors import InputError
from worthasking.sources.calibration import FEWEST_CASES, fit_temperature
from worthasking.sources.ranges import even_cuts, range_labels, telling_cuts
from worthasking.tables import Column, Table

ROW_SEARCH_NOISE = 0.02
MAX_CLASS_VALUE_PAIRS = 20_000_000

# P(value | row) = 0.99·(0.8·match + 0.2·frequency in the row's class) + 0.01/K
_OWN_SHARE, _CLASS_SHARE, _EVEN_SHARE = 0.99 * 0.8, 0.99 * 0.2, 0.01

_MOST_NUMBERS_LISTED = 8
_MOST_VALUES_IN_FIXED_ORDER = 12
_RANGES_WITHOUT_TARGET = 8
_TARGET_RANGES = 5


@dataclass(frozen=True)
class _Questions:
    """How each column is asked about."""

    target: str
    noise: Mapping[str, float]
    costs: Mapping[str, float | Sequence[float]]
    cases_differ: bool

    def fields(self, hypotheses: Hypotheses) -> dict[str, Any]:
        actions = [self._action(hypotheses, name) for name in self.costs]
        prior, rows_are_cases = (
            Belief([Factor.normalised(hypotheses)]),
            len(hypotheses) >= FEWEST_CASES and self.cases_differ,
        )
        return {"prior": prior, "actions": actions, "targets": [self.target], "rows_are_cases": rows_are_cases}

    def _action(self, hypotheses: Hypotheses, name: str) -> Action:
        noise = checked_noise(self.noise[name], hypotheses.variables[name])
        if not self.cases_differ:
            return Action(name, cost=self.costs[name], noise=noise)
        shape = (hypotheses.variables[self.target].size, hypotheses.variables[name].size)
        if shape[0] * shape[1] > MAX_CLASS_VALUE_PAIRS:
            raise InputError(
                f"Column {name!r} has {shape[1]:,} values and {self.target!r} has {shape[0]:,}, past the limit of "
                f"{MAX_CLASS_VALUE_PAIRS:,} pairs. Ignore that column."
            )
        cells = np.ravel_multi_index((hypotheses.codes[self.target], hypotheses.codes[name]), shape)
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        class_shares = _CLASS_SHARE * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        resemblance = Resemblance(self.target, _OWN_SHARE, class_shares, _EVEN_SHARE)
        return Action(name, cost=self.costs[name], likelihood=NoisyValue(name, noise, resemblance))


def table_task(
    table: Table,
    target: str | None,
    *,
    noise: float | Mapping[str, float] | None,
    costs: float | Sequence[float] | Mapping[str, float],
    if_wrong: float | Mapping[str, float] | None,
) -> dict[str, Any]:
    """Return the fields of the `Task` that `Task.from_table` describes."""
    if target is None or table.is_item_column(target):
        goal, goal_codes = _rows(table)
    else:
        table = labelled_rows(table, target)
        goal, goal_codes = target_variable(table.column(target))
    columns = [column for column in table.columns.values() if column.name != goal.name]
    if not columns:
        raise InputError(f"The table has no column to ask about beside {goal.name!r}. Add one, or ignore fewer.")
    # A target with a value of its own for every row is a name for the row.
    cases_differ = goal.name in table.columns and goal.size < len(table)
    encoded = [(goal, goal_codes), *(_attribute(column, goal_codes if cases_differ else None) for column in columns)]
    hypotheses = Hypotheses({each.name: each for each, _ in encoded}, {each.name: codes for each, codes in encoded})
    usual_noise = 0.0 if cases_differ else ROW_SEARCH_NOISE
    questions = _Questions(
        goal.name,
        _by_column(table, columns, usual_noise if noise is None else noise, usual_noise),
        _by_column(table, columns, costs, QUESTION_TOKENS),
        cases_differ,
    )
    fields = questions.fields(hypotheses)
    if cases_differ:
        fields["temperature"] = fit_temperature(hypotheses, goal.name, questions.fields)
    if if_wrong is not None:
        fields["if_wrong"] = {goal.name: _stake(if_wrong, goal.name)}
    return fields


def labelled_rows(table: Table, target: str) -> Table:
    """Return the rows whose target is filled in: a case with no outcome yet is no class of its own."""
    column = table.column(target)
    if column.values[-1] != "":
        return table
    rows = np.flatnonzero(column.codes < len(column.values) - 1)
    if not len(rows):
        raise InputError(f"Column {column.name!r} is empty. Choose a target that past cases have filled in.")
    return table.take(rows)


def target_variable(column: Column) -> tuple[Variable, Codes]:
    """Return the classes that occur in a column with no blanks. A measurement is cut into ranges."""
    present = group_rows([column.codes], [len(column.values)])
    codes = column.codes[present.sample_row]
    if column.numbers is not None and len(codes) > max(_MOST_VALUES_IN_FIXED_ORDER, len(column.codes) / 4):
        cuts = even_cuts(column.numbers[codes], np.bincount(present.group_of_row), _TARGET_RANGES)
        ranged = np.searchsorted(cuts, column.numbers[column.codes], "right")
        return Variable(column.name, range_labels(cuts), cuts=cuts), ranged
    return Variable(column.name, [column.values[code] for code in codes]), present.group_of_row


def _rows(table: Table) -> tuple[Variable, Codes]:
    """Return one value for each row. A row that is listed twice, name and all, is one value with twice the weight."""
    first_row: dict[str, int] = {}
    name_codes = np.fromiter(map(first_row.setdefault, table.items, range(len(table))), np.intp, len(table))
    if len(first_row) == len(table):
        return Variable(table.item_column, table.items), name_codes
    columns = table.columns.values()
    rows = group_rows(
        [name_codes, *(each.codes for each in columns)], [len(table), *(len(each.values) for each in columns)]
    )
    return Variable(table.item_column, [table.items[row] for row in rows.sample_row.tolist()]), rows.group_of_row


def _attribute(column: Column, class_of_row: Codes | None) -> tuple[Variable, Codes]:
    """Return the answers that a column allows, and each row's."""
    filled = len(column.values) - (column.values[-1] == "")
    blank = [NOT_APPLICABLE] * (len(column.values) - filled)
    numbers = None if column.numbers is None else column.numbers[:filled]
    if numbers is not None and filled > (_MOST_VALUES_IN_FIXED_ORDER if class_of_row is None else _MOST_NUMBERS_LISTED):
        has_number = column.codes < filled
        if class_of_row is None or not has_number.any():
            cuts = even_cuts(numbers, np.bincount(column.codes, minlength=filled)[:filled], _RANGES_WITHOUT_TARGET)
        else:
            cuts = telling_cuts(numbers, column.codes[has_number], class_of_row[has_number])
        range_of_value = np.append(np.searchsorted(cuts, numbers, "right"), len(cuts) + 1).astype(np.uint8)
        return Variable(column.name, range_labels(cuts) + blank, cuts=cuts), range_of_value[column.codes]
    values, codes = list(column.values[:filled]), column.codes
    spelt_out = [code for code, value in enumerate(values) if value.casefold() == NOT_APPLICABLE]
    if blank and spelt_out:
        values[spelt_out[0]], codes, blank = NOT_APPLICABLE, np.where(codes == filled, spelt_out[0], codes), []
    # A new case may bring a number that no stored one has; it counts as the nearest.
    cuts = [] if numbers is None or class_of_row is None else (numbers[1:] / 2 + numbers[:-1] / 2).tolist()
    return Variable(column.name, values + blank, cuts=cuts, ordered=filled <= _MOST_VALUES_IN_FIXED_ORDER), codes


def _by_column(table: Table, columns: Sequence[Column], given: Any, otherwise: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {column.name: given for column in columns}
    named = {table.column(name).name: amount for name, amount in given.items()}
    return {column.name: named.get(column.name, otherwise) for column in columns}


def _stake(if_wrong: float | Mapping[str, float], target: str) -> float:
    if not isinstance(if_wrong, Mapping):
        return if_wrong
    if [name.strip().casefold() for name in if_wrong] != [target.casefold()]:
        raise InputError(f"A table decides only {target!r}. Give if_wrong={{{target!r}: cost}}.")
    return next(iter(if_wrong.values()))
