"""Model calls that are stored, budgeted and resumable."""

from worthasking.runs.budget import Limits
from worthasking.runs.run import Run
from worthasking.runs.tally import Tally

__all__ = ["Limits", "Run", "Tally"]
