"""The clarify benchmark on its scripted stand-ins.

Run: python benchmarks/clarify.py
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from worthasking.reports.bench_clarify import result_lines
from worthasking.runs import Run
from worthasking.studies.clarify import ClarifyBenchmark


async def play(store):
    benchmark = ClarifyBenchmark()
    async with Run("clarify", benchmark.settings, [], store=store) as run:
        return await benchmark.play(run)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the benchmark brings its own tasks")
    parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = asyncio.run(play(Path(folder, "runs.sqlite")))
    lines = [
        {"habit": player["name"].split()[0], **line}
        for player in result["players"]
        for line in result_lines(player)
        if line["arm"] != "told"  # a script reads no prompt
    ]
    for cells in (lines[0], ["---"] * len(lines[0]), *(line.values() for line in lines)):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
