"""The page and the CSV of a result that has none of its own: its data, laid out as tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from worthasking.reports.figures import inline_figure
from worthasking.reports.pages import flat_row, render_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def page(document: Mapping[str, Any], title: str, figures: Mapping[str, "Figure"]) -> str:
    return render_page("plain.html", document=document, title=title, pictures=map(inline_figure, figures.values()))


def rows(document: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the first list of records in a result or, if it has none, its own figures as one row."""
    lists = (each for each in document.values() if isinstance(each, list) and each and isinstance(each[0], dict))
    return list(map(flat_row, next(lists, [document])))
