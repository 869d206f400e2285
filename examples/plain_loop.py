"""A loop on OpenAI's Responses API with a gate on each tool. The model guesses the origin of two flights.

Run it: `python examples/plain_loop.py`. The model is scripted.
"""

import json

import worthasking as wa
from worthasking.agents.loop import Toolbox


def book_flight(origin: str, destination: str) -> str:
    """Book a flight."""
    return f"Booked {origin} to {destination}."


def ask(question: wa.Ask) -> str:
    print(question.text.strip())
    return "From Boston, please."


def scripted_model(messages: list[dict], tools: list[dict]) -> list[dict]:
    """Stands in for `client.responses.create(input=messages, tools=tools).output`."""
    if len(messages) > 1:
        return [{"type": "message", "role": "assistant", "content": "Done."}]
    guesses = {city: json.dumps({"origin": "Chicago", "destination": city}) for city in ("Denver", "Miami")}
    return [
        {"type": "function_call", "call_id": city, "name": tools[0]["name"], "arguments": arguments}
        for city, arguments in guesses.items()
    ]


toolbox = Toolbox([book_flight])

for title, asker in [("With nobody to ask, the doubt goes back to the model:", None), ("With `ask`:", ask)]:
    print(f"\n{title}")
    messages = [{"role": "user", "content": "Book a flight to Denver, and also a flight to Miami."}]
    while True:
        messages += scripted_model(messages, toolbox.definitions("responses"))
        if not (results := toolbox.call(messages, asker)):
            break
        messages += results
        print(*(result["output"].splitlines()[0] for result in results), sep="\n")
