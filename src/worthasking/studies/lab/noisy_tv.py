"""The noisy TV: does a curious explorer learn its world, or stare at noise?"""

from collections.abc import Sequence

import numpy as np

from worthasking.studies.lab.explorers import EXPLORERS, Walks, walk
from worthasking.studies.lab.figures import Figures, checked_count, checked_seed, estimate
from worthasking.studies.lab.grid import CELLS, HAZARD, MOVES, SIDE, Grid

SEEDS, MAX_SEEDS = 20, 500
STEPS, MAX_STEPS = 600, 5_000
BASELINE = "hand-weighted"

_CURVE_POINTS = 60


def noisy_tv(seeds: int = SEEDS, steps: int = STEPS, first_seed: int = 0) -> Figures:
    """Let each explorer walk the same `seeds` random grids, with the same luck."""
    checked_count(seeds, "The number of seeds", 2, MAX_SEEDS)
    checked_count(steps, "The number of steps", 4, MAX_STEPS)
    randoms = [np.random.default_rng(checked_seed(first_seed) + number) for number in range(seeds)]
    grids = [Grid.drawn(random) for random in randoms]
    luck = np.stack([random.random((steps, len(MOVES) + 1)) for random in randoms])
    curve_steps = np.unique(np.linspace(0, steps, _CURVE_POINTS + 1).round().astype(int).clip(min=1)).tolist()
    rows = [_measure(name, walk(each, grids, luck), grids, curve_steps) for name, each in EXPLORERS.items()]
    baseline_error = next(row for row in rows if row["controller"] == BASELINE)["prediction_error"]["mean"]
    for row in rows:
        row["error_ratio"] = row["prediction_error"]["mean"] / baseline_error
    return {
        "world": "noisy-tv",
        "simulated": True,
        "seeds": seeds,
        "steps": steps,
        "first_seed": first_seed,
        "controllers": rows,
        "curve_steps": curve_steps,
        "first_grid": _layout(grids[0]),
    }


def _measure(name: str, walks: Walks, grids: Sequence[Grid], curve_steps: list[int]) -> Figures:
    count, steps = walks.cells.shape
    first_visit = np.full((count, CELLS), steps + 1)
    np.minimum.at(first_visit, (np.arange(count)[:, None], walks.cells), np.arange(1, steps + 1))
    first_visit[np.arange(count), [grid.start for grid in grids]] = 0
    pairs = zip(first_visit, grids, strict=True)
    coverage = np.array([(visits[grid.safe, None] <= curve_steps).mean(axis=0) for visits, grid in pairs])
    at_tv = walks.cells == np.array([[grid.tv] for grid in grids])
    hits = [grid.sights[cells, HAZARD].sum() for grid, cells in zip(grids, walks.cells, strict=True)]
    ends = np.subtract(curve_steps, 1)
    return {
        "controller": name,
        "prediction_error": estimate(walks.prediction_error[:, -1]),
        "coverage": estimate(coverage[:, -1]),
        "hazard_hits": estimate(hits),
        "tv_share": estimate(at_tv.mean(axis=1)),
        "surprise_bits": estimate(walks.surprise_bits.mean(axis=1)),
        # Trapped: at the TV for most of the last quarter of the walk.
        "trapped_seeds": int((at_tv[:, -(steps // 4) :].mean(axis=1) > 0.5).sum()),
        "curves": {
            "prediction_error": walks.prediction_error.mean(axis=0)[ends].tolist(),
            "coverage": coverage.mean(axis=0).tolist(),
            "tv_share": (at_tv.mean(axis=0).cumsum()[ends] / curve_steps).tolist(),
        },
        "first_grid_visits": np.bincount(walks.cells[0], minlength=CELLS).reshape(SIDE, SIDE).tolist(),
    }


def _layout(grid: Grid) -> Figures:
    """Return places as [row, column], and each wall as the point halfway between the cells that it parts."""
    walls = np.argwhere(grid.walled).tolist()
    return {
        "tv": list(divmod(grid.tv, SIDE)),
        "hazards": np.argwhere(grid.sights[:, HAZARD].reshape(SIDE, SIDE)).tolist(),
        "walls": np.unique([np.add(divmod(c, SIDE), np.divide(MOVES[m], 2)) for c, m in walls], axis=0).tolist(),
    }
