"""What an error from a provider means: try again, give up on this call, or stop calling. No I/O."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from worthasking.errors import InputError
from worthasking.models.catalog import Rules
from worthasking.models.wire import dig, items_at, text_at

FailureKind = Literal["passing", "timeout", "unreachable", "rejected", "key", "quota", "not_found", "wrong_api"]

_QUOTA_CODES = {
    "api_key_spend_limit_exceeded",
    "billing_error",
    "billing_not_active",
    "contract_spend_limit_reached",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
}
# Anthropic's 400 and xAI's 429 say it only in words. "Exceeded your current quota" is not among them: Gemini says
# that of a per-minute limit too.
_QUOTA_WORDS = re.compile(
    r"credit balance|(?:available|out of|used up|any) credits|spend(?:ing)? limit|API usage limits", re.IGNORECASE
)
_FILTER_CODES = re.compile(r"content_filter|refusal|\w*policy_?violation|(?:bio|cyber)_policy", re.IGNORECASE)
_FILTER_WORDS = re.compile(r"\b(?:input|prompt) was flagged|^Request blocked", re.IGNORECASE)
_KEY_WORDS = re.compile(r"API[ _]key (?:not valid|expired)|(?:incorrect|invalid) API[ _]key", re.IGNORECASE)
_MODEL_WORDS = re.compile(r"model[ _]not[ _]found|(?:invalid|unknown|not a valid) model\b", re.IGNORECASE)
_SCHEMA_WORDS = "response_format|json_?schema|output_config|response_?mime|json mode|structured.output|output format"


class ModelError(InputError):
    """No call to this model can succeed for now: a bad key, an exhausted quota, a wrong name or address."""

    def __init__(self, message: str, kind: FailureKind) -> None:
        super().__init__(message)
        self.kind = kind


class AttemptFailed(Exception):
    """One attempt brought no reply. It `may_be_billed` if the provider could have done the work all the same."""

    def __init__(
        self, kind: FailureKind, message: str, *, delay_seconds: float | None = None, may_be_billed: bool = False
    ) -> None:
        super().__init__(message)
        self.kind, self.delay_seconds, self.may_be_billed = kind, delay_seconds, may_be_billed


def error_message(body: Any) -> str:
    places = (("error", "message"), ("error",), ("message",), ("detail",))
    message = next(filter(None, (text_at(body, *place) for place in places)), "")
    parameter = text_at(body, "error", "param")
    return f"{message} ({parameter})" if parameter not in message else message


def is_filtered(body: Any) -> bool:
    """Return whether an error says that moderation declined this one request, which says nothing of the key."""
    places = (("code",), ("innererror", "code"), ("metadata", "error_type"))
    return bool(
        any(_FILTER_CODES.fullmatch(text_at(body, "error", *place)) for place in places)
        or items_at(body, "error", "metadata", "reasons")
        or _FILTER_WORDS.search(error_message(body))
    )


def failure_kind(status: int, headers: Mapping[str, str], body: Any) -> FailureKind:
    message = error_message(body)
    if status == 402 or (status in (400, 403, 429) and _quota_is_exhausted(body)):
        return "quota"
    if status in (401, 403) or (status == 400 and _KEY_WORDS.search(message)):
        return "key"
    if status in (400, 404) and "v1/responses" in message and "v1/chat/completions" in message:
        return "wrong_api"
    if status in (404, 405, 410) or 300 <= status < 400 or (status == 400 and _MODEL_WORDS.search(message)):
        return "not_found"
    should_retry = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    if should_retry is None:
        # Some local servers answer 500 to a kind of response_format that they do not know.
        should_retry = status in (408, 409, 429) or (status >= 500 and "response_format" not in message)
    return "passing" if should_retry else "rejected"


def _quota_is_exhausted(body: Any) -> bool:
    codes = {text_at(body, "error", *place) for place in (("type",), ("code",), ("details", "error_code"))}
    violations = [each for detail in items_at(body, "error", "details") for each in items_at(detail, "violations")]
    if violations:
        return any(
            "PerDay" in text_at(each, "quotaId") or dig(each, "quotaValue") in (0, "0") for each in violations
        ) or bool(re.search(r"\blimit: 0\b", error_message(body)))
    if "ramp_limit_exceeded" in codes:
        return False
    return bool(codes & _QUOTA_CODES or _QUOTA_WORDS.search(error_message(body)))


def rules_avoiding(failure: AttemptFailed, rules: Rules) -> list[Rules]:
    """Return, for each optional parameter that a rejection names, the rules that do without it."""
    other_cap = "max_completion_tokens" if rules.cap_field == "max_tokens" else "max_tokens"
    changes: dict[str, dict[str, Any]] = {
        _SCHEMA_WORDS: {"takes_schema": False},
        "max_completion_tokens": {"cap_field": other_cap},
        "temperature": {"takes_temperature": False},
    }
    said = str(failure) if failure.kind == "rejected" else ""
    return [rules.model_copy(update=change) for words, change in changes.items() if re.search(words, said, re.I)]


def server_delay_seconds(headers: Mapping[str, str], body: Any) -> float | None:
    """Return how long the server asked us to wait, if it gave a usable figure."""
    retry_after = headers.get("retry-after", "")
    delays = [_number(headers.get("retry-after-ms", "")) / 1000, _number(retry_after)]
    with suppress(ValueError, OverflowError):
        delays.append(parsedate_to_datetime(retry_after).timestamp() - time.time())
    delays += [_number(text_at(each, "retryDelay").removesuffix("s")) for each in items_at(body, "error", "details")]
    return next((delay for delay in delays if 0 <= delay < math.inf), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
