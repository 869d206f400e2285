"""Choosing among prompts: against a model, or on recorded outcomes to compare the policies."""
