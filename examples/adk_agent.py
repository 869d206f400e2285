"""An agent of Google's ADK that pauses to ask about an argument that its model guessed.

Run it: `pip install '.[adk]'`, then `python examples/adk_agent.py`. The model is scripted.
"""

import asyncio

from google.adk import Agent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from worthasking.agents.adk import GatePlugin, answer, open_question


def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    print(f"Booked {origin} to {destination}.")
    return "Booked."


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        guess = types.Part.from_function_call(name="book_flight", args={"origin": "Chicago", "destination": "Denver"})
        content = types.ModelContent(guess if len(llm_request.contents) == 1 else "It is booked.")
        yield LlmResponse(content=content, usage_metadata=types.GenerateContentResponseUsageMetadata())


agent = Agent(name="travel", model=ScriptedModel(model="scripted"), tools=[book_flight])
runner = InMemoryRunner(app=App(name="travel", root_agent=agent, plugins=[GatePlugin(ask_user=True)]))


async def main() -> None:
    session = await runner.session_service.create_session(app_name="travel", user_id="ada")

    async def send(message: types.Content) -> list:
        return [event async for event in runner.run_async(user_id="ada", session_id=session.id, new_message=message)]

    events = await send(types.UserContent("Book a flight to Denver."))
    while question := open_question(events):
        print(question.text.strip())
        # With a session service that stores to a database, the answer can come in another process.
        events = await send(answer(events, question.id, "From Boston, please."))
    print(events[-1].content.parts[0].text)


asyncio.run(main())
