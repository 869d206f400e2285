"""The gate between a tool call that a model proposes and the tool.

`check/` finds what speaks against a call, and this package decides what to do about it. docs/architecture.md follows
one call from `gate.py` through `proposal.py`, `plan.py` and `policy.py` to `execution.py`.

`inquiry.py` holds a call while it waits for answers, with its state in `state.py`, which `saved.py` stores. `which.py`
is the belief about rows, and `wording.py` words the notes and questions. `batch.py` settles parallel calls together.
`rules.py` has the operator's rules, which `confirmation.py` applies last, and `settings.py` reads them from a file.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from worthasking.gate.execution import Outcome as Outcome
    from worthasking.gate.gate import Gate as Gate
    from worthasking.gate.inquiry import CallInquiry as CallInquiry
    from worthasking.gate.judge import Doubt as Doubt
    from worthasking.gate.lookups import Lookup as Lookup
    from worthasking.gate.rules import Confirm as Confirm
    from worthasking.gate.rules import RuleCall as RuleCall
else:
    # Each name is loaded on first use, so that the hook has the settings and the rules without the engine.
    _MODULE_OF = {"CallInquiry": "inquiry", "Doubt": "judge", "Gate": "gate", "Lookup": "lookups"}
    _MODULE_OF |= {"Outcome": "execution", "Confirm": "rules", "RuleCall": "rules"}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
