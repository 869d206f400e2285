"""Hosted and local language models over HTTP."""

from worthasking.models.client import Model
from worthasking.models.failures import ModelError
from worthasking.models.messages import Reply, Request, Usage
from worthasking.models.reader import ModelReader
from worthasking.models.sampler import ModelSampler

__all__ = ["Model", "ModelError", "ModelReader", "ModelSampler", "Reply", "Request", "Usage"]
