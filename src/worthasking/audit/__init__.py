"""An audit: what the gate would have done with the tool calls in a log.

`logs` reads each form of log as transcripts, with `spans` and `dialects`, and `unread` counts the calls that this
misses. `repeats` leaves each call in only one transcript. `verdicts` puts the calls to a gate, a batch to a process,
and what comes back is totalled here. It is all one stream, so only the findings stay in memory.
A reader's `marks` on those findings, and live outcomes, go to `monitoring.tuning` for a profile.
"""

import gc
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import Any

from worthasking.audit.logs import Skipped, Transcript, definitions, files_in, records, transcripts
from worthasking.audit.marks import Marks, examples, read_marks, unique
from worthasking.audit.repeats import without_repeats
from worthasking.audit.verdicts import Setup, Verdicts, judge, recorded
from worthasking.conversation.tools import list_definitions, read_tool
from worthasking.errors import InputError
from worthasking.files import StrPath
from worthasking.gate.profile import Profile
from worthasking.gate.settings import read_settings, spellings_of
from worthasking.monitoring.tuning import Example, Tuning, tune
from worthasking.reports import audit as report

__all__ = ["SAMPLE_LOG", "Audit", "audit"]

SAMPLE_LOG = Path(__file__).with_name("made_up_log.jsonl")
MAX_EXCERPTS = 10_000

_BATCH_CALLS, _BATCH_PARTS = 1_000, 20_000  # a worker collects garbage after each batch, so small ones are slow
_BATCHES_IN_PROCESS = 2  # as long as other processes would take to start
_NOTES = {
    "unread calls": "Calls that the log shows and that were not judged: {:,}.",
    "without content": "Records of model calls whose content is not in the log: {:,}. No call is judged from them. "
    "Have the tracer capture inputs and outputs, with the whole history.",
    "broken": "Lines or records that could not be read: {:,}.",
    "refused": "Calls that the gate could not read, or whose tool's definition it could not: {:,}.",
}


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `wa.audit`. Printing it gives a summary, and `to_dict()` is what `--json` prints."""

    _document: dict[str, Any]
    _outcomes: list[Example] = field(default_factory=list)
    _again: "Callable[..., Audit] | None" = None

    @property
    def calls(self) -> int:
        return int(self._document["calls"])

    @property
    def unjudged(self) -> int:
        """How many more calls the log shows, which could not be judged."""
        return sum(self._document["skipped"].get(kind, 0) for kind in ("unread calls", "refused"))

    @property
    def findings(self) -> list[dict[str, Any]]:
        """One for each argument that would hold a call, and for each fault of a whole call, the costliest first."""
        return list(self._document["findings"])

    @property
    def unmet(self) -> list[str]:
        """A sentence for each `expect` in the log that failed."""
        return list(self._document["unmet"])

    @property
    def held_share(self) -> float:
        """The share of the calls that would not have run at once."""
        return (self.calls - int(self._document["remedies"]["run"])) / max(self.calls, 1)

    def to_dict(self) -> dict[str, Any]:
        return self._document

    def html(self) -> str:
        return report.page(self._document)

    def fit(self, marks: Marks = ()) -> Tuning:
        """Fit a profile to the audit's marks, these, and the log's live outcomes. It is the result's `.profile`."""
        marked = {each["id"]: each for each in read_marks([*self._document["marks"], *read_marks(marks)])}
        tuning = tune([*examples(marked.values()), *self._outcomes])
        if self._again and self._document["conversations"]:
            left_in = {None, *(each["conversation"] for each in self.findings if each["id"] in marked)}
            left_in |= {each["conversation"] for each in marked.values() if not each["time"]}  # of version 1
            before, after = (
                len({(it["conversation"], it["position"]) for it in own.findings if it["conversation"] not in left_in})
                for own in (self, self._again(profile=tuning.profile))
            )
            tuning.held["calls in conversations with no mark"] = (before, after)
        return tuning

    def __str__(self) -> str:
        return report.text(self._document)

    __repr__ = __str__


