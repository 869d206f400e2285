"""The stored form of an inquiry."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from worthasking.core.machine import Event, Turn
from worthasking.core.situation import Settings
from worthasking.core.steps import Abstain, Commit
from worthasking.core.versions import Versions
from worthasking.errors import InputError, describe_invalid

FORMAT: Final = "worthasking.inquiry"
VERSION: Final = 1
MAX_SAVED_CHARACTERS = 50_000_000


@dataclass(frozen=True)
class Ending:
    """How an inquiry ended. It is a record: resuming works the decision out again."""

    kind: Literal["commit", "abstain"]
    values: dict[str, Any]
    confidence: float

    @classmethod
    def of(cls, step: Commit | Abstain) -> "Ending":
        return cls("commit" if isinstance(step, Commit) else "abstain", step.values, step.confidence)


class SavedInquiry(BaseModel):
    """`task` is the fingerprint of the task's structure, `origin` is `Task.origin`, and `context` is the caller's.

    `truth` holds the true values, where they became known afterwards.
    """

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    format: Literal["worthasking.inquiry"]
    version: Literal[1]
    task: str
    policy: str
    settings: Settings
    today: date
    events: list[Event]
    pending: Turn | None = None
    ending: Ending | None = None
    truth: dict[str, Any] = {}
    versions: Versions | None = None
    origin: dict[str, Any] = {}
    context: dict[str, Any] = {}

    @classmethod
    def parse(cls, text: str | bytes) -> "SavedInquiry":
        if len(text) > MAX_SAVED_CHARACTERS:
            raise InputError(f"A saved inquiry has at most {MAX_SAVED_CHARACTERS:,} characters. This is not one.")
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            versions = [each["input"] for each in error.errors() if each["loc"] == ("version",)]
            if versions and isinstance(versions[0], int) and versions[0] > VERSION:
                raise InputError(
                    f"This inquiry was saved in format {versions[0]}, and this release reads up to {VERSION}. "
                    "Upgrade worthasking."
                ) from None
            raise InputError(
                f"This is not a saved inquiry ({describe_invalid(error)}). Pass the text that `to_json()` returned."
            ) from None
