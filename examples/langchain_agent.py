"""A LangChain agent that pauses to ask about an argument that its model guessed.

Run it: `pip install 'worthasking[langchain]'`, then `python examples/langchain_agent.py`. The model is scripted.
"""

from langchain.agents import create_agent
from langchain.messages import AIMessage
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver

from worthasking.agents.langchain import GateMiddleware, answer, open_question


def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    return f"Booked {origin} to {destination}."


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


guess = {"id": "call_1", "name": "book_flight", "args": {"origin": "Chicago", "destination": "Denver"}}
model = ScriptedModel(messages=iter([AIMessage("", tool_calls=[guess]), "It is booked."]))

tools = [book_flight]
# With a checkpointer that stores to a database, the answer can come in another process.
agent = create_agent(model, tools, middleware=[GateMiddleware(tools)], checkpointer=InMemorySaver())

thread = {"configurable": {"thread_id": "1"}}
result = agent.invoke({"messages": [("user", "Book a flight to Denver.")]}, thread)
while question := open_question(result):
    print(question.text.strip())
    result = agent.invoke(answer(question.id, "From Boston, please."), thread)
print(result["messages"][-2].text)
