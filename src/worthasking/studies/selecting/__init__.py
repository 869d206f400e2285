"""Choosing among prompts: against a model, or on recorded outcomes to compare the policies.

`search` gives each trial of a `Selector` to a model, has one of the `graders` score the reply, and then tests the
leader on held-out questions. `replay` feeds the selector from a table instead.
"""
