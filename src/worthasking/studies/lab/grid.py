"""A grid world with thin walls, hazards and a TV."""

from dataclasses import dataclass

import numpy as np

from worthasking.core.information import Codes, Floats

SIDE = 9
CELLS = SIDE * SIDE
MOVES = ((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1))
"""Steps in (row, column): stay, north, east, south, west."""

FLOOR, HAZARD, FIRST_CHANNEL = 0, 1, 2
CHANNELS = 8
SIGHTS = FIRST_CHANNEL + CHANNELS
PASSES, BLOCKED = 0, 1

_HAZARDS = 6
_WALL_SHARE = 0.2


def _neighbours() -> tuple[Codes, Codes]:
    places = np.indices((SIDE, SIDE)).reshape(2, CELLS, 1) + np.transpose(MOVES)[:, None]
    inside = ((places >= 0) & (places < SIDE)).all(axis=0)
    return np.where(inside, places[0] * SIDE + places[1], np.arange(CELLS)[:, None]), inside


AHEAD, ON_GRID = _neighbours()
"""For each cell and move: the cell that it leads to if no wall is in the way, and whether it stays on the grid."""

MAY_BE_WALLED = np.arange(CELLS)[:, None] != AHEAD


@dataclass(frozen=True)
class Grid:
    """Cells are numbered row by row.

    walled: for each cell and move, whether a wall blocks it.
    sights: for each cell, the probability of each sight there: floor, a hazard or one of the TV's channels.
    safe: whether each cell can be reached from the start without crossing a hazard.
    """

    walled: Codes
    sights: Floats
    safe: Codes
    start: int
    tv: int

    @classmethod
    def drawn(cls, random: np.random.Generator) -> "Grid":
        """Return a random grid whose TV, and at least three quarters of whose cells, can be reached safely."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        here = np.arange(CELLS)[:, None].repeat(len(MOVES), axis=1)
        while True:
            start, tv, *hazards = random.permutation(CELLS)[: 2 + _HAZARDS].tolist()
            draws = random.random((CELLS, CELLS))[np.minimum(here, AHEAD), np.maximum(here, AHEAD)]
            walled = MAY_BE_WALLED & (draws < _WALL_SHARE)
            walkable = ~(walled | np.isin(here, hazards) | np.isin(AHEAD, hazards))
            links = coo_array((walkable[walkable], (here[walkable], AHEAD[walkable])), shape=(CELLS, CELLS))
            regions = connected_components(links)[1]
            safe = regions == regions[start]
            if safe[tv] and safe.mean() >= 0.75:
                break
        sights = np.eye(SIGHTS)[np.where(np.isin(np.arange(CELLS), hazards), HAZARD, FLOOR)]
        sights[tv] = (np.arange(SIGHTS) >= FIRST_CHANNEL) / CHANNELS
        return cls(walled, sights, safe, start, tv)
