"""Measure the oracle against the paper's method and the published optima.

python benchmarks/oracle.py --data FOLDER
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter, process_time

import numpy as np

from worthasking.oqa import Game, load_table, planning_gap, solve
from worthasking.tables import Column, Table

Row = tuple[str, str, str]

OPTIMA = {
    "oqa_paper/25_Animals.json": 4.48,
    "oqa_paper/25_Cars.json": 4.72,
    "oqa_paper/25_Places.json": 4.72,
    "oqa_paper/25_Synthetic.json": 4.72,
    "oqa_paper/100_Animals.json": 5.75,
    "oqa_paper/100_Cars.json": 6.73,
    "oqa_paper/100_Places.json": 6.74,
    "oqa_paper/100_Synthetic.json": 6.72,
    "oqa_paper/oqa_kary100_dataset.json": 3.31,
    "oqa_paper/oqa_kary200_dataset.json": 3.76,
    "oqa_paper/oqa_kary300_dataset.json": 4.04,
    "tables/zoo.csv": 4.306931,
    "tables/soybean.csv": 4.920937,
    "tables/mushroom.csv": 8.024865,
    "tables/multiwoz_restaurant.csv": 2.581818,
    "tables/multiwoz_hotel.csv": 2.848485,
}
COMMAND = str(Path(sys.executable).with_name("worthasking"))


def papers_method(columns: list[list[int]]) -> float:
    """Return the least expected number of questions, by memoised recursion over bit masks with no pruning."""
    masks = []
    for column in columns:
        by_value: dict[int, int] = {}
        for row, value in enumerate(column):
            by_value[value] = by_value.get(value, 0) | 1 << row
        masks.append(list(by_value.values()))
    memo: dict[int, int] = {}

    def least_total(rows: int) -> int:
        if rows not in memo:
            best = None
            for answers in masks:
                parts = [part for mask in answers if (part := rows & mask)]
                if len(parts) > 1:
                    total = sum(map(least_total, parts))
                    best = total if best is None or total < best else best
            memo[rows] = 0 if best is None else best + rows.bit_count()
        return memo[rows]

    return least_total((1 << len(columns[0])) - 1) / len(columns[0])


def cpu_seconds(call: Callable[[], object], budget_seconds: float = 0.3) -> float:
    """Return the median time of as many calls as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget_seconds:
        started = process_time()
        call()
        times.append(process_time() - started)
    return float(np.median(times))


def run(*command: str, **environment: str) -> tuple[float, float, bytes]:
    """Return a process's wall-clock seconds, peak megabytes and output."""
    with tempfile.TemporaryFile() as output:
        started = perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = perf_counter() - started, status
        if status:
            raise SystemExit(f"{command} failed")
        output.seek(0)
        return seconds, usage.ru_maxrss / 1e3, output.read()


def exactness(tables: dict[str, Table]) -> Iterator[Row]:
    solutions = {name: solve(table) for name, table in tables.items()}
    right = sum(each.optimal and abs(each.expected_questions - OPTIMA[name]) < 1e-6 for name, each in solutions.items())
    yield "Published optima, proved and within 1e-6", f"{right} of {len(OPTIMA)}", "all"

    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from oqa.brute_force import Case

    cases = map(Case, range(1000, 4000))
    right = sum(abs(solve(each.table, **each.options).expected_cost - each.value(each.rows)) < 1e-9 for each in cases)
    yield "Random tables with priors, costs and targets that agree with brute force", f"{right:,} of 3,000", "all"


def speed(tables: dict[str, Table], data: Path) -> Iterator[Row]:
    def against_paper(name: str) -> tuple[float, float]:
        columns = [column.codes.tolist() for column in tables[name].columns.values()]
        return cpu_seconds(partial(solve, tables[name])), cpu_seconds(partial(papers_method, columns))

    def described(ours: float, theirs: float) -> str:
        return f"{theirs / ours:,.0f}x ({ours * 1e3:,.3f} ms against {theirs * 1e3:,.1f} ms)"

    times = {name: against_paper(name) for name in tables if name.startswith("oqa_paper")}
    ours, theirs = (geometric_mean(column) for column in zip(*times.values(), strict=True))
    yield "`wa.solve` against the paper's method, geometric mean of its 11 tables", described(ours, theirs), "100x"
    ranked = sorted(times, key=lambda name: times[name][1] / times[name][0])
    yield f"… the least gain, on {Path(ranked[0]).stem}", described(*times[ranked[0]]), ""
    yield f"… the most, on {Path(ranked[-1]).stem}", described(*times[ranked[-1]]), ""
    from_file = geometric_mean([cpu_seconds(partial(solve, data / name), 0.1) for name in times])
    yield "… `wa.solve` given the path, so reading the file too", f"{from_file * 1e3:.2f} ms", ""
    yield "Mushroom", described(*against_paper("tables/mushroom.csv")), "10x"
    soybean = partial(solve, tables["tables/soybean.csv"])
    yield "Soybean", f"{'proved' if soybean().optimal else 'not proved'} in {cpu_seconds(soybean):.2f} s", "proved"


