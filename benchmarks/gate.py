"""Measure the gate on SGD episodes and BFCL calls, and time it: `python benchmarks/gate.py --data FOLDER`.

The rules were written mostly from the even lines of each file, so the odd lines are reported apart.
"""

import argparse
import json
import random
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Literal

from gate_data import TODAY, Episode, Request, bfcl_requests, corruptions, sgd_episodes

import worthasking as wa

TURN_TOKENS, FURTHER_TOKENS = 24, 4
HALVES = {"even lines": (0,), "odd lines": (1,), "all": (0, 1)}


def gated(episode: Episode, gates: dict, answer) -> tuple[dict | None, list[tuple[str, ...]]]:
    """Return the call that the gate ends in, if any, and the arguments asked for in each turn."""
    key = json.dumps(episode.tool)
    gate = gates[key] = gates.get(key) or wa.Gate(episode.tool)
    inquiry = gate.inquire(episode.proposed, [{"role": "user", "content": episode.utterance}], today=TODAY)
    turns = []
    while isinstance(step := inquiry.next(), wa.Ask):
        turns.append(step.variables)
        answer(episode, inquiry, step, turns)
    return step.values if isinstance(step, wa.Commit) else None, turns


def answer_exactly(episode: Episode, inquiry, step, turns: list) -> None:
    inquiry.observe(step.id, {name: episode.truth[name] for name in step.variables})


def answer_in_own_words(episode: Episode, inquiry, step, turns: list) -> None:
    """The person's real replies that gave an argument now asked for, and exact values for those they never gave.

    A person has only one way of putting it, so a question that comes again is answered exactly.
    """
    fresh = {name for name in step.variables if not any(name in turn for turn in turns[:-1])}
    replies = [each for each in episode.questions if fresh & each["informed"].keys() and each["reply"]]
    spoken = {name for each in replies for name in each["informed"]}
    readings = inquiry.read(step.id, " ".join(each["reply"].rstrip(". ") + "." for each in replies)) if replies else {}
    inquiry.observe(step.id, readings | {name: episode.truth[name] for name in step.variables if name not in spoken})


def baseline(asked_of):
    def play(episode: Episode) -> tuple[dict, list[tuple[str, ...]]]:
        asked = tuple(asked_of(episode))
        return episode.proposed | {name: episode.truth[name] for name in asked}, [asked] if asked else []

    return play


def is_as_said(episode: Episode, name: str, value: str) -> bool:
    """Whether a value is the truth, the label of a reply, or words of a reply that gave this argument."""
    replies = [each for each in episode.questions if name in each["informed"]]
    if value == episode.truth[name] or any(value == each["informed"][name] for each in replies):
        return True
    is_name = (
        "enum" not in episode.tool["parameters"]["properties"][name] and not str(episode.truth[name])[:1].isdigit()
    )
    # Its first letter guards against crediting another argument's words: LA may be Los Angeles, but not Chicago.
    return is_name and any(
        value in each["reply"] and value[0].lower() == each["informed"][name][0].lower() for each in replies
    )


def score_episodes(episodes: list[Episode], play) -> dict[int, Counter]:
    tallies = {0: Counter(), 1: Counter()}
    for episode in episodes:
        call, turns = play(episode)
        asked = {name for turn in turns for name in turn}
        guessed = [name for name in episode.required if name not in episode.stated]
        tallies[episode.half].update(
            episodes=1,
            right=call is not None and episode.defaults | call == episode.truth,
            **{
                "as said": call is not None
                and all(is_as_said(episode, *each) for each in (episode.defaults | call).items())
            },
            turns=len(turns),
            asked=sum(map(len, turns)),
            tokens=sum(TURN_TOKENS + FURTHER_TOKENS * (len(turn) - 1) for turn in turns),
            stated=len(episode.stated),
            asked_again=len(asked & episode.stated.keys()),
            guesses=len(guessed),
            let_through=sum(name not in asked for name in guessed),
            complete=not guessed,
            questioned=not guessed and bool(turns),
        )
    return tallies


def episode_row(label: str, tally: Counter) -> str:
    per_episode = [
        f"{tally[name] / tally['episodes']:.{digits}f}" for name, digits in (("turns", 3), ("asked", 2), ("tokens", 1))
    ]
    shares = (("asked_again", "stated"), ("let_through", "guesses"), ("questioned", "complete"))
    cells = [label, share(tally, "right", "episodes"), *per_episode, *(share(tally, *each) for each in shares)]
    return f"| {' | '.join(cells)} |"


def share(tally: Counter, part: str, whole: str) -> str:
    return f"{tally[part] / tally[whole]:.1%} ({tally[part]}/{tally[whole]})"


def summed(tallies: dict[int, Counter], halves: tuple[int, ...]) -> Counter:
    return sum((tallies[half] for half in halves), Counter())


