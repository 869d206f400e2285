import numpy as np
import pytest
from pytest import approx

from worthasking.studies.lab.noisy_tv import (
    AHEAD,
    EXPLORERS,
    HAZARD,
    SIDE,
    Grid,
    model_information_bits,
    noisy_tv,
    prediction_entropy_bits,
    walk,
)


def drawn(seeds, steps):
    randoms = [np.random.default_rng(seed) for seed in seeds]
    return [Grid.drawn(random) for random in randoms], np.stack([random.random((steps, 6)) for random in randoms])


def neighbours(grid, cell):
    return {int(ahead) for ahead, walled in zip(AHEAD[cell], grid.walled[cell], strict=True) if not walled}


@pytest.mark.parametrize("counts", [[1, 1], [0.3, 0.1, 2], [12, 3, 5, 1]])
def test_information_about_the_model_matches_sampling(counts):
    thetas = np.random.default_rng(0).dirichlet(counts, 200_000).clip(1e-300)
    sampled = (thetas * np.log2(thetas / thetas.mean(axis=0))).sum(axis=1).mean()
    assert model_information_bits(np.array(counts, float)) == approx(sampled, abs=0.003)


def test_a_well_watched_tv_keeps_its_entropy_and_teaches_nothing():
    counts = np.full(8, 1000.0)
    assert prediction_entropy_bits(counts) == approx(3)
    assert model_information_bits(counts) == approx(7 / (2 * 8000) / np.log(2), rel=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_safe_ground_is_what_a_flood_from_the_start_reaches(seed):
    grid = Grid.drawn(np.random.default_rng(seed))
    reached, fringe = set(), {grid.start}
    while fringe:
        reached |= fringe
        fringe = {new for cell in fringe for new in neighbours(grid, cell) if not grid.sights[new, HAZARD]} - reached
    assert reached == set(np.flatnonzero(grid.safe)) >= {grid.tv}
    assert all(cell in neighbours(grid, other) for cell in reached for other in neighbours(grid, cell))


@pytest.mark.parametrize("name", EXPLORERS)
def test_a_walk_keeps_to_the_walls_and_does_not_depend_on_the_other_grids(name):
    grids, luck = drawn(range(3), 150)
    walks = walk(EXPLORERS[name], grids, luck)
    for grid, cells in zip(grids, walks.cells.tolist(), strict=True):
        for cell, following in zip([grid.start, *cells], cells, strict=False):
            assert following in neighbours(grid, cell)
            assert np.abs(np.subtract(divmod(cell, SIDE), divmod(following, SIDE))).sum() <= 1
    assert (walk(EXPLORERS[name], grids[2:], luck[2:]).cells == walks.cells[2:]).all()


def test_the_measures_are_counted_from_the_walks():
    grids, luck = drawn([5, 6], 200)
    row = noisy_tv(2, 200, 5)["controllers"][1]
    pairs = list(zip(grids, walk(EXPLORERS[row["controller"]], grids, luck).cells.tolist(), strict=True))
    expected = {
        "coverage": [grid.safe[list({grid.start, *cells})].sum() / grid.safe.sum() for grid, cells in pairs],
        "hazard_hits": [sum(grid.sights[cell, HAZARD] == 1 for cell in cells) for grid, cells in pairs],
        "tv_share": [cells.count(grid.tv) / 200 for grid, cells in pairs],
    }
    for key, (one, other) in expected.items():
        assert row[key] == approx({"mean": (one + other) / 2, "standard_error": abs(one - other) / 2})


def test_seeking_information_halves_the_error_covers_as_much_and_escapes_the_tv():
    rows = {row["controller"]: row for row in noisy_tv(first_seed=7_000)["controllers"]}
    ours, baseline = rows["model information"], rows["hand-weighted"]
    assert ours["prediction_error"]["mean"] <= baseline["prediction_error"]["mean"] / 2
    assert ours["coverage"]["mean"] >= baseline["coverage"]["mean"]
    assert ours["trapped_seeds"] == 0
    assert rows["prediction entropy"]["trapped_seeds"] >= 18
