"""What every picture shares: its look, and how it is saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from worthasking.errors import InputError
from worthasking.files import StrPath, write_file
from worthasking.printable import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf")


@contextmanager
def new_figure(width_inches: float = 7.0, height_inches: float = 4.2) -> Iterator["Figure"]:
    """Yield a figure to draw on inside the block. A `$` in a label stays a dollar sign."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    ):
        yield Figure(figsize=(width_inches, height_inches), layout="constrained")


def picture_format(path: StrPath) -> str:
    """Return the format that `path` names. Call it before long work, so that a wrong ending fails early."""
    ending = Path(path).suffix.lstrip(".").lower()
    if ending not in _FORMATS:
        raise InputError(f"Cannot tell what kind of picture {path} is. End its name in .png, .svg or .pdf.")
    return ending


def figure_bytes(figure: "Figure", file_format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the warning would carry the raw character
        figure.savefig(buffer, format=file_format, dpi=130)
    return printable(buffer.getvalue().decode()).encode() if file_format == "svg" else buffer.getvalue()


def save_figure(figure: "Figure", path: StrPath) -> None:
    write_file(path, figure_bytes(figure, picture_format(path)))