def print_episodes(episodes: list[Episode]) -> None:
    print(
        "| SGD episodes | calls right | turns | arguments asked | tokens | stated, asked again "
        "| guesses let through | complete, questioned |"
    )
    print("| --- " * 8 + "|\n| target | ≥ 99% | ≤ 0.90 | ≤ 3.6 | | ≤ 5% | ≤ 0.5% | ≤ 8% |")
    gates: dict = {}
    exact = score_episodes(episodes, lambda episode: gated(episode, gates, answer_exactly))
    for label, halves in HALVES.items():
        print(episode_row(f"gate, {label}", summed(exact, halves)))
    others = {
        "never ask": baseline(lambda episode: ()),
        "ask everything": baseline(lambda episode: episode.truth),
        "ask for missing values (told which)": baseline(
            lambda each: (n for n in each.required if n not in each.stated)
        ),
        "gate, real replies": lambda episode: gated(episode, gates, answer_in_own_words),
    }
    for label, play in others.items():
        print(episode_row(label, tally := summed(score_episodes(episodes, play), (0, 1))))
    print(
        f"\nWith real replies, {share(tally, 'as said', 'episodes')} of calls are right if a name may keep its "
        "spelling (NYC for New York), and a value may be the one the reply gave rather than one they chose later."
    )


def print_requests(requests: list[Request]) -> None:
    tallies, rng = {0: Counter(), 1: Counter()}, random.Random(0)
    for request in requests:
        gate, tally = wa.Gate(request.tool), tallies[request.half]
        passes = isinstance(gate.inquire(request.proposed, request.messages).next(), wa.Commit)
        tally.update({"right": 1, "right, passed": passes})
        for kind, calls in corruptions(request, rng).items():
            for call in calls:
                step = gate.inquire(call, request.messages).next()
                changed = {name for name in call if call[name] != request.proposed[name]}
                # A question about some other argument does not count as catching this one.
                is_caught = isinstance(step, wa.Ask) and not changed.isdisjoint(step.variables)
                tally.update({kind: 1, f"{kind}, caught": is_caught})
    print("\n| BFCL | right calls passed | caught: a scalar corrupted | a last word replaced | two swapped |")
    print("| --- " * 5 + "|\n| target | ≥ 85% | ≥ 96% | ≥ 85% | ≥ 50% |")
    for label, halves in HALVES.items():
        tally = summed(tallies, halves)
        caught = [share(tally, f"{kind}, caught", kind) for kind in ("scalar", "last word", "swap")]
        print(f"| {label} | {' | '.join([share(tally, 'right, passed', 'right'), *caught])} |")


def book_trip(
    origin: str,
    destination: str,
    departure_date: str,
    return_date: str,
    passengers: int,
    email: str,
    cabin: Literal["economy", "premium economy", "business", "first"] = "economy",
    bags: int = 0,
    insurance: bool = False,
    airline: str | None = None,
) -> None:
    """Book a return flight."""


def milliseconds(gate, proposed: dict, messages: list, repeats: int) -> float:
    def once() -> float:
        started = time.process_time()
        gate.inquire(proposed, messages, today=TODAY).next()
        return (time.process_time() - started) * 1_000

    once()
    return statistics.median(once() for _ in range(repeats))


def print_times(episodes: list[Episode]) -> None:
    gate = wa.Gate(book_trip)
    words = "Book two business class seats from Boston to Denver on March 5th, back on the 12th, with 3 bags."
    request = [{"role": "user", "content": f"{words} My email is ada@example.com."}]
    complete = {
        "origin": "Boston",
        "destination": "Denver",
        "departure_date": "2019-03-05",
        "return_date": "2019-03-12",
    }
    complete |= {"passengers": 2, "email": "ada@example.com", "cabin": "business", "bags": 3}
    guessed = complete | {"origin": "Chicago", "email": "user@example.org"}
    print("\n| ten arguments | messages | words | CPU ms (target: about 2, then linear) |\n| --- | --- | --- | --- |")
    chatter = [{"role": "user", "content": episode.utterance} for episode in episodes] * 14
    for label, proposed, earlier in [("commit", complete, 0), ("ask", guessed, 0)] + [
        ("ask", guessed, n - 1) for n in (10, 100, 1_000, 9_000)
    ]:
        messages = chatter[:earlier] + request
        count = sum(len(message["content"].split()) for message in messages)
        taken = milliseconds(gate, proposed, messages, 3 if earlier > 99 else 101)
        print(f"| {label} | {len(messages):,} | {count:,} | {taken:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds dialogue/")
    folder = parser.parse_args().data / "dialogue"
    episodes = sgd_episodes(folder)
    print_episodes(episodes)
    print_requests(bfcl_requests(folder))
    print_times(episodes)


if __name__ == "__main__":
    main()
