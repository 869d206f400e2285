"""A Pydantic AI agent that pauses to ask about an argument that its model guessed.

Run it: `pip install 'worthasking[pydantic-ai]'`, then `python examples/pydantic_ai_agent.py`. The model is scripted.
"""

import os

from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests, ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from worthasking.agents.pydantic_ai import GateCapability, answer, open_question

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"  # so that the example needs no network

PAUSED = TypeAdapter(tuple[list[ModelMessage], DeferredToolRequests])


def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    return f"Booked {origin} to {destination}."


def scripted_model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    if len(messages) == 1:
        return ModelResponse([ToolCallPart("book_flight", {"origin": "Chicago", "destination": "Denver"})])
    return ModelResponse([TextPart(messages[-1].parts[0].content)])


agent = Agent(
    FunctionModel(scripted_model),
    tools=[book_flight],
    output_type=[str, DeferredToolRequests],
    capabilities=[GateCapability()],
)

result = agent.run_sync("Book a flight to Denver.")
while question := open_question(result.output):
    print(question.text.strip())
    saved = PAUSED.dump_json((result.all_messages(), result.output))

    # The rest can happen in another process, when the user has replied.
    history, requests = PAUSED.validate_json(saved)
    results = answer(requests, question.id, "From Boston, please.")
    result = agent.run_sync(message_history=history, deferred_tool_results=results)
print(result.output)
