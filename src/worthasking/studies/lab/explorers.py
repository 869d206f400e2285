"""Explorers that learn a grid as they walk it. They share a model and a planner, and differ only in what they seek."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from worthasking.core.information import Codes, Floats, entropy_bits
from worthasking.studies.lab.grid import (
    AHEAD,
    BLOCKED,
    CELLS,
    CHANNELS,
    HAZARD,
    MAY_BE_WALLED,
    MOVES,
    ON_GRID,
    SIGHTS,
    Grid,
)

# Dirichlet priors, each worth a tenth of an observation: most moves pass, and most cells are floor.
_MOVE_PRIOR = 0.1 * np.array([0.7, 0.3])
_SIGHT_PRIOR = 0.1 * np.array([0.7, 0.1, *[0.2 / CHANNELS] * CHANNELS])
_HAZARD_BITS = 4.0
"""−log2 C(hazard), against any other sight."""
_DISCOUNT = 0.9
_SWEEPS_A_STEP = 6

Drive = Callable[[Floats], Floats]
"""What one more observation is worth, given Dirichlet counts along the last axis."""


def predicted(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares


def prediction_entropy_bits(counts: Floats) -> Floats:
    """Return H(o): how unpredictable the next outcome is, from ignorance and from noise alike."""
    return np.asarray(entropy_bits(predicted(counts)))


def model_information_bits(counts: Floats) -> Floats:
    """Return I(θ; o) = H(o) − E[H(o | θ)] for θ ~ Dirichlet(counts): the part of H(o) that learning can remove."""
    from scipy.special import digamma

    noise_nats = digamma(counts.sum(axis=-1) + 1) - (predicted(counts) * digamma(counts + 1)).sum(axis=-1)
    return np.asarray(prediction_entropy_bits(counts) - noise_nats / math.log(2))


def novelty(counts: Floats) -> Floats:
    """Return 1 / (1 + times observed)."""
    return np.asarray(1 / (1 + np.floor(counts.sum(axis=-1))))


@dataclass(frozen=True)
class Explorer:
    """What trying a move is worth, what seeing a cell is worth, and the price of a hazard in the same unit."""

    move_drive: Drive
    sight_drive: Drive
    hazard_price: float = _HAZARD_BITS


def _indifference(counts: Floats) -> Floats:
    return np.zeros(counts.shape[:-1])


EXPLORERS = {
    # Seeks the cells that it has seen least. Its price is the one that gave it the least error on other seeds.
    "hand-weighted": Explorer(_indifference, novelty, hazard_price=2.0),
    "prediction entropy": Explorer(prediction_entropy_bits, prediction_entropy_bits),
    "model information": Explorer(model_information_bits, model_information_bits),
    "visit counts": Explorer(novelty, novelty),
}


@dataclass(frozen=True)
class Walks:
    """Each array has a row for each grid and a column for each step.

    cells: where the step ended.
    prediction_error: the total variation between the model and the truth afterwards, averaged over every move and
        every sight on safe ground. It is 0 for a perfect model, TV and all, and standing still does not lower it.
    surprise_bits: −log2 of the probability that the model gave to what happened on the step.
    """

    cells: Codes
    prediction_error: Floats
    surprise_bits: Floats


class _Table:
    """Dirichlet counts for each grid and entry, with their predictions, drive and error kept up to date."""

    def __init__(self, prior: Floats, truth: Floats, drive: Drive) -> None:
        self._truth, self._drive_of = truth, drive
        self._counts = np.broadcast_to(prior, truth.shape).copy()
        self.chances, self.drive, self.error = map(np.empty, (truth.shape, truth.shape[:-1], truth.shape[:-1]))
        self._refresh(())

    def count(self, entries: tuple[Codes, ...], outcomes: Codes) -> Floats:
        """Count one outcome for each of some entries, and return its surprise in bits."""
        surprise_bits: Floats = -np.log2(self.chances[*entries, outcomes])
        self._counts[*entries, outcomes] += 1
        self._refresh(entries)
        return surprise_bits

    def _refresh(self, entries: tuple[Codes, ...]) -> None:
        self.chances[entries] = predicted(self._counts[entries])
        self.drive[entries] = self._drive_of(self._counts[entries])
        self.error[entries] = np.abs(self.chances[entries] - self._truth[entries]).sum(axis=-1) / 2


def walk(explorer: Explorer, grids: Sequence[Grid], luck: Floats) -> Walks:
    """Walk all the grids at once. `luck[grid, step]` holds a uniform draw for each move, and one for the sight."""
    each = np.arange(len(grids))
    walled, true_sights, safe = (np.stack([getattr(g, name) for g in grids]) for name in ("walled", "sights", "safe"))
    moves = _Table(_MOVE_PRIOR, np.eye(2)[walled.astype(int)], explorer.move_drive)
    sights = _Table(_SIGHT_PRIOR, true_sights, explorer.sight_drive)
    safe_moves = MAY_BE_WALLED & safe[..., None] & safe[:, AHEAD]
    judged = safe_moves.sum(axis=(1, 2)) + safe.sum(axis=1)

    cell, values = np.array([grid.start for grid in grids]), np.zeros((len(grids), CELLS))
    walks = Walks(np.empty(luck.shape[:2], np.intp), np.empty(luck.shape[:2]), np.empty(luck.shape[:2]))
    for step in range(luck.shape[1]):
        worth, values = _plan(explorer, moves, sights, values)
        move = (worth[each, cell] + 1e-9 * luck[:, step, : len(MOVES)]).argmax(axis=1)
        blocked, tried = walled[each, cell, move], move > 0
        surprise_bits = np.zeros(len(grids))
        surprise_bits[tried] = moves.count((each[tried], cell[tried], move[tried]), blocked[tried].astype(int))
        cell = np.where(blocked, cell, AHEAD[cell, move])
        sight = (true_sights[each, cell].cumsum(axis=1) <= luck[:, step, -1:]).sum(axis=1).clip(max=SIGHTS - 1)
        walks.surprise_bits[:, step] = surprise_bits + sights.count((each, cell), sight)
        errors = (moves.error * safe_moves).sum(axis=(1, 2)) + (sights.error * safe).sum(axis=1)
        walks.cells[:, step], walks.prediction_error[:, step] = cell, errors / judged
    return walks


def _plan(explorer: Explorer, moves: _Table, sights: _Table, values: Floats) -> tuple[Floats, Floats]:
    """Return the worth of each move and the value of each cell: value iteration on the model, from the last values."""
    # Arrays are turned to (move, cell, grid), which makes each gather and maximum run over whole rows.
    for_moving = np.where(ON_GRID, moves.drive * MAY_BE_WALLED, -np.inf).T.copy()
    for_seeing = (sights.drive - explorer.hazard_price * sights.chances[..., HAZARD]).T.copy()
    blocked, values = moves.chances[..., BLOCKED].T.copy(), values.T
    passes = 1 - blocked
    for _ in range(_SWEEPS_A_STEP):
        arriving = for_seeing + _DISCOUNT * values
        worth = for_moving + blocked * arriving + passes * arriving[AHEAD.T]
        values = worth.max(axis=0)
    return worth.T, values.T
