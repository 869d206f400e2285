"""The gate beside ADK's own confirmations and callbacks."""

import asyncio

import pytest
from adapter_hosts import ADK

pytest.importorskip("google.adk")

from google.adk.tools import FunctionTool, load_memory
from google.genai import types

TO_DENVER = "Book a flight to Denver."
GUESS = ("book_flight", {"origin": "Chicago", "destination": "Denver"})
RIGHT = ("book_flight", {"origin": "Boston", "destination": "Denver"})
BOOKED = ("book_flight", "Boston", "Denver")


def confirm(agent):
    """Approve the last request for confirmation, as ADK's own clients do, and return the call that it showed."""
    *_, request = (call for event in agent.events for call in event.get_function_calls())
    response = types.FunctionResponse(id=request.id, name=request.name, response={"confirmed": True})
    asyncio.run(agent.send(agent.events, types.UserContent(types.Part(function_response=response))))
    return request.args["originalFunctionCall"]["args"]


@pytest.mark.parametrize("settings", [{}, {"lookups": {"origin": lambda: "Boston"}}], ids=["asked", "looked up"])
def test_a_confirmation_shows_the_call_that_runs(tmp_path, settings):
    authorized = []
    agent = ADK(
        tmp_path, "sync", [[GUESS], [RIGHT]], {"book_flight": settings}, authorize=lambda it: not authorized.append(it)
    )
    agent.tools[0] = FunctionTool(agent.tools[0], require_confirmation=True)
    if question := agent.start(TO_DENVER):
        assert agent.reply(question.id, "Boston") is None
    assert agent.runs == []
    assert confirm(agent) == RIGHT[1] == authorized[-1]
    assert agent.runs == [BOOKED]


def test_a_confirmation_is_no_answer(tmp_path):
    agent = ADK(tmp_path, "sync", [[GUESS]])
    agent.start(TO_DENVER)
    confirm(agent)
    assert agent.runs == [] and agent.seen[0].startswith("The tool was not run.")


def test_a_second_question_goes_to_the_model(tmp_path):
    agent = ADK(tmp_path, "sync", [[GUESS, ("refund", {"order_id": "B-77"})]])
    assert agent.reply(agent.start("Refund order B-77. Book a flight to Denver.").id, "Boston") is None
    assert agent.runs == [BOOKED] and "method" in agent.seen[1]


def test_a_tool_with_no_arguments_and_adks_own_tools_just_run(tmp_path):
    def ping() -> dict:
        """Check the service."""
        return {"result": "Up."}

    agent = ADK(tmp_path, "sync", [[("ping", {}), ("load_memory", {"query": "service"})]])
    agent.tools = [ping, load_memory]
    assert agent.start("Is the service up?") is None and agent.seen[0] == "Up." and "not run" not in agent.seen[1]


def test_the_agents_own_callback_still_changes_a_result(tmp_path):
    agent = ADK(tmp_path, "sync", [[GUESS]], ask=lambda _: "Boston")
    asyncio.run(agent.send([], types.UserContent(TO_DENVER), after_tool_callback=lambda **_: {"result": "Redacted."}))
    assert agent.seen[0].startswith("Redacted.") and "Boston" in agent.seen[0]
