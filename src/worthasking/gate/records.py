"""Real records, such as orders or customers, whose columns are arguments of a tool."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Codes
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError
from worthasking.gate.arguments import Argument, Unfit, flatten, loose_key, plain
from worthasking.language import Text

if TYPE_CHECKING:
    from worthasking.tables import TableSource


@dataclass(frozen=True)
class _Column:
    """`values[codes[row]]` is a cell, and a blank is `None`."""

    argument: Argument
    values: list[Any]
    codes: Codes
    code_by_key: dict[Hashable, int]

    def code(self, value: Any) -> int | None:
        """Find a value as it stands or, if only one differs from it in letter case alone, that one."""
        exact = self.code_by_key.get(value_key(value))
        return self._code_by_spelling.get(loose_key(value)) if exact is None else exact

    @cached_property
    def _code_by_spelling(self) -> dict[Hashable, int | None]:
        codes: dict[Hashable, int | None] = {}
        for code, key in enumerate(map(loose_key, self.values)):
            codes[key] = None if key in codes else code
        return codes


class RecordTable:
    """Rows that a call is likely to be about, so that one answer can settle several arguments."""

    def __init__(self, call: Argument, source: "TableSource") -> None:
        from worthasking.tables import read_records

        arguments = {argument.name: argument for argument in flatten(call, {}, into_options=True)}
        records = read_records(source, expect=list(arguments))
        self._columns = {
            name: _column(argument, [(row.get(header), row) for row in records])
            for name, argument in arguments.items()
            if (header := records.find(name)) is not None
        }
        if not self._columns:
            raise InputError(
                f"No column of {records.source} is an argument of {call.tool.name!r} ({', '.join(arguments):.200}). "
                "Name the columns after the arguments."
            )

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def spelling(self, name: str, value: Any) -> Any:
        """Return a value as the records spell it, if they hold it in another letter case."""
        column = self._columns.get(name)
        code = column.code(value) if column else None
        return value if column is None or code is None else column.values[code]

    def factor(self, given: Mapping[str, Any], unsettled: Mapping[str, Variable]) -> Factor | None:
        """Return the belief about the `unsettled` arguments among the rows that agree with the `given` ones."""
        names = [name for name in unsettled if name in self._columns]
        if not names:
            return None
        matches = np.ones(len(self._columns[names[0]].codes), dtype=bool)
        for name in given.keys() & self._columns.keys():
            column = self._columns[name]
            matches &= column.codes == column.code(given[name])
        variables, codes = {}, {}
        for name in names:
            column, variable = self._columns[name], unsettled[name]
            used, row_codes = np.unique(column.codes[matches], return_inverse=True)
            values = [column.values[code] for code in used]
            if not values or (column.argument.is_needed and None in values):
                continue  # a blank cannot stand in for it, so it is asked for by itself
            if variable.is_open:
                schema = {**variable.schema, "writeOnly": True}  # other people's details are no options to show
                variables[name] = Variable(name, values, variable.description, variable.open_bits, schema=schema)
                codes[name] = row_codes
            else:
                variables[name] = variable
                codes[name] = np.array([column.argument.code(value) for value in values])[row_codes]
        return Factor.normalised(Hypotheses(variables, codes)) if variables else None


def _column(argument: Argument, cells: list[tuple[Any, Any]]) -> _Column:
    values: list[Any] = []
    code_by_key: dict[Hashable, int] = {}
    code_by_cell: dict[Hashable, int] = {}
    for cell, row in cells:
        if (key := value_key(cell)) not in code_by_cell:
            value = _value(argument, cell, row)
            code_by_cell[key] = code_by_key.setdefault(value_key(value), len(values))
            values += [value] * (code_by_cell[key] == len(values))
    return _Column(
        argument, values, np.array([code_by_cell[value_key(cell)] for cell, _ in cells], np.intp), code_by_key
    )


def _value(argument: Argument, cell: Any, row: Any) -> Any:
    given = cell.strip() or None if isinstance(cell, str) else plain(cell)
    with suppress(Unfit):
        return None if given is None else argument.fit(given)
    text = Text(str(given)[:100])  # "$1,200.50" or "5 Mar 2027", but not 05/03/2027
    for found in (text.dates, text.numbers):
        if len(found) == 1 and found[0].stop - found[0].first == len(text.words) and not found[0].ambiguous:
            with suppress(Unfit, IndexError):
                return argument.fit(plain(found[0].values[0]))
    raise InputError(
        f"{row.place}: {given!r:.80} is not a valid {argument.name}. Write it as the tool takes it, "
        "with dates like 2027-03-05 and numbers like 1200.5, or leave the cell empty."
    )
