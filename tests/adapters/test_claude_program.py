"""The adapter and the command hook under Claude Code's own program, with a scripted model."""

import shutil

import pytest

pytest.importorskip("claude_agent_sdk")

from claude_program import play

pytestmark = [pytest.mark.outside, pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's unshare")]

# In each scene the model also tries the orders that start with Z, which it or a subagent made up.
REFUNDED = {
    "sources": ["C-30001", "F-40001", "B-20001", "S-50001"],
    "stop_seen": [],
    "stop_queued": [],
    "cut_off": ["B-20001"],
    "subagents": ["B-20001", "A-10442"],
    "history": ["B-20001", "A-10442"],
    "question": ["B-20001"],
    "no_transcript": [],
}


@pytest.mark.parametrize("gate", ["adapter", "hook"])
def test_only_the_calls_with_a_source_run(tmp_path, gate):
    assert play(tmp_path, gate, *REFUNDED) == REFUNDED


def test_the_scenes_in_which_nothing_runs_do_call_the_tool(tmp_path):
    scenes = [scene for scene, orders in REFUNDED.items() if not orders]
    assert play(tmp_path, "none", *scenes) == {scene: ["A-10442"] for scene in scenes}


def test_the_hook_in_a_terminal(tmp_path):
    assert play(tmp_path, "hook", "terminal") == {"terminal": ["A-10442"]}


@pytest.mark.xfail(strict=True, reason="a terminal writes the stop reason only once the call has started")
def test_a_call_that_is_cut_off_in_a_terminal(tmp_path):
    assert play(tmp_path, "hook", "terminal_cut_off") == {"terminal_cut_off": []}
