"""A profile: how far one application's traffic departs from the chances that the gate was fitted with."""

import json
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from worthasking.errors import InputError, describe_invalid
from worthasking.files import StrPath, read_text, write_file

MAX_PROFILE_BYTES = 10_000_000


class Profile(BaseModel):
    """Log-odds to add to the gate's own that an argument is wrong. A negative number makes the gate quieter.

    It holds names of tools, arguments and kinds of evidence, and never a value. `worthasking audit --fit` writes it.

    examples: how many marks and live outcomes it was fitted on.
    features: a shift for each kind of evidence, such as "reference: absent", on any tool.
    tools: a further shift by tool, then by argument, then by the main kind of evidence.
    """

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid", frozen=True)

    format: Literal["worthasking.profile"] = "worthasking.profile"
    version: Literal[1] = 1
    examples: int = 0
    features: dict[str, float] = {}
    tools: dict[str, dict[str, dict[str, float]]] = {}

    @classmethod
    def load(cls, path: "StrPath | Self") -> Self:
        """Read a profile from its file. One that is already loaded is returned as it is."""
        if isinstance(path, cls):
            return path
        try:
            return cls.model_validate_json(read_text(path, max_bytes=MAX_PROFILE_BYTES).lstrip("\ufeff"))  # type: ignore[arg-type]
        except ValidationError as error:
            is_later = any(fault["loc"] == ("version",) for fault in error.errors())
            remedy = "Upgrade worthasking" if is_later else "Write one with `worthasking audit LOG --fit FILE`"
            raise InputError(
                f"{path} is not a profile of this release ({describe_invalid(error)}). {remedy}."
            ) from None

    def save(self, path: StrPath) -> None:
        write_file(path, json.dumps(self.model_dump(), indent=2, ensure_ascii=False) + "\n")

    def shift(self, tool: str, argument: str, features: Sequence[str]) -> float:
        """Return the log-odds to add for one argument. The first of its `features` is the main one."""
        if not features:
            return 0.0
        own = self.tools.get(tool, {}).get(argument, {})
        return own.get(features[0], 0.0) + sum(self.features.get(name, 0.0) for name in features)
