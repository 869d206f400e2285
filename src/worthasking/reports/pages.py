"""What every report shares: one self-contained HTML page, and CSV that a spreadsheet reads as text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from worthasking.printable import printable
from worthasking.reports.figures import min_width_pixels

if TYPE_CHECKING:
    from jinja2 import Environment

_FORMULA_STARTS = ("=", "+", "-", "@")
_PICTURE = re.compile(r'<img (src="(data:image/svg[^"]+)"[^>]*)>')


def render_page(template: str, /, **fields: object) -> str:
    """Return `templates/<template>`, which extends `base.html`, with every field escaped.

    Each picture is put in a frame, in which it scrolls once it can shrink no further and still be read.
    """
    return _PICTURE.sub(
        lambda img: f'<div class="picture"><img {img[1]} style="min-width: {min_width_pixels(img[2])}px"></div>',
        _environment().get_template(template).render(fields),
    )


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    columns = list({name: None for row in rows for name in row})
    lines: list[list[Any]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    for cells in lines:
        writer.writerow(_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return buffer.getvalue()


def interval_text(figures: Mapping[str, Any], name: str, form: str, *, with_interval: bool = True) -> str:
    """Return a figure in the format `form`, with its `…_interval` in brackets."""
    if figures[name] is None:
        return "–"
    ends = " to ".join(format(end, form) for end in figures[f"{name}_interval"] or ())
    return format(figures[name], form) + f" ({ends})" * bool(ends and with_interval)


def flat_row(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Return figures as a row of a CSV, with each `…interval` as a `…low` and a `…high`, and nothing nested."""
    row: dict[str, Any] = {}
    for name, value in figures.items():
        if name.endswith("interval"):
            ends = (name.removesuffix("interval") + end for end in ("low", "high"))
            row |= zip(ends, value or (None, None), strict=True)
        elif not isinstance(value, dict | list):
            row[name] = value
    return row


def _as_text(cell: str) -> str:
    return printable(f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from worthasking.runs.tally import count_text, dollars_text, failures_text

    environment = Environment(
        loader=PackageLoader("worthasking.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"dollars": dollars_text, "count": count_text, "failures": failures_text}
    return environment
