"""What every report shares: one self-contained HTML page, and CSV that a spreadsheet reads as text."""

import base64
import csv
import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from worthasking.plots import figure_bytes
from worthasking.printable import printable
from worthasking.runs.tally import count_text, dollars_text, failures_text

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

_FORMULA_STARTS = ("=", "+", "-", "@")


def render_page(template: str, /, **fields: object) -> str:
    """Return `studies/templates/<template>`, which extends `base.html`, with every field escaped."""
    return _environment().get_template(template).render(fields)


def inline_figure(figure: "Figure") -> str:
    """Return a picture as the `src` of an image. Call it inside the `new_figure` block."""
    return "data:image/svg+xml;base64," + base64.b64encode(figure_bytes(figure, "svg")).decode()


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    columns = list({name: None for row in rows for name in row})
    lines: list[list[Any]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    for cells in lines:
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return buffer.getvalue()


def _as_text(cell: str) -> str:
    return printable(f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell)


@cache
def _environment() -> "Environment":
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader("worthasking", f"{part}/templates") for part in ("runs", "studies")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"dollars": dollars_text, "count": count_text, "failures": failures_text}
    return environment
