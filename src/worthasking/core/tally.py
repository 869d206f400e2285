"""Weighted counts of many columns at once, the inner loop of scoring."""

from collections.abc import Sequence

import numpy as np

from worthasking.core.hypotheses import Grouping, group_rows
from worthasking.core.information import Codes, Floats

_ROWS_PER_PACKED_GROUP = 6
_MOST_PACKED_GROUPS = 8192  # a histogram this long still fits the processor's nearest caches
_ENTRIES_PER_PASS = 65_536


class CellTally:
    """The mass of every cell: each (class, value) pair that occurs in some column.

    Neighbouring columns are packed into one code, so that a single pass over the rows counts them all. The much
    shorter histogram of that code is then spread over the cells.
    """

    column_of_cell: Codes
    row_of_cell: Codes
    """One row that lies in each cell."""
    value_of_cell: Codes

    def __init__(self, columns: Sequence[Codes], sizes: Sequence[int], classes: Grouping | None) -> None:
        rows = len(columns[0])
        class_column, class_count = ([classes.group_of_row], [len(classes)]) if classes else ([], [])
        room = min(rows // _ROWS_PER_PACKED_GROUP, _MOST_PACKED_GROUPS) // (len(classes) if classes else 1)
        self._packs_per_pass = max(1, _ENTRIES_PER_PASS // rows)
        passes: list[list[Codes]] = []
        groups_of_entries, cells_of_entries, cell_rows = [], [], []
        groups_so_far = groups_in_pass = cells_so_far = 0
        for number, pack in enumerate(_packs(sizes, room)):
            groups = group_rows([*class_column, *columns[pack]], [*class_count, *sizes[pack]])
            if number % self._packs_per_pass == 0:
                passes.append([])
                groups_in_pass = 0
            passes[-1].append(groups.group_of_row + groups_in_pass)
            sample_classes = [column[groups.sample_row] for column in class_column]
            for column, size in zip(columns[pack], sizes[pack], strict=True):
                cells = group_rows([*sample_classes, column[groups.sample_row]], [*class_count, size])
                groups_of_entries.append(np.arange(groups_so_far, groups_so_far + len(groups)))
                cells_of_entries.append(cells.group_of_row + cells_so_far)
                cell_rows.append(groups.sample_row[cells.sample_row])
                cells_so_far += len(cells)
            groups_so_far += len(groups)
            groups_in_pass += len(groups)
        self._passes = [np.concatenate(packs) if len(packs) > 1 else packs[0] for packs in passes]
        self._group_of_entry, self._cell_of_entry = np.concatenate(groups_of_entries), np.concatenate(cells_of_entries)
        self.row_of_cell = np.concatenate(cell_rows)
        self.column_of_cell = np.repeat(np.arange(len(columns)), [len(each) for each in cell_rows])
        values = [column[each] for column, each in zip(columns, cell_rows, strict=True)]
        self.value_of_cell = np.concatenate(values, dtype=np.intp)

    def masses(self, weights: Floats) -> Floats:
        """Return the total weight of the rows in each cell."""
        repeats = len(self._passes[0]) // len(weights)
        repeated = weights if repeats == 1 else weights[None].repeat(repeats, axis=0).ravel()
        groups = np.concatenate([np.bincount(codes, repeated[: len(codes)]) for codes in self._passes])
        return np.bincount(self._cell_of_entry, groups.take(self._group_of_entry))


def _packs(sizes: Sequence[int], room: int) -> list[slice]:
    """Split columns into runs with at most `room` combinations of values each, or of one column."""
    starts, combinations = [0], sizes[0]
    for index, size in enumerate(sizes[1:], 1):
        combinations *= size
        if combinations > room:
            starts.append(index)
            combinations = size
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(sizes)], strict=True)]
