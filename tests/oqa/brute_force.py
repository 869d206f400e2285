"""The definition of the optimum, written plainly, and random tables to hold the oracle to it."""

from functools import cache

import numpy as np

from worthasking.tables import Column, Table


def table_of(cells, labels=None):
    cells = np.asarray(cells)
    columns = [Column.from_cells(f"a{index}", [f"v{cell}" for cell in column]) for index, column in enumerate(cells.T)]
    if labels is not None:
        columns.append(Column.from_cells("label", [f"class {label}" for label in labels]))
    return Table(columns, [f"item {row}" for row in range(len(cells))])


class Case:
    """A small random table, by turns with duplicate rows and columns, a prior, costs and a target column."""

    def __init__(self, seed, most_rows=30, near_twins=False):
        random = np.random.default_rng(seed)
        rows, attributes = random.integers(1, most_rows), random.integers(1, 7)
        shares = [random.dirichlet(np.ones(random.integers(2, 5))) for _ in range(attributes)]
        self.cells = np.array([random.choice(len(each), rows, p=each) for each in shares]).T
        for row in range(1, rows * near_twins):
            kept = np.arange(attributes) != random.integers(attributes)
            self.cells[row, kept] = self.cells[random.integers(row), kept]
        if random.random() < 0.3:
            self.cells = np.hstack([self.cells, -self.cells[:, :1]])
        self.labels = random.integers(random.integers(2, 6), size=rows) if seed & 1 else None
        self.weights, self.costs, self.options = np.ones(rows), np.ones(self.cells.shape[1]), {}
        if seed & 1:
            self.options["target"] = "label"
        if seed & 2:
            self.weights = random.random(rows) ** 4 if seed & 8 else random.integers(4, size=rows).astype(float)
            self.weights[-1] += 1
            self.options["prior"] = self.weights
        if seed & 4:
            self.costs = random.random(len(self.costs)) * 5 if seed & 16 else random.integers(4, size=len(self.costs))
            self.options["costs"] = {f"a{index}": cost for index, cost in enumerate(self.costs)}
        self.table = table_of(self.cells, self.labels)
        self.rows = tuple(np.flatnonzero(self.weights).tolist())
        self.value = cache(self._value)

    def parts(self, rows, attribute):
        parts = {}
        for row in rows:
            parts.setdefault(self.cells[row, attribute], []).append(row)
        return [tuple(part) for part in parts.values()]

    def mass(self, rows):
        return sum(self.weights[row] for row in rows)

    def question_value(self, rows, attribute):
        rest = sum(self.mass(part) * self.value(part) for part in self.parts(rows, attribute))
        return self.costs[attribute] + rest / self.mass(rows)

    def useful(self, rows):
        if self.labels is not None and len({self.labels[row] for row in rows}) == 1:
            return []
        return [attribute for attribute in range(len(self.costs)) if len(self.parts(rows, attribute)) > 1]

    def _value(self, rows):
        return min((self.question_value(rows, attribute) for attribute in self.useful(rows)), default=0.0)
