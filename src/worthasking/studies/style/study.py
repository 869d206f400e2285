"""The protocol: tune the paper's policies on one half of the tasks, then test every policy on the other."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from worthasking.models import Model
from worthasking.runs import Run
from worthasking.studies.style import policies
from worthasking.studies.style.policies import GRID, OURS, PAPER_SETTING, TUNED, Asker, Setting
from worthasking.studies.style.scores import Attempt, Json, paired_difference, policy_figures, search_figures
from worthasking.studies.style.tasks import TASK_COUNT, Brief, Product, Style, draw_briefs
from worthasking.studies.style.writers import Draft, request_for, write

SIMULATED_WRITER = "template writer (simulated)"

PAPER = {
    "model": "gpt-4o",
    "tasks": 24,
    "setting": PAPER_SETTING._asdict(),
    "weights": policies.PAPER_WEIGHTS,
    "results": [
        {"policy": "baseline", "compliance": 1 / 24, "tokens": 112},
        {"policy": "tuned", "compliance": 9 / 24, "tokens": 219},
    ],
}

_Key = TypeVar("_Key")


class StyleStudy:
    """Call it with a `Run`. Each of the run's models writes or, if it has none, the template writer."""

    def __init__(self, tasks: int = TASK_COUNT, seed: int = 0) -> None:
        self._search_briefs, self._test_briefs = draw_briefs(tasks, seed)
        self._askers = policies.untuned_askers(
            policies.weighted_by_verifier([brief.product for brief in self._search_briefs])
        )
        briefs = [*self._search_briefs, *self._test_briefs]
        content = json.dumps([request_for(brief.product, brief.wanted).turns for brief in briefs])
        self.settings = {"tasks": tasks, "seed": seed, "digest": hashlib.sha256(content.encode()).hexdigest()[:16]}

    async def __call__(self, run: Run) -> Json:
        models: Sequence[Model | None] = run.models or [None]
        run.total_steps = 0
        writers = await asyncio.gather(*(self._study(run, model) for model in models))
        for writer in writers:
            if not run.dry_run and not any(result["scored"] for result in writer["policies"]):
                run.stop("failures", f"No test call to {writer['name']} brought an answer, so nothing was scored.")
        return {
            "simulated": not run.models,
            "paper": PAPER,
            "weights": dict(self._askers[OURS].task.weights or {}),
            "search_tasks": list(map(_brief_json, self._search_briefs)),
            "test_tasks": list(map(_brief_json, self._test_briefs)),
            "writers": list(writers),
        }

    async def _study(self, run: Run, model: Model | None) -> Json:
        grid = {(name, setting): replace(self._askers[name], setting=setting) for name in TUNED for setting in GRID}
        searched = await _attempts(run, model, grid, self._search_briefs)
        chosen, searches = {}, []
        for name in TUNED:
            setting, search = _best_setting({setting: searched[name, setting] for setting in GRID})
            chosen[name] = grid[name, setting]
            searches.append({"policy": name, **search})
        tested = await _attempts(run, model, self._askers | chosen, self._test_briefs)
        results = [
            {
                "policy": name,
                **policy_figures(attempts),
                "ours_minus_this": None if name == OURS else paired_difference(tested[OURS], attempts),
                "attempts": [each.to_json() for each in attempts],
            }
            for name, attempts in tested.items()
        ]
        return {"name": model.label if model else SIMULATED_WRITER, "searches": searches, "policies": results}


async def _attempts(
    run: Run, model: Model | None, askers: Mapping[_Key, Asker], briefs: Sequence[Brief]
) -> dict[_Key, list[Attempt]]:
    """Run every asker on every task. Those that arrive at the same style share one description."""
    consulted = {key: [asker.consult(brief) for brief in briefs] for key, asker in askers.items()}
    # Task by task, so that a run which stops early has whole tasks to compare on.
    orders = dict.fromkeys(
        (brief.product, each[index].style) for index, brief in enumerate(briefs) for each in consulted.values()
    )
    run.total_steps = (run.total_steps or 0) + len(orders)

    async def draft(product: Product, style: Style) -> Draft:
        written = await write(run, model, product, style)
        run.advance()
        return written

    drafts = dict(zip(orders, await asyncio.gather(*(draft(*order) for order in orders)), strict=True))
    return {
        key: [Attempt(brief, each, drafts[brief.product, each.style]) for brief, each in zip(briefs, row, strict=True)]
        for key, row in consulted.items()
    }


def _best_setting(attempts: Mapping[Setting, Sequence[Attempt]]) -> tuple[Setting, Json]:
    """Compare the settings on the tasks that all of them had scored, so that none gains by a lost call.

    With no such task, the paper's own setting stands.
    """
    is_shared = [all(each.is_scored for each in task) for task in zip(*attempts.values(), strict=True)]
    cells = {
        setting: {
            **setting._asdict(),
            **search_figures([each for each, shared in zip(row, is_shared, strict=True) if shared]),
            "outcomes": dict(Counter(each.draft.reply.outcome for each in row)),
        }
        for setting, row in attempts.items()
    }
    best = max(cells, key=lambda setting: cells[setting]["objective"]) if any(is_shared) else PAPER_SETTING
    counts = {"tasks": len(is_shared), "scored": sum(is_shared)}
    return best, {**counts, "chosen": best._asdict(), "grid": [cells[setting] for setting in sorted(cells)]}


def _brief_json(brief: Brief) -> Json:
    return {"product": brief.product.name, "features": list(brief.product.features), "wanted": brief.wanted._asdict()}
