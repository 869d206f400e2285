"""What is known of each model: `catalog.toml`, then the user's own file."""

import os
import tomllib
from datetime import date
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt, ValidationError

from worthasking.errors import InputError, unknown_name
from worthasking.files import read_text

Api = Literal["chat", "responses", "anthropic", "gemini"]

USER_CATALOG_VARIABLE = "WORTHASKING_MODELS"
_MAX_CATALOG_BYTES = 1_000_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Price(_Strict):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Rules(_Strict):
    """What is known of one model. docs/providers.md explains each field."""

    base_url: str = ""
    base_url_variable: str = ""
    key_variables: tuple[str, ...] = ()
    api: Api = "chat"
    tools_need_responses: bool = False
    api_version: str = Field(default="", pattern=r"^[A-Za-z0-9.-]*$")
    cap_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    max_output_tokens: PositiveInt = 1024
    takes_temperature: bool = True
    ignores_temperature: bool = False
    takes_schema: bool = True
    extra_body: dict[str, JsonValue] = {}
    price: Price | None = None
    ends: date | None = None
    retired: bool = False
    answered_by: str | None = None

    def end_notice(self, model: str, today: date) -> str | None:
        """Return what someone should hear before spending on a model that has ended or soon will."""
        if self.ends and today < self.ends:
            return f"{model} shuts down on {self.ends}, so this run cannot be extended or repeated after that."
        if not (self.ends or self.retired or self.answered_by):
            return None
        retired = f"{model} was retired" + (f" on {self.ends}" if self.ends else "")
        if self.answered_by:
            return f"{retired}: calls to it are rerouted to {self.answered_by}, which is the model you would measure."
        return f"{retired}: expect its calls to fail. Choose a current model."


class _CatalogEntry(Rules):
    match: tuple[str, ...]


class _Catalog(_Strict):
    version: Literal[1] = 1
    models: tuple[_CatalogEntry, ...]


def rules_for(provider: str, name: str, cloud: str | None = None) -> Rules:
    """Return the rules of `PROVIDER:NAME`, and of `CLOUD:NAME` where a cloud such as "vertex" serves it."""
    entries = _parse(files(__package__).joinpath("catalog.toml").read_text(encoding="utf-8"), "catalog.toml")
    if path := os.environ.get(USER_CATALOG_VARIABLE):
        entries += _parse(read_text(path, max_bytes=_MAX_CATALOG_BYTES), path)
    fields: dict[str, Any] = {}
    sellers = ("gemini" if provider == "google" else None, provider, cloud)
    labels = [f"{seller}:{name}".lower() for seller in sellers if seller]
    for entry in entries:
        if any(fnmatchcase(label, pattern.lower()) for label in labels for pattern in entry.match):
            if entry.base_url:  # a key belongs to the address that it was listed with
                fields |= {"key_variables": (), "base_url_variable": ""}
            fields |= entry.model_dump(exclude_unset=True, exclude={"match"})
    if not fields.get("base_url"):
        known = {pattern.partition(":")[0]: None for entry in entries if entry.base_url for pattern in entry.match}
        raise InputError(f"{unknown_name('provider', provider, known)} For a compatible server, use openai:NAME.")
    if cloud:  # it keeps a calendar of its own
        fields |= {"ends": None, "retired": False, "answered_by": None}
    return Rules(**fields)


def _parse(text: str, path: str) -> tuple[_CatalogEntry, ...]:
    try:
        return _Catalog.model_validate(tomllib.loads(text)).models
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
        raise InputError(
            f"{path}, {place}: {fault['msg']}. A [[models]] entry has match and any of {', '.join(Rules.model_fields)}."
        ) from None
