"""A task from a table: each row is a hypothesis, and each column a question."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from worthasking.core.actions import QUESTION_TOKENS, Action, checked_amount, checked_noise
from worthasking.core.belief import Belief, Factor
from worthasking.core.hypotheses import Hypotheses, group_rows
from worthasking.core.information import Codes, Floats
from worthasking.core.likelihoods import NoisyValue
from worthasking.core.variables import NOT_APPLICABLE, Variable
from worthasking.errors import InputError
from worthasking.sources.binning import clip_infinities, mdl_cuts, quantile_cuts, range_labels, tie_breaking_cuts
from worthasking.sources.calibration import DEFAULT_ROW_SHARE, MIN_CASES, calibrate
from worthasking.sources.table_likelihoods import DEFAULT_TRUST, fit_trust, resemblance, spread_over_gaps
from worthasking.tables import Column, Table
from worthasking.tables.categories import NumberReader, WordReader

ROW_SEARCH_NOISE = 0.02

_MAX_NUMBERS_LISTED = 8
_FEW_VALUES = 12
_MIN_RULES = 12  # fewer past cases may cover every combination once by chance
_RANGES_WITHOUT_TARGET = 8
_TARGET_RANGES = 5
_CURRENCY_NAMES = {"$": "dollars", "€": "euros", "£": "GBP", "¥": "yen", "₹": "rupees"}
_UNIT_NAMES = _CURRENCY_NAMES | {"%": "percent", "g": "grams", "m": "metres", "l": "litres", "s": "seconds"}


@dataclass(frozen=True)
class _TaskBuilder:
    """How each column is asked about. With no `trusts`, the answers come from a stored row and not from a new case."""

    target: str
    noise: Mapping[str, float]
    costs: Mapping[str, float | Sequence[float]]
    trusts: Mapping[str, float] | None
    rows_are_cases: bool

    def fields(self, hypotheses: Hypotheses, row_share: float) -> dict[str, Any]:
        return {
            "prior": Belief([Factor.normalised(hypotheses)]),
            "actions": [self._action(hypotheses, name, row_share) for name in hypotheses.codes if name != self.target],
            "targets": [self.target],
            "rows_are_cases": self.rows_are_cases,
        }

    def _action(self, hypotheses: Hypotheses, name: str, row_share: float) -> Action:
        variable = hypotheses.variables[name]
        likelihood = NoisyValue(name, checked_noise(self.noise[name], variable))
        if self.trusts is not None:
            trust = self.trusts.get(name, DEFAULT_TRUST)
            likelihood = replace(likelihood, resemblance=resemblance(hypotheses, self.target, name, row_share, trust))
        elif not variable.unrecorded:
            return Action(name, cost=self.costs[name], noise=likelihood.error_rate)
        return Action(name, cost=self.costs[name], likelihood=spread_over_gaps(likelihood, hypotheses))


def table_task(
    table: Table,
    target: str | None,
    *,
    noise: float | Mapping[str, float] | None,
    costs: float | Sequence[float] | Mapping[str, float],
    if_wrong: float | Mapping[str, float] | None,
    rows_are_cases: bool | None,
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
    if noise == 0 and not cases_differ:  # the paper's game, in which every cell is an answer
        columns = [replace(column, unrecorded=()) for column in columns]
    attributes = [_attribute(column, goal_codes if cases_differ else None) for column in columns]
    encoded = [(goal, goal_codes), *(attributes if cases_differ else _with_ties_broken(columns, attributes))]
    hypotheses = Hypotheses({each.name: each for each, _ in encoded}, {each.name: codes for each, codes in encoded})
    usual_noise = 0.0 if cases_differ else ROW_SEARCH_NOISE
    are_rules = _is_decision_table(attributes) if rows_are_cases is None else not rows_are_cases
    is_sample = cases_differ and not are_rules and len(table) >= MIN_CASES
    many_valued = [each.name for each, _ in encoded if each.is_sample and is_sample]
    builder = _TaskBuilder(
        goal.name,
        _by_column(table, columns, usual_noise if noise is None else noise, usual_noise),
        _by_column(table, columns, costs, QUESTION_TOKENS),
        {name: fit_trust(hypotheses, goal.name, name) for name in many_valued} if cases_differ else None,
        is_sample,
    )
    row_share, temperature = 1.0 if are_rules else DEFAULT_ROW_SHARE, 1.0
    if is_sample:
        row_share, temperature = calibrate(hypotheses, goal.name, builder.fields, builder.noise)
    fields = {**builder.fields(hypotheses, row_share), "temperature": temperature, "notes": table.notes}
    if if_wrong is not None:
        fields["if_wrong"] = {goal.name: _mistake_cost(if_wrong, goal.name)}
    return fields


def check_pricing(min_confidence: float | None, if_wrong: float | None, abstain_cost: float | None) -> None:
    """Refuse a setting that the others would leave without effect."""
    if if_wrong is not None and not checked_amount(if_wrong, "if_wrong"):
        raise InputError("if_wrong is 0, so no question would be worth asking. Give the cost of a wrong answer.")
    if if_wrong is None and abstain_cost is not None:
        raise InputError("abstain_cost is weighed against the cost of a mistake. Give if_wrong too.")
    if if_wrong is not None and min_confidence is not None:
        raise InputError("With if_wrong, abstain_cost decides when to abstain. Give that, and not min_confidence.")


def _is_decision_table(attributes: Sequence[tuple[Variable, Codes]]) -> bool:
    """Return whether each combination of answers has exactly one row, as in a decision table and in no sample."""
    sizes, columns = [variable.size for variable, _ in attributes], [codes for _, codes in attributes]
    rows = len(columns[0])
    return _MIN_RULES <= rows == math.prod(sizes) and len(group_rows(columns, sizes)) == rows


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
    if column.numbers is not None and len(codes) > max(_FEW_VALUES, len(column.codes) / 4):
        cuts = quantile_cuts(_numbers(column)[codes], np.bincount(present.group_of_row), _TARGET_RANGES)
        return _ranges(column, cuts, keep_blank=False)
    return Variable(column.name, [column.values[code] for code in codes]), present.group_of_row


def range_columns(columns: Sequence[Column], target: Column | None) -> dict[str, Column]:
    """Return those of these columns that a task cuts into ranges, with the ranges as their values."""
    known, goal, classes = columns, None, None
    if target is not None:
        *known, labelled = labelled_rows(Table([*columns, target]), target.name).columns.values()
        goal, classes = target_variable(labelled)
        classes = classes if goal.size < len(classes) else None
    attributes = [_attribute(column, classes) for column in known]
    variables = [each for each, _ in (_with_ties_broken(known, attributes) if classes is None else attributes)]
    ranged = {}
    for column, variable in zip([*columns, target], [*variables, goal], strict=True):
        if column and variable and variable.cuts and column.numbers is not None and variable.size < len(column.values):
            variable, codes = _ranges(column, list(variable.cuts))
            labels = ["" if each == NOT_APPLICABLE else each for each in variable.values]
            ranged[column.name] = Column(column.name, labels, codes)
    return ranged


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
    numbers = None if column.numbers is None else _numbers(column)
    if numbers is not None and filled > (_FEW_VALUES if class_of_row is None else _MAX_NUMBERS_LISTED):
        has_number = column.codes < filled
        if class_of_row is None or not has_number.any():
            cuts = quantile_cuts(numbers, np.bincount(column.codes, minlength=filled)[:filled], _RANGES_WITHOUT_TARGET)
        else:
            cuts = mdl_cuts(numbers, column.codes[has_number], class_of_row[has_number])
        return _ranges(column, cuts)
    values, codes = list(column.values[:filled]), column.codes
    spelt_out = [code for code, value in enumerate(values) if value.casefold() == NOT_APPLICABLE]
    if blank and spelt_out:
        values[spelt_out[0]], codes, blank = NOT_APPLICABLE, np.where(codes == filled, spelt_out[0], codes), []
    shared: dict[str, Any] = {"unrecorded": _unrecorded(column)}
    if numbers is None:
        shared |= {"ordered": filled <= _FEW_VALUES, "is_sample": filled > _FEW_VALUES and class_of_row is not None}
        return Variable(column.name, values + blank, tidy=WordReader(values), **shared), codes
    # A new case may bring a number that no stored one has; it counts as the nearest.
    cuts = [] if class_of_row is None else (numbers[1:] / 2 + numbers[:-1] / 2).tolist()
    reader = NumberReader.of(column, listed=True)
    shared |= {"description": _unit_description(reader), "cuts": cuts}
    return Variable(column.name, values + blank, ordered=True, tidy=reader, **shared), codes


def _unrecorded(column: Column) -> list[str]:
    """Return the answers that stand for a gap. A column of nothing but gaps keeps them, as it has no other answer."""
    return [value or NOT_APPLICABLE for value in column.unrecorded if len(column.unrecorded) < len(column.values)]


def _numbers(column: Column) -> Floats:
    """Return the numbers of a column's values, less its blank."""
    assert column.numbers is not None
    return clip_infinities(column.numbers[~np.isnan(column.numbers)])


