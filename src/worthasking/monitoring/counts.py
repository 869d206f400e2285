"""The counts that a log gives, by name, as they are stored."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from worthasking.core.information import Floats
from worthasking.core.likelihoods import Tabulated
from worthasking.core.saved import SavedInquiry
from worthasking.core.variables import Variable, value_key
from worthasking.gate import Gate, history
from worthasking.monitoring.cases import measure_each, true_values
from worthasking.monitoring.diagnosis import by_block, cell_values
from worthasking.monitoring.evidence import Block, Blocks, Source
from worthasking.monitoring.fitting import Fit
from worthasking.monitoring.origins import TaskFinder

_NOT_KNOWN = "(not known)"
"""No argument allows it, so the gate's counts pass it over; a missing name would count as the default."""
_LEAST_COUNT = 0.001
_Count = Annotated[float, Field(ge=0, le=1e15)]


class Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True)


class PriorCounts(Stored):
    """How often `variables` had each combination of values."""

    variables: tuple[str, ...]
    counts: list[tuple[list[Any], _Count]]


class SourceCounts(Stored):
    """How often a source was `right` and `wrong` or, if it has a likelihood, gave each outcome for each true value."""

    right: _Count = 0
    wrong: _Count = 0
    outcomes: list[tuple[list[Any], Any, _Count]] = []


def count_log(finder: TaskFinder, strength: float) -> tuple[list[PriorCounts], dict[str, SourceCounts]]:
    """Return the counts of each prior and each source. A gate counts its own priors, and takes its user's word."""
    blocks = Blocks(per_call=finder.gate is not None)
    episodes = measure_each(finder, lambda case: list(blocks.episodes(case)))
    lookups = history.reliabilities(finder.gate) if finder.gate else None
    priors, cells = [], []
    for block, own in by_block(episodes).items():
        # With nothing to check a source against, its errors and the prior cannot be told apart.
        checked = [
            each for each in block.sources.values() if each.checks and (lookups is None or each.action in lookups)
        ]
        can_move = np.zeros(block.cells, dtype=bool)
        for source in checked:
            source.part_of(can_move)[:] = True
        fit = Fit(block, own, strength)
        counts = fit.counts(fit.estimate(prior=True, sources=can_move))
        priors += [] if block.per_call else [_prior_counts(block, counts.prior)]
        cells += [(source, source.part_of(counts.sources)) for source in checked]
    return priors, _source_counts(cells)


def count_calls(gate: Gate, entries: Sequence[SavedInquiry]) -> list[tuple[dict[str, Any], int]]:
    """Return each combination of listed arguments with how often it came up, as the gate's `past_calls` keep them."""
    calls = [call for entry in entries if (call := _known_arguments(gate, entry))]
    by_key = {value_key(call): call for call in calls}
    return [(by_key[key], count) for key, count in Counter(map(value_key, calls)).items()]


def _known_arguments(gate: Gate, saved: SavedInquiry) -> dict[str, Any]:
    """Return a call's listed arguments as confirmed, answered or stated. A guess or an unasked default is not known."""
    inquiry = history.restart(gate, saved)
    supports = inquiry.plan.supports.items()
    known = {argument.name: support.value for argument, support in supports if support.is_supported}
    known |= {
        name: each.value for event in saved.events for name, each in event.readings.items() if each.kind == "value"
    }
    known |= true_values(saved.truth, inquiry.task)
    listed = [argument.name for argument, _ in supports if argument.choices]
    return {name: known.get(name, _NOT_KNOWN) for name in listed} if known.keys() & listed else {}


def _prior_counts(block: Block, counts: Floats) -> PriorCounts:
    cells = (counts >= _LEAST_COUNT).nonzero()[0].tolist()
    return PriorCounts(
        variables=block.goal, counts=[(cell_values(block, cell), round(counts[cell], 3)) for cell in cells]
    )


def _source_counts(cells: list[tuple[Source, Floats]]) -> dict[str, SourceCounts]:
    """Return counts by action. One that reports variables of several factors has one reliability for all."""
    stored: dict[str, SourceCounts] = {}
    for source, counts in cells:
        if isinstance(likelihood := source.likelihood, Tabulated):
            variables = [*map(source.hypotheses.variables.__getitem__, likelihood.reads), likelihood.outcomes]
            table = counts.reshape([each.size for each in variables])
            named = (
                ([*map(Variable.value, variables, cell)], table[tuple(cell)])
                for cell in np.argwhere(table >= _LEAST_COUNT)
            )
            stored[source.action] = SourceCounts(
                outcomes=[(values[:-1], values[-1], round(count, 3)) for values, count in named]
            )
        else:
            so_far = stored.get(source.action, SourceCounts())
            stored[source.action] = SourceCounts(
                right=round(so_far.right + counts[0, 0], 3), wrong=round(so_far.wrong + counts[0, 1], 3)
            )
    return stored
