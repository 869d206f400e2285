"""The protocol: tune the paper's policies on one half of the tasks, then test every policy on the other."""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TypeVar

from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.models import Model, Reply
from worthasking.runs import Run
from worthasking.studies.style import policies
from worthasking.studies.style.policies import OURS, PAPER_SETTING, TUNED, GridPoint, StylePolicy
from worthasking.studies.style.scores import Attempt, Json, paired_difference, policy_figures, search_figures
from worthasking.studies.style.tasks import CHECKS, Brief, Style, StyleVerifier, read_tasks, template_description
from worthasking.tokens import count_tokens

SIMULATED_WRITER = "template writer (simulated)"

_Key = TypeVar("_Key")


class StyleStudy:
    """The study. Call it with a `Run`: each of the run's models writes or, if it has none, the template writer.

    tasks: how many to draw, by default all.
    task_file: a table of products, or a TOML file with tasks, attributes and a prompt.
    verifier: `verify(text, task, wanted)` returns whether the text passes, or the names of the checks that it fails.
    """

    def __init__(
        self,
        tasks: int | None = None,
        seed: int = 0,
        *,
        task_file: StrPath | None = None,
        verifier: StyleVerifier | None = None,
    ) -> None:
        self._tasks = read_tasks(task_file, verifier)
        count = len(self._tasks.products) if tasks is None else tasks
        self._search_briefs, self._test_briefs = self._tasks.draw(count, seed)
        briefs = [*self._search_briefs, *self._test_briefs]
        content = json.dumps([self._tasks.request(brief.product, brief.wanted).turns for brief in briefs])
        self.settings = {"tasks": count, "seed": seed, "digest": hashlib.sha256(content.encode()).hexdigest()[:16]}
        if verifier:
            self.settings["verifier"] = getattr(verifier, "__name__", "own")

    async def __call__(self, run: Run) -> Json:
        if self._tasks.prompt and not run.models:
            raise InputError("No template can stand in for a model on a prompt of your own. Add --model PROVIDER:NAME.")
        models: Sequence[Model | None] = run.models or [None]
        run.total_steps = 0
        writers = await asyncio.gather(*(self._study(run, model) for model in models))
        for writer in writers:
            if not run.dry_run and not any(result["scored"] for result in writer["policies"]):
                run.stop("failures", f"No test call to {writer['name']} brought an answer, so nothing was scored.")
        return {
            "subject": f"{self.settings['tasks']} tasks",
            "simulated": not run.models,
            "weights": writers[0]["weights"],
            "search_tasks": list(map(_brief_json, self._search_briefs)),
            "test_tasks": list(map(_brief_json, self._test_briefs)),
            "writers": list(writers),
        }

    async def _study(self, run: Run, model: Model | None) -> Json:
        compared, grid = policies.papers_policies(self._tasks.attributes), policies.grid(len(self._tasks.attributes))
        tuned = [name for name in TUNED if name in compared]
        candidates = {(name, point): replace(compared[name], setting=point) for name in tuned for point in grid}
        searched = await self._attempts(run, model, candidates, self._search_briefs)
        searches = []
        for name in tuned:
            setting, search = _best_setting({point: searched[name, point] for point in grid})
            compared[name] = replace(compared[name], setting=setting)
            searches.append({"policy": name, **search})
        weights = self._weights([each for attempts in searched.values() for each in attempts])
        compared[OURS] = StylePolicy(replace(compared["baseline"].task, weights=weights), "information")
        tested = await self._attempts(run, model, compared, self._test_briefs)
        failed = sorted({fault for attempts in tested.values() for each in attempts for fault in each.faults})
        results = [
            {
                "policy": name,
                **policy_figures(attempts, weights, failed if self._tasks.verifier else CHECKS),
                "ours_minus_this": None if name == OURS else paired_difference(tested[OURS], attempts),
                "attempts": [each.to_json() for each in attempts],
            }
            for name, attempts in tested.items()
        ]
        name = model.label if model else SIMULATED_WRITER
        return {"name": name, "weights": weights, "searches": searches, "policies": results}

    def _weights(self, searched: Sequence[Attempt]) -> dict[str, float]:
        if self._tasks.prompt or self._tasks.verifier:
            distinct = {id(each.reply): each for each in searched if each.is_scored}.values()
            written = [(each.reply.text, each.brief.product, each.style) for each in distinct]
        else:  # the paper's verifier can be shown the template in every style, at no cost in calls
            styles = map(Style._make, product(*self._tasks.attributes.values()))
            pairs = product([brief.product for brief in self._search_briefs], styles)
            written = [(template_description(each, style), each, style) for each, style in pairs]
        return policies.text_weights(self._tasks, written)

    async def _attempts(
        self, run: Run, model: Model | None, compared: Mapping[_Key, StylePolicy], briefs: Sequence[Brief]
    ) -> dict[_Key, list[Attempt]]:
        """Run every policy on every task. Those that arrive at the same style share one text."""
        consulted = {key: policy.consult_each(briefs) for key, policy in compared.items()}
        # Task by task, so that a run which stops early has whole tasks to compare on.
        orders = dict.fromkeys((index, row[index].style) for index in range(len(briefs)) for row in consulted.values())
        run.total_steps = (run.total_steps or 0) + len(orders)
        written = await asyncio.gather(*(self._write(run, model, briefs[index], style) for index, style in orders))
        drafts = dict(zip(orders, written, strict=True))
        return {
            key: [replace(drafts[index, each.style], **each._asdict()) for index, each in enumerate(row)]
            for key, row in consulted.items()
        }

    async def _write(self, run: Run, model: Model | None, brief: Brief, style: Style) -> Attempt:
        request = self._tasks.request(brief.product, style)
        if model:
            reply = await run.call(model, request)
        else:
            reply = Reply("answered", template_description(brief.product, style))
        run.advance()
        if not reply.answered:
            return Attempt(brief, style, reply)
        faults = self._tasks.faults(reply.text, brief.product, brief.wanted)
        if reply.usage:
            return Attempt(brief, style, reply, faults, reply.usage.total_tokens, "provider")
        count = count_tokens(f"{request.turns}\n{reply.text}")
        return Attempt(brief, style, reply, faults, count.tokens, "bytes" if count.is_estimate else "o200k_base")


def _best_setting(attempts: Mapping[GridPoint, Sequence[Attempt]]) -> tuple[GridPoint, Json]:
    """Compare the settings on the tasks that all of them had scored, so that none gains by a lost call.

    With no such task, the paper's own setting stands.
    """
    is_shared = [all(each.is_scored for each in task) for task in zip(*attempts.values(), strict=True)]
    cells = {
        setting: {
            **setting._asdict(),
            **search_figures([each for each, shared in zip(row, is_shared, strict=True) if shared]),
            "outcomes": dict(Counter(each.reply.outcome for each in row)),
        }
        for setting, row in attempts.items()
    }
    best = max(cells, key=lambda setting: cells[setting]["objective"]) if any(is_shared) else PAPER_SETTING
    counts = {"tasks": len(is_shared), "scored": sum(is_shared)}
    return best, {**counts, "chosen": best._asdict(), "grid": [cells[setting] for setting in sorted(cells)]}


def _brief_json(brief: Brief) -> Json:
    return {"product": brief.product.name, "features": list(brief.product.features), "wanted": brief.wanted._asdict()}
