"""Recorded calls, their split, and ways to spoil a right one. It uses only the gate's released names.

`python benchmarks/traffic_data.py FOLDER` prints the verdict of whichever worthasking is importable on each call.
"""

import copy
import gzip
import hashlib
import json
import random
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import worthasking as wa

FOREIGN = ("bfcl_live_zh", "functionchat_ko")


@dataclass(frozen=True)
class Call:
    source: str
    task: str
    tool: dict
    arguments: dict | str
    messages: list
    label: str
    bad_arguments: tuple[str, ...]
    writes: bool | None
    basis: str

    @property
    def is_held_out(self) -> bool:
        """A third of the tasks were never read, and are no part of any fit. Sources that share a task agree on it."""
        return int(hashlib.sha256(self.task.encode()).hexdigest(), 16) % 3 == 0


def read_calls(folder: Path) -> list[Call]:
    """Return every labelled call whose tool is defined, each with the messages before it."""
    calls = []
    for path in sorted(folder.glob("*.jsonl.gz")):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            row = json.loads(line)
            tools = {each["function"]["name"]: each for each in row["tools"]}
            for call in row["calls"]:
                function = row["messages"][call["message"]]["tool_calls"][call["call"]]["function"]
                if function["name"] in tools:
                    before, arguments = row["messages"][: call["message"]], _parsed(function["arguments"])
                    facts = call["label"], tuple(call["bad_arguments"]), call["writes"], call["basis"]
                    calls.append(Call(row["source"], row["task"], tools[function["name"]], arguments, before, *facts))
    return calls


def _parsed(text: str) -> dict | str:
    try:
        return parsed if isinstance(parsed := json.loads(text), dict) else text
    except ValueError:
        return text


_gates: dict[str, wa.Gate] = {}


def gate_of(tool: dict) -> wa.Gate:
    if (key := json.dumps(tool)) not in _gates:
        _gates[key] = wa.Gate(tool)
    return _gates[key]


def verdict(call: Call) -> str:
    """Return "run" if the call goes through with the model's values, "ask" if a person is asked, and else "hold"."""
    try:
        step = gate_of(call.tool).inquire(call.arguments, call.messages).next()
    except wa.InputError:
        return "hold"
    if not isinstance(step, wa.Commit):
        return "ask" if isinstance(step, wa.Ask) else "hold"
    return "run" if _spelling(step.values) == _spelling(call.arguments) else "hold"


def _spelling(value):
    """2 and "2" are one value, as are [1] and "[1]", and a blank and a value left out."""
    with suppress(ValueError):
        value = json.loads(value) if isinstance(value, str) and value[:1] in ("[", "{") else value
    if isinstance(value, dict):
        return {key: _spelling(each) for key, each in value.items() if each not in (None, "", [], {})}
    if isinstance(value, list):
        return _spelling(value[0]) if len(value) == 1 else [_spelling(each) for each in value]
    return str(value).casefold().replace("_", " ").strip().removesuffix(".0")


def scalars(value, path=()) -> Iterator[tuple[tuple, object]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from scalars(each, (*path, key))
    else:
        yield path, value


def changed(call: Call, path: tuple, value, label: str) -> Call:
    arguments = holder = copy.deepcopy(call.arguments)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return replace(call, arguments=arguments, label=label, bad_arguments=(path[0],))


def with_changed_id(call: Call, rng: random.Random) -> Iterator[Call]:
    """Yield a right write with one id changed: to one that is nowhere, and to a neighbour of one that the user named.

    A neighbour has the same form, and stands in a tool's result under the same key. The user has not named it.
    """
    said = "\n".join(str(each["content"]) for each in call.messages if each["role"] == "user")
    returned = "\n".join(str(each["content"]) for each in call.messages if each["role"] == "tool")
    everything, written = json.dumps(call.messages), json.dumps(call.arguments)
    for path, value in scalars(call.arguments) if call.label == "right" and call.writes else ():
        name = next(key for key in reversed(path) if isinstance(key, str))
        if re.search(r"(^|_)ids?$", name) and isinstance(value, str) and re.search(r"\d", value):
            place = rng.choice([match.start() for match in re.finditer(r"\d", value)])
            new = value[:place] + str((int(value[place]) + rng.randint(1, 9)) % 10) + value[place + 1 :]
            if new not in everything:
                yield changed(call, path, new, "new id")
            form = (
                "[A-Z0-9]" * len(value)
                if value.isalnum() and value.isupper()
                else re.sub(r"\d", r"\\d", re.escape(value))
            )
            keyed = re.findall(rf'"(\w+)": (?:\[(?:"[^"]*", )*?)?"({form})"', returned)
            listed = [
                it
                for key, run in re.findall(r'"(\w+)": \[([^\]{]*)\]', returned)
                if value in run
                for it in re.findall(f'"({form})"', run)
            ]
            keys = {key for key, each in keyed if each == value}
            others = sorted({each for key, each in keyed if key in keys}.union(listed))
            others = [each for each in others if each.lstrip("#") not in said and each not in written]
            if others and value.lstrip("#") in said:
                yield changed(call, path, rng.choice(others), "neighbour id")


if __name__ == "__main__":
    print(json.dumps([verdict(each) for each in read_calls(Path(sys.argv[1]))]))
