"""Finding the best of several prompts in few trials."""

from worthasking.selection.result import Choice, Standing
from worthasking.selection.selector import POLICIES, Selector, Trial

__all__ = ["POLICIES", "Choice", "Selector", "Standing", "Trial"]
