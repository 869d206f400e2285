"""The one client, with the one retry layer."""

import asyncio
import hashlib
import json
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from worthasking.errors import InputError
from worthasking.models.catalog import Api, Rules, rules_for
from worthasking.models.endpoint import find_endpoint
from worthasking.models.failures import (
    AttemptFailed,
    FailureKind,
    ModelError,
    error_message,
    failure_kind,
    is_filtered,
    rules_avoiding,
    server_delay_seconds,
)
from worthasking.models.messages import Reply, Request, Usage
from worthasking.models.wire import DIALECTS, Json, dig, price_tier_of

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx

T = TypeVar("T")
Attempt = Callable[[], Awaitable[Reply]]

MAX_REPLY_BYTES = 10_000_000
MAX_SERVER_DELAY_SECONDS = 300
MAX_TIMEOUTS = 4
"""A call that timed out may be billed, and may be a healthy long one, so it is repeated sparingly."""

_CONNECT_SECONDS = 10
_FIRST_CONTACT_ATTEMPTS = 3
_PROVIDER_PROMPT_TOKENS = 400
"""Room for what a provider adds to the input: a chat template, instructions about the schema."""

logging.getLogger("stamina").addHandler(logging.NullHandler())


class Model:
    """A model named as `PROVIDER:NAME`, such as `anthropic:claude-haiku-5-5`.

    base_url: another server that speaks the provider's API, Azure and Vertex included.
    api_key: by default the provider's usual variable, which goes only to the provider's own host and to loopback.
    max_output_tokens: the cap on a reply, hidden reasoning included; by default from the catalog.
    timeout_seconds: how long one attempt may take.
    attempts: how often a call is tried before its outcome is `failed`.
    """

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        max_output_tokens: int | None = None,
        timeout_seconds: float = 600.0,
        attempts: int = 10,
    ) -> None:
        provider, _, name = (part.strip() for part in model.partition(":"))
        if not (name and name.isprintable()):
            raise InputError(f"Cannot tell which model {model!r} is. Write PROVIDER:NAME, such as openai:gpt-5.5.")
        if not (timeout_seconds > 0 and attempts > 0 and (max_output_tokens is None or max_output_tokens > 0)):
            raise InputError("The time-out, the attempts and the output cap must each be above 0.")
        self.name, self.label = name, f"{provider.lower()}:{name}"
        rules = rules_for(provider.lower(), name)
        self.endpoint = find_endpoint(rules, base_url, api_key)
        if self.endpoint.cloud:
            rules = rules_for(provider.lower(), name, self.endpoint.cloud)
        self.rules = rules.model_copy(update={"max_output_tokens": max_output_tokens or rules.max_output_tokens})
        self.timeout_seconds, self.attempts = timeout_seconds, attempts
        # Calls are stored under `rules`, so what is learned of a model changes only what is sent.
        takes_temperature = rules.takes_temperature and not rules.ignores_temperature
        self._accepted_rules = self.rules.model_copy(update={"takes_temperature": takes_temperature})
        self._was_reached = False

    @staticmethod
    def for_agent(model: "Model | str") -> "Model":
        """Return a model that gives up soon, since a person is waiting, and report a missing key now."""
        model = Model(model, timeout_seconds=30, attempts=3) if isinstance(model, str) else model
        model.check_key()
        return model

    def __repr__(self) -> str:
        return f"Model({self.label!r}, base_url={self.endpoint.base_url!r})"

    def notices(self) -> list[str]:
        """Return what someone should hear before spending on this model."""
        varies = f"{self.label} ignores the temperature, so none is sent, and its replies vary from call to call."
        return list(
            filter(None, [self.rules.end_notice(self.label, date.today()), varies * self.rules.ignores_temperature])
        )

    def check_key(self) -> None:
        if self.endpoint.needs_key and not self.endpoint.key:
            raise ModelError(f"There is no key for {self.label}. {self.endpoint.key_remedy}", "key")

    def complete(self, request: Request | str) -> Reply:
        """Make one call. Raise `ModelError` if no call can succeed; every other ending is an outcome of the reply."""
        return wait_for(self.acomplete(request))

    async def acomplete(self, request: Request | str) -> Reply:
        async with self.connect() as http:
            return await self.send(http, Request(request) if isinstance(request, str) else request)

    def connect(self) -> "httpx.AsyncClient":
        import httpx

        return httpx.AsyncClient(
            verify=_ssl_context(),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            trust_env=not self.endpoint.is_loopback,  # a proxy would be handed the key in clear text
        )

    async def send(
        self,
        http: "httpx.AsyncClient",
        request: Request,
        around_attempt: Callable[[Attempt], Awaitable[Reply]] = lambda attempt: attempt(),
    ) -> Reply:
        """Make one call over `http`. Each attempt passes through `around_attempt`, which may pace and meter it."""
        self.check_key()
        rules = first_rules = self._accepted_rules
        tried: list[Json] = []
        errors: dict[str, None] = {}
        while True:
            tried.append(body := self._body(request, rules))
            try:
                reply = await self._retried(partial(around_attempt, partial(self._attempt, http, request, body)))
            except AttemptFailed as failure:
                if remedy := self._remedy(failure.kind, request):
                    raise ModelError(f"{self.label}: {str(failure).rstrip('.')}. {remedy}", failure.kind) from None
                errors[str(failure)] = None
                eased = [each for each in rules_avoiding(failure, rules) if self._body(request, each) not in tried]
                if not eased:
                    return Reply("failed", detail="; then ".join(errors), sent=body)
                rules = eased[0]
            else:
                if rules is not first_rules:  # a parameter stays out of later calls only once that has helped
                    self._accepted_rules = rules
                return reply

    def url_for(self, request: Request) -> str:
        api, endpoint = self._api(request), self.endpoint
        return endpoint.cloud_url(api, self.name) or DIALECTS[api].url(endpoint.base_url, self.name, self.rules)

    def reread(self, request: Request, stored: Reply) -> Reply | None:
        """Return a stored answer as its body reads today, or `None` if it turns out to be no reply at all."""
        if not (stored.answered and stored.received):
            return stored
        reply = DIALECTS[self._api(request)].read(dict(stored.received))
        return reply and replace(stored, outcome=reply.outcome, text=reply.text, tool_calls=reply.tool_calls)

    def fingerprint(self, request: Request) -> str:
        """Return a digest of the endpoint, the model, the API version and the whole request."""
        parts = [self.url_for(request), self.name, self.rules.api_version, self._body(request, self.rules)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def most_usage(self, request: Request) -> Usage:
        """Return the most that a call can use: no token is shorter than a byte."""
        text = json.dumps(self._body(request, self.rules), ensure_ascii=False)
        output_tokens = self.rules.max_output_tokens * request.cap_factor
        return Usage(len(text.encode(errors="replace")) + _PROVIDER_PROMPT_TOKENS, output_tokens)

    def dollars(
        self, usage: Usage, answered_by: str | None = None, served_tier: Mapping[str, str] | None = None
    ) -> float | None:
        """Return the price of `usage` at the tier that served it or else was asked for, or `None` if it is unknown."""
        if price := self.rules.price:
            return (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
        # A server on loopback that answers to a hosted model's name is a gateway to that model.
        seller = self.rules.base_url if self.endpoint.is_loopback else self.endpoint.base_url
        names = dict.fromkeys(filter(None, (self.rules.answered_by, answered_by, self.name)))
        tier = {**price_tier_of(self.rules.extra_body), **(served_tier or {})}
        prices = (_list_price_dollars(usage, name, seller, tier) for name in names)
        return next((dollars for dollars in prices if dollars is not None), None)

    def _api(self, request: Request) -> Api:
        """A base URL that names one of OpenAI's two APIs overrules the catalog."""
        if self.rules.api not in ("chat", "responses"):
            return self.rules.api
        if self.endpoint.base_url.endswith("/chat/completions"):
            return "chat"
        if self.endpoint.base_url.endswith("/responses") or (request.tools and self.rules.tools_need_responses):
            return "responses"
        return self.rules.api

    def _body(self, request: Request, rules: Rules) -> Json:
        tools = [{**tool, "description": tool.get("description", "")} for tool in request.tools]
        request = replace(request, tools=tools, schema=request.schema if rules.takes_schema else None)
        rules = rules.model_copy(update={"max_output_tokens": rules.max_output_tokens * request.cap_factor})
        body = _merged(DIALECTS[api := self._api(request)].body(self.name, request, rules), rules.extra_body)
        if api == "responses" and (effort := body.pop("reasoning_effort", None)):  # one setting serves both APIs
            return _merged(body, {"reasoning": {"effort": effort}})
        if api == "anthropic" and self.endpoint.cloud == "vertex":
            del body["model"]
            version = "vertex-2023-10-16" if rules.api_version == "2023-06-01" else rules.api_version
            return {"anthropic_version": version} | body
        return body

    def _remedy(self, kind: FailureKind, request: Request) -> str | None:
        """Return what to do about a failure that every other call would meet too."""
        key_fault = "The key was refused." if self.endpoint.key else "No key was sent."
        return {
            "key": f"{key_fault} {self.endpoint.key_remedy}",
            "quota": "The quota is exhausted. Add credit, or wait for the limit to reset.",
            "not_found": f"Check the model's name, and the base URL: the call went to {self.url_for(request)}.",
            "wrong_api": 'End the base URL in /responses, or set api = "responses" for it in WORTHASKING_MODELS.',
            "unreachable": f"Check that a server is running at {self.endpoint.base_url}.",
        }.get(kind)

    async def _retried(self, attempt: Attempt) -> Reply:
        import stamina

        failures: Counter[str] = Counter()

        def retry_after(error: BaseException) -> bool | float:
            if not isinstance(error, AttemptFailed):
                return False
            failures[error.kind] += 1
            allowed = {
                "passing": self.attempts,
                "timeout": MAX_TIMEOUTS,
                "unreachable": self.attempts if self._was_reached else _FIRST_CONTACT_ATTEMPTS,
            }
            return failures[error.kind] < allowed.get(error.kind, 0) and (error.delay_seconds or True)

        retrying = stamina.AsyncRetryingCaller(
            attempts=self.attempts, timeout=None, wait_initial=0.25, wait_max=8, wait_jitter=0.25
        )
        return await retrying(retry_after, attempt)

    async def _attempt(self, http: "httpx.AsyncClient", request: Request, sent: Json) -> Reply:
        response, text = await self._post(http, request, sent)
        try:
            received = json.loads(text)
        except (ValueError, RecursionError):
            received = None
        status = response.status_code
        if response.is_success and isinstance(received, dict) and (reply := self._read(request, received)):
            return replace(reply, sent=sent, received=received)

        said = " ".join(self.endpoint.redact(error_message(received) or text).split())[:500]
        if status in (200, 400, 403) and is_filtered(received):
            return Reply("refused", detail=said, usage=Usage(0, 0), dollars=0.0, sent=sent, received=received)
        # Gateways put an error inside a 200.
        if response.is_success and not isinstance(status := dig(received, "error", "code"), int):
            cause = said if error_message(received) else "the reply broke off or could not be read"
            raise AttemptFailed("passing", cause, may_be_billed=True)
        message = f"HTTP {status}: {said or response.reason_phrase}"
        kind = failure_kind(status, response.headers, received)
        delay_seconds = server_delay_seconds(response.headers, received)
        if kind == "passing" and delay_seconds and delay_seconds > MAX_SERVER_DELAY_SECONDS:
            raise AttemptFailed("quota", f"{message} (the server asks for a wait of {delay_seconds:.6g} s)")
        raise AttemptFailed(kind, message, delay_seconds=delay_seconds)

    def _read(self, request: Request, received: Json) -> Reply | None:
        reply = DIALECTS[api := self._api(request)].read(received)
        if reply is None or (usage := reply.usage) is None:
            return reply
        is_at_cap = usage.output_tokens == self.rules.max_output_tokens * request.cap_factor
        if api == "responses" and reply.answered and is_at_cap:
            reply = replace(reply, outcome="cut_off", text="", tool_calls=())  # llama.cpp calls even this "completed"
        if reply.dollars is None:
            return replace(reply, dollars=self.dollars(usage, reply.model, price_tier_of(received)))
        return reply

    async def _post(self, http: "httpx.AsyncClient", request: Request, body: Json) -> tuple["httpx.Response", str]:
        import httpx

        headers = self.endpoint.cloud_headers() or DIALECTS[self._api(request)].headers(self.endpoint.key, self.rules)
        headers["content-type"] = "application/json"
        content = bytearray()
        try:
            async with (
                asyncio.timeout(self.timeout_seconds),
                http.stream("POST", self.url_for(request), content=json.dumps(body), headers=headers) as response,
            ):
                self._was_reached = True
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        limit = f"the reply is larger than the limit of {MAX_REPLY_BYTES / 1e6:.0f} MB"
                        raise AttemptFailed("rejected", limit, may_be_billed=True)
        except TimeoutError:
            message = f"no reply within the time-out of {self.timeout_seconds:g} s"
            raise AttemptFailed("timeout", message, may_be_billed=True) from None
        except (httpx.InvalidURL, UnicodeError) as error:
            raise AttemptFailed("not_found", f"the address cannot be used ({error})") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise AttemptFailed("unreachable", self.endpoint.redact(f"cannot connect ({error!r})")) from None
        except httpx.RequestError as error:
            message = self.endpoint.redact(f"the connection broke ({error!r})")
            raise AttemptFailed("passing", message, may_be_billed=True) from None
        return response, self.endpoint.redact_answer(content.decode(errors="replace"))


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` from synchronous code, also where an event loop is running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _list_price_dollars(usage: Usage, name: str, base_url: str, tier: Mapping[str, str]) -> float | None:
    """Return what the provider at `base_url` charges for `usage` of a model, or `None` if it lists no such price."""
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        return float(genai_prices.calc_price(counts, name, provider_api_url=base_url, price_context=tier).total_price)
    except (LookupError, ValueError):  # ValueError: counts that contradict each other
        return None


def _merged(base: Json, extra: Json) -> Json:
    return base | {
        name: _merged(base[name], value) if isinstance(value, dict) and isinstance(base.get(name), dict) else value
        for name, value in extra.items()
    }


@cache
def _ssl_context() -> "SSLContext":
    import httpx

    return httpx.create_ssl_context()
