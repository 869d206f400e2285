"""Work out, with no model, which arguments of a call the conversation supports and which were guessed."""

from worthasking.gate.support.conversation import Conversation, read_conversation
from worthasking.gate.support.verdicts import Support, assess

__all__ = ["Conversation", "Support", "assess", "read_conversation"]
