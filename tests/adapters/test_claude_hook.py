"""The hook lets most calls go on without loading a gate, so it must never do that for one that a gate would hold."""

import pytest
from gate_cases import ALL

import worthasking as wa
from worthasking.agents.claude_hook import _finds_nothing
from worthasking.conversation.index import Conversation
from worthasking.gate.settings import as_declared


@pytest.mark.parametrize("settings", [{}, {"only_reads": False}, {"only_reads": True}])
def test_a_call_in_which_the_hook_finds_nothing_runs_as_it_is(settings):
    passed = 0
    for case in ALL:
        gate, conversation = wa.Gate(case.tool, ask_user=False, **settings), Conversation().extended(case.messages)
        if _finds_nothing(as_declared(gate.tool, settings), case.proposed, conversation, settings):
            inquiry, passed = gate.inquire(case.proposed, conversation), passed + 1
            assert (inquiry.remedy, inquiry.note) == ("run", ""), case
    assert passed > len(ALL) / 4
