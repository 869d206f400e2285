"""Questioning stored rows as if they were new cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from worthasking.core.information import Codes
from worthasking.core.machine import Machine, Turn
from worthasking.core.steps import Abstain, Commit


def simulate_cases(
    machine: Machine, answers: Mapping[str, Sequence[Any]], cases: Sequence[int]
) -> Iterator[tuple[list[int], Commit | Abstain]]:
    """Yield each end with the cases that reach it, while `machine` stands there.

    Case `i` answers `answers[name][i]`. Cases that have answered alike share each decision.
    """
    stack: list[tuple[int, Turn | None, tuple[Any, ...], list[int]]] = [(0, None, (), list(cases))] if cases else []
    while stack:
        turns, turn, values, group = stack.pop()
        while machine.events and len(machine.events) >= turns:
            machine.undo()
        if turn:
            machine.record(turn, dict(zip(turn.actions, values, strict=True)))
        move = machine.next()
        if not isinstance(move, Turn):
            yield group, move
            continue
        alike, columns = defaultdict(list), [answers[name] for name in move.actions]
        for case in group:
            alike[tuple(column[case] for column in columns)].append(case)
        stack += [(turns + 1, move, values, group) for values, group in alike.items()]


def noisy_codes(codes: Codes, size: int, error_rate: float, rng: np.random.Generator) -> Codes:
    """Return `codes` with each changed, with probability `error_rate`, for any other below `size`."""
    if size == 1 or not error_rate:
        return codes
    return (codes + rng.integers(1, size, len(codes)) * (rng.random(len(codes)) < error_rate)) % size


def stratified_folds(classes: Codes, order: Codes, folds: int) -> Codes:
    """Return the fold of each row, dealt in `order` so that every fold has its share of each class."""
    fold_of_row = np.empty(len(classes), dtype=np.intp)
    fold_of_row[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % folds
    return fold_of_row
