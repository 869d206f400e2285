"""Hosted and local language models over HTTP.

A `Model` turns a `Request` into a `Reply`, whatever the provider. `catalog` says what is known of the model, `endpoint`
where it is and which key may go there, and `wire` how each API spells a request and a reply. `client` sends, and holds
the one retry layer; `failures` tells it what an error means. `reader` and `sampler` use a model inside an agent.
"""

from worthasking.models.client import Model
from worthasking.models.failures import ModelError
from worthasking.models.messages import FunctionCall, FunctionResult, Reply, Request, Usage
from worthasking.models.reader import ModelReader
from worthasking.models.sampler import ModelSampler

__all__ = [
    "FunctionCall",
    "FunctionResult",
    "Model",
    "ModelError",
    "ModelReader",
    "ModelSampler",
    "Reply",
    "Request",
    "Usage",
]
