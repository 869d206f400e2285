"""Who writes a description: a model, or a template that stands in for one."""

from dataclasses import dataclass
from typing import Literal

from worthasking.models import Model, Reply, Request
from worthasking.prompts import render_prompt
from worthasking.runs import Run
from worthasking.studies.style.tasks import Product, Style
from worthasking.studies.style.verifier import WORDS_OF_LENGTH
from worthasking.tokens import count_tokens

_TYPICAL_OUTPUT_TOKENS = {"short": 60, "medium": 150}


@dataclass(frozen=True)
class Draft:
    """One call's result. `tokens` is its input and output together, and 0 unless it was answered."""

    reply: Reply
    tokens: int = 0
    token_source: Literal["provider", "o200k_base", "bytes"] | None = None


def request_for(product: Product, style: Style) -> Request:
    prompt = render_prompt("style/write", product=product, style=style, words=WORDS_OF_LENGTH[style.length])
    return Request(prompt, typical_output_tokens=_TYPICAL_OUTPUT_TOKENS[style.length])


def template_description(product: Product, style: Style) -> str:
    """Return what a writer that never disobeys might write."""
    return render_prompt("style/simulated_description", product=product, style=style)


async def write(run: Run, model: Model | None, product: Product, style: Style) -> Draft:
    """Have `model` describe a product or, with no model, the template."""
    request = request_for(product, style)
    reply = await run.call(model, request) if model else Reply("answered", template_description(product, style))
    if not reply.answered:
        return Draft(reply)
    if reply.usage:
        return Draft(reply, reply.usage.total_tokens, "provider")
    count = count_tokens(f"{request.turns}\n{reply.text}")
    return Draft(reply, count.tokens, "bytes" if count.is_estimate else "o200k_base")