def _ranges(column: Column, cuts: list[float], *, keep_blank: bool = True) -> tuple[Variable, Codes]:
    numbers, reader = _numbers(column), NumberReader.of(column, listed=False)
    blank = [NOT_APPLICABLE] * (len(column.values) - len(numbers))
    labels = range_labels(cuts, numbers) + blank * keep_blank
    range_of_value = np.append(np.searchsorted(cuts, numbers, "right"), len(cuts) + 1).astype(np.uint8)
    gaps = _unrecorded(column) * keep_blank
    variable = Variable(column.name, labels, _unit_description(reader), cuts=cuts, tidy=reader, unrecorded=gaps)
    return variable, range_of_value[column.codes]


def _with_ties_broken(
    columns: Sequence[Column], attributes: Sequence[tuple[Variable, Codes]]
) -> Iterator[tuple[Variable, Codes]]:
    """Yield the attributes, with further cuts where even ranges leave rows alike whose numbers differ."""
    twins = None
    for column, (variable, codes) in zip(columns, attributes, strict=True):
        if variable.cuts and column.numbers is not None:
            twins = twins or group_rows([each for _, each in attributes], [each.size for each, _ in attributes])
            if len(twins) < len(codes):
                numbers = _numbers(column)
                has_number = column.codes < len(numbers)
                further = tie_breaking_cuts(numbers, column.codes[has_number], twins.group_of_row[has_number])
                variable, codes = _ranges(column, sorted([*variable.cuts, *further]))
                twins = group_rows([twins.group_of_row, codes], [len(twins), variable.size])
        yield variable, codes


def _unit_description(reader: NumberReader) -> str:
    """Naming the unit also keeps a reply in another one from being taken as it stands."""
    return f"In {_UNIT_NAMES.get(reader.unit, reader.unit)}." if reader.unit else ""


def _by_column(table: Table, columns: Sequence[Column], given: Any, otherwise: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return {column.name: given for column in columns}
    named = {table.column(name).name: amount for name, amount in given.items()}
    return {column.name: named.get(column.name, otherwise) for column in columns}


def _mistake_cost(if_wrong: float | Mapping[str, float], target: str) -> float:
    if not isinstance(if_wrong, Mapping):
        return if_wrong
    if [name.strip().casefold() for name in if_wrong] != [target.casefold()]:
        raise InputError(f"A table decides only {target!r}. Give if_wrong={{{target!r}: cost}}.")
    return next(iter(if_wrong.values()))
