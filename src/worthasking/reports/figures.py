"""What every picture shares: its look, and how it is saved."""

import base64
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worthasking.errors import InputError
from worthasking.extras import require_extra
from worthasking.files import StrPath, write_file
from worthasking.printable import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY, RED = "#1f5fae", "#d9830d", "#9aa3b2", "#b0331f"
# Points often coincide, so the shapes are hollow and of different sizes.
MARKERS = (
    ("#5a6475", "s", 8),
    (RED, "s", 13),
    ("#b8860b", "v", 9),
    (BLUE, "D", 11),
    ("#17693c", "o", 7),
    ("#7b4ea3", "^", 8),
)
MIN_TEXT_PIXELS = 11

Panel = Callable[[Any, Any], None]
"""Draws a result on some axes."""

_FORMATS = ("png", "svg", "pdf")


@contextmanager
def new_figure(width_inches: float = 7.0, height_inches: float = 4.2) -> Iterator["Figure"]:
    """Yield a figure to draw on inside the block. A `$` in a label stays a dollar sign."""
    require_extra("Drawing a picture", "matplotlib")
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    ):
        yield Figure(figsize=(width_inches, height_inches), layout="constrained")


def picture_format(path: StrPath) -> str:
    """Return the format that `path` names. Call it before long work, so that a fault shows early."""
    require_extra("Drawing a picture", "matplotlib")
    ending = Path(path).suffix.lstrip(".").lower()
    if ending not in _FORMATS:
        raise InputError(f"Cannot tell what kind of picture {path} is. End its name in .png, .svg or .pdf.")
    return ending


def figure_bytes(figure: "Figure", file_format: str) -> bytes:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    # In an SVG the viewer sets the text, so labels may be in any script.
    with warnings.catch_warnings(), rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the warning would carry the raw character
        figure.savefig(buffer, format=file_format, dpi=130)
    return printable(buffer.getvalue().decode()).encode() if file_format == "svg" else buffer.getvalue()


def save_figure(figure: "Figure", path: StrPath) -> None:
    write_file(path, figure_bytes(figure, picture_format(path)))


def inline_figure(figure: "Figure") -> str:
    """Return a figure as the `src` of an image."""
    return "data:image/svg+xml;base64," + base64.b64encode(figure_bytes(figure, "svg")).decode()


def side_by_side(panels: Sequence[Panel], document: Any) -> "Figure":
    with new_figure(4.4 * len(panels), 3.6) as figure:
        for axes, draw in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            draw(axes, document)
    return figure


def apart(panels: Sequence[Panel], document: Any) -> list[str]:
    """Return each panel as an image of its own, so that a phone can stack them."""
    return [inline_figure(side_by_side([panel], document)) for panel in panels]


def min_width_pixels(src: str) -> int:
    """Return the width at which the smallest text of an inline figure is `MIN_TEXT_PIXELS` high."""
    svg = base64.b64decode(src.partition(",")[2]).decode()
    width = float(re.findall(r'viewBox="0 0 ([\d.]+)', svg)[0])
    sizes = re.findall(r'<text style="[^"]*?font[^";]*?([\d.]+)px', svg)
    return math.ceil(width * MIN_TEXT_PIXELS / min(map(float, sizes), default=math.inf))
