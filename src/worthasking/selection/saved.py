"""A selector's settings, and the form in which it is saved."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from worthasking.errors import InputError

MAX_PROMPTS = 1_000
MAX_CELLS = 50_000_000  # prompts × questions

_Count = Annotated[int, Field(ge=0, le=10**15)]
_Budget = Annotated[int, Field(gt=0, le=10**15)]
_Model = TypeVar("_Model", bound=BaseModel)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    prompts: Annotated[tuple[str, ...], Field(min_length=2, max_length=MAX_PROMPTS)]
    questions: _Budget
    max_trials: _Budget | None
    max_tokens: _Budget | None
    policy: str
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]


class Saved(BaseModel):
    """Prompts and questions are given by index."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["worthasking.selector"]
    version: Literal[1]
    settings: Settings
    trials: list[tuple[_Count, _Count, Literal["pending", "failed", "wrong", "right"], _Count | None]]
    planned: list[tuple[_Count, _Count]]
    proven: _Count | None


def checked(model: type[_Model], data: str | bytes | dict[str, Any], complaint: str) -> _Model:
    """Return `data` as `model`, or raise `complaint` with its first fault in the place of `{}`."""
    try:
        return model.model_validate(data) if isinstance(data, dict) else model.model_validate_json(data)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))[:100]
        raise InputError(complaint.format(f"{where}: {fault['msg']}" if where else fault["msg"])) from None
