"""A LangGraph graph whose tool node looks one argument up and asks about another.

Run it: `pip install 'worthasking[langchain]'`, then `python examples/langgraph_graph.py`. The model is scripted.
"""

from typing import Literal

from langchain.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition

from worthasking.agents.langgraph import answer, gated_tool_node, open_question


def refund(order_id: str, method: Literal["card", "voucher"]) -> str:
    """Refund an order."""
    return f"Refunded {order_id} by {method}."


def latest_order() -> str:
    return "A-10442"


def scripted_model(state: MessagesState) -> dict:
    guess = {"id": "call_1", "name": "refund", "args": {"order_id": "12345", "method": "card"}}
    return {"messages": [AIMessage("", tool_calls=[guess]) if len(state["messages"]) == 1 else AIMessage("Done.")]}


builder = StateGraph(MessagesState)
builder.add_node("model", scripted_model)
builder.add_node("tools", gated_tool_node([refund], {"refund": {"lookups": {"order_id": latest_order}}}))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile(checkpointer=InMemorySaver())

thread = {"configurable": {"thread_id": "1"}}
result = graph.invoke({"messages": [("user", "Refund my last order.")]}, thread)
while question := open_question(result):
    print(question.text.strip())
    result = graph.invoke(answer(question.id, "A voucher is fine."), thread)
print(result["messages"][-2].text)