def audit(
    log: Any,
    *,
    tools: Any = None,
    config: StrPath | None = None,
    profile: Profile | StrPath | None = None,
    marks: Marks = (),
    workers: int = -1,
    progress: Callable[[int, int | None], Any] | None = None,
) -> Audit:
    """Find what the gate would have done with each tool call of a log. No tool is run, and no model is called.

    log: a file or folder, a conversation as a dictionary with `messages` and `tools`, or a list of any of these.
    tools: definitions or functions, or a file of definitions. They replace those of the same name in the log.
    config, profile: the settings file and the profile that the gate would have. The file's rules are run.
    marks: files that were saved from earlier pages. The page shows their marks, and saves them with its own.
    workers: how many processes share a long log; by default one for each core.
    progress: is told how many calls have been judged, and about how many there are if that can be told.
    """
    total, own, given, marked = Verdicts(), Verdicts(), _given_tools(tools), read_marks(marks)
    paths = [each for each in (log if isinstance(log, list | tuple) else [log]) if isinstance(each, str | os.PathLike)]
    size_bytes = sum(file.stat().st_size for each in paths for file in files_in(each))
    read_bytes: dict[Path, int] = {}
    configured = read_settings(config).tools
    setup = Setup(Path(config).absolute() if config else None, Profile.load(profile) if profile else None)

    def conversations() -> Iterator[Transcript]:
        for each in transcripts(records(log, own.skipped, read_bytes), own.skipped):
            if isinstance(each, Transcript):
                each.tools |= given
                yield each
            else:
                recorded(*each, own)

    batch_sizes: list[int] = []
    batches = _batches(without_repeats(conversations()), batch_sizes)
    for verdicts in _judged(batches, setup if config or profile else None, workers):
        for finding in verdicts.findings[max(MAX_EXCERPTS - len(total.findings), 0) :]:
            del finding["excerpt"], finding["message"]
        total.absorb(verdicts)
        if progress:
            share_read = sum([*read_bytes.values()]) / max(size_bytes, 1)
            progress(total.remedies.total(), round(sum(batch_sizes) / share_read) if share_read else None)
    total.absorb(own)
    again = partial(audit, log, tools=tools, config=config, workers=workers, progress=progress)
    named = [f"the settings {Path(config).name}"] if config else []
    if profile:
        named.append("a profile" if isinstance(profile, Profile) else f"the profile {Path(profile).name}")
    document = _document(total, paths, marked, " and ".join(named))
    if unused := configured.keys() - {name for tool, _ in total.remedies for name in spellings_of(tool)}:
        document["notes"].append(f"The settings name tools that no judged call uses: {', '.join(sorted(unused))}.")
    return Audit(document, total.outcomes, None if isinstance(log, Iterator) else again)


def _given_tools(tools: Any) -> dict[str, Any]:
    skipped = Skipped()
    if isinstance(tools, str | os.PathLike):
        found = definitions([record for _, record in records(tools, skipped)])
    else:
        listed = list_definitions(tools or [])
        found = definitions([_definition(each) if callable(each) else each for each in listed])
    if skipped.faults or (tools and not found):
        cause = skipped.faults[0] if skipped.faults else f"{tools!s:.200} names no tool."
        raise InputError(f"{cause} Give the tools' definitions as a JSON list, as they are sent to the model.")
    return found


def _definition(function: Callable[..., Any]) -> dict[str, Any]:
    tool = read_tool(function)
    return {"name": tool.name, "description": tool.description, "parameters": tool.schema}


def _batches(numbered: Iterable[tuple[int, Transcript]], sizes: list[int]) -> Iterator[list[tuple[int, Transcript]]]:
    batch, calls, parts = [], 0, 0
    for number, transcript in numbered:
        batch.append((number, transcript.for_judging()))
        calls, parts = calls + len(transcript.calls), parts + len(transcript.parts)
        if calls >= _BATCH_CALLS or parts >= _BATCH_PARTS:
            sizes.append(calls)
            yield batch
            batch, calls, parts = [], 0, 0
    sizes.append(calls)
    yield batch


