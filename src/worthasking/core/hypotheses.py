"""A fixed set of joint assignments. Beliefs weight them; what is worked out from them alone is kept here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from worthasking.core.information import Codes
from worthasking.core.variables import Variable


@dataclass(frozen=True)
class Grouping:
    """Rows grouped by their values, the groups in order of those values."""

    group_of_row: Codes
    sample_row: Codes
    """One row of each group."""

    def __len__(self) -> int:
        return len(self.sample_row)


def group_rows(columns: Sequence[Codes], sizes: Sequence[int]) -> Grouping:
    """Group rows by their codes in `columns`, where column `i` holds codes below `sizes[i]`."""
    key, span = columns[0].astype(np.intp), sizes[0]
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        if span * size >= 2**62:
            so_far = group_rows([key], [span])
            key, span = so_far.group_of_row, len(so_far)
        key *= size
        key += column
        span *= size
    if span > 4 * len(key) + 1024:
        _, sample_row, group_of_row = np.unique(key, return_index=True, return_inverse=True)
        return Grouping(group_of_row, sample_row)
    row_of_key = np.full(span, -1)
    row_of_key[key] = np.arange(len(key))
    occurs = row_of_key >= 0
    return Grouping((occurs.cumsum() - 1)[key], row_of_key[occurs])


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Row `i` says that each variable has the value at `codes[name][i]`."""

    variables: Mapping[str, Variable]
    codes: Mapping[str, Codes]
    _groupings: dict[tuple[str, ...], Grouping] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(next(iter(self.codes.values())))

    def take(self, rows: Codes, names: Collection[str]) -> "Hypotheses":
        """Return some rows of some variables."""
        codes = {name: self.codes[name][rows] for name in names}
        return Hypotheses({name: self.variables[name] for name in names}, codes)

    def grouped_by(self, names: tuple[str, ...]) -> Grouping:
        if names not in self._groupings:
            sizes = [self.variables[name].size for name in names]
            self._groupings[names] = group_rows([self.codes[name] for name in names], sizes)
        return self._groupings[names]

    def determines(self, names: tuple[str, ...], other: str) -> bool:
        """Return whether the values of `names` fix the value of `other`."""
        groups, codes = self.grouped_by(names), self.codes[other]
        if other in names or len(groups) == len(self):
            return True
        return bool(np.array_equal(codes[groups.sample_row][groups.group_of_row], codes))

    def is_unlisted(self, name: str) -> Any:
        """Return, for each row, whether it says that `name` is "something else"."""
        return self.codes[name] == len(self.variables[name].values)

    def with_candidate(self, name: str, value: Any) -> "Hypotheses":
        """List one more value of an open variable. It takes over the unlisted rows, whose copies go last."""
        variable, unlisted = self.variables[name], np.flatnonzero(self.is_unlisted(name))
        codes = {other: np.concatenate([column, column[unlisted]]) for other, column in self.codes.items()}
        codes[name] = codes[name].astype(np.intp)
        codes[name][len(self) :] += 1
        return Hypotheses({**self.variables, name: replace(variable, values=[*variable.values, value])}, codes)
