"""Without the extra `all`, the core commands work, and the others say in one line what to install.

WORTHASKING_BASE_PYTHON names the Python of a real base install. Without it, the extra's packages are hidden.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FRIDGES = Path(__file__).parents[1] / "examples" / "fridge_repairs.csv"
# A module that is None in sys.modules can be neither found nor imported.
HIDE_EXTRA = "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'numba', 'pyarrow', 'scipy', 'sklearn']))\n"


@pytest.fixture
def python(tmp_path):
    def run(code, *arguments):
        command = [
            os.environ.get("WORTHASKING_BASE_PYTHON", sys.executable),
            "-c",
            HIDE_EXTRA + code,
            *map(str, arguments),
        ]
        return subprocess.run(command, cwd=tmp_path, input="", capture_output=True, encoding="utf-8")

    return run


@pytest.fixture
def base_cli(python):
    return lambda *arguments: python("from worthasking_cli.main import main; main()", *arguments)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["audit", "--sample"], "Wrote audit.html"),
        (["demo"], "Spent 45 tokens"),
        (["ask", FRIDGES, "--target", "fault"], "What is the inside temperature?"),
        (["evaluate", FRIDGES, "--target", "fault", "--cases", 10, "--folds", 2], "10 held-out cases"),
        (["--help"], "oracle"),
        (["oracle", "--help"], "TABLE"),
    ],
    ids=lambda value: str(value[0]),
)
def test_a_base_command_works(base_cli, arguments, shown):
    done = base_cli(*arguments)
    assert (done.returncode, shown in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["oracle", "animals-25"],
        ["gap", "animals-25"],
        ["bench", "oqa", "--table", "animals-25"],
        ["select"],
        ["lab", "two-door"],
        ["evaluate", FRIDGES, "--target", "fault", "--plot", "curve.png"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_another_command_names_the_extra_before_it_does_anything(base_cli, arguments, tmp_path):
    done = base_cli(*arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert "pip install 'worthasking[all]'" in done.stderr


@pytest.mark.parametrize(
    "call", ["solve('animals-25')", "planning_gap('animals-25', print)", "Selector(['a', 'b'], 9)"]
)
def test_a_function_names_the_extra_before_it_calls_anything(python, call):
    done = python(f"import worthasking as wa; wa.{call}")
    assert (done.stdout, done.stderr.endswith("pip install 'worthasking[all]'\n")) == ("", True)


def test_the_gate_works(python):
    done = python(
        "import worthasking as wa\n"
        "def refund(order_id: str): return 'refunded ' + order_id\n"
        "print(wa.Gate(refund).call({'order_id': 'A-10442'}, 'Please refund A-10442.', input).result)"
    )
    assert done.stdout == "refunded A-10442\n", done.stderr


def test_a_large_table_is_read_without_pyarrow(python, tmp_path):
    (tmp_path / "large.csv").write_text("colour,shape\n" + "crimson,round\nyellow,square\n" * 40_000)
    assert python("import worthasking as wa; print(len(wa.Table.read('large.csv')))").stdout == "80000\n"
