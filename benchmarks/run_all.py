"""Measure everything, and write the figures into docs/benchmarks.md.

Run: python benchmarks/run_all.py --data FOLDER [NAME ...]
Each script's output replaces what stands between `<!-- NAME -->` and `<!-- end -->`. Run it on an idle machine.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from worthasking.files import write_file

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "benchmarks.md"


def main():
    known = re.findall(r"^<!-- (?!end)(\w+) -->$", PAGE.read_text("utf-8"), re.M)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of outside data")
    parser.add_argument("names", nargs="*", help=f"which to run; by default all of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {unknown.pop()!r}; choose from {', '.join(known)}")
    for name in arguments.names or known:
        print(f"Running {name}", flush=True)
        command = [sys.executable, FOLDER / f"{name}.py", "--data", arguments.data]
        figures = subprocess.check_output(command, encoding="utf-8").strip()
        before, start, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
        write_file(PAGE, f"{before}{start}{figures}\n{rest[rest.index('<!-- end -->') :]}")


if __name__ == "__main__":
    main()
