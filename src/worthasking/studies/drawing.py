"""Pictures whose labels are the user's own text."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from worthasking.plots import new_figure
from worthasking.runs.pages import inline_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY, RED = "#1f5fae", "#d9830d", "#9aa3b2", "#b0331f"


@contextmanager
def canvas(width_inches: float, height_inches: float) -> Iterator["Figure"]:
    """Yield a figure. As SVG, its text is set by the browser, so labels may be in any script."""
    from matplotlib import rc_context

    with (
        warnings.catch_warnings(),
        rc_context({"svg.fonttype": "none"}),
        new_figure(width_inches, height_inches) as figure,
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield figure


def picture(draw: Callable[["Figure"], None], width_inches: float, height_inches: float) -> str:
    """Return a drawing as the `src` of an image."""
    with canvas(width_inches, height_inches) as figure:
        draw(figure)
        return inline_figure(figure)


def label(value: object, most_characters: int = 28) -> str:
    """Return a value as a short label. A control character would make the whole SVG unreadable."""
    text = "".join(each if each.isprintable() else " " for each in str(value)[: most_characters + 1])
    return text if len(text) <= most_characters else text[: most_characters - 1] + "…"
