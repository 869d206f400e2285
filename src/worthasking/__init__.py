"""Tell an LLM agent when to ask, look something up, call a tool or go ahead."""

from importlib import import_module
from typing import Any

# Each name is loaded on first use, so that `import worthasking` stays light.
_MODULE_OF = {
    "Abstain": "core.steps",
    "Action": "core.actions",
    "Ask": "core.steps",
    "Belief": "core.belief",
    "Commit": "core.steps",
    "Fetch": "core.steps",
    "Gate": "agents.gate",
    "InputError": "errors",
    "Inquiry": "inquiry",
    "Lookup": "agents.gate",
    "Reading": "core.evidence",
    "Selector": "selection",
    "Table": "tables",
    "Task": "task",
    "Variable": "core.variables",
    "arun": "agents.drivers",
    "read_reply": "replies",
    "replay": "inquiry",
    "run": "agents.drivers",
    "solve": "oqa",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    return value
