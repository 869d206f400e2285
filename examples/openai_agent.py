"""An agent of the OpenAI Agents SDK that pauses to ask about an argument that its model guessed.

Run it: `pip install '.[openai-agents]'`, then `python examples/openai_agent.py`. The model is scripted.
"""

import asyncio

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from worthasking.agents.openai_agents import answer, gated, open_question, to_json

set_tracing_disabled(True)  # so that the example needs no network


@function_tool
def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    print(f"Booked {origin} to {destination}.")
    return "Booked."


guess = function_call("book_flight", {"origin": "Chicago", "destination": "Denver"}, call_id="call_1")
model = ScriptedModel([[guess], [assistant_message("It is booked.")]])
agent = gated(Agent(name="Travel", model=model, tools=[book_flight]), ask_user=True)


async def main() -> None:
    result = await Runner.run(agent, "Book a flight to Denver.")
    while question := open_question(result):
        print(question.text.strip())
        saved = to_json(result)

        # The rest can happen in another process, when the user has replied.
        result = await Runner.run(agent, await answer(agent, saved, question.id, "From Boston, please."))
    print(result.final_output)


asyncio.run(main())
