"""Finding the best of several prompts in few trials, and claiming only what those trials show.

A trial is one prompt on one question, with a score from 0 to 1. The `Selector` hands trials out and takes their scores
into a `TrialLog`. A policy reads that log to plan the next ones: `paired`, the default, fits a model of `difficulty`
and stops by the test in `stopping`, and `independent` holds the paper's five. Whatever the policy, `result` turns the
log into chances, intervals and ties, all of which are about new inputs. None of this performs I/O.

The other modules serve `worthasking select`. They read `questions`, `candidates` and recorded `outcomes` from files,
find the `answers` in a model's replies, and do the `scoring`.
"""

from worthasking.selection.result import PromptStanding, Selection
from worthasking.selection.selector import POLICIES, Selector, Trial

__all__ = ["POLICIES", "PromptStanding", "Selection", "Selector", "Trial"]