def _judged(batches: Iterator[Any], setup: Setup | None, workers: int) -> Iterator[Verdicts]:
    is_alone = workers == 1 or os.cpu_count() == 1
    for number, batch in enumerate(islice(batches, None if is_alone else _BATCHES_IN_PROCESS), 1):
        yield judge(batch, setup)
        if number % 3 == 0:
            gc.collect()  # a batch leaves cycles that are too old to be collected soon
    if following := next(batches, None):
        from joblib import Parallel, delayed

        jobs = (delayed(judge)(batch, setup) for batch in chain([following], batches))
        yield from Parallel(workers, return_as="generator", batch_size=1)(jobs)


def _document(total: Verdicts, paths: list[Any], marks: list[dict[str, Any]], settings: str) -> dict[str, Any]:
    is_sample = SAMPLE_LOG in map(Path, paths)
    subject = "a made-up log" if is_sample else ", ".join(Path(each).resolve().name for each in paths) or "a log"
    if not (total.conversations or total.remedies or total.skipped.counts["without content"]):
        raise InputError(
            f"Found nothing to audit in {subject:.200}. {' '.join(_notes(total)[:3])} Give conversations with "
            "`messages`, a model's requests and responses, a trace that holds them, or shadow records."
        )
    seen, verdict_of = Counter[str](), {each["id"]: each["value_was"] for each in marks}
    for finding in total.findings:
        finding["id"] = unique(finding["id"], seen)
        finding["value_was"] = verdict_of.get(finding["id"])
    remedies = Counter({"run": 0, "return": 0, "ask": 0})
    remedies.update(remedy for _, remedy in total.remedies.elements())
    before = {key: {name: n for (of, name), n in total.before.items() if of == key} for key in ("remedies", "faults")}
    unread = total.skipped.counts.pop("unread expectations", 0)
    notes = ["This log is made up, to show what an audit does."] * is_sample + _notes(total)
    if others := sum(map(bool, verdict_of.values())) - sum(bool(each["value_was"]) for each in total.findings):
        notes.append(f"Marks that name no finding of this audit: {others:,}. They are kept, and --fit uses them.")
    if settings and any(each["conversation"] is None for each in total.findings):
        notes.append(f"A live gate's records count as they were decided, without {settings}.")
    return {
        "format": "worthasking.audit",
        "version": 2,
        "subject": subject,
        "conversations": total.conversations,
        "calls": remedies.total(),
        "remedies": dict(remedies),
        "faults": dict(Counter(each["fault"] for each in total.findings)),
        "before": {"settings": settings, **before} if settings and total.conversations else None,
        "expected": total.expected + unread,
        "unmet": total.unmet + ["A broken record has an `expect`. The notes say where it is."] * unread,
        "skipped": dict(+total.skipped.counts),
        "notes": notes,
        "findings": sorted(total.findings, key=lambda each: -each["expected_cost"]),
        "marks": marks,
    }


def _notes(total: Verdicts) -> list[str]:
    notes = []
    if total.undefined:
        notes.append(
            f"The log has no definition of {', '.join(name for name, _ in total.undefined.most_common(20)):.300}, so "
            f"the audit worked from the calls alone ({total.undefined.total():,}). Give the definitions with --tools."
        )
    if total.undated:
        notes.append(
            f"Findings about dates in records with no time: {total.undated:,}. There, 'tomorrow' counts from the date "
            "in the system prompt or else from today, which may be why they are doubted."
        )
    if sum(each["conversation"] is not None for each in total.findings) > MAX_EXCERPTS:
        notes.append(
            f"Only the log's first {MAX_EXCERPTS:,} findings keep their conversation. Audit it in parts for more."
        )
    notes += [note.format(total.skipped.counts[kind]) for kind, note in _NOTES.items() if total.skipped.counts[kind]]
    return notes + total.skipped.faults


class _CallablePackage(ModuleType):
    """Importing this package binds it to the name `worthasking.audit`, which users call as the function."""

    __call__ = staticmethod(audit)


sys.modules[__name__].__class__ = _CallablePackage
