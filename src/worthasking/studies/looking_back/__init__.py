"""The report pages for one saved inquiry and for a log."""

from collections.abc import Mapping
from typing import Any

from worthasking.files import StrPath
from worthasking.inquiry import Inquiry
from worthasking.monitoring.checkup import health_of
from worthasking.monitoring.learning import Learned, task_as_run
from worthasking.monitoring.logs import Log, Saved, path_of, read_log
from worthasking.monitoring.origins import Subject
from worthasking.monitoring.story import story


def kind_and_document(
    saved: Saved | Log, task: Subject, learned: Learned | StrPath | None
) -> tuple[str, dict[str, Any]]:
    """A list, a folder or a file of JSON lines is a log, even while it has only one inquiry."""
    entries, path = read_log(saved), path_of(saved)
    is_one = (
        path.suffix.lower() != ".jsonl" and path.is_file()
        if path
        else isinstance(saved, str | bytes | Inquiry | Mapping)
    )
    if is_one and len(entries) == 1:
        return "inquiry", story(task_as_run(entries, task, saved, learned))
    return "health", health_of(entries, task, saved, learned).to_dict()
