import importlib
import itertools
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from oqa.brute_force import Case, table_of

from worthasking.errors import InputError
from worthasking.oqa import Game, limits, oracle, planning_gap, solve
from worthasking.oqa.kernel import engine
from worthasking.tables import Column, Table


@pytest.fixture(scope="module")
def hard_table():
    return table_of(np.random.default_rng(0).random((500, 40)) < 0.15)


def test_wherever_time_runs_out_the_bounds_hold_the_optimum(monkeypatch):
    monkeypatch.setattr(oracle, "_SLICE_WORK", 1)
    monkeypatch.setattr(limits, "monotonic", itertools.count().__next__)
    cut_short = 0
    for seed, ticks in itertools.product(range(64), (0, 12, 40, 150, 400)):
        case = Case(seed, most_rows=60)
        solution, optimum = solve(case.table, time_limit=ticks, **case.options), case.value(case.rows)
        assert solution.lower_bound - 1e-9 <= optimum <= solution.expected_cost + 1e-9
        assert solution.stopped_by == (None if solution.optimal else "time limit")
        assert not solution.optimal or solution.expected_cost == pytest.approx(optimum)
        cut_short += not solution.optimal
    assert cut_short > 50


def test_with_no_time_the_tree_is_no_worse_than_the_greedy_players(hard_table):
    report = planning_gap(hard_table, "greedy", time_limit=0)
    assert not report.optimal and report.gap >= 0
    assert "not proved (time limit)" in report.notes[0]
    assert report.games[0].regret is report.games[0].questions[0].oracle_question is None


def test_the_memory_limit_stops_the_search(hard_table):
    solution = solve(hard_table, memory_limit_mb=1, time_limit=None)
    assert (solution.optimal, solution.stopped_by) == (False, "memory limit")
    assert np.log2(500) - 0.1 < solution.lower_bound < solution.expected_questions


def test_ctrl_c_gives_the_best_tree_so_far_and_is_handed_back(hard_table):
    def interrupt(progress):
        if progress.best is not None:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with Ctrl-C ignored
    solution = solve(hard_table, progress=interrupt, time_limit=None)
    assert (solution.optimal, solution.stopped_by) == (False, "interrupt")
    assert len(solution.tree.rows) == 500
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_threads_solve_side_by_side(hard_table):
    with ThreadPoolExecutor(2) as pool:
        easy, hard = pool.submit(solve, "cars-100"), pool.submit(solve, hard_table, time_limit=0.1)
    assert easy.result() == solve("cars-100")
    assert hard.result().stopped_by == "time limit"


def run_python(script, **environment):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | environment)
    assert not done.stderr
    return done.stdout


@pytest.mark.parametrize("environment", [{}, {"NUMBA_DISABLE_JIT": "1"}], ids=["from the cache", "as plain Python"])
def test_a_second_process_solves_without_compiling(environment):
    expected = solve("places-25").expected_questions
    script = "import worthasking; print(worthasking.solve('places-25', progress=print).expected_questions)"
    assert run_python(script, **environment) == f"{expected}\n"


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc", None], ids=["index cut short", "code cut short", "no folder"])
def test_a_cache_that_cannot_be_used_is_compiled_around(tmp_path, monkeypatch, damaged):
    (tmp_path / "small.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "small", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / ("cache" if damaged else "small.py")))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    double = importlib.import_module("small").double
    assert engine._compile(double, 1)(21) == 42
    if damaged:
        (path,) = tmp_path.rglob(damaged)
        path.write_bytes(path.read_bytes()[:40])
        assert engine._compile(double, 1)(21) == 42
        assert engine._compile(double, 1).stats.cache_hits


def test_each_look_ahead_bounds_the_optimum_and_the_last_finds_it():
    raised = 0
    for seed in range(96):
        case = Case(seed, most_rows=60)
        search = oracle.Searcher(Game(case.table, **case.options).problem, limits.SearchLimits())
        bounds = [search.look_ahead(round_, np.inf).total_cost / search.mass for round_ in (*range(1, 12), 127)]
        assert all(before <= after + 1e-9 for before, after in itertools.pairwise(bounds))
        assert bounds[-1] == pytest.approx(case.value(case.rows))
        raised += bounds[0] < bounds[3] < bounds[-1] - 1e-9
    assert raised > 5


def test_too_many_attributes_are_refused_before_any_search():
    table = Table(Column(f"a{index}", ("x", "y"), np.arange(2)) for index in range(10_001))
    with pytest.raises(InputError, match="up to 10,000 attributes"):
        solve(table)
