import csv
import io
import warnings
from xml.etree import ElementTree

from worthasking.reports.figures import figure_bytes, new_figure
from worthasking.reports.pages import csv_text

HOSTILE = "=1+1\x1b[2J\x00 $x^ 猫"


def test_a_picture_with_control_characters_is_well_formed_and_drawn_in_silence():
    with warnings.catch_warnings(action="error"), new_figure() as figure:
        figure.subplots().set(title=HOSTILE, xticks=[0], xticklabels=[HOSTILE])
        assert ElementTree.fromstring(figure_bytes(figure, "svg")).tag.endswith("svg")


def test_a_csv_cell_is_neither_a_formula_nor_an_escape():
    rows = list(csv.reader(io.StringIO(csv_text([{"asked": HOSTILE, "gap": -1}]))))
    assert rows == [["asked", "gap"], ["'=1+1\\x1b[2J\\x00 $x^ 猫", "-1"]]
