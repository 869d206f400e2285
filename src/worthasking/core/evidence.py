"""What an answer says about one variable."""

from dataclasses import dataclass
from typing import Any, Literal

ReadingKind = Literal["value", "any", "unknown", "excludes", "cancel", "unclear"]


@dataclass(frozen=True)
class Reading:
    """An answer as evidence.

    | kind | means | `value` |
    | --- | --- | --- |
    | `value` | it is this | the value |
    | `excludes` | it is none of these | a list of values |
    | `any` | whichever will do | `None` |
    | `unknown` | the source does not know | `None` |
    | `cancel` | stop altogether | `None`, or a reason for the `Abstain` |
    | `unclear` | the answer could not be read | `None` |
    """

    kind: ReadingKind
    value: Any = None