def scale(folder: Path) -> Iterator[Row]:
    random, path = np.random.default_rng(0), folder / "large.csv"
    np.savetxt(path, random.integers(5, size=(100_000, 10)), "%d", ",", header=",".join("abcdefghij"), comments="")
    seconds, megabytes, output = run(COMMAND, "oracle", str(path), "--json")
    figure = f"{'proved' if json.loads(output)['optimal'] else 'not proved'} in {seconds:.1f} s, {megabytes:,.0f} MB"
    yield "100,000 rows x 10 attributes x 5 values, whole process", figure, "proved, 2 GB"

    for label, shares in (("5% to 50%", np.linspace(0.05, 0.5, 24)), ("35%", 0.35), ("20%", 0.2)):
        cells = (random.random((2000, 24)) < shares).astype(np.uint8)
        table = Table(Column(f"a{index}", ("no", "yes"), column) for index, column in enumerate(cells.T))
        greedy, started = solve(table, time_limit=0), process_time()
        best = solve(table, time_limit=15)
        unproved = f"not proved in 15 s: {best.expected_questions:.3f}, lower bound {best.lower_bound:.3f}"
        figure = f"proved in {process_time() - started:.2f} s: {best.expected_questions:.3f}"
        figure = f"{figure if best.optimal else unproved} (first tree {greedy.expected_questions:.3f})"
        yield f"2,000 rows x 24 yes/no attributes, {label} yes", figure, ""


def start_up(data: Path, folder: Path) -> Iterator[Row]:
    oracle = (COMMAND, "oracle", str(data / "oqa_paper/100_Cars.json"))
    # An installed package has its bytecode, whatever this environment does.
    settings = {
        "NUMBA_CACHE_DIR": str(folder / "numba"),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    first, _, _ = run(*oracle, **settings)
    imports = (sys.executable, "-c", "import numpy, pydantic")
    times = [(run(*oracle, **settings)[0], run(*imports, **settings)[0]) for _ in range(11)]
    ours, theirs = np.median(times, axis=0)
    figure = f"{ours / theirs:.1f}x ({ours:.2f} s against {theirs:.3f} s)"
    yield "`worthasking oracle` on 100 rows, against importing numpy and pydantic", figure, "at most 5x"
    yield "… its first run, which compiles the search", f"{first:.1f} s", ""


def estimates() -> Iterator[Row]:
    ratios, covered = [], []
    for name in ("places-100", "cars-100", "animals-100", "multiway-300"):
        game = Game(name)
        for player in ("greedy", "column-order"):
            whole = planning_gap(game, player)
            if regret_variance := np.var([each.regret for each in whole.games]):
                ratios.append(np.var([each.cost for each in whole.games]) / regret_variance)
            intervals = (planning_gap(game, player, sample=30, seed=seed).interval for seed in range(100))
            covered += [low <= whole.gap <= high for low, high in filter(None, intervals)]
    spread = f"{min(ratios):.0f}x to {max(ratios):.0f}x"
    yield "Variance of a game's length over that of its regret (built-in players)", spread, ""
    yield "95% intervals from 30 sampled games that hold the true gap", f"{np.mean(covered):.1%} of {len(covered)}", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds oqa_paper/ and tables/")
    data = parser.parse_args().data
    tables = {
        name: load_table(data / name, ignore=["class"] if "soybean" in name or "mushroom" in name else [])
        for name in OPTIMA
    }
    print("| measure | figure | target |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        parts = exactness(tables), speed(tables, data), scale(Path(folder)), start_up(data, Path(folder)), estimates()
        for part in parts:
            for row in part:
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
