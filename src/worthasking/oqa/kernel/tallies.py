"""Counting the rows of a set by their answers."""

from math import log2

import numpy as np

from worthasking.core.information import entropy_terms
from worthasking.oqa.kernel.workspace import Array, Workspace

_WHOLE_X_LOG_X = -entropy_terms(np.arange(256.0))


def x_log_x(mass: float) -> float:
    """Return mass · log2(mass), the compiled counterpart of `entropy_terms` for masses that need not sum to 1."""
    whole = int(mass)
    return float(_WHOLE_X_LOG_X[whole]) if whole == mass and whole < len(_WHOLE_X_LOG_X) else mass * log2(mass)


def label_term(space: Workspace, rows: Array) -> float:
    """Return the sum of m·log2(m) over the masses of the groups."""
    total = mass = 0.0
    for index in range(len(rows)):
        mass += space.weights[rows[index]]
        if (
            not len(space.labels)
            or index + 1 == len(rows)
            or space.labels[rows[index + 1]] != space.labels[rows[index]]
        ):
            total += x_log_x(mass)
            mass = 0.0
    return total


def tally_answers(space: Workspace, rows: Array, attribute: int, start: int) -> int:
    """Count the rows behind each answer, list those answers in `space.seen` from `start`, and return where they end."""
    answers, uniform, end = space.answers[attribute], space.state[0]["uniform"], np.uint32(start)
    for row in rows:
        answer = answers[row]
        tally = space.tallies[answer]
        space.seen[end] = answer
        end += np.uint32(tally["rows"] == 0)
        tally["rows"] += 1
        tally["last"] = row
        if not uniform:
            tally["mass"] += space.weights[row]
    return int(np.int64(end))


def sign_split(space: Workspace, start: int, end: int) -> int:
    """Return a number that is equal for tallied attributes that split the rows alike."""
    signature = 0
    for answer in space.seen[start:end]:
        signature = (signature * 8191 + space.tallies[answer]["last"]) * 127 + space.tallies[answer]["rows"]
    return signature


def mass_of(space: Workspace, answer: int) -> float:
    return float(space.tallies[answer]["rows"] if space.state[0]["uniform"] else space.tallies[answer]["mass"])


def tally_labels(space: Workspace, rows: Array, attribute: int, start: int, end: int) -> float:
    """Count the labels behind each of `space.seen[start:end]`. Return `label_term` summed over those answers."""
    total = 0.0
    for row in rows:
        tally = space.tallies[space.answers[attribute, row]]
        if not tally["groups"] or tally["label"] != space.labels[row]:
            total += x_log_x(tally["label_mass"]) if tally["groups"] else 0.0
            tally["groups"] += 1
            tally["label"], tally["label_mass"] = space.labels[row], 0.0
        tally["label_mass"] += space.weights[row]
    for answer in space.seen[start:end]:
        total += x_log_x(space.tallies[answer]["label_mass"])
    return total


def clear_tallies(space: Workspace, start: int, end: int) -> None:
    for answer in space.seen[start:end]:
        tally = space.tallies[answer]
        tally["rows"], tally["groups"], tally["mass"] = 0, 0, 0.0


def splits_alike(space: Workspace, rows: Array, attribute: int, other: int) -> bool:
    """Return whether `other` parts no rows that `attribute`, which is tallied, keeps together."""
    parted = False
    for row in rows:
        parted |= (
            space.answers[other, space.tallies[space.answers[attribute, row]]["last"]] != space.answers[other, row]
        )
    return not parted
