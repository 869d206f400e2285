"""What the pictures of inquiries share."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from worthasking.plots import new_figure
from worthasking.runs.pages import inline_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY, RED = "#1f5fae", "#d9830d", "#9aa3b2", "#b0331f"


def picture(draw: Callable[["Figure"], None], width_inches: float, height_inches: float) -> str:
    """Return a drawing as the `src` of an image. The browser sets its text, so labels may be in any script."""
    from matplotlib import rc_context

    with (
        warnings.catch_warnings(),
        rc_context({"svg.fonttype": "none"}),
        new_figure(width_inches, height_inches) as figure,
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure)
        return inline_figure(figure)


def label(value: object, most_characters: int = 28) -> str:
    text = "".join(each if each.isprintable() else " " for each in str(value)[: most_characters + 1])
    return text if len(text) <= most_characters else text[: most_characters - 1] + "…"
