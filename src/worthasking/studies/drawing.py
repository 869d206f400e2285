"""Pictures whose labels are the user's own text."""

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

    with rc_context({"svg.fonttype": "none"}), new_figure(width_inches, height_inches) as figure:
        yield figure


def picture(draw: Callable[["Figure"], None], width_inches: float, height_inches: float) -> str:
    """Return a drawing as the `src` of an image."""
    with canvas(width_inches, height_inches) as figure:
        draw(figure)
        return inline_figure(figure)
