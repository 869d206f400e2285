"""Sampling, from a model, the arguments that a tool call might have."""

import asyncio
import json
from typing import Any

from worthasking.conversation.tools import read_tool
from worthasking.errors import InputError
from worthasking.models.client import Model
from worthasking.models.messages import Request, json_objects
from worthasking.prompts import render_prompt

MAX_SAMPLES = 64


class ModelSampler:
    """Pass it as `wa.Gate(tool, sample=ModelSampler(model, tool))`.

    It draws `count` sets of arguments at temperature 1, one call each. A call with no usable answer gives none.
    """

    def __init__(self, model: Model | str, tool: Any, *, count: int = 5) -> None:
        if not 1 <= count <= MAX_SAMPLES:
            raise InputError(f"Cannot draw {count} samples. Ask for 1 to {MAX_SAMPLES}.")
        self.model, self.count = Model.for_agent(model), count
        read = read_tool(tool)
        self._tool = {"name": read.name, "description": read.description, "schema": read.schema}

    async def __call__(self, messages: Any) -> list[dict[str, Any]]:
        # The schema goes in the text, since providers enforce only a part of JSON Schema and refuse the rest.
        material = json.dumps({"tool": self._tool, "conversation": messages}, ensure_ascii=False, default=str)
        request = Request(material, render_prompt("sample_arguments"), temperature=1.0)
        replies = await asyncio.gather(*(self.model.acomplete(request) for _ in range(self.count)))
        return [found[-1] for reply in replies if (found := list(json_objects(reply.text)))]
