import itertools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oqa.brute_force import Case, table_of

from worthasking.errors import InputError
from worthasking.oqa import limits, planning_gap, searcher, solve
from worthasking.tables import Column, Table


@pytest.fixture(scope="module")
def hard_table():
    return table_of(np.random.default_rng(0).random((500, 40)) < 0.15)


def test_wherever_time_runs_out_the_bounds_hold_the_optimum(monkeypatch):
    monkeypatch.setattr(searcher, "_SLICE_WORK", 1)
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


def test_a_second_process_reads_the_compiled_search_without_the_compiler():
    solve("places-25")
    script = "import sys, worthasking; worthasking.solve('places-25'); print('numba.np.arraymath' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_too_many_attributes_are_refused_before_any_search():
    table = Table(Column(f"a{index}", ("x", "y"), np.arange(2)) for index in range(10_001))
    with pytest.raises(InputError, match="up to 10,000 attributes"):
        solve(table)
