"""Clarify a request before generating, and ask only while the weighted information I passes λ times the cost c.

Run it: `python examples/clarify_then_generate.py`. A template stands in for the model, and the user is scripted.
"""

from collections.abc import Callable, Mapping

import worthasking as wa
from worthasking.tokens import count_tokens

MIN_BITS_PER_TOKEN = 0.01  # λ

PRIOR = {
    "format": {"bullets": 1, "paragraph": 1},
    "length": {"short": 1, "medium": 1},
    "spelling": {"American": 98, "British": 2},  # the verifier checks it, but it is seldom in doubt
    "tone": {"formal": 1, "friendly": 1},  # in doubt, but the verifier ignores it
}
QUESTIONS = {
    "format": "How should the description be laid out?",
    "length": "How long should the description be?",
    "spelling": "Which spelling do your readers expect?",
    "tone": "What tone should the description take?",
}


def generate(style: Mapping[str, str]) -> str:
    """Write the description of a kettle."""
    sentences = [
        "Say hello to your new kettle!" if style["tone"] == "friendly" else "This kettle is built for daily use.",
        f"It comes in any {'colour' if style['spelling'] == 'British' else 'color'}.",
    ]
    if style["length"] == "medium":
        sentences += ["It boils a cup of water in under a minute.", "The handle stays cool, and the filter lifts out."]
    return "\n".join(f"- {each}" for each in sentences) if style["format"] == "bullets" else " ".join(sentences)


def verify(text: str, wanted: Mapping[str, str]) -> float:
    """Score a description from 0 to 1 against the style that the user wanted."""
    return (
        0.5 * (text.startswith("- ") == (wanted["format"] == "bullets"))
        + 0.3 * ((len(text.split()) <= 25) == (wanted["length"] == "short"))
        + 0.2 * (("colour" in text) == (wanted["spelling"] == "British"))
    )


def style_task() -> wa.Task:
    """Price each question by its words, its options and its longest answer, and weigh it by the verifier."""
    counts = {
        name: count_tokens(f"{QUESTIONS[name]} ({', '.join(values)})\n{max(values, key=len)}")
        for name, values in PRIOR.items()
    }
    actions = [wa.Action(name, text=QUESTIONS[name], cost=count.tokens) for name, count in counts.items()]
    # Without tiktoken's vocabulary, `count_tokens` gives up after three seconds and estimates. Receipts say so.
    notes = {
        name: f"its cost of {count.tokens} tokens is estimated from the text's length"
        for name, count in counts.items()
        if count.is_estimate
    }
    return wa.Task(wa.Belief(PRIOR), actions, notes=notes).with_verifier(verify, generate)


def clarify_then_generate(task: wa.Task, ask: Callable[[wa.Ask], str | None]) -> tuple[str | None, wa.Inquiry]:
    """Return the description, or `None` if too much is still unknown, and the inquiry with its receipts."""
    inquiry = wa.Inquiry(task, min_bits_per_token=MIN_BITS_PER_TOKEN)
    step = wa.run(inquiry, ask)
    return generate(step.values) if isinstance(step, wa.Commit) else None, inquiry


def scripted_user(question: wa.Ask) -> str:
    reply = {"format": "Bullets, please.", "length": "Keep it short."}[question.variables[0]]
    print(f"{question.text.strip()}\n> {reply}")
    return reply


if __name__ == "__main__":
    task = style_task()
    print(f"Weights from the verifier: {task.weights}\n")
    description, inquiry = clarify_then_generate(task, scripted_user)
    print(f"\n{description}\n\nThe questions cost {inquiry.spent:g} tokens. The last receipt:\n{inquiry.receipts[-1]}")
