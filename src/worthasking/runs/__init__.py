"""Model calls that are stored, budgeted and resumable.

A study asks a `Run` for each reply. The run looks in the `store` first, under a digest of the whole request, so running
a study again replays it for nothing up to where it stopped. Any other call waits for one of the `slots`, has its
greatest possible cost set aside by the `budget`, and is stored the moment it arrives. `tally` adds the calls up.
"""

from worthasking.runs.budget import Limits
from worthasking.runs.run import Run
from worthasking.runs.tally import Tally

__all__ = ["Limits", "Run", "Tally"]
