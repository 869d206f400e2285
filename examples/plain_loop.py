"""A tool-calling loop with a gate on each tool, on OpenAI's messages and on Anthropic's.

Run it: `python examples/plain_loop.py`. The model is scripted, and guesses the origin of both flights.
"""

import json

import worthasking as wa
from worthasking.agents.loop import Toolbox

GUESSES = [{"origin": "Chicago", "destination": "Denver"}, {"origin": "Chicago", "destination": "Miami"}]


def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    print(f"  booked: {origin} to {destination}")
    return "Booked."


def ask(question: wa.Ask) -> str:
    print(f"  asked: {question.text.strip()}")
    return "From Boston, please."


def openai_model(messages: list[dict], tools: list[dict]) -> dict:
    """Stands in for `client.chat.completions.create(...).choices[0].message`."""
    if len(messages) > 1:
        return {"role": "assistant", "content": "Both are booked."}
    functions = [{"name": tools[0]["function"]["name"], "arguments": json.dumps(guess)} for guess in GUESSES]
    calls = [{"id": f"call_{n}", "type": "function", "function": each} for n, each in enumerate(functions)]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def anthropic_model(messages: list[dict], tools: list[dict]) -> dict:
    """Stands in for `{"role": "assistant", "content": client.messages.create(...).content}`."""
    if len(messages) > 1:
        return {"role": "assistant", "content": "Both are booked."}
    name = tools[0]["name"]
    blocks = [{"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": it} for n, it in enumerate(GUESSES)]
    return {"role": "assistant", "content": blocks}


toolbox = Toolbox([book_flight])

for style, model in [("openai", openai_model), ("anthropic", anthropic_model)]:
    print(style)
    messages = [{"role": "user", "content": "Book a flight to Denver, and also a flight to Miami."}]
    while True:
        messages.append(model(messages, toolbox.definitions(style)))
        if not (results := toolbox.call(messages, ask)):
            break
        messages += results
    print(f"  model: {messages[-1]['content']}")
