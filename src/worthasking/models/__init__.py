"""Hosted and local language models over HTTP."""

from worthasking.models.client import Model
from worthasking.models.failures import ModelError
from worthasking.models.messages import Reply, Request, Usage

__all__ = ["Model", "ModelError", "Reply", "Request", "Usage"]
