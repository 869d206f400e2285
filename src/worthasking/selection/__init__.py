"""Finding the best of several prompts in few trials."""

from worthasking.selection.selector import POLICIES, Choice, Selector, Standing, Trial

__all__ = ["POLICIES", "Choice", "Selector", "Standing", "Trial"]
