"""Recording what a gate would have done, without doing it."""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from worthasking.core.steps import Ask, Fetch
from worthasking.files import StrPath
from worthasking.gate.inquiry import CallInquiry

_log = logging.getLogger("worthasking")

Shadow = bool | StrPath | Callable[[dict[str, Any]], Any]


def record(inquiry: CallInquiry, shadow: Shadow) -> None:
    """Send one record to the log, a file of JSON lines or a function. It names arguments, and holds no values."""
    step = inquiry.would_have()
    entry = {
        "version": 1,
        "tool": inquiry.tool.name,
        "would": type(step).__name__.lower(),
        "about": list(step.variables) if isinstance(step, Ask | Fetch) else [],
        "support": {name: support.standing for name, support in inquiry.plan.call.supports.items()},
    }
    try:
        if isinstance(shadow, bool):
            _log.info("shadow %s", json.dumps(entry))
        elif callable(shadow):
            shadow(entry)
        else:
            with Path(shadow).open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
    except Exception as error:  # watching must never interrupt live traffic
        _log.warning("A shadow record was lost to %s.", type(error).__name__)
