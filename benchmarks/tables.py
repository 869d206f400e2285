"""Loading tables: `Table.read` beside pandas' reading and factorizing of the same generated files.

Run: python benchmarks/tables.py [--rows 1000000]
Each large load runs in a process of its own, so that its peak memory can be told.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

COLUMNS = 30
WORDS = ["absent", "normal", "abnormal", "low", "high", "brown", "dark", "severe"]
READERS = ("worthasking", "pandas", "pandas, pyarrow engine")


def make_frame(kind: str, rows: int):
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    if kind == "floats":
        return pd.DataFrame({f"reading_{n}": random.normal(100, 15, rows).round(9) for n in range(COLUMNS)})
    words = pd.array(WORDS, dtype="str")
    columns = {f"sign_{n}": words.take(random.integers(2 + n % 7, size=rows)) for n in range(COLUMNS - 1)}
    return pd.DataFrame({"name": [f"case {row}" for row in range(rows)], **columns})


def loader(reader: str):
    """Return a function that takes a path or a frame to codes and values, with its imports already made."""
    if reader == "worthasking":
        import charset_normalizer  # noqa: F401
        import pyarrow.csv  # noqa: F401

        from worthasking.tables import Table

        return Table.read
    import pandas as pd

    def load(source):
        if isinstance(source, Path) and source.suffix == ".json":
            source = pd.read_json(source, orient="index")
        elif isinstance(source, Path):
            source = pd.read_csv(source, engine="pyarrow" if "pyarrow" in reader else "c")
        return [source[name].factorize(sort=True) for name in source if name != "name"]

    return load


def child(job: str, kind: str, rows: str, path: str) -> None:
    if job == "write":
        import pyarrow
        from pyarrow import csv

        table = pyarrow.Table.from_pandas(make_frame(kind, int(rows)), preserve_index=False)
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
        return
    load, source = loader(job), Path(path) if path else make_frame(kind, int(rows))
    start, start_cpu = time.perf_counter(), time.process_time()
    load(source)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - start_cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([seconds, cpu_seconds, peak_mb]))


def run_child(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, __file__, "--child", *map(str, arguments)], text=True)


def large_loads(folder: Path, rows: int) -> None:
    print(f"| {rows:,} rows x {COLUMNS} columns | " + " | ".join(READERS) + " | against the best peer |")
    print("| --- " * (len(READERS) + 2) + "|")
    for kind in ("categories", "floats"):
        path = folder / f"{kind}.csv"
        run_child("write", kind, rows, path)
        for source, readers in ((path, READERS), ("", READERS[:2])):
            figures = [json.loads(run_child(reader, kind, rows, source)) for reader in readers]
            cells = [
                f"{wall:.2f} s ({cpu:.2f} s CPU)" + f", {peak:,.0f} MB" * bool(source) for wall, cpu, peak in figures
            ]
            cells += ["-"] * (len(READERS) - len(readers))
            ratio = min(each[1] for each in figures[1:]) / figures[0][1]
            label = f"CSV of {kind}, {path.stat().st_size / 1e6:,.0f} MB" if source else f"frame of {kind}"
            print(f"| {label} | {' | '.join(cells)} | {ratio:.1f}x by CPU |", flush=True)
        path.unlink()


def small_loads(folder: Path) -> None:
    frame = make_frame("categories", 100)
    frame.to_csv(folder / "small.csv", index=False)
    frame.set_index("name").to_json(folder / "small.json", orient="index")
    print(f"\n| 100 rows x {COLUMNS} columns | worthasking | pandas | against the peer |\n{'| --- ' * 4}|")
    for path in (folder / "small.csv", folder / "small.json"):
        ours, theirs = (
            1e3 * min(timeit.repeat(lambda load=load, path=path: load(path), number=1, repeat=30))
            for load in map(loader, READERS[:2])
        )
        print(f"| {path.suffix[1:].upper()} | {ours:.1f} ms | {theirs:.1f} ms | {theirs / ours:.1f}x |")
    scripts = ("from worthasking.tables import Table; Table.read(%r)", "import pandas; pandas.read_csv(%r)")
    ours, theirs = (
        1e3 * min(timeit.repeat(lambda command=command: subprocess.check_call(command), number=1, repeat=5))
        for command in ([sys.executable, "-c", script % str(folder / "small.csv")] for script in scripts)
    )
    print(f"| CSV, whole process | {ours:.0f} ms | {theirs:.0f} ms | {theirs / ours:.1f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not needed: the tables are generated")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--child", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        child(*arguments.child)
        return
    with tempfile.TemporaryDirectory() as folder:
        large_loads(Path(folder), arguments.rows)
        small_loads(Path(folder))


if __name__ == "__main__":
    main()
